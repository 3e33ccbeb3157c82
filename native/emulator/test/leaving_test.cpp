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

Variables version(const char* code) { return {{"JCCL_EMULATOR_NCCL_VERSION", code}}; }

TEST(Leaving, BeforeVersion231AnAbortReleasesAPeersDestroy) {
  for (const char* code : {"21903", "23007"}) {
    expectJob(2, version(code), [](Rank& self) {
      if (self.rank == 1) self.abort();
    });
  }
}

TEST(Leaving, FromVersion231DestroyHangsIfAHostRankAbortsRevokesOrDies) {
  const RankBody departures[] = {[](Rank& self) { self.abort(); },
                                 [](Rank& self) { EXPECT_OK(ncclCommRevoke(self.comm, 0)); },
                                 [](Rank&) { endProcess(); }};
  for (const char* code : {"23102", "23203"}) {
    for (const RankBody& depart : departures) {
      expectJob(2, version(code), [&](Rank& self) {
        if (self.rank == 1) return depart(self);
        expectToHang([&] { ncclCommDestroy(self.comm); }, 700'000);
        endProcess();
      });
    }
  }
}

TEST(Leaving, FromVersion231DestroysMeetOnEachHostAlone) {
  expectJob(3, version("23102"), [](Rank&) {});
  expectClean(version("23102"), [] { runThreads(3, [](Rank&) {}); });
  expectProcesses(2, version("23102"), [](Rank& self) {
    self.joinFromOwnHost();
    if (self.rank == 1) self.abort();
  });
}

TEST(Leaving, FromVersion231AProcesssLastAbortHangsInTheBarrierOfARankThatDestroyed) {
  expectClean(version("23102"), [] {
    runThreads(2, [](Rank& self) {
      if (self.rank == 0) {
        EXPECT_OK(ncclCommDestroy(std::exchange(self.comm, nullptr)));
        return self.signal();
      }
      self.awaitSignals(1);
      expectToHang([&] { ncclCommAbort(self.comm); });
      endProcess();
    });
  });
}

const Variables kNvSwitch{{"JCCL_EMULATOR_NVSWITCH", "1"}};

TEST(Leaving, OnNvSwitchTheFirstThreadRanksRevokeHangsIfItsPeerOnlyAborts) {
  expectClean(kNvSwitch, [] {
    runThreads(2, [](Rank& self) {
      if (self.rank == 1) return self.abort();
      expectToHang([&] { ncclCommRevoke(self.comm, 0); }, 800'000);
      endProcess();
    });
  });
}

TEST(Leaving, RevokeReturnsIfAllThreadRanksRevokeOrRanksAreProcessesOrThereIsNoSwitch) {
  expectClean(kNvSwitch, [] {
    runThreads(3, [](Rank& self) {
      EXPECT_OK(ncclCommRevoke(self.comm, 0));
      self.abort();
    });
  });
  const RankBody revokeAlone = [](Rank& self) {
    if (self.rank == 0) {
      EXPECT_OK(ncclCommRevoke(self.comm, 0));
      self.signal();
    }
    self.awaitSignals(1);
    self.abort();
  };
  expectJob(2, kNvSwitch, revokeAlone);
  expectClean({}, [&] { runThreads(2, revokeAlone); });
}

TEST(Leaving, RevokeWaitsForAKernelThatIsQueuedBehindOtherWork) {
  expectJob(2, {}, [](Rank& self) {
    self.exchange();
    int* buffer = self.upload(1);
    Gate gate(self.stream);
    EXPECT_OK(self.recv(buffer, 1 - self.rank));
    expectToHang([&] { ncclCommRevoke(self.comm, 0); }, 800'000);
    endProcess();
  });
}

}  // namespace
