#include "nccl/proxy.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstring>

#include "driver/diagnostics.h"
#include "nccl/api.h"

namespace jccl::emulator {
namespace {

constexpr off_t kProxyQueueBytes = 34'210'180;

// With this much free, taking the room would show nothing and only cost time.
constexpr uint64_t kAmpleBytes = uint64_t{4} << 30;

std::string presenceName(uint64_t secret, int rank) { return format("presence-%016lx-%d", secret, rank); }

}  // namespace

Descriptor announcePresence(uint64_t secret, int rank) {
  auto presence = claimName(presenceName(secret, rank));
  require(presence.has_value(), ncclSystemError, "bind failed");
  return std::move(*presence);
}

void awaitDeparture(uint64_t secret, int rank) {
  while (isClaimed(presenceName(secret, rank))) usleep(500);
}

Descriptor reserveProxyQueue() {
  struct statvfs folder {};
  if (statvfs("/dev/shm", &folder) == 0 && folder.f_bavail * folder.f_frsize >= kAmpleBytes) return {};
  Descriptor file(open("/dev/shm", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), "opening /dev/shm");
  if (const int error = posix_fallocate(file.fd(), 0, kProxyQueueBytes)) {
    throw Failure{ncclSystemError, format("cannot create the shared memory segment /dev/shm/nccl (size %ld): %s",
                                          kProxyQueueBytes, std::strerror(error))};
  }
  return file;
}

}  // namespace jccl::emulator
