#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "harness.h"

namespace {

size_t freeBytes() {
  size_t free = 0;
  size_t total = 0;
  EXPECT_OK(cudaMemGetInfo(&free, &total));
  return free;
}

int* pinnedInt(int value) {
  void* buffer = nullptr;
  EXPECT_OK(cudaMallocHost(&buffer, sizeof(int)));
  return new (buffer) int(value);
}

TEST(Memory, TheHostFaultsOnADeviceAddress) {
  EXPECT_EQ(runChild({}, [] { *static_cast<volatile char*>(deviceBuffer(8)) = 1; }).status, 128 + SIGSEGV);
}

TEST(Memory, OnlyAPeerCopyReachesAnotherDevicesPool) {
  expectClean({}, [] {
    void* buffers[2] = {};
    for (const int device : {1, 0}) {
      EXPECT_OK(cudaSetDevice(device));
      EXPECT_OK(cudaMallocAsync(&buffers[device], 1, nullptr));
      EXPECT_OK(cudaMemset(buffers[device], 7 * device, 1));
      EXPECT_OK(cudaDeviceSynchronize());
    }
    EXPECT_EQ(cudaMemcpyAsync(buffers[0], buffers[1], 1, cudaMemcpyDefault, nullptr), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpyAsync(buffers[1], buffers[0], 1, cudaMemcpyDefault, nullptr), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpyPeerAsync(buffers[0], 1, buffers[1], 0, 1, nullptr), cudaErrorInvalidValue);
    EXPECT_OK(cudaMemcpyPeerAsync(buffers[0], 0, buffers[1], 1, 1, nullptr));
    char copied = 0;
    EXPECT_OK(cudaMemcpy(&copied, buffers[0], 1, cudaMemcpyDeviceToHost));
    EXPECT_EQ(copied, 7);
    for (void* buffer : buffers) EXPECT_OK(cudaFree(buffer));
  });
}

TEST(Memory, AGpuWithoutPoolsSaysSoAndRefusesToAllocateFromOne) {
  expectClean({{"JCCL_EMULATOR_NO_POOLS", "1"}}, [] {
    for (const int device : {0, 1}) {
      EXPECT_OK(cudaSetDevice(device));
      int supported = -1;
      EXPECT_OK(cuDeviceGetAttribute(&supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, device));
      EXPECT_EQ(supported, 1 - device);
      void* buffer = nullptr;
      EXPECT_EQ(cudaMallocAsync(&buffer, 1, nullptr), supported ? cudaSuccess : cudaErrorNotSupported);
      EXPECT_OK(cudaFree(buffer));
    }
  });
}

TEST(Memory, AHugeBufferIsLazyGarbage) {
  expectClean({}, [] {
    constexpr size_t kBytes = 2'200'000'000;
    char* buffer = static_cast<char*>(deviceBuffer(kBytes));
    int last = 0;
    EXPECT_OK(cudaMemcpy(&last, buffer + kBytes - sizeof last, sizeof last, cudaMemcpyDeviceToHost));
    EXPECT_EQ(last, kGarbage);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    EXPECT_LT(usage.ru_maxrss, 200 * 1024);
    EXPECT_OK(cudaFree(buffer));
  });
}

TEST(Memory, AccountingIsExactAndNeedsNoDescriptors) {
  expectClean({{"JCCL_EMULATOR_MEMORY", "20000"}}, [] {
    const int descriptors = countEntries("/proc/self/fd");
    std::vector<void*> buffers;
    for (int i = 0; i < 5000; ++i) buffers.push_back(deviceBuffer(3));
    EXPECT_EQ(freeBytes(), 5000u);
    EXPECT_EQ(countEntries("/proc/self/fd"), descriptors);
    void* tooLarge = nullptr;
    EXPECT_EQ(cudaMalloc(&tooLarge, 5001), cudaErrorMemoryAllocation);
    for (void* buffer : buffers) EXPECT_OK(cudaFree(buffer));
    EXPECT_EQ(freeBytes(), 20000u);
  });
}

TEST(Memory, AttributesTellTheKindsApart) {
  expectClean({}, [] {
    EXPECT_OK(cudaSetDevice(2));
    char* device = static_cast<char*>(deviceBuffer(8));
    int* pinned = pinnedInt(0);
    cudaPointerAttributes attributes{};
    static_assert(sizeof attributes == 24);
    EXPECT_OK(cudaPointerGetAttributes(&attributes, device + 7));
    EXPECT_EQ(attributes.type, cudaMemoryTypeDevice);
    EXPECT_EQ(attributes.device, 2);
    EXPECT_OK(cudaPointerGetAttributes(&attributes, pinned));
    EXPECT_EQ(attributes.type, cudaMemoryTypeHost);
    EXPECT_OK(cudaPointerGetAttributes(&attributes, &attributes));
    EXPECT_EQ(attributes.type, cudaMemoryTypeUnregistered);
    EXPECT_OK(cudaFree(device));
    EXPECT_OK(cudaFreeHost(pinned));
  });
}

TEST(Memory, APinnedSourceIsReadWhenTheCopyRuns) {
  expectClean({}, [] {
    runThreads(1, [](Rank& self) {
      int* device = self.upload(0);
      int* pinned = pinnedInt(1);
      Gate gate(self.stream);
      EXPECT_OK(cudaMemcpyAsync(device, pinned, sizeof(int), cudaMemcpyHostToDevice, self.stream));
      *pinned = 2;
      gate.open();
      EXPECT_EQ(self.download(device), 2);
      EXPECT_OK(cudaFreeHost(pinned));
    });
  });
}

TEST(Memory, AllocatingAndFreeingWaitForEveryDevice) {
  expectClean({}, [] {
    void* device = nullptr;
    void* pinned = nullptr;
    EXPECT_OK(cudaSetDevice(1));
    const cudaStream_t elsewhere = newStream();
    EXPECT_OK(cudaSetDevice(0));
    for (const Scenario& call :
         std::vector<Scenario>{[&] { device = deviceBuffer(4); }, [&] { pinned = pinnedInt(0); },
                               [&] { EXPECT_OK(cudaFree(device)); }, [&] { EXPECT_OK(cudaFreeHost(pinned)); }}) {
      Gate gate(elsewhere);
      expectToWaitFor([&] { gate.open(); }, call);
    }
    EXPECT_OK(cudaStreamDestroy(elsewhere));
  });
}

TEST(Memory, APageableCopyWaitsForItsStreamAndThePoolDoesNot) {
  expectJob(1, {}, [](Rank& self) {
    Gate gate(self.stream);
    EXPECT_NE(self.allocate(4), nullptr);
    expectToWaitFor([&] { gate.open(); }, [&] { self.upload(1); });
  });
}

TEST(Memory, PooledMemoryKeepsToItsStreamAndDevice) {
  expectViolation("before its stream has allocated it", [] {
    const cudaStream_t stream = newStream();
    Gate gate(stream);
    void* buffer = nullptr;
    int value = 0;
    cudaMallocAsync(&buffer, sizeof value, stream);
    cudaMemcpy(&value, buffer, sizeof value, cudaMemcpyDeviceToHost);
  });
  expectViolation("may not access", [] {
    setenv("JCCL_EMULATOR_NCCL_VERSION", "22304", 1);
    runThreads(2, [](Rank& self) { self.sum(self.upload(1)); });
  });
}

TEST(Memory, MisuseEndsTheProcess) {
  expectViolation("cudaMemset: out of bounds", [] { cudaMemset(static_cast<char*>(deviceBuffer(8)) + 4, 0, 5); });
  expectViolation("not the start", [] { cudaFree(static_cast<char*>(deviceBuffer(8)) + 4); });
  expectViolation("other kind", [] { cudaFreeHost(deviceBuffer(8)); });
  expectViolation("on a device", [] { cudaMemcpy(deviceBuffer(8), deviceBuffer(8), 8, cudaMemcpyHostToDevice); });
  expectViolation("overlap", [] {
    char* buffer = static_cast<char*>(deviceBuffer(8));
    cudaMemcpy(buffer, buffer + 1, 4, cudaMemcpyDeviceToDevice);
  });
  expectViolation("double free", [] {
    void* buffer = deviceBuffer(8);
    cudaFree(buffer);
    cudaFree(buffer);
  });
  expectViolation("use after free", [] {
    void* buffer = deviceBuffer(8);
    cudaFree(buffer);
    deviceBuffer(8);
    cudaMemset(buffer, 0, 8);
  });
}

TEST(Leaks, AreReportedAndFailOnlyOnRequest) {
  const Scenario leak = [] {
    cudaEvent_t event = nullptr;
    ncclUniqueId id;
    ncclComm_t comm = nullptr;
    deviceBuffer(1);
    deviceBuffer(1);
    pinnedInt(0);
    newStream();
    EXPECT_OK(cudaEventCreate(&event));
    EXPECT_OK(ncclGetUniqueId(&id));
    EXPECT_OK(ncclCommInitRank(&comm, 1, id, 0));
  };
  const Outcome warned = runChild({{"JCCL_EMULATOR_LEAKS", ""}}, leak);
  EXPECT_EQ(warned.status, 0);
  EXPECT_EQ(warned.errors,
            "gpu emulator: leaked at exit: 2 device buffers, 1 pinned buffer, 1 stream, 1 event, 1 communicator\n");
  expectViolation("leaked at exit", leak);
}

}  // namespace
