#include "driver/settings.h"

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdlib>

#include "driver/diagnostics.h"

namespace jccl::emulator {
namespace {

std::optional<uint64_t> parseNumber(const std::string& text, uint64_t max) {
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value > max) return std::nullopt;
  return value;
}

uint64_t numberVariable(const char* name, uint64_t fallback, uint64_t max) {
  const std::string text = variable(name);
  if (text.empty()) return fallback;
  const auto value = parseNumber(text, max);
  if (!value) violation("%s is \"%s\"; expected a number from 0 to %lu", name, text.c_str(), max);
  return *value;
}

std::vector<int> readVisibleGpus() {
  const int installed = static_cast<int>(numberVariable("JCCL_EMULATOR_GPUS", 1, kMaxGpus));
  std::vector<int> gpus;
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) {
    for (int gpu = 0; gpu < installed; ++gpu) gpus.push_back(gpu);
    return gpus;
  }
  for (const std::string& entry : splitAtCommas(list)) {
    const int gpu = static_cast<int>(parseNumber(entry, kMaxGpus).value_or(kMaxGpus));
    if (gpu >= installed || std::count(gpus.begin(), gpus.end(), gpu) > 0) break;
    gpus.push_back(gpu);
  }
  return gpus;
}

Fault parseFault(const std::string& entry) {
  const size_t colon = entry.find(':');
  const size_t at = entry.find('@');
  const std::string function = entry.substr(0, colon);
  const std::string action = colon == std::string::npos ? "" : entry.substr(colon + 1, at - colon - 1);
  const auto status = parseNumber(action, INT_MAX);
  const uint64_t firstCall = at == std::string::npos ? 1 : parseNumber(entry.substr(at + 1), UINT64_MAX).value_or(0);
  const bool named = function == "kernel" || function.rfind("cu", 0) == 0 || function.rfind("nccl", 0) == 0;
  if (!named || (!status && action != "hang") || firstCall == 0) {
    violation("JCCL_EMULATOR_FAULTS has \"%s\"; expected FUNCTION:hang[@N] or FUNCTION:STATUS[@N]", entry.c_str());
  }
  return {function, status, firstCall};
}

Settings readSettings() {
  Settings read;
  read.visibleGpus = readVisibleGpus();
  read.partitionsPerCard = std::max<int>(1, numberVariable("JCCL_EMULATOR_PARTITIONS", 1, kMaxGpus));
  for (const std::string& entry : splitAtCommas(variable("JCCL_EMULATOR_NO_POOLS"))) {
    const auto gpu = parseNumber(entry, kMaxGpus);
    if (!gpu) violation("JCCL_EMULATOR_NO_POOLS has \"%s\"; expected the number of a GPU", entry.c_str());
    read.gpusWithoutPools.insert(static_cast<int>(*gpu));
  }
  read.bytesPerGpu = numberVariable("JCCL_EMULATOR_MEMORY", uint64_t{16} << 30, uint64_t{1} << 40);
  read.nvSwitch = numberVariable("JCCL_EMULATOR_NVSWITCH", 0, 1) == 1;
  read.ncclVersion = static_cast<int>(numberVariable("JCCL_EMULATOR_NCCL_VERSION", 23007, INT_MAX));
  read.maxDelayMicros = static_cast<unsigned>(numberVariable("JCCL_EMULATOR_DELAY_US", 300, INT_MAX));
  read.abortMillis = static_cast<unsigned>(numberVariable("JCCL_EMULATOR_ABORT_MS", 500, INT_MAX));
  read.oneHardwareQueue = variable("CUDA_DEVICE_MAX_CONNECTIONS") == "1";
  for (const std::string& entry : splitAtCommas(variable("JCCL_EMULATOR_FAULTS"))) {
    read.faults.push_back(parseFault(entry));
  }
  read.log = numberVariable("JCCL_EMULATOR_LOG", 0, 1) == 1;
  const std::string leaks = variable("JCCL_EMULATOR_LEAKS");
  read.failOnLeaks = leaks == "fail";
  if (!read.failOnLeaks && !leaks.empty() && leaks != "warn") {
    violation("JCCL_EMULATOR_LEAKS is \"%s\"; expected warn or fail", leaks.c_str());
  }
  return read;
}

}  // namespace

const Settings& settings() {
  static const Settings* instance = new Settings(readSettings());
  return *instance;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> splitAtCommas(const std::string& list) {
  std::vector<std::string> entries;
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(',', start), list.size());
    entries.push_back(list.substr(start, end - start));
    start = end + 1;
  }
  return entries;
}

}  // namespace jccl::emulator
