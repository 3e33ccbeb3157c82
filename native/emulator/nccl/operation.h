// One collective, send or receive, from the call that issues it to the kernel that runs it.
#pragma once

#include <cstdint>
#include <memory>

#include "driver/memory.h"
#include "driver/settings.h"
#include "nccl/communicator.h"

namespace jccl::emulator {

enum class Primitive : int { kAllReduce, kBroadcast, kReduce, kAllGather, kReduceScatter, kSend, kRecv };

/// A call's arguments as given. One that the function lacks is zero.
struct Arguments {
  const char* function;
  Primitive primitive;
  const void* send;
  void* recv;
  size_t count;
  ncclDataType_t type;
  ncclRedOp_t op;
  int peer;  ///< Or root.
  ncclComm_t handle;
  cudaStream_t stream;
};

struct Operation : Arguments {
  /// Fails for what NCCL rejects, and ends the process for buffers that NCCL would misuse without a word.
  Operation(const Arguments& arguments, std::shared_ptr<Communicator> communicator);

  bool isCollective() const { return primitive != Primitive::kSend && primitive != Primitive::kRecv; }
  bool isToSelf() const { return !isCollective() && peer == communicator->rank; }
  bool averagesFloats() const { return op == ncclAvg && type >= ncclFloat16; }

  /// What NCCL's tuning might pick for a collective. The data goes round the ring all the same.
  Algorithm algorithm() const;

  /// The links it uses: a collective's go to the next rank and come from the previous one; the others have one link.
  Route outRoute() const;
  Route inRoute() const;

  std::shared_ptr<Communicator> communicator;
  std::shared_ptr<Stream> queue;
  Region input;   ///< Empty where this rank has none.
  Region output;  ///< Likewise.

  // Set at launch.
  uint64_t sequence = 0;
  int outSocket = -1;
  int inSocket = -1;
  bool remote = false;  ///< Whether its data comes, or for a send goes, over the network.
  const Fault* fault = nullptr;
};

}  // namespace jccl::emulator
