#pragma once

#include <string>

#include "nccl/socket.h"

namespace jccl::emulator {

struct Interface {
  std::string name;
  Address address;
};

/// The first running interface that NCCL_SOCKET_IFNAME and NCCL_SOCKET_FAMILY allow, or loopback if no name is set.
/// As in NCCL the choice is made once per process, and so is a failure to find one.
const Interface& chosenInterface();

}  // namespace jccl::emulator
