#include <cstring>

#include "harness.h"

namespace {

Variables connecting(const char* lazily, const char* version) {
  return {{"NCCL_RUNTIME_CONNECT", lazily}, {"JCCL_EMULATOR_NCCL_VERSION", version}};
}

/// Ranks 0 and 1 share a host, and so do ranks 2 and 3.
ncclResult_t joinInPairs(Rank& self) {
  setenv("NCCL_HOSTID", self.rank < 2 ? "a" : "b", 1);
  return self.join();
}

TEST(Topology, InVersion231AnEagerSplitHangsOnARankThatIsAloneOnItsHost) {
  expectProcesses(4, connecting("0", "23102"), [](Rank& self) {
    EXPECT_OK(joinInPairs(self));
    ncclComm_t child = nullptr;
    const auto split = [&] { return ncclCommSplit(self.comm, self.rank / 3, 0, &child, nullptr); };
    if (self.rank == 2) {
      expectToHang(split, 500'000);
    } else {
      EXPECT_OK(split());
    }
    self.signal();
    self.awaitSignals(4);
    endProcess();
  });
}

TEST(Topology, UnevenHostsJoinLazilyAndInOtherVersions) {
  for (const Variables& variables : {connecting("1", "23102"), connecting("0", "23007"), connecting("0", "23203")}) {
    expectProcesses(3, variables, [](Rank& self) { EXPECT_OK(joinInPairs(self)); });
  }
}

/// Expects that a pair can have that many splits at once, of at most 130. One that was destroyed does not count.
void expectRoomForSplits(Variables variables, size_t expected) {
  variables["JCCL_EMULATOR_NVSWITCH"] = "1";
  expectJob(2, variables, [&](Rank& self) {
    std::vector<ncclComm_t> children;
    ncclComm_t child = nullptr;
    EXPECT_OK(ncclCommSplit(self.comm, 0, 0, &child, nullptr));
    EXPECT_OK(ncclCommDestroy(child));
    while (children.size() < 130 && ncclCommSplit(self.comm, 0, 0, &child, nullptr) == ncclSuccess) {
      children.push_back(child);
    }
    EXPECT_EQ(children.size(), expected);
    for (const ncclComm_t made : children) EXPECT_OK(ncclCommDestroy(made));
    self.abort();
  });
}

TEST(Topology, ACommunicatorTakesTwoMulticastSlotsIfItConnectsEagerlyAndOtherwiseOne) {
  expectRoomForSplits(connecting("0", "23007"), 63);
  expectRoomForSplits(connecting("1", "23007"), 127);
  expectRoomForSplits(connecting("1", "22809"), 130);
}

TEST(Topology, PartitionsOfACardShareABusAndCountAsTwoGpusFromVersion2307) {
  for (const bool apart : {false, true}) {
    const Variables variables{{"JCCL_EMULATOR_PARTITIONS", "2"},
                              {"JCCL_EMULATOR_NCCL_VERSION", apart ? "23007" : "23004"}};
    expectProcesses(2, variables, [&](Rank& self) {
      char buses[2][16];
      CUuuid uuids[2];
      for (const int device : {0, 1}) {
        EXPECT_OK(cudaDeviceGetPCIBusId(buses[device], sizeof buses[device], device));
        EXPECT_OK(cuDeviceGetUuid_v2(&uuids[device], device));
      }
      EXPECT_STREQ(buses[0], buses[1]);
      EXPECT_NE(std::memcmp(&uuids[0], &uuids[1], sizeof(CUuuid)), 0);
      EXPECT_EQ(self.join(), apart ? ncclSuccess : ncclInvalidUsage);
    });
  }
}

}  // namespace
