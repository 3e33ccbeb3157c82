#include "nvrtc/module.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "driver/device.h"
#include "driver/diagnostics.h"
#include "driver/memory.h"
#include "nvrtc/module_api.h"

namespace jccl::emulator {
namespace {

void* openLibrary(const void* cubin) {
  CubinHeader header;
  require(std::memcmp(cubin, header.magic, sizeof header.magic) == 0, CUDA_ERROR_INVALID_IMAGE);
  std::memcpy(&header, cubin, sizeof header);
  require(header.architecture == kArchitecture, CUDA_ERROR_NO_BINARY_FOR_GPU);
  // The file stays open: dlopen would take a later module with the same descriptor, and so the same name, for this one.
  const int file = memfd_create("cubin", MFD_CLOEXEC);
  if (write(file, static_cast<const char*>(cubin) + sizeof header, header.libraryBytes) < 0) {
    violation("cuModuleLoadData: cannot store the module: %m");
  }
  void* library = dlopen(format("/proc/self/fd/%d", file).c_str(), RTLD_NOW);
  require(library != nullptr, CUDA_ERROR_INVALID_IMAGE);
  return library;
}

/// A copy of one of a launch's arguments.
class KernelArgument {
 public:
  KernelArgument(KernelParameter parameter, const void* value, int device)
      : value_(static_cast<const char*>(value), parameter.bytes) {
    const void* address = nullptr;
    if (parameter.isPointer) std::memcpy(&address, value, sizeof address);
    if (address == nullptr) return;
    // The kernel may use all the rest of the buffer. Asking for at least a byte reports a buffer that was freed.
    target_ = Region(address, std::max<size_t>(1, bytesFrom(address)), "cuLaunchKernel");
    const Placement placement = target_.placement();
    if (placement.kind == MemoryKind::kPageable) violation("cuLaunchKernel: %p is pageable host memory", address);
    if (placement.kind == MemoryKind::kDevice && placement.device != device) {
      violation("cuLaunchKernel: %p is on device %d, but the kernel on device %d", address, placement.device, device);
    }
  }

  /// Points to the value, in which a device address has become one that the CPU can use.
  void* translate() {
    if (target_.bytes() > 0) {
      const char* data = target_.data();
      std::memcpy(value_.data(), &data, sizeof data);
    }
    return value_.data();
  }

 private:
  std::string value_;
  Region target_;
};

}  // namespace

Module::Module(const void* cubin, int device) : device_(device), library_(openLibrary(cubin)) {}

const KernelEntry& Module::findKernel(const char* name) const {
  requireLoaded("cuModuleGetFunction");
  const void* entry = dlsym(library_, (std::string("jcclEntry_") + name).c_str());
  // A kernel that is not extern "C" has a mangled name, on a GPU too.
  require(entry != nullptr && dlsym(library_, name) != nullptr, CUDA_ERROR_NOT_FOUND);
  return *static_cast<const KernelEntry*>(entry);
}

void Module::unload() {
  requireLoaded("cuModuleUnload");
  loaded_ = false;
  synchronizeDevice(device_);
}

void Module::launch(const KernelEntry& kernel, Dim3 grid, Dim3 block, void* const* arguments, Stream& stream) const {
  requireLoaded("cuLaunchKernel");
  require(stream.device == device_, cudaErrorInvalidResourceHandle);
  require(arguments != nullptr || kernel.parameterCount == 0, cudaErrorInvalidValue);
  std::vector<KernelArgument> copies;
  for (unsigned i = 0; i < kernel.parameterCount; ++i) copies.emplace_back(kernel.parameters[i], arguments[i], device_);
  stream.enqueue([&kernel, grid, block, copies]() mutable {
    std::vector<void*> values;
    for (KernelArgument& copy : copies) values.push_back(copy.translate());
    kernel.run(grid, block, values.data());
  });
}

void Module::requireLoaded(const char* function) const {
  if (!loaded_) violation("%s: the module is used after its unload", function);
}

}  // namespace jccl::emulator
