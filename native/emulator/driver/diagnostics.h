// The ways in which the emulator objects: a status for what the real libraries report, the end of the process for
// what they would punish silently, and a line at exit for leaks.
//
// All shared state is allocated on first use and never destroyed, so a process that only loads the libraries pays
// nothing, and exit cannot pull anything from under a stuck thread.
#pragma once

#include <string>

namespace jccl::emulator {

/// Unwinds to the C entry point, which returns the status.
struct Failure {
  int status;
  std::string message;
};

void require(bool condition, int status, const char* message = "");

/// Dereferences an out-parameter of a CUDA call.
template <typename T>
T& output(T* pointer) {
  require(pointer != nullptr, /*cudaErrorInvalidValue*/ 1);
  return *pointer;
}

[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);

/// Prints the broken rule and ends the process with status 70.
[[noreturn, gnu::format(printf, 1, 2)]] void violation(const char* pattern, ...);

/// Prints one line if JCCL_EMULATOR_LOG is on.
[[gnu::format(printf, 1, 2)]] void logCall(const char* pattern, ...);

enum class Resource { kDeviceMemory, kPinnedMemory, kStream, kEvent, kCommunicator };

void countCreated(Resource resource);
void countDestroyed(Resource resource);

}  // namespace jccl::emulator
