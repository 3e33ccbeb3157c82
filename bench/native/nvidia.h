// The few CUDA and NCCL declarations that the benchmark uses, so that it builds without NVIDIA's headers.
#pragma once

#include <stddef.h>

typedef struct CUctx_st* CUcontext;
typedef struct CUstream_st* cudaStream_t;
typedef struct ncclComm* ncclComm_t;
typedef struct {
  char internal[128];
} ncclUniqueId;

enum { cudaErrorNotReady = 600, cudaStreamNonBlocking = 1, ncclSum = 0, ncclUint8 = 1, ncclFloat32 = 7 };

/// Only in the stand-ins: counts a call of the CUDA driver or runtime, and returns success.
int standInCount(void);

int cuCtxSetCurrent(CUcontext context);

int cudaSetDevice(int device);
int cudaMalloc(void** address, size_t bytes);
int cudaFree(void* address);
int cudaMemsetAsync(void* address, int value, size_t bytes, cudaStream_t stream);
int cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
int cudaStreamQuery(cudaStream_t stream);
int cudaStreamDestroy(cudaStream_t stream);

int ncclGetUniqueId(ncclUniqueId* id);
int ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank);
int ncclCommGetAsyncError(ncclComm_t comm, int* status);
int ncclCommDestroy(ncclComm_t comm);
int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclAllReduce(const void* send, void* recv, size_t count, int type, int op, ncclComm_t comm, cudaStream_t stream);
int ncclBroadcast(const void* send, void* recv, size_t count, int type, int root, ncclComm_t comm, cudaStream_t stream);
int ncclAllGather(const void* send, void* recv, size_t count, int type, ncclComm_t comm, cudaStream_t stream);
int ncclReduceScatter(const void* send, void* recv, size_t count, int type, int op, ncclComm_t comm,
                      cudaStream_t stream);
int ncclSend(const void* send, size_t count, int type, int peer, ncclComm_t comm, cudaStream_t stream);
int ncclRecv(void* recv, size_t count, int type, int peer, ncclComm_t comm, cudaStream_t stream);
