// The contender on an MPI's C library. MPI's default error handler ends the job, so no status needs checking.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "player.h"

enum { PAGE_BYTES = 4096 };

static void* allocate(size_t bytes) {
  void* memory = NULL;
  require(posix_memalign(&memory, PAGE_BYTES, bytes + 1) == 0, "out of memory");
  return memset(memory, 0, bytes);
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
    default:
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
