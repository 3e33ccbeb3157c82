#include "driver/api.h"

#include <cstdint>
#include <cstdio>

#include "driver/call.h"
#include "driver/device.h"
#include "driver/diagnostics.h"

using namespace jccl::emulator;

namespace {

constexpr uintptr_t kFirstContext = 0xc7c00000;

CUcontext contextOf(int device) { return reinterpret_cast<CUcontext>(kFirstContext + device); }

int deviceOf(CUcontext context) {
  const uintptr_t device = reinterpret_cast<uintptr_t>(context) - kFirstContext;
  require(device < static_cast<uintptr_t>(deviceCount()), cudaErrorDeviceUninitialized);
  return static_cast<int>(device);
}

}  // namespace

CUresult cuInit(unsigned flags) {
  return driverCall(__func__, [&] {
    require(flags == 0, cudaErrorInvalidValue);
    initializeDriver();
  });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return driverCall(__func__, [&] {
    requireDriver();
    requireDevice(ordinal);
    output(device) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return driverCall(__func__, [&] {
    requireDriver();
    requireDevice(device);
    require(name != nullptr && length > 0, cudaErrorInvalidValue);
    std::snprintf(name, length, "Emulated GPU");
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return driverCall(__func__, [&] {
    requireDriver();
    const auto device = boundDevice();
    output(context) = device ? contextOf(*device) : nullptr;
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return driverCall(__func__, [&] {
    requireDriver();
    if (context == nullptr) {
      unbindDevice();
    } else {
      bindDevice(deviceOf(context));
    }
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return driverCall(__func__, [&] {
    requireDriver();
    requireDevice(device);
    output(flags) = 0;
    output(active) = hasContext(device);
  });
}
