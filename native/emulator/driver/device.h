// Devices and their primary contexts. A context is created when a thread first binds its device, and lasts for good.
#pragma once

#include <optional>

namespace jccl::emulator {

/// Every emulated GPU is sm_90.
constexpr int kArchitecture = 90;

/// What cuInit does, and every runtime call implies. Fails if no GPU is visible.
void initializeDriver();

/// Fails unless the driver has been initialized.
void requireDriver();

int deviceCount();

/// Fails unless the ordinal names a visible device.
void requireDevice(int device);

int physicalGpu(int device);

/// Equal for the partitions of one card.
int busOf(int device);

bool hasMemoryPools(int device);
bool hasContext(int device);

/// The device whose context is current on this thread; a new thread has none.
std::optional<int> boundDevice();

void bindDevice(int device);
void unbindDevice();

/// The device of a call that needs a context. On a thread without one this binds device 0, as the real runtime does.
int contextDevice();

}  // namespace jccl::emulator
