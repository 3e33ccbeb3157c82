#include "nccl/multicast.h"

#include <algorithm>

#include "driver/diagnostics.h"
#include "driver/settings.h"

namespace jccl::emulator {
namespace {

constexpr int kMulticastSlots = 128;
constexpr int kFirstVersionWithMulticastForPairs = 22807;

/// A few versions go on without multicast, unless the user has insisted on it.
bool needsItsSlots() {
  const int version = settings().ncclVersion;
  return version < 22700 || version >= 22902 || variable("NCCL_NVLS_ENABLE") == "1";
}

}  // namespace

bool servesMulticast(const Mesh& mesh) {
  static const bool enabled = settings().nvSwitch && variable("NCCL_NVLS_ENABLE") != "0";
  const size_t fewestRanks = settings().ncclVersion >= kFirstVersionWithMulticastForPairs ? 2 : 3;
  const std::vector<int> ranks = mesh.hostRanks();
  return enabled && ranks.size() >= fewestRanks && ranks.front() == mesh.rank();
}

std::vector<Descriptor> takeMulticastSlots(Mesh& mesh, uint64_t job, int count, const AbortFlag& abort) {
  const size_t wanted = servesMulticast(mesh) ? count : 0;
  std::vector<Descriptor> slots;
  for (int slot = 0; slot < kMulticastSlots && slots.size() < wanted; ++slot) {
    auto claim = claimName(format("multicast-%016lx-%016lx-%d", job, mesh.self().host, slot));
    if (claim) slots.push_back(std::move(*claim));
  }
  std::vector<char> lacking(mesh.roster().members.size());
  lacking[mesh.rank()] = slots.size() < wanted && needsItsSlots();
  mesh.allGather(lacking.data(), 1, abort);
  require(std::count(lacking.begin(), lacking.end(), 1) == 0, ncclUnhandledCudaError,
          "Failed to bind NVLink SHARP (NVLS) Multicast memory: the switch has no free slot");
  return slots;
}

}  // namespace jccl::emulator
