#include "driver/stream.h"

#include <algorithm>
#include <map>

#include "driver/api.h"
#include "driver/capture.h"
#include "driver/device.h"
#include "driver/diagnostics.h"
#include "driver/faults.h"
#include "driver/handles.h"

namespace jccl::emulator {
namespace {

constexpr uintptr_t kPerThreadHandle = 2;

// Often enough that a missing wait shows within a test, seldom enough that a million calls stay quick.
constexpr unsigned kTasksPerDelay = 64;

thread_local bool isStreamThread = false;

/// The streams of one device that can still have work.
class DeviceStreams {
 public:
  static DeviceStreams& of(int device) {
    static const auto* devices = [] {
      auto* all = new std::vector<DeviceStreams*>;
      for (int i = 0; i < deviceCount(); ++i) all->push_back(new DeviceStreams(i));
      return all;
    }();
    return *(*devices)[device];
  }

  std::shared_ptr<Stream> create(Stream::Kind kind) {
    auto stream = std::make_shared<Stream>(device_, kind);
    const std::lock_guard lock(mutex_);
    streams_.erase(std::remove_if(streams_.begin(), streams_.end(), [](const auto& old) { return old.expired(); }),
                   streams_.end());
    streams_.push_back(stream);
    return stream;
  }

  /// Adds the ends of the busy streams of one kind.
  void collectTails(Stream::Kind kind, std::vector<Marker>& tails) {
    const std::lock_guard lock(mutex_);
    for (const auto& entry : streams_) {
      const auto stream = entry.lock();
      if (stream && stream->kind == kind && !stream->tail().reached()) tails.push_back(stream->tail());
    }
  }

  /// The ends of all busy streams.
  std::vector<Marker> allTails() {
    std::vector<Marker> tails;
    for (const auto kind : {Stream::Kind::kLegacy, Stream::Kind::kBlocking, Stream::Kind::kNonBlocking}) {
      collectTails(kind, tails);
    }
    return tails;
  }

  const std::shared_ptr<Stream>& legacy() const { return legacy_; }

 private:
  explicit DeviceStreams(int device) : device_(device), legacy_(create(Stream::Kind::kLegacy)) {}

  const int device_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Stream>> streams_;
  const std::shared_ptr<Stream> legacy_;
};

class PerThreadStreams {
 public:
  ~PerThreadStreams() {
    for (const auto& [device, stream] : streams_) stream->close();
  }

  std::shared_ptr<Stream> on(int device) {
    auto& stream = streams_[device];
    if (!stream) stream = DeviceStreams::of(device).create(Stream::Kind::kBlocking);
    return stream;
  }

 private:
  std::map<int, std::shared_ptr<Stream>> streams_;
};

HandleTable<cudaStream_t, Stream>& streamHandles() {
  static auto* table = new HandleTable<cudaStream_t, Stream>(Resource::kStream, "stream");
  return *table;
}

}  // namespace

bool Marker::reached() const { return !stream_ || stream_->finished_ >= position_; }

void Marker::wait() const {
  if (reached()) return;
  std::unique_lock lock(stream_->mutex_);
  stream_->taskFinished_.wait(lock, [this] { return reached(); });
}

Marker Stream::enqueue(std::function<void()> work, std::vector<Marker> after) {
  if (capturing) return {};
  for (Marker& marker : implicitDependencies()) after.push_back(std::move(marker));
  if (settings().oneHardwareQueue) {
    for (Marker& marker : DeviceStreams::of(device).allTails()) after.push_back(std::move(marker));
  }
  std::unique_lock lock(mutex_);
  if (closed_) violation("a stream was destroyed before its work was launched");
  if (!thread_.joinable()) {
    thread_ = std::thread([self = shared_from_this()] {
      isStreamThread = true;
      while (self->runNextTask()) continue;
    });
  }
  tasks_.push_back({std::move(work), std::move(after)});
  Marker end(shared_from_this(), ++enqueued_);
  lock.unlock();
  taskQueued_.notify_one();
  return end;
}

Marker Stream::mark() { return implicitDependencies().empty() ? tail() : enqueue(nullptr); }

void Stream::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const bool drained = finished_ == enqueued_;
  std::thread thread = std::move(thread_);
  lock.unlock();
  taskQueued_.notify_one();
  if (thread.joinable()) drained ? thread.join() : thread.detach();
}

std::vector<Marker> Stream::implicitDependencies() const {
  std::vector<Marker> tails;
  if (kind == Kind::kLegacy) requireLegacyStream(device);
  if (kind != Kind::kNonBlocking) {
    DeviceStreams::of(device).collectTails(kind == Kind::kLegacy ? Kind::kBlocking : Kind::kLegacy, tails);
  }
  return tails;
}

bool Stream::runNextTask() {
  std::unique_lock lock(mutex_);
  taskQueued_.wait(lock, [this] { return closed_ || !tasks_.empty(); });
  if (tasks_.empty()) return false;
  {  // The task lets go of its buffers and communicators before anyone can see that it has finished.
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    for (const Marker& marker : task.after) marker.wait();
    if (task.work) {
      randomDelay(kTasksPerDelay);
      task.work();
    }
  }
  lock.lock();
  ++finished_;
  lock.unlock();
  taskFinished_.notify_all();
  return true;
}

cudaStream_t createStream(int device, Stream::Kind kind) {
  return streamHandles().add(DeviceStreams::of(device).create(kind));
}

void destroyStream(cudaStream_t handle, const char* function) {
  require(reinterpret_cast<uintptr_t>(handle) > kPerThreadHandle, cudaErrorInvalidResourceHandle);
  streamHandles().remove(handle, function)->close();
}

std::shared_ptr<Stream> findStream(cudaStream_t handle, int device, const char* function) {
  const auto value = reinterpret_cast<uintptr_t>(handle);
  if (value > kPerThreadHandle) return streamHandles().get(handle, function);
  if (value < kPerThreadHandle) return DeviceStreams::of(device).legacy();
  thread_local PerThreadStreams perThread;
  return perThread.on(device);
}

void synchronizeDevice(int device) {
  for (const Marker& tail : DeviceStreams::of(device).allTails()) tail.wait();
}

void synchronizeAllDevices() {
  for (int device = 0; device < deviceCount(); ++device) synchronizeDevice(device);
}

bool onStreamThread() { return isStreamThread; }

}  // namespace jccl::emulator
