// The contender on NCCL, with one GPU for each rank of one machine. MPI only carries the unique ID.
#include <mpi.h>

#include "nvidia.h"
#include "player.h"

#define CHECK(call)                    \
  do {                                 \
    if ((call) != 0) {                 \
      require(false, #call " failed"); \
    }                                  \
  } while (false)

static ncclComm_t comm;
static cudaStream_t stream;
static int ranks;
static char* barrierSlots;

static void* allocate(size_t bytes) {
  void* memory = NULL;
  CHECK(cudaMalloc(&memory, bytes + 1));
  CHECK(cudaMemsetAsync(memory, 0, bytes + 1, stream));
  return memory;
}

static void release(void* memory) { CHECK(cudaFree(memory)); }

static void enqueue(const Call* call) {
  size_t count = (size_t)call->count;
  switch (call->operation) {
    case ALL_REDUCE:
    case STREAM_ALL_REDUCE:
      CHECK(ncclAllReduce(call->send, call->recv, count, ncclFloat32, ncclSum, comm, stream));
      break;
    case BROADCAST:
      CHECK(ncclBroadcast(call->send, call->send, count, ncclFloat32, call->root, comm, stream));
      break;
    case ALL_GATHER:
      CHECK(ncclAllGather(call->send, call->recv, count, ncclFloat32, comm, stream));
      break;
    case REDUCE_SCATTER:
      CHECK(ncclReduceScatter(call->send, call->recv, count, ncclFloat32, ncclSum, comm, stream));
      break;
    case ALL_TO_ALL:
      CHECK(ncclGroupStart());
      for (int peer = 0; peer < ranks; peer++) {
        CHECK(ncclSend(call->send + peer * count, count, ncclFloat32, peer, comm, stream));
        CHECK(ncclRecv(call->recv + peer * count, count, ncclFloat32, peer, comm, stream));
      }
      CHECK(ncclGroupEnd());
      break;
    case EXCHANGE:
      CHECK(ncclGroupStart());
      CHECK(ncclSend(call->send, count, ncclFloat32, call->next, comm, stream));
      CHECK(ncclRecv(call->recv, count, ncclFloat32, call->previous, comm, stream));
      CHECK(ncclGroupEnd());
      break;
    case BATCH:
      CHECK(ncclGroupStart());
      for (size_t at = 0; at < (size_t)call->calls * count; at += count) {
        CHECK(ncclAllReduce(call->send + at, call->recv + at, count, ncclFloat32, ncclSum, comm, stream));
      }
      CHECK(ncclGroupEnd());
      break;
    case PING_PONG:
    case ASYNC_ALL_REDUCE:
      require(false, "that operation is not timed on NCCL");
      break;
    case BARRIER:
      CHECK(ncclGroupStart());
      for (int root = 0; root < ranks; root++) {
        CHECK(ncclBroadcast(barrierSlots + root, barrierSlots + root, 1, ncclUint8, root, comm, stream));
      }
      CHECK(ncclGroupEnd());
  }
}

/// Waits as NCCL's guide advises: it polls the stream together with the communicator's asynchronous error.
static void run(const Call* call) {
  enqueue(call);
  if (call->operation == STREAM_ALL_REDUCE) return;
  int status;
  do {
    int asyncError;
    status = cudaStreamQuery(stream);
    CHECK(ncclCommGetAsyncError(comm, &asyncError));
    CHECK(asyncError);
  } while (status == cudaErrorNotReady);
  CHECK(status);
}

int main(int argc, char** argv) {
  require(argc == 2, "expected the folder of the driver's pipes; bench/run starts this program");
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  ncclUniqueId id;
  if (rank == 0) {
    CHECK(ncclGetUniqueId(&id));
  }
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(cudaSetDevice(rank));
  CHECK(ncclCommInitRank(&comm, ranks, id, rank));
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  barrierSlots = allocate((size_t)ranks);

  play(&(Library){.rank = rank, .size = ranks, .allocate = allocate, .release = release, .run = run}, argv[1]);

  release(barrierSlots);
  CHECK(ncclCommDestroy(comm));
  CHECK(cudaStreamDestroy(stream));
  MPI_Finalize();
  return 0;
}
