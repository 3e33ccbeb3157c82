// Trouble made on purpose: the faults of JCCL_EMULATOR_FAULTS, and random delays.
#pragma once

#include <cstdint>

#include "driver/settings.h"

namespace jccl::emulator {

/// Counts a call of the function, and returns the fault that applies to this call, or null.
const Fault* nextFault(const char* function);

/// Counts a call of the function; if a fault applies, throws its Failure or never returns.
void injectFault(const char* function);

/// Sleeps for a random time up to JCCL_EMULATOR_DELAY_US, on average once in `oneIn` calls.
void randomDelay(unsigned oneIn);

uint64_t randomBits();

}  // namespace jccl::emulator
