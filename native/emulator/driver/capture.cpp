#include "driver/capture.h"

#include <map>
#include <utility>

#include "driver/api.h"
#include "driver/diagnostics.h"

namespace jccl::emulator {
namespace {

struct Capture {
  cudaStreamCaptureMode mode;
  std::thread::id thread;
  int device;
  bool blocking;
  bool spoilt;
};

std::mutex capturesMutex;
thread_local cudaStreamCaptureMode threadCaptureMode = cudaStreamCaptureModeGlobal;

std::map<const Stream*, Capture>& captures() {
  static auto* all = new std::map<const Stream*, Capture>;
  return *all;
}

template <typename Forbids>
void spoilCaptures(int status, Forbids forbids) {
  const std::lock_guard lock(capturesMutex);
  bool allowed = true;
  for (auto& [stream, capture] : captures()) {
    if (!forbids(capture)) continue;
    capture.spoilt = true;
    allowed = false;
  }
  require(allowed, status);
}

}  // namespace

void beginCapture(Stream& stream, cudaStreamCaptureMode mode) {
  require(stream.kind != Stream::Kind::kLegacy, cudaErrorStreamCaptureUnsupported);
  require(!stream.capturing.exchange(true), cudaErrorIllegalState);
  const std::lock_guard lock(capturesMutex);
  captures()[&stream] = {mode, std::this_thread::get_id(), stream.device, stream.kind == Stream::Kind::kBlocking,
                         false};
}

void endCapture(Stream& stream) {
  require(stream.capturing.exchange(false), cudaErrorIllegalState);
  const std::lock_guard lock(capturesMutex);
  require(!captures().extract(&stream).mapped().spoilt, cudaErrorStreamCaptureInvalidated);
}

cudaStreamCaptureMode exchangeCaptureMode(cudaStreamCaptureMode mode) { return std::exchange(threadCaptureMode, mode); }

void requireNoCapture() {
  if (threadCaptureMode == cudaStreamCaptureModeRelaxed) return;
  spoilCaptures(cudaErrorStreamCaptureUnsupported, [](const Capture& capture) {
    return capture.thread == std::this_thread::get_id()
               ? capture.mode != cudaStreamCaptureModeRelaxed
               : capture.mode == cudaStreamCaptureModeGlobal && threadCaptureMode == cudaStreamCaptureModeGlobal;
  });
}

bool capturesLegacyStream(int device) {
  const std::lock_guard lock(capturesMutex);
  for (const auto& [stream, capture] : captures()) {
    if (capture.blocking && capture.device == device) return true;
  }
  return false;
}

void requireLegacyStream(int device) {
  spoilCaptures(cudaErrorStreamCaptureImplicit,
                [&](const Capture& capture) { return capture.blocking && capture.device == device; });
}

}  // namespace jccl::emulator
