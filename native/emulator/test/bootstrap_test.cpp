#include "harness.h"

namespace {

ncclResult_t joinAlone(const ncclUniqueId& id) {
  ncclComm_t comm = nullptr;
  const ncclResult_t status = ncclCommInitRank(&comm, 1, id, 0);
  EXPECT_EQ(comm == nullptr, status != ncclSuccess);
  EXPECT_OK(ncclCommAbort(comm));
  return status;
}

void expectRefusal(Rank& self, const char* reason) {
  EXPECT_EQ(self.join(), ncclInvalidUsage);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, reason, ncclGetLastError(nullptr));
  EXPECT_EQ(self.comm, nullptr);
}

TEST(UniqueId, ItsPaddingIsIgnoredAndItWorksOnce) {
  expectClean({}, [] {
    ncclUniqueId id;
    EXPECT_OK(ncclGetUniqueId(&id));
    EXPECT_EQ(id.internal[0], 0);
    EXPECT_GT(static_cast<unsigned char>(id.internal[127]), 127);
    id.internal[127] ^= 1;
    EXPECT_OK(joinAlone(id));
    EXPECT_EQ(joinAlone(id), ncclRemoteError);
  });
}

TEST(UniqueId, ADamagedMagicNumberHangs) {
  expectClean({{"NCCL_COMM_BLOCKING", "0"}}, [] {
    ncclUniqueId id;
    ncclComm_t comm = nullptr;
    ncclResult_t status = ncclSuccess;
    EXPECT_OK(ncclGetUniqueId(&id));
    id.internal[3] ^= 1;
    EXPECT_EQ(ncclCommInitRank(&comm, 1, id, 0), ncclInProgress);
    linger();
    EXPECT_OK(ncclCommGetAsyncError(comm, &status));
    EXPECT_EQ(status, ncclInProgress);
    EXPECT_OK(ncclCommAbort(comm));
  });
}

TEST(UniqueId, TheInterfaceFollowsNcclsSyntaxAndIsChosenOnce) {
  for (const char* filter : {"l", "=lo", "nosuch,lo"}) {
    expectJob(1, {{"NCCL_SOCKET_IFNAME", filter}}, [](Rank& self) { EXPECT_OK(self.settle()); });
  }
  for (const char* filter : {"nosuch", "=l"}) {
    expectClean({{"NCCL_SOCKET_IFNAME", filter}}, [] {
      ncclUniqueId id;
      EXPECT_EQ(ncclGetUniqueId(&id), ncclInvalidUsage);
      unsetenv("NCCL_SOCKET_IFNAME");
      EXPECT_EQ(ncclGetUniqueId(&id), ncclInvalidUsage);
    });
  }
}

TEST(Init, OneGpuTwiceNeedsPermissionOrAnotherHost) {
  expectProcesses(2, {{"JCCL_EMULATOR_GPUS", "1"}}, [](Rank& self) { expectRefusal(self, "Duplicate GPU"); });
  expectProcesses(2, {{"JCCL_EMULATOR_GPUS", "1"}, {"NCCL_MULTI_RANK_GPU_ENABLE", "1"}},
                  [](Rank& self) { EXPECT_OK(self.join()); });
  expectProcesses(
      2, {{"JCCL_EMULATOR_GPUS", "1"}, {"NCCL_MULTI_RANK_GPU_ENABLE", "1"}, {"JCCL_EMULATOR_NCCL_VERSION", "22903"}},
      [](Rank& self) { expectRefusal(self, "Duplicate GPU"); });
  expectProcesses(2, {{"JCCL_EMULATOR_GPUS", "1"}}, [](Rank& self) { self.joinFromOwnHost(); });
}

TEST(Split, OrdersByKeyAndLeavesOutRanksWithoutAColour) {
  expectJob(4, {}, [](Rank& self) {
    const int color = self.rank == 3 ? NCCL_SPLIT_NOCOLOR : self.rank % 2;
    int* mine = self.upload(self.rank);
    int* all = self.upload(std::vector{-1, -1});
    int descriptors = 0;
    for (int round = 0; round < 20; ++round) {
      ncclComm_t child = self.comm;
      EXPECT_OK(ncclCommSplit(self.comm, color, -self.rank, &child, nullptr));
      ASSERT_EQ(child == nullptr, self.rank == 3);
      if (child == nullptr) continue;
      int size = 0;
      int rank = -1;
      EXPECT_OK(ncclCommCount(child, &size));
      EXPECT_OK(ncclCommUserRank(child, &rank));
      EXPECT_EQ(rank, self.rank == 0 ? 1 : 0);
      EXPECT_OK(ncclAllGather(mine, all, 1, ncclInt32, child, self.stream));
      EXPECT_EQ(self.download(all, size), color == 0 ? (std::vector{2, 0}) : std::vector{1});
      EXPECT_OK(ncclCommDestroy(child));
      if (round == 0) descriptors = countEntries("/proc/self/fd");
      EXPECT_LE(countEntries("/proc/self/fd"), descriptors);
    }
  });
}

TEST(NonBlocking, CallsFinishInTheBackground) {
  expectProcesses(2, {{"NCCL_COMM_BLOCKING", "0"}}, [](Rank& self) {
    const bool early = self.rank == 0;
    if (!early) self.awaitSignals(1);
    EXPECT_EQ(self.join(), ncclInProgress);
    if (early) {
      int size = 0;
      EXPECT_EQ(ncclCommCount(self.comm, &size), ncclInvalidArgument);
      self.signal();
    }
    EXPECT_OK(self.settle());

    ncclComm_t child = self.comm;
    if (!early) self.awaitSignals(2);
    EXPECT_OK(ncclCommSplit(self.comm, 0, 0, &child, nullptr));
    if (early) {
      EXPECT_EQ(child, nullptr);
      self.signal();
    }
    EXPECT_OK(self.settle());
    EXPECT_NE(child, nullptr);
    EXPECT_OK(ncclCommDestroy(child));

    int* buffer = self.upload(2);
    EXPECT_EQ(self.sum(buffer), ncclInProgress);
    EXPECT_OK(self.settle());
    EXPECT_EQ(self.download(buffer), 4);

    EXPECT_EQ(self.broadcast(buffer, 2), ncclInvalidArgument);
    EXPECT_EQ(self.settle(), ncclInvalidArgument);
    EXPECT_EQ(self.sum(buffer), ncclInvalidArgument);
    self.abort();
  });
}

TEST(NonBlocking, AnInitThatCannotFinishHangsUntilAborted) {
  expectClean({{"NCCL_COMM_BLOCKING", "0"}}, [] {
    ncclUniqueId id;
    ncclComm_t twins[2];
    EXPECT_OK(ncclGetUniqueId(&id));
    for (ncclComm_t& comm : twins) EXPECT_EQ(ncclCommInitRank(&comm, 2, id, 0), ncclInProgress);
    linger();
    for (const ncclComm_t comm : twins) {
      ncclResult_t status = ncclSuccess;
      EXPECT_OK(ncclCommGetAsyncError(comm, &status));
      EXPECT_EQ(status, ncclInProgress);
    }
    for (const ncclComm_t comm : twins) EXPECT_OK(ncclCommAbort(comm));
  });
}

}  // namespace
