#include <cstdio>

#include "runtime/call.h"

using namespace jccl::emulator;

cudaError_t cudaDriverGetVersion(int* version) {
  return runtimeCall(__func__, [&] { output(version) = 13030; });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return runtimeCall(__func__, [&] {
    initializeDriver();
    output(count) = deviceCount();
  });
}

cudaError_t cudaGetDevice(int* device) {
  return runtimeCall(__func__, [&] {
    initializeDriver();
    output(device) = boundDevice().value_or(0);
  });
}

cudaError_t cudaSetDevice(int device) {
  return runtimeCall(__func__, [&] { bindDevice(device); });
}

cudaError_t cudaDeviceGetPCIBusId(char* busId, int length, int device) {
  return runtimeCall(__func__, [&] {
    initializeDriver();
    requireDevice(device);
    require(busId != nullptr && length > 0, cudaErrorInvalidValue);
    require(std::snprintf(busId, length, "0000:%02X:00.0", busOf(device)) < length, cudaErrorInvalidValue);
  });
}

cudaError_t cudaDeviceSynchronize() {
  return contextCall(__func__, [](int device, const char*) {
    requireNoCapture();
    synchronizeDevice(device);
  });
}
