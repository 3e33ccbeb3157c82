#include "test/harness.h"

namespace {

TEST(Timing, EventsMeasureTheWorkBetweenThem) {
  expectClean({}, [] {
    const cudaStream_t stream = newStream();
    cudaEvent_t start = nullptr, end = nullptr;
    EXPECT_OK(cudaEventCreate(&start));
    EXPECT_OK(cudaEventCreate(&end));
    float milliseconds = 0;
    EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorInvalidResourceHandle);

    EXPECT_OK(cudaEventRecord(start, stream));
    EXPECT_OK(cudaEventSynchronize(start));
    Gate gate(stream);
    EXPECT_OK(cudaEventRecord(end, stream));
    linger();
    EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorNotReady);
    gate.open();
    EXPECT_OK(cudaEventSynchronize(end));
    EXPECT_OK(cudaEventElapsedTime(&milliseconds, start, end));
    EXPECT_GE(milliseconds, 50);
    EXPECT_LT(milliseconds, 50'000);

    EXPECT_OK(cudaEventDestroy(start));
    EXPECT_OK(cudaEventDestroy(end));
    EXPECT_OK(cudaStreamDestroy(stream));
  });
}

TEST(Timing, AnUntimedEventIsRefused) {
  expectClean({}, [] {
    cudaEvent_t event = nullptr;
    EXPECT_OK(cudaEventCreateWithFlags(&event, /*cudaEventDisableTiming*/ 2));
    EXPECT_OK(cudaEventRecord(event, nullptr));
    float milliseconds = 0;
    EXPECT_EQ(cudaEventElapsedTime(&milliseconds, event, event), cudaErrorInvalidResourceHandle);
    EXPECT_OK(cudaEventDestroy(event));
  });
}

}  // namespace
