// Streams: queues of work, each run by a thread of its own that starts with the first piece.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

using cudaStream_t = struct CUstream_st*;

namespace jccl::emulator {

class Stream;

/// A position in a stream, reached when all work before it has finished. The default one is always reached.
class Marker {
 public:
  Marker() = default;
  Marker(std::shared_ptr<Stream> stream, uint64_t position) : stream_(std::move(stream)), position_(position) {}

  bool reached() const;
  void wait() const;

 private:
  std::shared_ptr<Stream> stream_;
  uint64_t position_ = 0;
};

class Stream : public std::enable_shared_from_this<Stream> {
 public:
  /// Work on a device's legacy stream and on its blocking streams waits for the other side's earlier work.
  enum class Kind { kLegacy, kBlocking, kNonBlocking };

  Stream(int device, Kind kind) : device(device), kind(kind) {}

  /// Queues work, which may be empty, to run once `after` is reached too. A capturing stream drops it.
  Marker enqueue(std::function<void()> work, std::vector<Marker> after = {});

  /// The position that an event recorded now would have.
  Marker mark();

  /// The end of this stream's own queue.
  Marker tail() { return {shared_from_this(), enqueued_}; }

  /// True if a marker made now would be reached.
  bool idle() { return tail().reached() && implicitDependencies().empty(); }

  /// Lets queued work finish, without waiting for it. An idle stream's thread is gone on return.
  void close();

  const int device;
  const Kind kind;
  std::atomic<bool> capturing{false};

 private:
  friend class Marker;

  struct Task {
    std::function<void()> work;
    std::vector<Marker> after;
  };

  std::vector<Marker> implicitDependencies() const;
  bool runNextTask();

  std::mutex mutex_;
  std::condition_variable taskQueued_;
  std::condition_variable taskFinished_;
  std::deque<Task> tasks_;
  std::atomic<uint64_t> enqueued_{0};
  std::atomic<uint64_t> finished_{0};
  bool closed_ = false;
  std::thread thread_;
};

cudaStream_t createStream(int device, Stream::Kind kind);
void destroyStream(cudaStream_t handle, const char* function);

/// Handles 0 and 1 name the legacy stream of `device`, and 2 this thread's own stream there.
std::shared_ptr<Stream> findStream(cudaStream_t handle, int device, const char* function);

/// Waits for the work now queued on all of a device's streams, destroyed ones included.
void synchronizeDevice(int device);

/// What allocating and freeing may do, since a device's memory is mapped into its peers.
void synchronizeAllDevices();

/// True inside a host function, where CUDA calls are not permitted.
bool onStreamThread();

}  // namespace jccl::emulator
