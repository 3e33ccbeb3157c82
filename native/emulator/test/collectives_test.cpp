#include <utility>

#include "harness.h"

namespace {

/// Element i is first + i * step.
std::vector<int> ramp(size_t count, int first, int step = 1) {
  std::vector<int> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = first + static_cast<int>(i) * step;
  return values;
}

void checkEveryCollective(Rank& self, size_t count, bool inPlace) {
  const int root = self.size - 1;
  const int rankSum = self.size * (self.size - 1) / 2;
  const int myOffset = static_cast<int>(self.rank * count);
  const auto fresh = [&](size_t elements) { return static_cast<int*>(self.allocate(elements * sizeof(int))); };

  int* send = self.upload(ramp(count, self.rank));
  int* recv = inPlace ? send : fresh(count);
  EXPECT_OK(ncclAllReduce(send, recv, count, ncclInt32, ncclSum, self.comm, self.stream));
  EXPECT_EQ(self.download(recv, count), ramp(count, rankSum, self.size));

  send = self.upload(ramp(count, self.rank));
  recv = inPlace ? send : fresh(count);
  EXPECT_OK(ncclBroadcast(self.rank == root ? send : nullptr, recv, count, ncclInt32, root, self.comm, self.stream));
  EXPECT_EQ(self.download(recv, count), ramp(count, root));

  send = self.upload(ramp(count, self.rank));
  recv = self.rank != root ? nullptr : inPlace ? send : fresh(count);
  EXPECT_OK(ncclReduce(send, recv, count, ncclInt32, ncclSum, root, self.comm, self.stream));
  if (self.rank == root) {
    EXPECT_EQ(self.download(recv, count), ramp(count, rankSum, self.size));
  }

  recv = fresh(count * self.size);
  send = inPlace ? recv + myOffset : fresh(count);
  EXPECT_OK(cudaMemcpyAsync(send, ramp(count, myOffset).data(), count * sizeof(int), cudaMemcpyDefault, self.stream));
  EXPECT_OK(ncclAllGather(send, recv, count, ncclInt32, self.comm, self.stream));
  EXPECT_EQ(self.download(recv, count * self.size), ramp(count * self.size, 0));

  send = self.upload(ramp(count * self.size, self.rank));
  recv = inPlace ? send + myOffset : fresh(count);
  EXPECT_OK(ncclReduceScatter(send, recv, count, ncclInt32, ncclSum, self.comm, self.stream));
  EXPECT_EQ(self.download(recv, count), ramp(count, rankSum + myOffset * self.size, self.size));
}

TEST(Collectives, GiveTheRightAnswersBetweenProcesses) {
  for (const int size : {1, 2, 3}) {
    expectJob(size, {}, [](Rank& self) {
      for (const size_t count : {0, 1, 33, 300'001}) {
        for (const bool inPlace : {false, true}) checkEveryCollective(self, count, inPlace);
      }
    });
  }
}

TEST(Collectives, FortyThreadsCanBeRanksAndLeaveNothingBehind) {
  expectClean({{"JCCL_EMULATOR_GPUS", "40"}}, [] {
    const int descriptors = countEntries("/proc/self/fd");
    runThreads(40, [](Rank& self) { checkEveryCollective(self, 5, false); });
    // A joined thread may linger in /proc for a moment.
    awaitTrue([] { return countEntries("/proc/self/task") == 1; });
    EXPECT_EQ(countEntries("/proc/self/fd"), descriptors);
  });
}

TEST(Collectives, TwoBroadcastsAreNoBarrierForThreeRanks) {
  expectJob(3, {{"NCCL_RUNTIME_CONNECT", "0"}}, [](Rank& self) {
    int* first = self.upload(10 + self.rank);
    int* second = self.upload(20 + self.rank);
    if (self.rank == 2) self.awaitSignals(1);
    EXPECT_OK(self.broadcast(first, 0));
    EXPECT_OK(self.broadcast(second, 1));
    EXPECT_EQ(self.download(first), 10);
    EXPECT_EQ(self.download(second), 21);
    if (self.rank == 1) self.signal();
  });
}

TEST(Collectives, WithoutCuMemARootMayLeaveBeforeItsPeerArrives) {
  expectJob(2, {{"NCCL_CUMEM_ENABLE", "0"}}, [](Rank& self) {
    int* buffer = self.upload(5 + self.rank);
    if (self.rank == 1) self.awaitSignals(1);
    EXPECT_OK(self.broadcast(buffer, 0));
    EXPECT_OK(ncclCommDestroy(std::exchange(self.comm, nullptr)));
    self.signal();
    EXPECT_EQ(self.download(buffer), 5);
  });
}

TEST(Collectives, TheFirstOneBlocksTheHostUntilItsPeerConnects) {
  expectJob(2, {}, [](Rank& self) {
    int* buffer = self.upload(1);
    if (self.rank == 1) {
      linger();
      EXPECT_EQ(self.signals(), 0);
    }
    EXPECT_OK(self.broadcast(buffer, 0));
    self.signal();
  });
}

TEST(Collectives, EachNewAlgorithmBlocksTheHostAgain) {
  expectJob(2, {}, [](Rank& self) {
    constexpr size_t kLarge = 100'000;
    int* buffer = self.upload(std::vector<int>(kLarge, 1));
    EXPECT_OK(self.sum(buffer));
    if (self.rank == 1) self.awaitSignals(1);
    EXPECT_OK(self.sum(buffer));
    if (self.rank == 0) {
      self.signal();
    } else {
      linger();
      EXPECT_EQ(self.signals(), 1);
    }
    EXPECT_OK(ncclAllReduce(buffer, buffer, kLarge, ncclInt32, ncclSum, self.comm, self.stream));
    self.signal();
    EXPECT_EQ(self.download(buffer), 8);
  });
}

TEST(Collectives, BroadcastAndReduceOfAnySizeShareOneAlgorithm) {
  expectJob(2, {}, [](Rank& self) {
    int* buffer = self.upload(std::vector<int>(100'000, 1));
    EXPECT_OK(self.broadcast(buffer, 0));
    if (self.rank == 1) self.awaitSignals(1);
    for (const size_t count : {1, 100'000}) {
      EXPECT_OK(ncclBroadcast(buffer, buffer, count, ncclInt32, 1, self.comm, self.stream));
      EXPECT_OK(ncclReduce(buffer, buffer, count, ncclInt32, ncclSum, 0, self.comm, self.stream));
    }
    self.signal();
  });
}

TEST(Collectives, RunInOrderAcrossStreamsEvenAfterTheFirstIsDestroyedUnlessThereIsOneRank) {
  for (const int size : {1, 2}) {
    expectJob(size, {{"NCCL_RUNTIME_CONNECT", "0"}}, [](Rank& self) {
      int* buffers[] = {self.upload(1), self.upload(1)};
      const cudaStream_t first = newStream();
      Gate gate(first);
      EXPECT_OK(ncclAllReduce(buffers[0], buffers[0], 1, ncclInt32, ncclSum, self.comm, first));
      EXPECT_OK(cudaStreamDestroy(first));
      EXPECT_OK(self.sum(buffers[1]));
      if (self.size == 1) {
        EXPECT_OK(cudaStreamSynchronize(self.stream));
      } else {
        EXPECT_TRUE(isStuck(self.stream));
      }
      gate.open();
      EXPECT_EQ(self.download(buffers[1]), self.size);
    });
  }
}

TEST(Collectives, AnOldOneRankAverageMissesTheEnd) {
  for (const std::string version : {"22903", "22907"}) {
    expectJob(1, {{"JCCL_EMULATOR_NCCL_VERSION", version}}, [&](Rank& self) {
      float* input = self.upload(std::vector<float>(4097, 1));
      float* output = self.upload(std::vector<float>(4097, 0));
      EXPECT_OK(ncclAllReduce(input, output, 4097, ncclFloat32, ncclAvg, self.comm, self.stream));
      EXPECT_EQ(self.download(output + 4095, 2), (std::vector<float>{1, version == "22903" ? 0.f : 1.f}));
    });
  }
}

TEST(Collectives, BadArgumentsAreRejected) {
  expectJob(2, {}, [](Rank& self) {
    int* buffer = self.upload(1);
    EXPECT_EQ(self.broadcast(buffer, 2), ncclInvalidArgument);
    EXPECT_STREQ(ncclGetLastError(nullptr), "invalid root or peer");
    EXPECT_EQ(ncclAllReduce(buffer, buffer, 0, ncclDataType_t(12), ncclSum, self.comm, nullptr), ncclInvalidArgument);
    EXPECT_EQ(ncclAllReduce(buffer, buffer, 1, ncclInt8, ncclRedOp_t(5), self.comm, nullptr), ncclInvalidArgument);
    EXPECT_EQ(ncclAllReduce(buffer, buffer, 1, ncclInt8, ncclSum, nullptr, nullptr), ncclInvalidArgument);
    EXPECT_OK(self.sum(buffer));
    EXPECT_EQ(self.download(buffer), 2);
  });
}

TEST(Collectives, BadBuffersEndTheProcess) {
  const auto expectRefused = [](const char* message, const RankBody& body) {
    expectViolation(message, [&] { runThreads(1, body); });
  };
  expectRefused("neither device nor pinned", [](Rank& self) {
    int onTheStack = 0;
    self.sum(&onTheStack);
  });
  expectRefused("out of bounds", [](Rank& self) { self.sum(static_cast<int*>(self.allocate(3))); });
  expectRefused("is on device 1", [](Rank& self) {
    cudaSetDevice(1);
    self.sum(static_cast<int*>(static_cast<int*>(deviceBuffer(4))));
  });
  expectRefused("misaligned", [](Rank& self) {
    char* bytes = static_cast<char*>(self.allocate(8)) + 1;
    ncclAllReduce(bytes, bytes, 1, ncclInt32, ncclSum, self.comm, self.stream);
  });
  expectRefused("overlap", [](Rank& self) {
    int* buffer = self.upload(ramp(3, 0));
    ncclAllReduce(buffer, buffer + 1, 2, ncclInt32, ncclSum, self.comm, self.stream);
  });
  expectRefused("freed before the work ran", [](Rank& self) {
    int* freed = static_cast<int*>(deviceBuffer(4));
    ncclGroupStart();
    self.send(freed, 0);
    self.recv(self.upload(0), 0);
    cudaFree(freed);
    ncclGroupEnd();
  });
}

}  // namespace
