// Streams, events, and as much of graph capture as a program needs to notice it.
#include <chrono>

#include "driver/handles.h"
#include "runtime/call.h"

using namespace jccl::emulator;

namespace {

constexpr unsigned kEventFlags = 7;
constexpr unsigned kEventDisableTiming = 2;

// Captured work is dropped, so all graphs are the same empty one.
char emptyGraph;

class Event {
 public:
  using Clock = std::chrono::steady_clock;

  Event(int device, bool timed) : device_(device), timed_(timed) {}

  void record(Stream& stream) {
    require(stream.device == device_, cudaErrorInvalidResourceHandle);
    const std::lock_guard lock(mutex_);
    if (timed_) time_ = std::make_shared<Clock::time_point>();
    marker_ = timed_ ? stream.enqueue([time = time_] { *time = Clock::now(); }) : stream.mark();
  }

  /// When its stream reached the latest recording.
  Clock::time_point time() {
    const std::lock_guard lock(mutex_);
    require(time_ != nullptr, cudaErrorInvalidResourceHandle);
    require(marker_.reached(), cudaErrorNotReady);
    return *time_;
  }

  Marker marker() {
    const std::lock_guard lock(mutex_);
    return marker_;
  }

 private:
  const int device_;
  const bool timed_;
  std::mutex mutex_;
  Marker marker_;
  std::shared_ptr<Clock::time_point> time_;
};

HandleTable<cudaEvent_t, Event>& events() {
  static auto* table = new HandleTable<cudaEvent_t, Event>(Resource::kEvent, "event");
  return *table;
}

std::shared_ptr<Event> findEvent(cudaEvent_t handle, const char* function) {
  require(handle != nullptr, cudaErrorInvalidResourceHandle);
  return events().get(handle, function);
}

cudaError_t queryStatus(bool done) { return done ? cudaSuccess : cudaErrorNotReady; }

template <typename Body>
cudaError_t streamCall(const char* name, cudaStream_t handle, Body body) {
  return contextCall(name, [&](int device, const char*) { return body(*findStream(handle, device, name), name); });
}

cudaError_t createStreamCall(const char* name, cudaStream_t* stream, unsigned flags) {
  return contextCall(name, [&](int device, const char*) {
    require(stream != nullptr && flags <= cudaStreamNonBlocking, cudaErrorInvalidValue);
    *stream = createStream(device, flags == 0 ? Stream::Kind::kBlocking : Stream::Kind::kNonBlocking);
  });
}

cudaError_t createEventCall(const char* name, cudaEvent_t* event, unsigned flags) {
  return contextCall(name, [&](int device, const char*) {
    require(event != nullptr && (flags & ~kEventFlags) == 0, cudaErrorInvalidValue);
    *event = events().add(std::make_shared<Event>(device, (flags & kEventDisableTiming) == 0));
  });
}

}  // namespace

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return createStreamCall(__func__, stream, 0); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return createStreamCall(__func__, stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return contextCall(__func__, [&](int, const char* function) { destroyStream(stream, function); });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return streamCall(__func__, handle, [](Stream& stream, const char*) {
    require(!stream.capturing, cudaErrorStreamCaptureUnsupported);
    requireNoCapture();
    return queryStatus(stream.idle());
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return streamCall(__func__, handle, [](Stream& stream, const char*) {
    require(!stream.capturing, cudaErrorStreamCaptureUnsupported);
    requireNoCapture();
    stream.mark().wait();
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned flags) {
  return streamCall(__func__, handle, [&](Stream& stream, const char* function) {
    require(flags == 0, cudaErrorInvalidValue);
    const Marker marker = findEvent(event, function)->marker();
    if (!marker.reached()) stream.enqueue(nullptr, {marker});
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t handle, void (*function)(void*), void* argument) {
  return streamCall(__func__, handle, [&](Stream& stream, const char*) {
    require(function != nullptr, cudaErrorInvalidValue);
    stream.enqueue([function, argument] { function(argument); });
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, int* status) {
  return streamCall(__func__, handle, [&](Stream& stream, const char*) {
    require(stream.kind != Stream::Kind::kLegacy || !capturesLegacyStream(stream.device),
            cudaErrorStreamCaptureImplicit);
    output(status) = stream.capturing;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return streamCall(__func__, handle, [&](Stream& stream, const char*) { beginCapture(stream, mode); });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  return streamCall(__func__, handle, [&](Stream& stream, const char*) {
    endCapture(stream);
    if (graph != nullptr) *graph = reinterpret_cast<cudaGraph_t>(&emptyGraph);
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return runtimeCall(__func__, [&] { *mode = exchangeCaptureMode(output(mode)); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return contextCall(__func__, [&](int, const char*) {
    require(graph == reinterpret_cast<cudaGraph_t>(&emptyGraph), cudaErrorInvalidValue);
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return createEventCall(__func__, event, 0); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return createEventCall(__func__, event, flags);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  return streamCall(__func__, handle,
                    [&](Stream& stream, const char* function) { findEvent(event, function)->record(stream); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return contextCall(__func__, [&](int, const char* function) {
    requireNoCapture();
    return queryStatus(findEvent(event, function)->marker().reached());
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return contextCall(__func__, [&](int, const char* function) {
    requireNoCapture();
    findEvent(event, function)->marker().wait();
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return contextCall(__func__, [&](int, const char* function) {
    const auto from = findEvent(start, function)->time();
    output(milliseconds) = std::chrono::duration<float, std::milli>(findEvent(end, function)->time() - from).count();
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return contextCall(__func__, [&](int, const char* function) {
    require(event != nullptr, cudaErrorInvalidResourceHandle);
    events().remove(event, function);
  });
}
