// A libcudart with two GPUs whose streams are always idle. Their memory is the host's.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../nvidia.h"

enum { GPUS = 2, OUT_OF_MEMORY = 2 };

/// Handles only need addresses that are not null.
static char handles[GPUS];

int cudaGetDeviceCount(int* count) {
  *count = GPUS;
  return 0;
}

int cudaDeviceGetPCIBusId(char* busId, int length, int device) {
  snprintf(busId, (size_t)length, "0000:%02X:00.0", device + 1);
  return 0;
}

int cudaSetDevice(int device) { return cuCtxSetCurrent((CUcontext)&handles[device]); }
int cudaGetLastError(void) { return 0; }
const char* cudaGetErrorString(int status) { return "an error of the stand-in"; }

int cudaMalloc(void** address, size_t bytes) {
  *address = malloc(bytes);
  return *address == NULL ? OUT_OF_MEMORY : 0;
}

int cudaFree(void* address) {
  free(address);
  return 0;
}

int cudaMallocAsync(void** address, size_t bytes, cudaStream_t stream) { return cudaMalloc(address, bytes); }
int cudaFreeAsync(void* address, cudaStream_t stream) { return cudaFree(address); }
int cudaHostAlloc(void** address, size_t bytes, unsigned flags) { return cudaMalloc(address, bytes); }
int cudaFreeHost(void* address) { return cudaFree(address); }

int cudaMemcpyAsync(void* to, const void* from, size_t bytes, int kind, cudaStream_t stream) {
  memcpy(to, from, bytes);
  return 0;
}

int cudaMemsetAsync(void* address, int value, size_t bytes, cudaStream_t stream) {
  memset(address, value, bytes);
  return 0;
}

int cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  *stream = (cudaStream_t)handles;
  return standInCount();
}

int cudaThreadExchangeStreamCaptureMode(int* mode) { return standInCount(); }

int cudaStreamIsCapturing(cudaStream_t stream, int* status) {
  *status = 0;
  return standInCount();
}

int cudaStreamWaitEvent(cudaStream_t stream, void* event, unsigned flags) { return standInCount(); }
int cudaStreamQuery(cudaStream_t stream) { return standInCount(); }
int cudaStreamSynchronize(cudaStream_t stream) { return standInCount(); }
int cudaStreamDestroy(cudaStream_t stream) { return standInCount(); }

int cudaEventCreateWithFlags(void** event, unsigned flags) {
  *event = handles;
  return standInCount();
}

int cudaEventRecord(void* event, cudaStream_t stream) { return standInCount(); }
int cudaEventQuery(void* event) { return standInCount(); }
int cudaEventDestroy(void* event) { return standInCount(); }
