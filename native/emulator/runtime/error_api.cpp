#include <utility>

#include "runtime/call.h"

namespace {

struct ErrorText {
  int status;
  const char* name;
  const char* description;
};

// Those that the emulator returns, and those that a test is likely to inject.
constexpr ErrorText kErrorTexts[] = {
    {0, "cudaSuccess", "no error"},
    {1, "cudaErrorInvalidValue", "invalid argument"},
    {2, "cudaErrorMemoryAllocation", "out of memory"},
    {3, "cudaErrorInitializationError", "initialization error"},
    {4, "cudaErrorCudartUnloading", "the runtime is unloading"},
    {21, "cudaErrorInvalidMemcpyDirection", "invalid copy direction"},
    {34, "cudaErrorStubLibrary", "the driver is a stub library"},
    {35, "cudaErrorInsufficientDriver", "the driver is too old for this runtime"},
    {46, "cudaErrorDevicesUnavailable", "the device is busy or unavailable"},
    {100, "cudaErrorNoDevice", "no device is visible"},
    {101, "cudaErrorInvalidDevice", "invalid device ordinal"},
    {201, "cudaErrorDeviceUninitialized", "invalid device context"},
    {400, "cudaErrorInvalidResourceHandle", "invalid resource handle"},
    {401, "cudaErrorIllegalState", "not valid in the present state"},
    {600, "cudaErrorNotReady", "device not ready"},
    {700, "cudaErrorIllegalAddress", "illegal memory access"},
    {702, "cudaErrorLaunchTimeout", "the launch timed out"},
    {710, "cudaErrorAssert", "a device-side assertion failed"},
    {719, "cudaErrorLaunchFailure", "the launch failed"},
    {800, "cudaErrorNotPermitted", "operation not permitted"},
    {801, "cudaErrorNotSupported", "operation not supported"},
    {803, "cudaErrorSystemDriverMismatch", "the display driver and the CUDA driver do not match"},
    {900, "cudaErrorStreamCaptureUnsupported", "not permitted while the stream is capturing"},
    {901, "cudaErrorStreamCaptureInvalidated", "an earlier error has spoilt the capture"},
    {906, "cudaErrorStreamCaptureImplicit", "the legacy stream would depend on a capturing stream"},
    {999, "cudaErrorUnknown", "unknown error"},
};

thread_local cudaError_t lastError = cudaSuccess;

ErrorText textOf(cudaError_t status) {
  for (const ErrorText& text : kErrorTexts) {
    if (text.status == status) return text;
  }
  return {status, "unrecognized error code", "unrecognized error code"};
}

}  // namespace

cudaError_t jccl::emulator::recordError(cudaError_t status) {
  if (status != cudaSuccess && status != cudaErrorNotReady) lastError = status;
  return status;
}

cudaError_t cudaGetLastError() {
  jccl::emulator::runtimeCall(__func__, [] {});
  return std::exchange(lastError, cudaSuccess);
}

const char* cudaGetErrorName(cudaError_t status) { return textOf(status).name; }

const char* cudaGetErrorString(cudaError_t status) { return textOf(status).description; }
