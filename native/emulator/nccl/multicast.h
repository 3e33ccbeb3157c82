// NVLink SHARP: on an NVSwitch, a communicator takes some of the switch's few multicast slots.
#pragma once

#include <cstdint>
#include <vector>

#include "nccl/mesh.h"

namespace jccl::emulator {

/// True for the first rank of a host on which the communicator uses multicast. It holds the slots, and the host's other
/// ranks get their handles from its proxy.
bool servesMulticast(const Mesh& mesh);

/// Takes this rank's slots for as long as the result lives. All ranks call it, and all fail if a host has too few.
/// Communicators with equal `job` draw on the same slots.
std::vector<Descriptor> takeMulticastSlots(Mesh& mesh, uint64_t job, int count, const AbortFlag& abort);

}  // namespace jccl::emulator
