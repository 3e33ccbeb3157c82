#include "driver/faults.h"

#include <sys/random.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "driver/diagnostics.h"

namespace jccl::emulator {

const Fault* nextFault(const char* function) {
  const std::vector<Fault>& faults = settings().faults;
  static auto* const calls = new std::atomic<uint64_t>[faults.size()]();
  const Fault* latest = nullptr;
  for (size_t i = 0; i < faults.size(); ++i) {
    if (faults[i].function != function || ++calls[i] < faults[i].firstCall) continue;
    if (latest == nullptr || faults[i].firstCall > latest->firstCall) latest = &faults[i];
  }
  return latest;
}

void injectFault(const char* function) {
  const Fault* fault = nextFault(function);
  if (fault == nullptr) return;
  if (fault->status) throw Failure{*fault->status, format("fault injected into %s", function)};
  for (;;) pause();
}

void randomDelay(unsigned oneIn) {
  const unsigned maxMicros = settings().maxDelayMicros;
  if (maxMicros == 0) return;
  thread_local unsigned seed = static_cast<unsigned>(randomBits());
  if (rand_r(&seed) % oneIn == 0) usleep(rand_r(&seed) % maxMicros + 1);
}

uint64_t randomBits() {
  uint64_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) violation("the kernel gives no random bytes: %m");
  return bits;
}

}  // namespace jccl::emulator
