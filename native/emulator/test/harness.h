// The emulator reads its variables once and ends processes on purpose, so the test process never calls it: each
// scenario runs in a child, where GoogleTest's assertions work as usual.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "nccl/api.h"
#include "runtime/api.h"

#define EXPECT_OK(call) EXPECT_EQ(call, 0)

using Variables = std::map<std::string, std::string>;
using Scenario = std::function<void()>;

struct Outcome {
  int status;  ///< As a shell gives it: 128 plus the signal, if one ended the process.
  std::string errors;
};

/// Runs with 4 GPUs and leaks counted as failures, unless `variables` say otherwise.
Outcome runChild(const Variables& variables, const Scenario& scenario);

void expectClean(const Variables& variables, const Scenario& scenario);
void expectViolation(const std::string& message, const Scenario& scenario);

/// Memory that the ranks of a job share, whether they are processes or threads.
struct Board {
  ncclUniqueId id;
  std::atomic<bool> idReady;
  std::atomic<int> signals;
};

/// One member of a job. It starts with its GPU bound and a stream; whatever it still has at the end is released.
class Rank {
 public:
  Rank(int rank, int size, Board& board);
  ~Rank();

  ncclResult_t join() { return ncclCommInitRank(&comm, size, board_.id, rank); }
  void joinFromOwnHost();
  void abort();

  /// Polls until no call is in progress, and returns the communicator's status.
  ncclResult_t settle() const;

  void signal() { ++board_.signals; }
  int signals() const { return board_.signals; }
  void awaitSignals(int count) const;

  void* allocate(size_t bytes);

  template <typename T>
  T* upload(const std::vector<T>& values) {
    void* buffer = allocate(values.size() * sizeof(T));
    EXPECT_OK(cudaMemcpyAsync(buffer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice, stream));
    return static_cast<T*>(buffer);
  }

  template <typename T>
  std::vector<T> download(const T* buffer, size_t count) {
    std::vector<T> values(count);
    EXPECT_OK(cudaMemcpyAsync(values.data(), buffer, count * sizeof(T), cudaMemcpyDeviceToHost, stream));
    return values;
  }

  int* upload(int value) { return upload(std::vector{value}); }
  int download(const int* buffer) { return download(buffer, 1)[0]; }

  ncclResult_t sum(int* buffer) { return ncclAllReduce(buffer, buffer, 1, ncclInt32, ncclSum, comm, stream); }
  ncclResult_t broadcast(int* buffer, int root) {
    return ncclBroadcast(buffer, buffer, 1, ncclInt32, root, comm, stream);
  }
  ncclResult_t send(const int* buffer, int peer) { return ncclSend(buffer, 1, ncclInt32, peer, comm, stream); }
  ncclResult_t recv(int* buffer, int peer) { return ncclRecv(buffer, 1, ncclInt32, peer, comm, stream); }

  /// Swaps a message with the other of two ranks, which also connects them.
  void exchange();

  const int rank;
  const int size;
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;

 private:
  Board& board_;
  std::vector<void*> buffers_;
};

using RankBody = std::function<void(Rank&)>;

/// Runs each rank, not yet joined, in a process of its own, and expects all to end cleanly.
void expectProcesses(int size, const Variables& variables, const RankBody& body);

/// The same for ranks that have joined.
void expectJob(int size, const Variables& variables, const RankBody& body);

/// Inside a scenario, runs joined ranks as threads.
void runThreads(int size, const RankBody& body);

/// Holds a stream back from its construction until open().
class Gate {
 public:
  explicit Gate(cudaStream_t stream);
  ~Gate();

  void open() { open_ = true; }

 private:
  std::atomic<bool> open_{false};
  std::atomic<bool> passed_{false};
};

/// Gives something that should never happen ample time to.
void linger();

/// True if the stream is still busy after lingering.
bool isStuck(cudaStream_t stream);

/// Expects the call to return only once `release` has run.
void expectToWaitFor(const std::function<void()>& release, const std::function<void()>& call);

/// Makes the call on a thread of its own, and expects that it has not returned after `micros`. The process must then
/// end with endProcess.
void expectToHang(const std::function<void()>& call, unsigned micros = 200'000);

/// Ends the process at once, whatever it still holds.
[[noreturn]] void endProcess();

void awaitTrue(const std::function<bool()>& condition);

int countEntries(const char* folder);
void* deviceBuffer(size_t bytes);
cudaStream_t newStream(unsigned flags = cudaStreamNonBlocking);

constexpr int kGarbage = static_cast<int>(0xcdcdcdcd);
