// Times NCCL's allreduce from C, to set beside "perf all_reduce". It needs no MPI: rank 0 leaves the unique ID in a
// file. Usage: RANK=r WORLD_SIZE=n baseline ID_FILE GPU MAX_BYTES
#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "nvidia.h"

enum { WARM_UP_CALLS = 5, TIMED_CALLS = 20, ID_WAIT_SECONDS = 60 };

#define REQUIRE(condition)                                  \
  do {                                                      \
    if (!(condition)) {                                     \
      fprintf(stderr, "baseline: %s failed\n", #condition); \
      exit(1);                                              \
    }                                                       \
  } while (0)

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int readId(const char* path, ncclUniqueId* id) {
  FILE* file = fopen(path, "rb");
  int whole = file && fread(id, sizeof *id, 1, file) == 1;
  if (file) {
    fclose(file);
  }
  return whole;
}

static ncclUniqueId shareId(const char* path, int rank) {
  ncclUniqueId id;
  if (rank == 0) {
    FILE* file = fopen(path, "wb");
    REQUIRE(ncclGetUniqueId(&id) == 0);
    REQUIRE(file && fwrite(&id, sizeof id, 1, file) == 1 && fclose(file) == 0);
  }
  for (int waited = 0; !readId(path, &id); waited++) {
    REQUIRE(waited < ID_WAIT_SECONDS);
    sleep(1);
  }
  return id;
}

// Like perf by default, it enqueues all the calls and then waits once.
static double timeCalls(int calls, void* send, void* recv, size_t bytes, ncclComm_t comm, cudaStream_t stream) {
  double start = seconds();
  for (int call = 0; call < calls; call++) {
    REQUIRE(ncclAllReduce(send, recv, bytes / sizeof(float), ncclFloat32, ncclSum, comm, stream) == 0);
  }
  int status;
  while ((status = cudaStreamQuery(stream)) == cudaErrorNotReady) {
  }
  REQUIRE(status == 0);
  return (seconds() - start) / calls;
}

int main(int argc, char** argv) {
  REQUIRE(argc == 4 && getenv("RANK") && getenv("WORLD_SIZE"));
  int rank = atoi(getenv("RANK"));
  int ranks = atoi(getenv("WORLD_SIZE"));
  size_t maxBytes = strtoull(argv[3], NULL, 10);
  ncclComm_t comm;
  cudaStream_t stream;
  void* send;
  void* recv;
  REQUIRE(cudaSetDevice(atoi(argv[2])) == 0);
  REQUIRE(ncclCommInitRank(&comm, ranks, shareId(argv[1], rank), rank) == 0);
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == 0);
  REQUIRE(cudaMalloc(&send, maxBytes) == 0 && cudaMalloc(&recv, maxBytes) == 0);
  REQUIRE(cudaMemsetAsync(send, 0, maxBytes, stream) == 0);

  if (rank == 0) {
    printf("# %10s %12s %14s\n", "size (B)", "time (us)", "busbw (GB/s)");
  }
  for (size_t bytes = 8; bytes <= maxBytes; bytes *= 2) {
    timeCalls(WARM_UP_CALLS, send, recv, bytes, comm, stream);
    double each = timeCalls(TIMED_CALLS, send, recv, bytes, comm, stream);
    if (rank == 0) {
      printf("%12zu %12.2f %14.2f\n", bytes, each * 1e6, (double)bytes / each / 1e9 * 2 * (ranks - 1) / ranks);
    }
  }

  REQUIRE(cudaFree(send) == 0 && cudaFree(recv) == 0);
  REQUIRE(ncclCommDestroy(comm) == 0 && cudaStreamDestroy(stream) == 0);
  return 0;
}
