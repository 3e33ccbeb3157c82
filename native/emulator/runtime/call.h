// What every runtime entry point does around its own work.
#pragma once

#include <type_traits>

#include "driver/device.h"
#include "driver/diagnostics.h"
#include "driver/faults.h"
#include "driver/stream.h"
#include "runtime/api.h"

namespace jccl::emulator {

/// Keeps a failure for cudaGetLastError, and returns it.
cudaError_t recordError(cudaError_t status);

/// Runs a body that throws Failure and returns nothing or, if it is a query, a status.
template <typename Body>
cudaError_t runtimeCall(const char* function, Body body) {
  try {
    injectFault(function);
    require(!onStreamThread(), cudaErrorNotPermitted);
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return cudaSuccess;
    } else {
      return body();
    }
  } catch (const Failure& failure) {
    return recordError(failure.status);
  }
}

/// The same for a call that needs a context. The body is given the current device and the function's name.
template <typename Body>
cudaError_t contextCall(const char* function, Body body) {
  return runtimeCall(function, [&] { return body(contextDevice(), function); });
}

}  // namespace jccl::emulator
