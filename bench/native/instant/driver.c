// A libcuda whose calls return at once. It keeps each thread's context, because callers switch by what it says.
#include "../nvidia.h"

static _Thread_local CUcontext current;

int cuCtxGetCurrent(CUcontext* context) {
  *context = current;
  return 0;
}

int cuDeviceGetUuid_v2(char* uuid, int device) { return 0; }

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  *value = 1;
  return 0;
}

int cuCtxSetCurrent(CUcontext context) {
  current = context;
  return 0;
}
