// Turns operations into steps.
//
// Every collective is made of two chains round the ring 0, 1, 2, ... A spread starts at its root, and each rank passes
// the data to the next. A fold starts just after its root, and each rank adds its input and passes the result on.
// Nothing flows backwards, so the head of a chain runs ahead as far as the sockets' buffers allow.
#pragma once

#include "nccl/lane.h"
#include "nccl/operation.h"

namespace jccl::emulator {

void planCollective(const Operation& operation, Lane& lane);

/// A send of over 1 MiB finishes only when its receive has.
void planSend(const Operation& operation, Lane& lane);

/// A message that is too long is cut short in silence, and one that is too short hangs. It must have its lane to
/// itself.
void planReceive(const Operation& operation, Lane& lane);

void planCopy(char* to, const char* from, size_t bytes, Lane& lane);

}  // namespace jccl::emulator
