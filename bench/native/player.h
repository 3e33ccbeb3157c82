// One rank of a C contender. It takes turns from the driver, in the protocol and the loop of Player.java.
#pragma once

#include <stdbool.h>
#include <stddef.h>

/// A send goes to the next rank, and a receive is from the previous one.
typedef enum {
  ALL_REDUCE,
  BROADCAST,
  ALL_GATHER,
  REDUCE_SCATTER,
  ALL_TO_ALL,
  BARRIER,
  PING_PONG,
  /// A send and a receive at once.
  EXCHANGE,
  ASYNC_ALL_REDUCE,
  /// An allreduce that is only put on a CUDA stream.
  STREAM_ALL_REDUCE,
  /// Many allreduces, each on its own slice of the buffers.
  BATCH
} Operation;

/// The arguments of a call on float32 elements. A broadcast has only `send`.
typedef struct {
  Operation operation;
  float* send;
  float* recv;
  /// The elements in one rank's block, or in all for an operation without blocks.
  int count;
  /// The allreduces of a batch; 1 for anything else.
  int calls;
  int root;
  int next;
  int previous;
} Call;

/// What is timed.
typedef struct {
  int rank;
  int size;
  /// Whether buffers are host memory, which is rewritten before every call and checked after the last.
  bool onHost;
  void* (*allocate)(size_t bytes);
  void (*release)(void* memory);
  /// Returns when the result can be read.
  void (*run)(const Call* call);
} Library;

/// Takes turns through the pipes in a folder until the driver closes them.
void play(const Library* library, const char* folder);

/// Ends the process, and so the job, unless the condition holds.
void require(bool condition, const char* what);
