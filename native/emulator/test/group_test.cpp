#include <unistd.h>

#include <thread>

#include "harness.h"

namespace {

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

TEST(Group, AnUngroupedExchangeDeadlocksAboveOneMebibyte) {
  expectJob(2, {}, [](Rank& self) {
    self.exchange();
    for (const size_t bytes : {0, 1 << 20, (1 << 20) + 1}) {
      void* buffer = self.allocate(bytes);
      EXPECT_OK(ncclSend(buffer, bytes, ncclInt8, 1 - self.rank, self.comm, self.stream));
      EXPECT_OK(ncclRecv(buffer, bytes, ncclInt8, 1 - self.rank, self.comm, self.stream));
      if (bytes <= 1 << 20) {
        EXPECT_OK(cudaStreamSynchronize(self.stream));
      }
    }
    EXPECT_TRUE(isStuck(self.stream));
    self.signal();
    self.awaitSignals(2);
    self.abort();
  });
}

TEST(Group, ASecondSendWaitsForTheFirstReceive) {
  expectJob(2, {}, [](Rank& self) {
    self.exchange();
    int* buffers[] = {self.upload(1), self.upload(2), self.upload(3)};
    if (self.rank == 0) ncclGroupStart();
    for (const int i : {0, 1, 2}) {
      const int peer = 1 - self.rank;
      EXPECT_OK((self.rank == 0) == (i < 2) ? self.send(buffers[i], peer) : self.recv(buffers[i], peer));
    }
    if (self.rank == 0) ncclGroupEnd();
    EXPECT_TRUE(isStuck(self.stream));
    self.signal();
    self.awaitSignals(2);
    self.abort();
  });
}

TEST(Group, FirstMessagesThatOneSideGroupsAreTruncated) {
  for (const bool sendsFirst : {false, true}) {
    expectJob(2, {}, [&](Rank& self) {
      int* buffers[] = {self.upload(1), self.upload(2)};
      if (self.rank == 0) {
        std::thread([&] {
          ncclGroupStart();
          self.send(buffers[0], 1);
          self.recv(buffers[1], 1);
          ncclGroupEnd();
        }).detach();
        self.awaitSignals(1);
        _exit(0);
      }
      EXPECT_EQ(sendsFirst ? self.send(buffers[0], 0) : self.recv(buffers[0], 0), ncclInternalError);
      EXPECT_PRED_FORMAT2(testing::IsSubstring, "Message truncated", ncclGetLastError(nullptr));
      self.signal();
      self.abort();
    });
  }
}

TEST(Group, ALongerMessageIsCutShortInSilence) {
  expectJob(2, {}, [](Rank& self) {
    int* buffer = self.upload(std::vector<int>(8, self.rank));
    EXPECT_OK(self.rank == 0 ? ncclSend(buffer, 8, ncclInt32, 1, self.comm, self.stream)
                             : ncclRecv(buffer, 4, ncclInt32, 0, self.comm, self.stream));
    EXPECT_EQ(self.download(buffer, 8), (std::vector{0, 0, 0, 0, self.rank, self.rank, self.rank, self.rank}));
    self.exchange();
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
    self.exchange();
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
