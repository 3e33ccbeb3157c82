#include <unistd.h>

#include "harness.h"

namespace {

Variables eager(const char* version) {
  return {{"NCCL_RUNTIME_CONNECT", "0"}, {"JCCL_EMULATOR_NCCL_VERSION", version}};
}

void sumInOneGroup(Rank& self, int* buffer, int calls) {
  EXPECT_OK(ncclGroupStart());
  for (int i = 0; i < calls; ++i) EXPECT_OK(self.sum(buffer));
  EXPECT_OK(ncclGroupEnd());
}

/// Runs rank 0 of two, while rank 1 makes no call.
void expectWithIdlePeer(const Variables& variables, const RankBody& body) {
  expectJob(2, variables, [&](Rank& self) {
    self.exchange();
    if (self.rank == 0) {
      body(self);
      self.signal();
    }
    self.awaitSignals(1);
    endProcess();
  });
}

TEST(WorkQueue, ALaunchBlocksOnceAMebibyteIsUnfinishedAndGoesOnWhenThePeerCatchesUp) {
  for (const char* version : {"22203", "23007", "23203"}) {
    expectJob(2, eager(version), [](Rank& self) {
      int* buffer = self.upload(0);
      if (self.rank == 1) {
        self.awaitSignals(81);
        linger();
        EXPECT_EQ(self.signals(), 81);
      }
      for (int group = 0; group < 83; ++group) {
        sumInOneGroup(self, buffer, 100);
        self.signal();
      }
    });
  }
}

TEST(WorkQueue, SmallLaunchesTakeNoRoom) {
  Variables variables = eager("23007");
  variables["NCCL_WORK_FIFO_BYTES"] = "4096";
  expectWithIdlePeer(variables, [](Rank& self) {
    int* buffer = self.upload(0);
    for (int group = 0; group < 10; ++group) sumInOneGroup(self, buffer, 24);
    sumInOneGroup(self, buffer, 25);
    expectToHang([&] { sumInOneGroup(self, buffer, 25); });
  });
}

TEST(WorkQueue, ASendSharesItsRoomWithAReceive) {
  expectWithIdlePeer({{"NCCL_WORK_FIFO_BYTES", "8192"}}, [](Rank& self) {
    int* buffers[] = {self.upload(0), self.upload(0)};
    const auto exchange = [&] {
      EXPECT_OK(ncclGroupStart());
      for (int i = 0; i < 80; ++i) {
        EXPECT_OK(self.send(buffers[0], 1));
        EXPECT_OK(self.recv(buffers[1], 1));
      }
      EXPECT_OK(ncclGroupEnd());
    };
    exchange();
    exchange();
    expectToHang(exchange);
  });
}

TEST(WorkQueue, FusedBroadcastsTakeRoomOnEveryChannel) {
  for (const bool fused : {false, true}) {
    Variables variables = eager(fused ? "22902" : "22809");
    variables["NCCL_WORK_FIFO_BYTES"] = "8192";
    expectWithIdlePeer(variables, [&](Rank& self) {
      void* buffer = self.allocate(8192);
      const auto broadcast = [&] {
        EXPECT_OK(ncclGroupStart());
        for (const int root : {1, 0, 1}) {
          EXPECT_OK(ncclBroadcast(buffer, buffer, 8192, ncclInt8, root, self.comm, self.stream));
        }
        EXPECT_OK(ncclGroupEnd());
      };
      broadcast();
      fused ? expectToHang(broadcast) : broadcast();
    });
  }
}

TEST(WorkQueue, FromVersion227AGroupMustFitBesideFinishedWorkThatStillCounts) {
  for (const bool hangs : {false, true}) {
    expectJob(2, eager(hangs ? "22703" : "22606"), [&](Rank& self) {
      int* buffer = self.upload(0);
      sumInOneGroup(self, buffer, 1000);
      EXPECT_OK(cudaStreamSynchronize(self.stream));
      if (!hangs) return sumInOneGroup(self, buffer, 7500);
      expectToHang([&] { sumInOneGroup(self, buffer, 7500); }, 500'000);
      endProcess();
    });
  }
}

TEST(WorkQueue, RevokeMustNotMeetAThreadThatWaitsForRoom) {
  expectViolation("waiting for room in the work queue", [] {
    setenv("NCCL_RUNTIME_CONNECT", "0", 1);
    setenv("NCCL_WORK_FIFO_BYTES", "4096", 1);
    runThreads(2, [](Rank& self) {
      if (self.rank == 1) return self.awaitSignals(1);
      int* buffer = self.upload(0);
      sumInOneGroup(self, buffer, 25);
      expectToHang([&] { sumInOneGroup(self, buffer, 25); });
      ncclCommRevoke(self.comm, 0);
      endProcess();
    });
  });
}

}  // namespace
