#include "nccl/bootstrap.h"

#include <fcntl.h>
#include <unistd.h>

#include <map>
#include <thread>

#include "driver/device.h"
#include "driver/diagnostics.h"
#include "driver/faults.h"

namespace jccl::emulator {
namespace {

struct IdContents {
  uint64_t secret;
  Address root;
};

struct CheckIn {
  int rank;
  int size;
  Member member;
};

constexpr size_t kIdContentBytes = sizeof(uint64_t) + sizeof(Address);
constexpr size_t kIdStride = 3;
constexpr int kFirstVersionThatSharesGpus = 23000;
constexpr int kFirstVersionThatComparesUuids = 23007;

uint64_t hashBytes(const void* data, size_t bytes) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (size_t i = 0; i < bytes; ++i) hash = (hash ^ static_cast<const unsigned char*>(data)[i]) * 0x100000001b3;
  return hash;
}

// The ID is hard on careless transport: it opens with a zero, every third byte is content, and the others are padding
// above 127. As in NCCL, nothing checks the padding.
ncclUniqueId encode(const IdContents& contents) {
  ncclUniqueId id{};
  for (size_t i = 1; i < sizeof id.internal; ++i) id.internal[i] = static_cast<char>(contents.secret >> i % 57 | 0x80);
  for (size_t i = 0; i < kIdContentBytes; ++i) {
    id.internal[(i + 1) * kIdStride] = reinterpret_cast<const char*>(&contents)[i];
  }
  return id;
}

IdContents decode(const ncclUniqueId& id) {
  IdContents contents{};
  for (size_t i = 0; i < kIdContentBytes; ++i) reinterpret_cast<char*>(&contents)[i] = id.internal[(i + 1) * kIdStride];
  return contents;
}

void serveRoster(std::optional<Listener> listener, uint64_t secret) try {
  const AbortFlag never;
  std::map<int, Socket> ranks;
  std::vector<Member> members;
  do {
    Socket socket = listener->accept(secret, never);
    CheckIn checkIn;
    if (!socket.read(checkIn, never)) continue;
    if (members.empty()) members.resize(checkIn.size);
    // NCCL gives up here without telling anyone.
    if (static_cast<size_t>(checkIn.size) != members.size() || ranks.count(checkIn.rank) > 0) return;
    members[checkIn.rank] = checkIn.member;
    ranks.emplace(checkIn.rank, std::move(socket));
  } while (members.empty() || ranks.size() < members.size());
  listener.reset();  // Before any rank can go on to use the ID again.
  for (const auto& [rank, socket] : ranks) socket.write(members.data(), members.size() * sizeof(Member), never);
} catch (const Failure& failure) {
  violation("the listener of a unique ID broke: %s", failure.message.c_str());
}

uint64_t hostHash() {
  std::string identity = variable("NCCL_HOSTID");
  if (identity.empty()) {
    char name[256] = {};
    char bootId[64] = {};
    gethostname(name, sizeof name - 1);
    const Descriptor file(open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC), "opening boot_id");
    require(read(file.fd(), bootId, sizeof bootId - 1) > 0, ncclSystemError, "reading boot_id failed");
    identity = std::string(name) + bootId;
  }
  return hashBytes(identity.data(), identity.size());
}

void checkMembers(const std::vector<Member>& members) {
  static const bool gpusMayBeShared =
      settings().ncclVersion >= kFirstVersionThatSharesGpus && variable("NCCL_MULTI_RANK_GPU_ENABLE") == "1";
  for (size_t a = 0; a < members.size(); ++a) {
    require(members[a].version == members[0].version, ncclInvalidUsage, "the ranks have different NCCL versions");
    for (size_t b = 0; b < a && !gpusMayBeShared; ++b) {
      if (members[a].host == members[b].host && members[a].gpu == members[b].gpu) {
        throw Failure{ncclInvalidUsage, format("Duplicate GPU: ranks %zu and %zu share GPU %d", b, a, members[a].gpu)};
      }
    }
  }
}

}  // namespace

ncclUniqueId createUniqueId() {
  Listener listener;
  const IdContents contents{randomBits(), listener.address()};
  std::thread(serveRoster, std::move(listener), contents.secret).detach();
  return encode(contents);
}

uint64_t fingerprint(const ncclUniqueId& id) { return hashBytes(id.internal, sizeof id.internal); }

Member describeSelf(const Address& address, int device) {
  static const uint64_t process = randomBits();
  const int version = settings().ncclVersion;
  const int gpu = version >= kFirstVersionThatComparesUuids ? physicalGpu(device) : busOf(device);
  return {address, hostHash(), process, device, gpu, version};
}

Roster checkIn(const ncclUniqueId& id, int rank, int size, const Member& self, const AbortFlag& abort) {
  const IdContents contents = decode(id);
  const auto root = Socket::connect(contents.root, abort);
  require(root.has_value(), ncclRemoteError,
          "nothing answers for this unique ID: it was used before, or its maker is out of reach");
  // The listener drops a caller whose secret is wrong, and NCCL's rank then waits for ever.
  std::vector<Member> members(size);
  if (!root->write(contents.secret, abort) || !root->write(CheckIn{rank, size, self}, abort) ||
      !root->read(members.data(), members.size() * sizeof(Member), abort)) {
    abort.hang();
  }
  // The listener hangs up once every rank has its roster. Until then its process, which may be this one, must not end.
  char nothing = 0;
  root->read(nothing, abort);
  checkMembers(members);
  return {contents.secret, std::move(members)};
}

}  // namespace jccl::emulator
