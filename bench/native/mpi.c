// The contender on an MPI's C library. MPI's default error handler ends the job, so no status needs checking.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "player.h"

enum { PAGE_BYTES = 4096, TAG = 0 };

static void* allocate(size_t bytes) {
  void* memory = NULL;
  require(posix_memalign(&memory, PAGE_BYTES, bytes + 1) == 0, "out of memory");
  return memset(memory, 0, bytes);
}

static void pingPong(const Call* call) {
  bool first = call->next == 1;
  if (first) {
    MPI_Send(call->send, call->count, MPI_FLOAT, call->next, TAG, MPI_COMM_WORLD);
  }
  MPI_Recv(call->recv, call->count, MPI_FLOAT, call->previous, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (!first) {
    MPI_Send(call->send, call->count, MPI_FLOAT, call->next, TAG, MPI_COMM_WORLD);
  }
}

static void exchange(const Call* call) {
  MPI_Request requests[2];
  MPI_Irecv(call->recv, call->count, MPI_FLOAT, call->previous, TAG, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(call->send, call->count, MPI_FLOAT, call->next, TAG, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void asyncAllReduce(const Call* call) {
  MPI_Request request;
  MPI_Iallreduce(call->send, call->recv, call->count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void run(const Call* call) {
  switch (call->operation) {
    case ALL_REDUCE:
      MPI_Allreduce(call->send, call->recv, call->count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      break;
    case BROADCAST:
      MPI_Bcast(call->send, call->count, MPI_FLOAT, call->root, MPI_COMM_WORLD);
      break;
    case ALL_GATHER:
      MPI_Allgather(call->send, call->count, MPI_FLOAT, call->recv, call->count, MPI_FLOAT, MPI_COMM_WORLD);
      break;
    case REDUCE_SCATTER:
      MPI_Reduce_scatter_block(call->send, call->recv, call->count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      break;
    case ALL_TO_ALL:
      MPI_Alltoall(call->send, call->count, MPI_FLOAT, call->recv, call->count, MPI_FLOAT, MPI_COMM_WORLD);
      break;
    case PING_PONG:
      pingPong(call);
      break;
    case EXCHANGE:
      exchange(call);
      break;
    case ASYNC_ALL_REDUCE:
      asyncAllReduce(call);
      break;
    case STREAM_ALL_REDUCE:
      require(false, "that operation is timed only on NCCL");
      break;
    case BATCH:
      for (int at = 0; at < call->calls * call->count; at += call->count) {
        MPI_Allreduce(call->send + at, call->recv + at, call->count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      }
      break;
    case BARRIER:
      MPI_Barrier(MPI_COMM_WORLD);
  }
}

int main(int argc, char** argv) {
  require(argc == 2, "expected the folder of the driver's pipes; bench/run starts this program");
  // Asking for thread support would slow every call.
  MPI_Init(&argc, &argv);
  Library library = {.onHost = true, .allocate = allocate, .release = free, .run = run};
  MPI_Comm_rank(MPI_COMM_WORLD, &library.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &library.size);
  play(&library, argv[1]);
  MPI_Finalize();
  return 0;
}
