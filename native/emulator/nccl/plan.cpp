#include "nccl/plan.h"

#include <algorithm>
#include <cstring>

#include "nccl/reduction.h"

namespace jccl::emulator {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 19;
constexpr size_t kMaxBufferedBytes = size_t{1} << 20;
constexpr int kFirstVersionWithWholeOneRankAverage = 22907;

// Sends and receives compare nothing.
constexpr Signature kMessage{};

/// The bytes that a one-rank floating average writes. Older versions round each block's share down before they align
/// it, and so can miss the end.
size_t oneRankAverageBytes(const Operation& operation) {
  constexpr size_t kBytesPerBlock = 16 << 10;
  constexpr size_t kMaxBlocks = 32;
  constexpr size_t kPackBytes = 16;
  const size_t element = elementBytes(operation.type);
  const size_t bytes = operation.count * element;
  if (settings().ncclVersion >= kFirstVersionWithWholeOneRankAverage) return bytes;
  const size_t blocks = std::min(kMaxBlocks, (bytes + kBytesPerBlock - 1) / kBytesPerBlock);
  const size_t share = (operation.count / blocks * element + kPackBytes - 1) / kPackBytes * kPackBytes;
  return std::min(bytes, blocks * share);
}

class RingPlan {
 public:
  RingPlan(const Operation& operation, Lane& lane)
      : operation_(operation),
        lane_(lane),
        rank_(operation.communicator->rank),
        size_(operation.communicator->size),
        signature_{operation.sequence, operation.count, static_cast<int>(operation.primitive),
                   operation.type,     operation.op,    operation.peer},
        blockBytes_(operation.count * elementBytes(operation.type)),
        input_(operation.input.data()),
        output_(operation.output.data()) {}

  void addAllChunks() {
    for (offset_ = 0; offset_ < blockBytes_; offset_ += kChunkBytes) {
      chunkBytes_ = std::min(kChunkBytes, blockBytes_ - offset_);
      addChunk();
    }
  }

 private:
  void addChunk() {
    const int root = operation_.peer;
    switch (operation_.primitive) {
      case Primitive::kAllReduce:
        fold(root, 0);
        spread(root, 0);
        break;
      case Primitive::kBroadcast:
        if (rank_ == root) planCopy(chunk(output_, 0), chunk(input_, 0), chunkBytes_, lane_);
        spread(root, 0);
        break;
      case Primitive::kReduce:
        fold(root, 0);
        break;
      case Primitive::kAllGather:
        planCopy(chunk(output_, rank_), chunk(input_, 0), chunkBytes_, lane_);
        for (int owner = 0; owner < size_; ++owner) spread(owner, owner);
        break;
      default:
        for (int owner = 0; owner < size_; ++owner) fold(owner, owner);
    }
  }

  void spread(int root, int outputBlock) {
    const int position = positionAfter(root);
    char* data = chunk(output_, outputBlock);
    if (position > 0) lane_.receive(operation_.inSocket, signature_, data, chunkBytes_);
    if (position < size_ - 1) lane_.send(operation_.outSocket, signature_, data, chunkBytes_);
  }

  void fold(int root, int inputBlock) {
    const int position = positionAfter(root + 1);
    if (partial_ == nullptr) partial_ = lane_.scratch(chunkBytes_);  // No later chunk is larger.
    if (position > 0) lane_.receive(operation_.inSocket, signature_, partial_, chunkBytes_);
    lane_.compute([reduction = Reduction{operation_.type, operation_.op, size_}, partial = partial_,
                   input = chunk(input_, inputBlock), bytes = chunkBytes_,
                   position] { reduction.fold(partial, input, bytes, position); });
    if (rank_ == root) {
      planCopy(chunk(output_, 0), partial_, chunkBytes_, lane_);
    } else {
      lane_.send(operation_.outSocket, signature_, partial_, chunkBytes_);
    }
  }

  /// This rank's place in a chain that starts at `head`.
  int positionAfter(int head) const { return (rank_ - head + size_) % size_; }

  char* chunk(char* buffer, int block) const { return buffer + block * blockBytes_ + offset_; }

  const Operation& operation_;
  Lane& lane_;
  const int rank_;
  const int size_;
  const Signature signature_;
  const size_t blockBytes_;
  char* const input_;
  char* const output_;
  char* partial_ = nullptr;
  size_t offset_ = 0;
  size_t chunkBytes_ = 0;
};

}  // namespace

void planCollective(const Operation& operation, Lane& lane) {
  if (operation.communicator->size == 1 && operation.averagesFloats()) {
    planCopy(operation.output.data(), operation.input.data(), oneRankAverageBytes(operation), lane);
  } else {
    RingPlan(operation, lane).addAllChunks();
  }
}

void planSend(const Operation& operation, Lane& lane) {
  const size_t bytes = operation.input.bytes();
  char* length = static_cast<char*>(std::memcpy(lane.scratch(sizeof bytes), &bytes, sizeof bytes));
  lane.send(operation.outSocket, kMessage, length, sizeof bytes);
  lane.send(operation.outSocket, kMessage, operation.input.data(), bytes);
  if (bytes > kMaxBufferedBytes) lane.receive(operation.inSocket, kMessage, nullptr, 0);
}

void planReceive(const Operation& operation, Lane& lane) {
  // Until it is received, a message over the network is with its sender's proxy thread, and dies with that process.
  if (operation.remote) lane.compute([&] { lane.dropIfReset(operation.inSocket); });
  char* length = lane.scratch(sizeof(size_t));
  lane.receive(operation.inSocket, kMessage, length, sizeof(size_t));
  lane.compute([&, length] {
    size_t sent = 0;
    std::memcpy(&sent, length, sizeof sent);
    const size_t room = operation.output.bytes();
    char* data = sent > room ? lane.scratch(sent) : operation.output.data();
    lane.receive(operation.inSocket, kMessage, data, sent);
    planCopy(operation.output.data(), data, room, lane);
    if (sent < room) lane.stall();
    if (sent > kMaxBufferedBytes) lane.send(operation.outSocket, kMessage, nullptr, 0);
  });
}

void planCopy(char* to, const char* from, size_t bytes, Lane& lane) {
  if (to != from && bytes > 0) lane.compute([=] { std::memmove(to, from, bytes); });
}

}  // namespace jccl::emulator
