#include "harness.h"

namespace {

TEST(Stream, EventsOrderStreams) {
  expectClean({}, [] {
    const cudaStream_t first = newStream();
    const cudaStream_t second = newStream();
    cudaEvent_t event = nullptr;
    EXPECT_OK(cudaEventCreate(&event));
    EXPECT_OK(cudaEventQuery(event));
    Gate gate(first);
    EXPECT_OK(cudaEventRecord(event, first));
    EXPECT_OK(cudaStreamWaitEvent(second, event, 0));
    EXPECT_TRUE(isStuck(second));
    EXPECT_EQ(cudaEventQuery(event), cudaErrorNotReady);
    EXPECT_OK(cudaGetLastError());
    EXPECT_OK(cudaStreamDestroy(first));  // It does not wait.
    gate.open();
    EXPECT_OK(cudaStreamSynchronize(second));
    EXPECT_OK(cudaEventQuery(event));
    EXPECT_OK(cudaEventDestroy(event));
    EXPECT_OK(cudaStreamDestroy(second));
  });
}

TEST(Stream, OnlyBlockingStreamsWaitForTheLegacyStream) {
  expectClean({}, [] {
    const cudaStream_t blocking = newStream(0);
    const cudaStream_t nonBlocking = newStream();
    const auto legacy = reinterpret_cast<cudaStream_t>(1);
    const auto perThread = reinterpret_cast<cudaStream_t>(2);
    char* buffer = static_cast<char*>(deviceBuffer(3));
    char* next = buffer;
    Gate gate(nullptr);
    for (const cudaStream_t stream : {blocking, nonBlocking, perThread}) {
      EXPECT_OK(cudaMemsetAsync(next++, 0, 1, stream));
    }
    EXPECT_OK(cudaStreamSynchronize(nonBlocking));
    for (const cudaStream_t stream : {blocking, legacy, perThread}) EXPECT_TRUE(isStuck(stream));
    gate.open();
    EXPECT_OK(cudaDeviceSynchronize());

    Gate otherWay(blocking);
    EXPECT_OK(cudaMemset(buffer, 0, 1));
    EXPECT_TRUE(isStuck(legacy));
    otherWay.open();
    EXPECT_OK(cudaFree(buffer));
    EXPECT_OK(cudaStreamDestroy(blocking));
    EXPECT_OK(cudaStreamDestroy(nonBlocking));
  });
}

TEST(Stream, AnEventBelongsToItsDevice) {
  expectClean({}, [] {
    cudaEvent_t event = nullptr;
    EXPECT_OK(cudaEventCreateWithFlags(&event, 2));
    EXPECT_OK(cudaSetDevice(1));
    EXPECT_EQ(cudaEventRecord(event, nullptr), cudaErrorInvalidResourceHandle);
    EXPECT_OK(cudaEventDestroy(event));
  });
}

TEST(Stream, AHostFunctionMayNotCallCuda) {
  expectClean({}, [] {
    cudaError_t status = cudaSuccess;
    EXPECT_OK(cudaLaunchHostFunc(
        nullptr, [](void* out) { *static_cast<cudaError_t*>(out) = cudaDeviceSynchronize(); }, &status));
    EXPECT_OK(cudaStreamSynchronize(nullptr));
    EXPECT_EQ(status, cudaErrorNotPermitted);
  });
}

TEST(Stream, CapturedWorkDoesNotRun) {
  expectJob(1, {}, [](Rank& self) {
    int* buffer = self.upload(7);
    int capturing = 0;
    cudaGraph_t graph = nullptr;
    EXPECT_OK(cudaStreamBeginCapture(self.stream, cudaStreamCaptureModeGlobal));
    EXPECT_OK(cudaStreamIsCapturing(self.stream, &capturing));
    EXPECT_EQ(capturing, 1);
    EXPECT_OK(cudaMemsetAsync(buffer, 0, sizeof(int), self.stream));
    EXPECT_EQ(cudaStreamSynchronize(self.stream), cudaErrorStreamCaptureUnsupported);
    EXPECT_OK(cudaStreamEndCapture(self.stream, &graph));
    EXPECT_OK(cudaGraphDestroy(graph));
    EXPECT_EQ(self.download(buffer), 7);
  });
}

TEST(Stream, AGlobalCaptureForbidsPollingOnThreadsThatAreNotRelaxed) {
  expectJob(1, {}, [](Rank& self) {
    const cudaStream_t other = newStream();
    for (const auto mode : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed}) {
      const bool harmless = mode == cudaStreamCaptureModeRelaxed;
      EXPECT_OK(cudaStreamBeginCapture(self.stream, cudaStreamCaptureModeGlobal));
      std::thread([&] {
        auto exchanged = mode;
        EXPECT_OK(cudaThreadExchangeStreamCaptureMode(&exchanged));
        EXPECT_EQ(exchanged, cudaStreamCaptureModeGlobal);
        EXPECT_EQ(cudaStreamQuery(other), harmless ? cudaSuccess : cudaErrorStreamCaptureUnsupported);
      }).join();
      EXPECT_EQ(cudaStreamEndCapture(self.stream, nullptr), harmless ? cudaSuccess : cudaErrorStreamCaptureInvalidated);
    }
    EXPECT_OK(cudaStreamDestroy(other));
  });
}

TEST(Stream, ABlockingStreamsCaptureForbidsTheLegacyStream) {
  expectClean({}, [] {
    const cudaStream_t blocking = newStream(0);
    int capturing = 0;
    EXPECT_OK(cudaStreamBeginCapture(blocking, cudaStreamCaptureModeRelaxed));
    EXPECT_EQ(cudaStreamIsCapturing(nullptr, &capturing), cudaErrorStreamCaptureImplicit);
    EXPECT_EQ(cudaStreamQuery(nullptr), cudaErrorStreamCaptureImplicit);
    EXPECT_EQ(cudaStreamEndCapture(blocking, nullptr), cudaErrorStreamCaptureInvalidated);
    EXPECT_OK(cudaStreamDestroy(blocking));
  });
}

TEST(Stream, WithOneConnectionWorkQueuesBehindOtherStreams) {
  expectJob(1, {{"CUDA_DEVICE_MAX_CONNECTIONS", "1"}}, [](Rank& self) {
    const cudaStream_t other = newStream();
    int* buffer = self.upload(1);
    Gate gate(other);
    EXPECT_OK(cudaMemsetAsync(buffer, 0, sizeof(int), self.stream));
    EXPECT_TRUE(isStuck(self.stream));
    EXPECT_OK(cudaStreamDestroy(other));
  });
}

TEST(Stream, StaleHandlesEndTheProcess) {
  expectViolation("used after destroy", [] {
    const cudaStream_t stream = newStream();
    cudaStreamDestroy(stream);
    newStream();
    cudaStreamQuery(stream);
  });
  expectViolation("used after destroy", [] {
    cudaEvent_t event = nullptr;
    cudaEventCreate(&event);
    cudaEventDestroy(event);
    cudaEventDestroy(event);
  });
  expectViolation("never created", [] { cudaStreamQuery(reinterpret_cast<cudaStream_t>(64)); });
}

}  // namespace
