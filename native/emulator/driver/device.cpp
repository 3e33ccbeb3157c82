#include "driver/device.h"

#include <atomic>

#include "driver/api.h"
#include "driver/diagnostics.h"
#include "driver/settings.h"

namespace jccl::emulator {
namespace {

std::atomic<bool> driverInitialized;
std::atomic<bool> contextCreated[kMaxGpus];
thread_local std::optional<int> threadDevice;

}  // namespace

void initializeDriver() {
  require(deviceCount() > 0, cudaErrorNoDevice);
  if (!driverInitialized) driverInitialized = true;
}

void requireDriver() { require(driverInitialized, cudaErrorInitializationError); }

int deviceCount() { return static_cast<int>(settings().visibleGpus.size()); }

void requireDevice(int device) { require(device >= 0 && device < deviceCount(), cudaErrorInvalidDevice); }

int physicalGpu(int device) { return settings().visibleGpus[device]; }

int busOf(int device) { return physicalGpu(device) / settings().partitionsPerCard + 1; }

bool hasMemoryPools(int device) { return settings().gpusWithoutPools.count(physicalGpu(device)) == 0; }

bool hasContext(int device) { return contextCreated[device]; }

std::optional<int> boundDevice() { return threadDevice; }

void bindDevice(int device) {
  initializeDriver();
  requireDevice(device);
  contextCreated[device] = true;
  threadDevice = device;
}

void unbindDevice() { threadDevice.reset(); }

int contextDevice() {
  if (!threadDevice) bindDevice(0);
  return *threadDevice;
}

}  // namespace jccl::emulator
