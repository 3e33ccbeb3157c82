// A libnccl whose calls do nothing, so that what a caller measures is its own cost.
#include <string.h>

#include "../nvidia.h"

static char handle;

int ncclGetVersion(int* version) {
  *version = 21903;
  return 0;
}

int ncclGetUniqueId(ncclUniqueId* id) {
  memset(id, 1, sizeof *id);
  return 0;
}

int ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank) {
  *comm = (ncclComm_t)&handle;
  return 0;
}

int ncclCommGetAsyncError(ncclComm_t comm, int* status) {
  *status = 0;
  return 0;
}

int ncclCommDestroy(ncclComm_t comm) { return 0; }
int ncclCommAbort(ncclComm_t comm) { return 0; }
int ncclGroupStart(void) { return 0; }
int ncclGroupEnd(void) { return 0; }
int ncclAllReduce(const void* send, void* recv, size_t count, int type, int op, ncclComm_t comm, cudaStream_t stream) {
  return 0;
}
int ncclBroadcast(const void* send, void* recv, size_t count, int type, int root, ncclComm_t comm,
                  cudaStream_t stream) {
  return 0;
}
int ncclAllGather(const void* send, void* recv, size_t count, int type, ncclComm_t comm, cudaStream_t stream) {
  return 0;
}
int ncclReduceScatter(const void* send, void* recv, size_t count, int type, int op, ncclComm_t comm,
                      cudaStream_t stream) {
  return 0;
}
int ncclSend(const void* send, size_t count, int type, int peer, ncclComm_t comm, cudaStream_t stream) { return 0; }
int ncclRecv(void* recv, size_t count, int type, int peer, ncclComm_t comm, cudaStream_t stream) { return 0; }
