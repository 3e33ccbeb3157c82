// A libcuda whose calls return at once. It keeps each thread's context, because callers switch by what it says.
#include <stdatomic.h>

#include "../nvidia.h"

static _Thread_local CUcontext current;

/// Each thread has a counter of its own, because a locked addition would cost more than the calls that it counts.
enum { COUNTERS = 256 };
static volatile unsigned counters[COUNTERS];
static atomic_uint threads;
static _Thread_local volatile unsigned* counter;

int standInCount(void) {
  if (counter == NULL) counter = &counters[threads++ % COUNTERS];
  ++*counter;
  return 0;
}

/// For the benchmark: how many calls on contexts, streams and events this process has made.
unsigned standInCalls(void) {
  unsigned calls = 0;
  for (int i = 0; i < COUNTERS; i++) calls += counters[i];
  return calls;
}

int cuCtxGetCurrent(CUcontext* context) {
  *context = current;
  return standInCount();
}

int cuDeviceGetUuid_v2(char* uuid, int device) { return 0; }

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  *value = 1;
  return 0;
}

int cuCtxSetCurrent(CUcontext context) {
  current = context;
  return standInCount();
}
