// The JCCL_EMULATOR_* variables and CUDA's own, read at the first call into any of the libraries.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace jccl::emulator {

/// The most that have a PCI bus number each.
constexpr int kMaxGpus = 255;

struct Fault {
  std::string function;
  std::optional<int> status;  ///< Empty for a hang.
  uint64_t firstCall;
};

struct Settings {
  std::vector<int> visibleGpus;  ///< The physical GPU behind each device ordinal.
  int partitionsPerCard;         ///< How many physical GPUs in a row are partitions of one card, and share its bus.
  std::set<int> gpusWithoutPools;
  size_t bytesPerGpu;
  bool nvSwitch;
  int ncclVersion;
  unsigned maxDelayMicros;
  unsigned abortMillis;
  bool oneHardwareQueue;  ///< CUDA_DEVICE_MAX_CONNECTIONS=1: a device's work runs in the order of issue.
  std::vector<Fault> faults;
  bool log;
  bool failOnLeaks;
};

const Settings& settings();

/// An environment variable, or the empty string.
std::string variable(const char* name);

std::vector<std::string> splitAtCommas(const std::string& list);

}  // namespace jccl::emulator
