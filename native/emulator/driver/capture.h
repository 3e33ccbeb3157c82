// Graph captures in progress, and the calls that they forbid. A forbidden call fails, and spoils the capture too.
#pragma once

#include "driver/stream.h"

enum cudaStreamCaptureMode : int {
  cudaStreamCaptureModeGlobal,
  cudaStreamCaptureModeThreadLocal,
  cudaStreamCaptureModeRelaxed,
};

namespace jccl::emulator {

void beginCapture(Stream& stream, cudaStreamCaptureMode mode);

/// Fails if the capture was spoilt, and ends it all the same.
void endCapture(Stream& stream);

/// Sets this thread's mode, which is global at first, and returns the one before.
cudaStreamCaptureMode exchangeCaptureMode(cudaStreamCaptureMode mode);

/// For a call that allocates, frees, polls or waits. Unless this thread's mode is relaxed, its own captures forbid
/// those; in global mode, so do other threads' global captures.
void requireNoCapture();

/// True while one of the device's blocking streams is capturing, which its legacy stream would be drawn into.
bool capturesLegacyStream(int device);

/// For a use of the device's legacy stream.
void requireLegacyStream(int device);

}  // namespace jccl::emulator
