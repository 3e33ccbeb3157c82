// Preloaded into a rank, prints each MPI broadcast that it is the root of, through MPI's profiling interface.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void print(const unsigned char* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int rank, width;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Type_size(type, &width);
  if (rank != root) {
    return;
  }
  // A file of its own, because mpirun may cut a long line and put another rank's output into the cut.
  FILE* log = fopen(getenv("BROADCAST_LOG"), "a");
  fprintf(log, "%s ", comm == MPI_COMM_WORLD ? "world" : "private");
  for (int i = 0; i < count * width; i++) {
    fprintf(log, "%02x", buffer[i]);
  }
  fputc('\n', log);
  fclose(log);
}

int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  print(buffer, count, type, root, comm);
  return PMPI_Bcast(buffer, count, type, root, comm);
}

int MPI_Ibcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Request* request) {
  print(buffer, count, type, root, comm);
  return PMPI_Ibcast(buffer, count, type, root, comm, request);
}
