// What every driver entry point does around its own work.
#pragma once

#include "driver/api.h"
#include "driver/diagnostics.h"
#include "driver/faults.h"

namespace jccl::emulator {

/// Runs a body that throws Failure.
template <typename Body>
CUresult driverCall(const char* function, Body body) {
  try {
    injectFault(function);
    body();
    return cudaSuccess;
  } catch (const Failure& failure) {
    return failure.status;
  }
}

}  // namespace jccl::emulator
