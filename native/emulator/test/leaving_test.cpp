#include <unistd.h>

#include <chrono>
#include <thread>
#include <utility>

#include "harness.h"

namespace {

TEST(Leaving, DestroyWaitsForTheHostsOtherRanks) {
  expectJob(2, {}, [](Rank& self) {
    if (self.rank == 1) {
      linger();
      EXPECT_EQ(self.signals(), 0);
    }
    EXPECT_OK(ncclCommDestroy(std::exchange(self.comm, nullptr)));
    self.signal();
  });
}

TEST(Leaving, DestroyWaitsForOtherStreamsBecauseItFrees) {
  expectJob(1, {}, [](Rank& self) {
    Gate gate(self.stream);
    expectToWaitFor([&] { gate.open(); }, [&] { EXPECT_OK(ncclCommDestroy(std::exchange(self.comm, nullptr))); });
  });
}

TEST(Leaving, OnlyAProcesssLastAbortWaitsForKernelsAndItTakesHalfASecond) {
  expectClean({{"JCCL_EMULATOR_ABORT_MS", ""}}, [] {
    runThreads(2, [](Rank& self) {
      if (self.rank == 0) {
        self.exchange();
        int* buffer = self.upload(1);
        Gate gate(self.stream);
        EXPECT_OK(self.recv(buffer, 1));
        self.abort();
        self.signal();
        linger();
        EXPECT_EQ(self.signals(), 1);
        return;
      }
      self.exchange();
      self.awaitSignals(1);
      const auto start = std::chrono::steady_clock::now();
      self.abort();
      self.signal();
      EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(500));
    });
  });
}

TEST(Leaving, AMessageOverTheNetworkArrivesOnlyIfItsSenderDestroys) {
  for (const bool destroys : {false, true}) {
    expectProcesses(2, {}, [&](Rank& self) {
      self.joinFromOwnHost();
      self.exchange();
      int* buffer = self.upload(7 + self.rank);
      if (self.rank == 0) {
        self.awaitSignals(1);
        EXPECT_OK(self.send(buffer, 1));
        EXPECT_OK(cudaStreamSynchronize(self.stream));
        if (destroys) ncclCommDestroy(self.comm);
        self.signal();
        _exit(0);
      }
      self.signal();
      self.awaitSignals(2);
      for (int i = 0; i < 4; ++i) linger();
      EXPECT_OK(self.recv(buffer, 0));
      EXPECT_EQ(self.download(buffer), destroys ? 7 : kGarbage);
      EXPECT_EQ(self.settle(), destroys ? ncclSuccess : ncclRemoteError);
      self.abort();
    });
  }
}

TEST(Leaving, ADeadPeerFailsASplit) {
  expectJob(2, {}, [](Rank& self) {
    if (self.rank == 1) _exit(0);
    ncclComm_t child = nullptr;
    EXPECT_EQ(ncclCommSplit(self.comm, 0, 0, &child, nullptr), ncclRemoteError);
    self.abort();
  });
}

TEST(Leaving, ASplitThatSharesResourcesTakesItsParentWithItInSilence) {
  expectJob(2, {{"NCCL_COMM_SPLIT_SHARE_RESOURCES", "1"}, {"NCCL_RUNTIME_CONNECT", "0"}}, [](Rank& self) {
    ncclComm_t child = nullptr;
    int* buffer = self.upload(1);
    EXPECT_OK(ncclCommSplit(self.comm, 0, 0, &child, nullptr));
    self.signal();
    self.awaitSignals(2);
    EXPECT_OK(ncclCommAbort(child));
    EXPECT_OK(self.sum(buffer));
    EXPECT_EQ(self.download(buffer), kGarbage);
    EXPECT_OK(self.settle());
  });
}

TEST(Leaving, RevokeEndsAnotherThreadsWaitToConnect) {
  expectJob(2, {}, [](Rank& self) {
    if (self.rank == 0) {
      int* buffer = self.upload(1);
      expectToWaitFor([&] { EXPECT_OK(ncclCommRevoke(self.comm, 0)); }, [&] { EXPECT_NE(self.recv(buffer, 1), 0); });
      EXPECT_EQ(self.sum(buffer), ncclInvalidUsage);
      self.signal();
    }
    self.awaitSignals(1);
  });
  expectViolation("symbol lookup error", [] {
    setenv("JCCL_EMULATOR_NCCL_VERSION", "22803", 1);
    ncclCommRevoke(nullptr, 0);
  });
}

}  // namespace
