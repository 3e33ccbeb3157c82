// How ranks find each other. A unique ID names a listener, whose thread takes one check-in from each rank, answers
// them all with the roster, and ends.
#pragma once

#include <cstdint>
#include <vector>

#include "nccl/api.h"
#include "nccl/socket.h"

namespace jccl::emulator {

struct Member {
  Address address;
  uint64_t host;
  uint64_t process;
  int device;
  int gpu;  ///< Equal where this version of NCCL sees one GPU.
  int version;
};

struct Roster {
  uint64_t secret;
  std::vector<Member> members;  ///< By rank.
};

ncclUniqueId createUniqueId();

/// Tells IDs apart in the log.
uint64_t fingerprint(const ncclUniqueId& id);

/// This process, listening at `address` for the rank on `device`.
Member describeSelf(const Address& address, int device);

/// Waits for all ranks, and fails on all of them if they cannot form a communicator.
Roster checkIn(const ncclUniqueId& id, int rank, int size, const Member& self, const AbortFlag& abort);

}  // namespace jccl::emulator
