#include "driver/api.h"

#include <cstdint>
#include <cstdio>

#include "driver/call.h"
#include "driver/device.h"
#include "driver/diagnostics.h"
#include "driver/settings.h"

using namespace jccl::emulator;

namespace {

constexpr uintptr_t kFirstContext = 0xc7c00000;

CUcontext contextOf(int device) { return reinterpret_cast<CUcontext>(kFirstContext + device); }

int deviceOf(CUcontext context) {
  const uintptr_t device = reinterpret_cast<uintptr_t>(context) - kFirstContext;
  require(device < static_cast<uintptr_t>(deviceCount()), cudaErrorDeviceUninitialized);
  return static_cast<int>(device);
}

int attributeOf(int device, CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return kArchitecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return kArchitecture % 10;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
      return hasMemoryPools(device);
    case CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED:
      return settings().nvSwitch;
  }
  throw Failure{cudaErrorInvalidValue, ""};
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

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return driverCall(__func__, [&] {
    requireDriver();
    requireDevice(device);
    output(value) = attributeOf(device, attribute);
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return driverCall(__func__, [&] {
    requireDriver();
    requireDevice(device);
    output(uuid) = {"emulated"};
    uuid->bytes[sizeof uuid->bytes - 1] = static_cast<char>(physicalGpu(device));
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) { return cuDeviceGetUuid(uuid, device); }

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
