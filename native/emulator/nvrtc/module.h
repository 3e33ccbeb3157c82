// Loaded CUBINs and their kernels. Both last for good, so that a use after the unload is reported.
#pragma once

#include <atomic>

#include "driver/stream.h"
#include "nvrtc/cubin.h"

namespace jccl::emulator {

class Module {
 public:
  Module(const void* cubin, int device);

  const KernelEntry& findKernel(const char* name) const;

  /// Waits for the device's work, as a free does.
  void unload();

  /// Queues a kernel, with the values that its arguments have now.
  void launch(const KernelEntry& kernel, Dim3 grid, Dim3 block, void* const* arguments, Stream& stream) const;

 private:
  void requireLoaded(const char* function) const;

  const int device_;
  void* const library_;
  std::atomic<bool> loaded_{true};
};

}  // namespace jccl::emulator
