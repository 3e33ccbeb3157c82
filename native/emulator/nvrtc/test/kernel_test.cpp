#include "nvrtc/api.h"
#include "nvrtc/module_api.h"
#include "test/harness.h"

namespace {

constexpr const char* kKernels = R"(
extern "C" __global__ void ramp(char offset, int* out, double slope) {
  const unsigned block = blockIdx.y * gridDim.x + blockIdx.x;
  const unsigned i = (block * blockDim.z + threadIdx.z) * blockDim.x + threadIdx.x;
  out[i] = offset + slope * i + EXTRA;
}
// __global__ void inAComment() {}
__global__ void mangled() {}
)";

struct Compiled {
  nvrtcResult status;
  std::string log;
  std::string cubin;
};

Compiled compileKernels(const char* source, const char* option = "--gpu-architecture=sm_90") {
  nvrtcProgram program = nullptr;
  EXPECT_OK(nvrtcCreateProgram(&program, source, "test.cu", 0, nullptr, nullptr));
  const char* options[] = {option, "-DEXTRA=100"};
  Compiled result{nvrtcCompileProgram(program, 2, options), "", ""};
  size_t bytes = 0;
  EXPECT_OK(nvrtcGetProgramLogSize(program, &bytes));
  result.log.resize(bytes);
  EXPECT_OK(nvrtcGetProgramLog(program, result.log.data()));
  EXPECT_OK(nvrtcGetCUBINSize(program, &bytes));
  result.cubin.resize(bytes);
  EXPECT_OK(nvrtcGetCUBIN(program, result.cubin.data()));
  EXPECT_OK(nvrtcDestroyProgram(&program));
  return result;
}

/// The kernel ramp, loaded on device 0.
struct Ramp {
  Ramp() {
    const Compiled compiled = compileKernels(kKernels);
    EXPECT_OK(compiled.status) << compiled.log;
    EXPECT_OK(cudaSetDevice(0));
    EXPECT_OK(cuModuleLoadData(&module, compiled.cubin.data()));
    EXPECT_OK(cuModuleGetFunction(&function, module, "ramp"));
  }

  /// Runs blocks x 2 x threads x 2 threads.
  CUresult launch(void* out, cudaStream_t stream = nullptr, unsigned blocks = 1, unsigned threads = 1) const {
    char offset = 7;
    double slope = 2;
    void* arguments[] = {&offset, &out, &slope};
    return cuLaunchKernel(function, blocks, 2, 1, threads, 1, 2, 0, stream, arguments, nullptr);
  }

  CUmodule module = nullptr;
  CUfunction function = nullptr;
};

TEST(Kernel, RunsOnItsStreamOverTheRestOfADeviceBuffer) {
  expectJob(1, {}, [](Rank& self) {
    constexpr int kCount = 40 * 2 * 256 * 2;
    int* buffer = static_cast<int*>(self.allocate((kCount + 1) * sizeof(int)));
    const Ramp ramp;
    Gate gate(self.stream);
    EXPECT_OK(ramp.launch(buffer + 1, self.stream, 40, 256));
    linger();
    int early = 0;
    EXPECT_OK(cudaMemcpy(&early, buffer + 1, sizeof early, cudaMemcpyDeviceToHost));
    EXPECT_EQ(early, kGarbage);
    gate.open();

    std::vector<int> expected{kGarbage};
    for (int i = 0; i < kCount; ++i) expected.push_back(107 + 2 * i);
    EXPECT_EQ(self.download(buffer, kCount + 1), expected);
    EXPECT_OK(cuModuleUnload(ramp.module));
  });
}

TEST(Kernel, TheLogSaysWhyASourceDoesNotCompile) {
  expectClean({}, [] {
    const auto expectRefused = [](nvrtcResult status, const char* message, const Compiled& compiled) {
      EXPECT_EQ(compiled.status, status);
      EXPECT_PRED_FORMAT2(testing::IsSubstring, message, compiled.log);
      EXPECT_EQ(compiled.cubin, "");
    };
    expectRefused(NVRTC_ERROR_COMPILATION, "test.cu:2", compileKernels("__global__ void f() {\n__syncthreads(); }"));
    expectRefused(NVRTC_ERROR_COMPILATION, "stdio.h", compileKernels("#include <stdio.h>"));
    expectRefused(NVRTC_ERROR_COMPILATION, "only numbers and pointers",
                  compileKernels("struct S { int* p; }; __global__ void f(S) {}"));
    expectRefused(NVRTC_ERROR_INVALID_OPTION, "--fast", compileKernels(kKernels, "--fast"));
  });
}

TEST(Kernel, TheDriverRefusesWhatAGpuWould) {
  expectClean({}, [] {
    const std::string forAnotherGpu = compileKernels(kKernels, "--gpu-architecture=sm_80").cubin;
    CUmodule module = nullptr;
    EXPECT_OK(cuInit(0));
    EXPECT_EQ(cuModuleLoadData(&module, forAnotherGpu.data()), cudaErrorDeviceUninitialized);
    const Ramp ramp;
    EXPECT_EQ(cuModuleLoadData(&module, forAnotherGpu.data()), CUDA_ERROR_NO_BINARY_FOR_GPU);
    EXPECT_EQ(cuModuleLoadData(&module, kKernels), CUDA_ERROR_INVALID_IMAGE);
    CUfunction function = nullptr;
    EXPECT_EQ(cuModuleGetFunction(&function, ramp.module, "mangled"), CUDA_ERROR_NOT_FOUND);
    EXPECT_EQ(ramp.launch(nullptr, nullptr, 0, 1), cudaErrorInvalidValue);
    EXPECT_EQ(ramp.launch(nullptr, nullptr, 1, 513), cudaErrorInvalidValue);
    EXPECT_OK(cudaSetDevice(1));
    EXPECT_EQ(ramp.launch(nullptr), cudaErrorInvalidResourceHandle);
  });
}

TEST(Kernel, ABadPointerOrAnUnloadedModuleEndsTheProcess) {
  expectViolation("pageable", [] { Ramp().launch(std::vector<int>(4).data()); });
  expectViolation("is on device 1", [] {
    cudaSetDevice(1);
    void* buffer = deviceBuffer(16);
    Ramp().launch(buffer);
  });
  expectViolation("use after free", [] {
    void* buffer = deviceBuffer(16);
    cudaFree(buffer);
    Ramp().launch(buffer);
  });
  expectViolation("after its unload", [] {
    const Ramp ramp;
    cuModuleUnload(ramp.module);
    ramp.launch(deviceBuffer(16));
  });
}

}  // namespace
