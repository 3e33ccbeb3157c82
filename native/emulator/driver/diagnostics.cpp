#include "driver/diagnostics.h"

#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <iterator>

#include "driver/settings.h"

namespace jccl::emulator {
namespace {

constexpr int kBrokenRuleStatus = 70;
constexpr const char* kResourceNames[] = {"device buffer", "pinned buffer", "stream", "event", "communicator"};

std::atomic<long> liveResources[std::size(kResourceNames)];

std::string formatList(const char* pattern, va_list arguments) {
  char text[1024];
  std::vsnprintf(text, sizeof text, pattern, arguments);
  return text;
}

// One write, so that the lines of several ranks do not mix.
void printLine(const std::string& text) {
  const std::string line = text + '\n';
  [[maybe_unused]] const auto written = write(STDERR_FILENO, line.data(), line.size());
}

void reportLeaks(int exitStatus, void*) {
  if (exitStatus != 0) return;  // A failing program need not clean up, and its own status says more than ours.
  std::string leaks;
  for (size_t i = 0; i < std::size(kResourceNames); ++i) {
    if (const long count = liveResources[i]) {
      leaks += format("%s%ld %s%s", leaks.empty() ? "" : ", ", count, kResourceNames[i], count == 1 ? "" : "s");
    }
  }
  if (leaks.empty()) return;
  printLine("gpu emulator: leaked at exit: " + leaks);
  if (settings().failOnLeaks) {
    std::fflush(stdout);
    _exit(kBrokenRuleStatus);
  }
}

}  // namespace

void require(bool condition, int status, const char* message) {
  if (!condition) throw Failure{status, message};
}

std::string format(const char* pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  std::string text = formatList(pattern, arguments);
  va_end(arguments);
  return text;
}

void violation(const char* pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  printLine("gpu emulator: " + formatList(pattern, arguments));
  va_end(arguments);
  _exit(kBrokenRuleStatus);
}

void logCall(const char* pattern, ...) {
  if (!settings().log) return;
  va_list arguments;
  va_start(arguments, pattern);
  printLine("gpu emulator log: " + formatList(pattern, arguments));
  va_end(arguments);
}

void countCreated(Resource resource) {
  [[maybe_unused]] static const int registered = on_exit(reportLeaks, nullptr);
  ++liveResources[static_cast<size_t>(resource)];
}

void countDestroyed(Resource resource) { --liveResources[static_cast<size_t>(resource)]; }

}  // namespace jccl::emulator
