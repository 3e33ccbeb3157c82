#include <unistd.h>

#include <thread>

#include "harness.h"

namespace {

void expectHangThenGarbage(Rank& self, int* buffer) {
  EXPECT_TRUE(isStuck(self.stream));
  EXPECT_OK(self.settle());
  self.abort();
  EXPECT_OK(cudaStreamSynchronize(self.stream));
  EXPECT_EQ(self.download(buffer), kGarbage);
}

TEST(Failure, MismatchedCallsHangUntilAborted) {
  expectJob(2, {}, [](Rank& self) {
    int* buffer = self.upload(1);
    const ncclDataType_t type = self.rank == 0 ? ncclInt32 : ncclFloat32;
    EXPECT_OK(ncclAllReduce(buffer, buffer, 1, type, ncclSum, self.comm, self.stream));
    expectHangThenGarbage(self, buffer);
  });
}

TEST(Failure, AnAbortedKernelStillFeedsItsNeighbour) {
  expectJob(3, {{"NCCL_RUNTIME_CONNECT", "0"}}, [](Rank& self) {
    int* buffer = self.upload(1);
    EXPECT_OK(self.sum(buffer));
    EXPECT_OK(cudaStreamSynchronize(self.stream));
    if (self.rank == 0) return;
    EXPECT_OK(ncclBroadcast(buffer, buffer, 1, ncclInt32, 0, self.comm, self.stream));
    if (self.rank == 1) return expectHangThenGarbage(self, buffer);
    EXPECT_OK(cudaStreamSynchronize(self.stream));
    EXPECT_EQ(self.download(buffer), kGarbage);
  });
}

TEST(Failure, ADeadPeerHangsUntilAborted) {
  expectJob(2, {{"NCCL_RUNTIME_CONNECT", "0"}}, [](Rank& self) {
    if (self.rank == 1) _exit(0);
    int* buffer = self.upload(1);
    EXPECT_OK(self.sum(buffer));
    expectHangThenGarbage(self, buffer);
  });
}

TEST(Failure, FinalizeFlushesAndWorksOnce) {
  expectJob(2, {}, [](Rank& self) {
    EXPECT_OK(self.sum(self.upload(1)));
    EXPECT_OK(ncclCommFinalize(self.comm));
    EXPECT_OK(cudaStreamQuery(self.stream));
    EXPECT_EQ(ncclCommFinalize(self.comm), ncclInvalidArgument);
  });
}

TEST(Failure, AStaleCommunicatorEndsTheProcess) {
  expectViolation("ncclCommDestroy: communicator", [] { runThreads(1, [](Rank& self) { ncclCommAbort(self.comm); }); });
}

TEST(Failure, AbortDuringAnotherThreadsCallEndsTheProcess) {
  for (const char* fault : {"ncclAllReduce:hang", "ncclCommGetAsyncError:hang"}) {
    expectViolation("another thread is", [&] {
      setenv("JCCL_EMULATOR_FAULTS", fault, 1);
      runThreads(1, [](Rank& self) {
        std::thread caller([&] {
          int* buffer = self.upload(1);
          self.signal();
          self.sum(buffer);
          self.settle();
        });
        self.awaitSignals(1);
        linger();
        ncclCommAbort(self.comm);
        caller.join();
      });
    });
  }
}

TEST(Failure, TheStatusMayBePolledWhileAnotherThreadIssues) {
  expectJob(1, {}, [](Rank& self) {
    int* buffer = self.upload(1);
    std::thread poller([&] {
      while (self.signals() == 0) EXPECT_OK(self.settle());
    });
    for (int i = 0; i < 10'000; ++i) EXPECT_OK(self.sum(buffer));
    self.signal();
    poller.join();
  });
}

TEST(Faults, ApplyFromTheNthCallOn) {
  expectClean({{"JCCL_EMULATOR_FAULTS", "cudaSetDevice:46@2,cudaSetDevice:700@4,ncclGetVersion:3,cuInit:34"}}, [] {
    for (const int expected : {0, 46, 46, 700, 700}) EXPECT_EQ(cudaSetDevice(0), expected);
    int version = 0;
    EXPECT_EQ(ncclGetVersion(&version), ncclInternalError);
    EXPECT_EQ(cuInit(0), 34);
  });
}

TEST(Faults, AKernelCanHang) {
  for (const int size : {1, 2}) {
    expectJob(size, {{"JCCL_EMULATOR_FAULTS", "kernel:hang@2"}}, [](Rank& self) {
      int* buffer = self.upload(1);
      EXPECT_OK(self.sum(buffer));
      EXPECT_EQ(self.download(buffer), self.size);
      EXPECT_OK(self.sum(buffer));
      expectHangThenGarbage(self, buffer);
    });
  }
}

TEST(Faults, AFailedKernelLooksFinishedAndNeedsAbort) {
  expectJob(2, {{"JCCL_EMULATOR_FAULTS", "kernel:6"}}, [](Rank& self) {
    int* buffer = self.upload(1);
    EXPECT_OK(self.sum(buffer));
    EXPECT_OK(cudaStreamSynchronize(self.stream));
    EXPECT_EQ(self.download(buffer), kGarbage);
    EXPECT_EQ(self.settle(), ncclRemoteError);
    EXPECT_EQ(ncclCommDestroy(self.comm), ncclRemoteError);
    EXPECT_OK(ncclGroupEnd()) << "the refused destroy leaves a group open";
    self.abort();
  });
}

TEST(Faults, AFailedKernelEndsTheRestOfItsGroup) {
  expectJob(2, {{"JCCL_EMULATOR_FAULTS", "kernel:2@2"}}, [](Rank& self) {
    int* buffer = self.upload(1);
    int* other = self.upload(1);
    EXPECT_OK(ncclGroupStart());
    EXPECT_OK(self.send(other, 1 - self.rank));
    EXPECT_OK(self.recv(buffer, 1 - self.rank));
    EXPECT_OK(ncclGroupEnd());
    EXPECT_EQ(self.download(buffer), kGarbage);
    EXPECT_EQ(self.settle(), ncclSystemError);
    self.abort();
  });
}

TEST(Faults, ExitKeepsItsStatusWhileAKernelIsStuck) {
  const Outcome outcome = runChild({{"JCCL_EMULATOR_FAULTS", "kernel:hang"}}, [] {
    runThreads(1, [](Rank& self) {
      self.sum(self.upload(1));
      std::exit(isStuck(self.stream) ? 3 : 1);
    });
  });
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.errors, "");
}

}  // namespace
