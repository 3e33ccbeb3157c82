// A libcuda whose calls return at once. It keeps each thread's context, because callers switch by what it says.
#include "../nvidia.h"

static _Thread_local CUcontext current;

int cuCtxGetCurrent(CUcontext* context) {
  *context = current;
  return 0;
}

int cuCtxSetCurrent(CUcontext context) {
  current = context;
  return 0;
}
