#include <thread>

#include "harness.h"

namespace {

bool hasContext(int device) {
  unsigned flags = 0;
  int active = -1;
  EXPECT_OK(cuDevicePrimaryCtxGetState(device, &flags, &active));
  return active == 1;
}

int currentDevice() {
  int device = -1;
  EXPECT_OK(cudaGetDevice(&device));
  return device;
}

TEST(Device, AFreshThreadLandsOnDeviceZero) {
  expectClean({}, [] {
    EXPECT_OK(cudaSetDevice(2));
    std::thread([] {
      EXPECT_EQ(currentDevice(), 0);
      EXPECT_FALSE(hasContext(0));
      EXPECT_OK(cudaFree(nullptr));
      EXPECT_TRUE(hasContext(0));
    }).join();
    EXPECT_EQ(currentDevice(), 2);
  });
}

TEST(Device, ContextsSaveAndRestoreTheCurrentDevice) {
  expectClean({}, [] {
    CUcontext context = nullptr;
    EXPECT_EQ(cuCtxGetCurrent(&context), cudaErrorInitializationError);
    EXPECT_OK(cuInit(0));
    EXPECT_OK(cudaSetDevice(1));
    EXPECT_OK(cuCtxGetCurrent(&context));
    EXPECT_OK(cudaSetDevice(3));
    EXPECT_OK(cuCtxSetCurrent(context));
    EXPECT_EQ(currentDevice(), 1);
    EXPECT_OK(cuCtxSetCurrent(nullptr));
    EXPECT_OK(cuCtxGetCurrent(&context));
    EXPECT_EQ(context, nullptr);
    EXPECT_FALSE(hasContext(0));
  });
}

TEST(Device, VisibleDevicesAreRenumberedAndKeepTheirBus) {
  expectClean({{"CUDA_VISIBLE_DEVICES", "3,1,9,0"}}, [] {
    int count = 0;
    char busId[16];
    EXPECT_OK(cudaGetDeviceCount(&count));
    EXPECT_EQ(count, 2);
    EXPECT_OK(cudaDeviceGetPCIBusId(busId, sizeof busId, 0));
    EXPECT_STREQ(busId, "0000:04:00.0");
    EXPECT_EQ(cudaSetDevice(2), cudaErrorInvalidDevice);
  });
  expectClean({{"CUDA_VISIBLE_DEVICES", ""}}, [] {
    int count = 0;
    EXPECT_EQ(cudaGetDeviceCount(&count), cudaErrorNoDevice);
  });
}

TEST(Device, ANameNeedsTheDriverButNoContext) {
  expectClean({}, [] {
    char name[32];
    EXPECT_EQ(cuDeviceGetName(name, sizeof name, 1), cudaErrorInitializationError);
    EXPECT_OK(cuInit(0));
    EXPECT_OK(cuDeviceGetName(name, sizeof name, 1));
    EXPECT_STREQ(name, "Emulated GPU");
    EXPECT_FALSE(hasContext(1));
    EXPECT_EQ(cuDeviceGetName(name, sizeof name, 99), cudaErrorInvalidDevice);
  });
}

TEST(Device, TheLastErrorIsPerThreadAndClearsOnReading) {
  expectClean({}, [] {
    EXPECT_EQ(cudaSetDevice(-1), cudaErrorInvalidDevice);
    std::thread([] { EXPECT_OK(cudaGetLastError()); }).join();
    EXPECT_STREQ(cudaGetErrorName(cudaGetLastError()), "cudaErrorInvalidDevice");
    EXPECT_OK(cudaGetLastError());
  });
}

TEST(Settings, AreReadAtTheFirstCallAndNothingRunsBefore) {
  expectClean({}, [] {
    EXPECT_EQ(countEntries("/proc/self/task"), 1);
    setenv("JCCL_EMULATOR_NCCL_VERSION", "21903", 1);
    int version = 0;
    EXPECT_OK(ncclGetVersion(&version));
    EXPECT_EQ(version, 21903);
  });
}

TEST(Settings, BadValuesAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"JCCL_EMULATOR_GPUS", "two"},          {"JCCL_EMULATOR_LEAKS", "yes"},
      {"JCCL_EMULATOR_FAULTS", "cudaMalloc"}, {"JCCL_EMULATOR_FAULTS", "cudaMalloc:2@0"},
      {"JCCL_EMULATOR_FAULTS", "malloc:2"},
  };
  for (const auto& setting : cases) {
    expectViolation(setting.first, [&] {
      setenv(setting.first, setting.second, 1);
      cudaSetDevice(0);
    });
  }
}

TEST(Settings, TheLogHasALineForEachLifecycleCall) {
  const Outcome outcome = runChild({{"JCCL_EMULATOR_LOG", "1"}}, [] {
    runThreads(1, [](Rank& self) {
      ncclComm_t child = nullptr;
      EXPECT_OK(ncclCommSplit(self.comm, 0, 0, &child, nullptr));
      EXPECT_OK(ncclCommAbort(child));
      self.allocate(1);
    });
  });
  EXPECT_EQ(outcome.status, 0);
  for (const char* text : {"log: ncclGetUniqueId id=", " interface=lo\n", "log: ncclCommInitRank rank=0 size=1",
                           "log: ncclCommSplit", "log: ncclCommAbort", "log: ncclCommDestroy", "log: cudaFree"}) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, text, outcome.errors);
  }
}

}  // namespace
