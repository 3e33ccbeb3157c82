// The operations of one group run as one piece of stream work, the kernel, in which they all progress together.
#pragma once

#include <vector>

#include "nccl/operation.h"

namespace jccl::emulator {

/// Fails if the operations cannot share a kernel.
void checkKernel(const std::vector<Operation>& operations);

/// Connects what the operations need, which waits for peers, and then queues their kernel, which waits for room.
void launchKernel(std::vector<Operation> operations);

}  // namespace jccl::emulator
