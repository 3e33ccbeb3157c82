#include "nvrtc/module_api.h"

#include "driver/call.h"
#include "driver/device.h"
#include "nvrtc/module.h"

using namespace jccl::emulator;

struct CUmod_st : Module {
  using Module::Module;
};

struct CUfunc_st {
  const Module& module;
  const KernelEntry& kernel;
};

namespace {

constexpr unsigned kMaxThreadsPerBlock = 1024;
constexpr Dim3 kMaxBlock{kMaxThreadsPerBlock, kMaxThreadsPerBlock, 64};
constexpr Dim3 kMaxGrid{0x7fffffff, 0xffff, 0xffff};

bool fits(Dim3 size, Dim3 most) {
  return size.x > 0 && size.y > 0 && size.z > 0 && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

/// Unlike the runtime, the driver binds no device by itself. The body is given the current one.
template <typename Body>
CUresult moduleCall(const char* function, Body body) {
  return driverCall(function, [&] {
    requireDriver();
    require(!onStreamThread(), cudaErrorNotPermitted);
    require(boundDevice().has_value(), cudaErrorDeviceUninitialized);
    body(*boundDevice());
  });
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return moduleCall(__func__, [&](int device) {
    require(module != nullptr && image != nullptr, cudaErrorInvalidValue);
    *module = new CUmod_st(image, device);
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return moduleCall(__func__, [&](int) {
    require(module != nullptr, cudaErrorInvalidResourceHandle);
    module->unload();
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return moduleCall(__func__, [&](int) {
    require(module != nullptr, cudaErrorInvalidResourceHandle);
    require(function != nullptr && name != nullptr, cudaErrorInvalidValue);
    *function = new CUfunc_st{*module, module->findKernel(name)};
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                        unsigned blockY, unsigned blockZ, unsigned sharedBytes, CUstream stream, void** arguments,
                        void** extra) {
  return moduleCall(__func__, [&](int device) {
    const Dim3 grid{gridX, gridY, gridZ};
    const Dim3 block{blockX, blockY, blockZ};
    require(function != nullptr, cudaErrorInvalidResourceHandle);
    require(fits(grid, kMaxGrid) && fits(block, kMaxBlock) && blockX * blockY * blockZ <= kMaxThreadsPerBlock &&
                sharedBytes == 0 && extra == nullptr,
            cudaErrorInvalidValue);
    function->module.launch(function->kernel, grid, block, arguments, *findStream(stream, device, "cuLaunchKernel"));
  });
}
