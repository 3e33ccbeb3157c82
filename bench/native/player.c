#include "player.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PATTERN_FLOATS = 512, CLOCK_BATCHES = 4, CLOCK_READS = 64 };

/// Several of JCCL's ways to make a call have the same rival.
static const struct {
  const char* name;
  Operation operation;
} NAMES[] = {
    {"allreduce", ALL_REDUCE},
    {"broadcast", BROADCAST},
    {"allgather", ALL_GATHER},
    {"reduce-scatter", REDUCE_SCATTER},
    {"alltoall", ALL_TO_ALL},
    {"barrier", BARRIER},
    {"ping-pong", PING_PONG},
    {"sendrecv", EXCHANGE},
    {"exchange-plan", EXCHANGE},
    {"exchange-group", EXCHANGE},
    {"async-allreduce", ASYNC_ALL_REDUCE},
    {"stream-allreduce", STREAM_ALL_REDUCE},
    {"allreduce-group", BATCH},
    {"allreduce-plan", BATCH},
    {"mailbox-ping-pong", PING_PONG},
    {"mailbox-exchange", EXCHANGE},
};

typedef struct {
  const Library* library;
  Call call;
  long bytes;
  size_t sendFloats;
  size_t recvFloats;
  int phase;
  float patterns[2][PATTERN_FLOATS];
} Workload;

void require(bool condition, const char* what) {
  if (!condition) {
    fprintf(stderr, "bench: %s\n", what);
    exit(1);
  }
}

static int64_t nanoTime(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static double clockNanos(void) {
  int64_t least = INT64_MAX;
  for (int batch = 0; batch < CLOCK_BATCHES; batch++) {
    int64_t total = 0;
    for (int i = 0; i < CLOCK_READS; i++) {
      int64_t start = nanoTime();
      total += nanoTime() - start;
    }
    least = total < least ? total : least;
  }
  return (double)least / CLOCK_READS;
}

static float input(int rank, int phase) { return (float)(1 + rank % 4 + phase); }

static Operation parseOperation(const char* name) {
  size_t count = sizeof NAMES / sizeof NAMES[0];
  size_t index = 0;
  while (index < count && strcmp(name, NAMES[index].name) != 0) {
    index++;
  }
  require(index < count, "unknown operation");
  return NAMES[index].operation;
}

static void prepare(Workload* work, Operation operation, long bytes, int calls) {
  const Library* library = work->library;
  bool blocks = operation == ALL_GATHER || operation == REDUCE_SCATTER || operation == ALL_TO_ALL;
  size_t parts = blocks ? (size_t)library->size : 1;
  size_t count = (size_t)bytes / sizeof(float) / parts;
  size_t all = count * parts * (size_t)calls;
  work->bytes = bytes;
  work->sendFloats = operation == ALL_GATHER ? count : all;
  work->recvFloats = operation == BROADCAST ? 0 : operation == REDUCE_SCATTER ? count : all;
  library->release(work->call.send);
  library->release(work->call.recv);
  work->call = (Call){.operation = operation,
                      .send = library->allocate(work->sendFloats * sizeof(float)),
                      .recv = library->allocate(work->recvFloats * sizeof(float)),
                      .count = (int)count,
                      .calls = calls,
                      .next = (library->rank + 1) % library->size,
                      .previous = (library->rank + library->size - 1) % library->size};
}

/// Rewrites the input and moves the root on.
static void advance(Workload* work) {
  work->phase ^= 1;
  work->call.root = work->call.root + 1 == work->library->size ? 0 : work->call.root + 1;
  for (size_t at = 0; work->library->onHost && at < work->sendFloats; at += PATTERN_FLOATS) {
    size_t left = work->sendFloats - at;
    memcpy(work->call.send + at, work->patterns[work->phase],
           (left < PATTERN_FLOATS ? left : PATTERN_FLOATS) * sizeof(float));
  }
}

static float expected(const Workload* work) {
  float sum = 0;
  switch (work->call.operation) {
    case BROADCAST:
      return input(work->call.root, work->phase);
    case PING_PONG:
    case EXCHANGE:
      return input(work->call.previous, work->phase);
    case ALL_GATHER:
    case ALL_TO_ALL:
      return input(work->library->size - 1, work->phase);
    default:
      for (int rank = 0; rank < work->library->size; rank++) {
        sum += input(rank, work->phase);
      }
      return sum;
  }
}

/// Checks the result's last element, for each call of a batch.
static void verify(const Workload* work) {
  const Call* call = &work->call;
  if (!work->library->onHost || call->count == 0) {
    return;
  }
  bool broadcast = call->operation == BROADCAST;
  const float* result = broadcast ? call->send : call->recv;
  size_t floats = broadcast ? work->sendFloats : work->recvFloats;
  for (size_t end = floats; end > 0; end -= floats / (size_t)call->calls) {
    require(result[end - 1] == expected(work), "the result is wrong");
  }
}

static int64_t timeCalls(Workload* work, int calls) {
  int64_t nanos = 0;
  for (int i = 0; i < calls; i++) {
    advance(work);
    int64_t start = nanoTime();
    work->library->run(&work->call);
    nanos += nanoTime() - start;
  }
  return nanos;
}

void play(const Library* library, const char* folder) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/turns-%d", folder, library->rank);
  FILE* turns = fopen(path, "r");
  snprintf(path, sizeof path, "%s/answers", folder);
  FILE* answers = fopen(path, "w");
  require(turns != NULL && answers != NULL, "cannot open the driver's pipes");
  setvbuf(answers, NULL, _IOLBF, BUFSIZ);

  Workload work = {.library = library, .bytes = -1};
  for (int i = 0; i < PATTERN_FLOATS; i++) {
    work.patterns[0][i] = input(library->rank, 0);
    work.patterns[1][i] = input(library->rank, 1);
  }
  fputs("ready\n", answers);

  char name[32];
  long bytes;
  int calls;
  int untimed;
  int timed;
  while (fscanf(turns, " time %31s FLOAT32 %ld %d %d %d", name, &bytes, &calls, &untimed, &timed) == 5) {
    Operation operation = parseOperation(name);
    if (operation != work.call.operation || bytes != work.bytes || calls != work.call.calls) {
      prepare(&work, operation, bytes, calls);
    }
    double clock = clockNanos();
    timeCalls(&work, untimed);
    int64_t nanos = timeCalls(&work, timed);
    // An answer wakes the driver, which must not take a core from a rank that is still being timed.
    library->run(&(Call){.operation = BARRIER});
    verify(&work);
    fprintf(answers, "%.3f %.3f 0 0\n", (double)nanos / timed, clock);
  }
  require(feof(turns), "cannot read the driver's request");
  library->release(work.call.send);
  library->release(work.call.recv);
}
