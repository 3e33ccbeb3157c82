// A libcuda whose calls return at once. It keeps each thread's context, because callers switch by what it says.
#include <stdatomic.h>

#include "../nvidia.h"

static _Thread_local CUcontext current;
static atomic_uint calls;

int standInCount(void) {
  atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed);
  return 0;
}

/// For the benchmark: how many calls on contexts, streams and events this process has made.
unsigned standInCalls(void) { return calls; }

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
