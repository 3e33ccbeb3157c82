#include "nccl/interface.h"

#include <ifaddrs.h>
#include <net/if.h>

#include <cstring>

#include "driver/diagnostics.h"
#include "driver/settings.h"
#include "nccl/api.h"

namespace jccl::emulator {
namespace {

bool consumePrefix(std::string& text, char prefix) {
  const bool present = !text.empty() && text.front() == prefix;
  if (present) text.erase(0, 1);
  return present;
}

bool nameAllowed(const std::string& name, std::string filter) {
  const bool exclude = consumePrefix(filter, '^');
  const bool exact = consumePrefix(filter, '=');
  for (const std::string& entry : splitAtCommas(filter)) {
    if (!entry.empty() && (exact ? name == entry : name.rfind(entry, 0) == 0)) return !exclude;
  }
  return exclude;
}

std::optional<Address> usableAddress(const ifaddrs& entry) {
  if (entry.ifa_addr == nullptr || (entry.ifa_flags & IFF_RUNNING) == 0) return std::nullopt;
  const std::string family = variable("NCCL_SOCKET_FAMILY");
  Address address{};
  if (entry.ifa_addr->sa_family == AF_INET && family != "AF_INET6") {
    std::memcpy(&address, entry.ifa_addr, sizeof address.v4);
    return address;
  }
  if (entry.ifa_addr->sa_family == AF_INET6 && family != "AF_INET") {
    std::memcpy(&address, entry.ifa_addr, sizeof address.v6);
    // The scope of a link-local address means nothing in another network namespace.
    if (!IN6_IS_ADDR_LINKLOCAL(&address.v6.sin6_addr)) return address;
  }
  return std::nullopt;
}

const Interface* findInterface(const std::string& filter) {
  ifaddrs* entries = nullptr;
  require(getifaddrs(&entries) == 0, ncclSystemError, "getifaddrs failed");
  const Interface* found = nullptr;
  for (const ifaddrs* entry = entries; entry != nullptr && found == nullptr; entry = entry->ifa_next) {
    const bool allowed = filter.empty() ? (entry->ifa_flags & IFF_LOOPBACK) != 0 : nameAllowed(entry->ifa_name, filter);
    if (const auto address = usableAddress(*entry); allowed && address)
      found = new Interface{entry->ifa_name, *address};
  }
  freeifaddrs(entries);
  return found;
}

}  // namespace

const Interface& chosenInterface() {
  static const Interface* chosen = findInterface(variable("NCCL_SOCKET_IFNAME"));
  require(chosen != nullptr, ncclInvalidUsage, "no running interface matches NCCL_SOCKET_IFNAME");
  return *chosen;
}

}  // namespace jccl::emulator
