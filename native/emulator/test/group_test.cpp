#include "harness.h"

namespace {

void exchangeWithPeer(Rank& self) {
  int* received = self.upload(-1);
  int* sent = self.upload(self.rank);
  EXPECT_OK(ncclGroupStart());
  EXPECT_OK(self.send(sent, 1 - self.rank));
  EXPECT_OK(self.recv(received, 1 - self.rank));
  EXPECT_OK(ncclGroupEnd());
  EXPECT_EQ(self.download(received), 1 - self.rank);
}

TEST(Group, MessagesProgressTogetherAndMatchInOrder) {
  expectJob(3, {}, [](Rank& self) {
    constexpr size_t kCount = 2'000'000;  // More than the sockets hold.
    int* sent = self.upload(std::vector<int>(kCount, self.rank));
    int* tag = self.upload(100 + self.rank);
    int* total = self.upload(1);
    int* received = self.upload(std::vector<int>(3 * kCount));
    int* tags = self.upload(std::vector<int>(3));
    EXPECT_OK(ncclGroupStart());
    for (int peer = 0; peer < 3; ++peer) {
      EXPECT_OK(ncclSend(sent, kCount, ncclInt32, peer, self.comm, self.stream));
      EXPECT_OK(self.send(tag, peer));
    }
    EXPECT_OK(self.sum(total));
    for (int peer = 0; peer < 3; ++peer) {
      EXPECT_OK(ncclRecv(received + peer * kCount, kCount, ncclInt32, peer, self.comm, self.stream));
      EXPECT_OK(self.recv(tags + peer, peer));
    }
    EXPECT_OK(ncclGroupEnd());
    for (int peer = 0; peer < 3; ++peer) {
      EXPECT_EQ(self.download(received + peer * kCount, kCount), std::vector<int>(kCount, peer));
    }
    EXPECT_EQ(self.download(tags, 3), (std::vector{100, 101, 102}));
    EXPECT_EQ(self.download(total), 3);
  });
}

TEST(Group, AnUngroupedExchangeDeadlocksEvenWhenEmpty) {
  expectJob(2, {}, [](Rank& self) {
    exchangeWithPeer(self);
    EXPECT_OK(ncclSend(nullptr, 0, ncclInt8, 1 - self.rank, self.comm, self.stream));
    EXPECT_OK(ncclRecv(nullptr, 0, ncclInt8, 1 - self.rank, self.comm, self.stream));
    EXPECT_TRUE(isStuck(self.stream));
    self.signal();
    self.awaitSignals(2);
    self.abort();
  });
}

TEST(Group, TheFirstMessageEachWayBlocksTheHost) {
  expectJob(2, {{"NCCL_RUNTIME_CONNECT", "0"}}, [](Rank& self) {
    int* buffer = self.upload(self.rank);
    for (const int sender : {0, 1}) {
      if (self.rank == sender) {
        EXPECT_OK(self.send(buffer, 1 - sender));
        self.signal();
      } else {
        linger();
        EXPECT_EQ(self.signals(), sender);
        EXPECT_OK(self.recv(buffer, sender));
        self.awaitSignals(sender + 1);
      }
    }
    EXPECT_EQ(self.download(buffer), 0);
  });
}

TEST(Group, AnErrorDiscardsTheGroupAndIsReturnedAgain) {
  expectJob(2, {}, [](Rank& self) {
    int* buffer = self.upload(1);
    EXPECT_OK(ncclGroupStart());
    EXPECT_OK(ncclGroupStart());
    EXPECT_OK(self.sum(buffer));
    EXPECT_EQ(self.send(buffer, 9), ncclInvalidArgument);
    EXPECT_OK(ncclGroupEnd());
    EXPECT_EQ(ncclGroupEnd(), ncclInvalidArgument);
    EXPECT_EQ(ncclGroupEnd(), ncclInvalidUsage);
    EXPECT_EQ(self.download(buffer), 1);
    EXPECT_EQ(self.send(buffer, self.rank), ncclInvalidUsage);
    exchangeWithPeer(self);
  });
}

TEST(Group, JoinsAllOfItsStreams) {
  expectJob(2, {}, [](Rank& self) {
    int* first = self.upload(1);
    int* second = self.upload(2);
    const cudaStream_t other = newStream();
    Gate gate(other);
    EXPECT_OK(ncclGroupStart());
    EXPECT_OK(self.sum(first));
    EXPECT_OK(ncclAllReduce(second, second, 1, ncclInt32, ncclSum, self.comm, other));
    EXPECT_OK(ncclGroupEnd());
    EXPECT_TRUE(isStuck(self.stream));
    gate.open();
    EXPECT_OK(cudaStreamSynchronize(other));
    EXPECT_EQ(self.download(second), 4);
    EXPECT_OK(cudaStreamDestroy(other));
  });
}

TEST(Group, OneThreadCanDriveSeveralRanks) {
  expectClean({}, [] {
    Board board{};
    Rank ranks[] = {{0, 2, board}, {1, 2, board}};
    int* buffers[2];
    EXPECT_OK(ncclGroupStart());
    for (Rank& self : ranks) {
      EXPECT_OK(cudaSetDevice(self.rank));
      buffers[self.rank] = self.upload(3 + self.rank);
      EXPECT_OK(self.join());
    }
    EXPECT_OK(ncclGroupEnd());
    EXPECT_OK(ncclGroupStart());
    for (Rank& self : ranks) EXPECT_OK(self.sum(buffers[self.rank]));
    EXPECT_OK(ncclGroupEnd());
    for (Rank& self : ranks) EXPECT_EQ(self.download(buffers[self.rank]), 7);
  });
}

}  // namespace
