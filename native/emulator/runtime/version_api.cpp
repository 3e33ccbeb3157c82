// The only file that differs between libcudart.so.12 and libcudart.so.13.
#include "runtime/call.h"

using namespace jccl::emulator;

cudaError_t cudaRuntimeGetVersion(int* version) {
  return runtimeCall(__func__, [&] { output(version) = RUNTIME_VERSION; });
}
