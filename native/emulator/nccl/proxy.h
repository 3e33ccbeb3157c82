// What NCCL's proxy thread means for a communicator's start and end.
//
// The proxy serves the other ranks of its host, so it runs until all of them have left. Its queue is a file in
// /dev/shm.
#pragma once

#include <cstdint>

#include "nccl/socket.h"

namespace jccl::emulator {

/// Shows the processes of this host, for as long as it lives, that a rank is still connected to their proxies.
Descriptor announcePresence(uint64_t secret, int rank);

/// Waits until that rank has disconnected, or its process has ended.
void awaitDeparture(uint64_t secret, int rank);

/// Takes the queue's room in /dev/shm for as long as the result lives, or fails as NCCL does.
Descriptor reserveProxyQueue();

}  // namespace jccl::emulator
