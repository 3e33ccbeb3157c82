#include "nccl/operation.h"

#include "driver/device.h"
#include "driver/diagnostics.h"
#include "nccl/reduction.h"

namespace jccl::emulator {
namespace {

/// The sizes of a rank's buffers, in units of the call's count.
struct Blocks {
  size_t input;
  size_t output;
};

Blocks blocksOf(const Operation& operation) {
  const size_t all = operation.communicator->size;
  const size_t ifRoot = operation.peer == operation.communicator->rank ? 1 : 0;
  switch (operation.primitive) {
    case Primitive::kBroadcast:
      return {ifRoot, 1};
    case Primitive::kReduce:
      return {1, ifRoot};
    case Primitive::kAllGather:
      return {1, all};
    case Primitive::kReduceScatter:
      return {all, 1};
    case Primitive::kSend:
      return {1, 0};
    case Primitive::kRecv:
      return {0, 1};
    default:
      return {1, 1};
  }
}

bool reduces(Primitive primitive) {
  return primitive == Primitive::kAllReduce || primitive == Primitive::kReduce ||
         primitive == Primitive::kReduceScatter;
}

/// Whether ranks in one process read and write each other's buffers directly.
bool usesPeersBuffers() {
  constexpr int kFirstVersionWithoutDirectAccess = 22400;
  static const bool uses =
      settings().ncclVersion < kFirstVersionWithoutDirectAccess && variable("NCCL_P2P_DIRECT_DISABLE") != "1";
  return uses;
}

Region checkedRegion(const Operation& operation, const void* address, size_t blocks) {
  const char* function = operation.function;
  size_t bytes = 0;
  if (__builtin_mul_overflow(operation.count, blocks * elementBytes(operation.type), &bytes)) {
    violation("%s: out of bounds: the count is %zu", function, operation.count);
  }
  if (bytes == 0) return {};
  const Region region(address, bytes, function);
  const Placement placement = region.placement();
  const int device = operation.communicator->device;
  if (placement.kind == MemoryKind::kPageable) {
    violation("%s: %p is neither device nor pinned memory", function, address);
  }
  if (placement.kind == MemoryKind::kDevice && placement.device != device) {
    violation("%s: %p is on device %d, but the communicator is on %d", function, address, placement.device, device);
  }
  const Mesh& mesh = operation.communicator->mesh();
  for (const Member& member : mesh.roster().members) {
    if (placement.pooled && usesPeersBuffers() && member.process == mesh.self().process && member.device != device) {
      violation("%s: %p is from a pool that device %d may not access", function, address, member.device);
    }
  }
  if (reduces(operation.primitive) && reinterpret_cast<uintptr_t>(address) % elementBytes(operation.type) != 0) {
    violation("%s: %p is misaligned for its type", function, address);
  }
  return region;
}

/// In place, the smaller buffer is this rank's block of the larger.
bool isInPlace(const Region& input, const Region& output, int rank) {
  const bool gathers = input.bytes() < output.bytes();
  const Region& part = gathers ? input : output;
  const Region& whole = gathers ? output : input;
  return part.address() == whole.address() + (part.bytes() == whole.bytes() ? 0 : rank * part.bytes());
}

std::shared_ptr<Stream> checkedStream(const Operation& operation) {
  const int device = operation.communicator->device;
  // A one-rank collective is a copy, for which NCCL does not switch devices; only a floating average needs a kernel.
  const bool oneRank = operation.isCollective() && operation.communicator->size == 1;
  const bool needsKernel = !oneRank || operation.averagesFloats();
  const int launchDevice = oneRank ? contextDevice() : device;
  auto stream = findStream(operation.stream, launchDevice, operation.function);
  require(!needsKernel || (stream->device == device && launchDevice == device), ncclUnhandledCudaError,
          "the kernel's stream or the current device is not the communicator's device");
  return stream;
}

}  // namespace

Operation::Operation(const Arguments& arguments, std::shared_ptr<Communicator> owner)
    : Arguments(arguments), communicator(std::move(owner)) {
  require(peer >= 0 && peer < communicator->size, ncclInvalidArgument, "invalid root or peer");
  require(type >= ncclInt8 && type <= ncclBfloat16, ncclInvalidArgument, "invalid data type");
  require(op >= ncclSum && op <= ncclAvg, ncclInvalidArgument, "invalid reduction operation");
  if (communicator->finalized) violation("%s: the communicator was finalized", function);
  queue = checkedStream(*this);
  const Blocks blocks = blocksOf(*this);
  input = checkedRegion(*this, send, blocks.input);
  output = checkedRegion(*this, recv, blocks.output);
  if (input.overlaps(output) && !isInPlace(input, output, communicator->rank)) {
    violation("%s: the buffers overlap, but not as an in-place call's do", function);
  }
}

Algorithm Operation::algorithm() const {
  constexpr size_t kMaxSmallBytes = 48'000;
  if (count * elementBytes(type) > kMaxSmallBytes) return Algorithm::kRing;
  if (primitive == Primitive::kAllReduce) return Algorithm::kTree;
  return primitive == Primitive::kAllGather || primitive == Primitive::kReduceScatter ? Algorithm::kPat
                                                                                      : Algorithm::kRing;
}

Route Operation::outRoute() const {
  if (isCollective()) return communicator->mesh().toNext(Channel::kCollective);
  return {Channel::kPointToPoint, primitive == Primitive::kSend ? Direction::kOut : Direction::kIn, peer};
}

Route Operation::inRoute() const {
  return isCollective() ? communicator->mesh().fromPrevious(Channel::kCollective) : outRoute();
}

}  // namespace jccl::emulator
