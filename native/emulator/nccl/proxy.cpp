#include "nccl/proxy.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include "driver/diagnostics.h"
#include "nccl/api.h"

namespace jccl::emulator {
namespace {

constexpr off_t kProxyQueueBytes = 34'210'180;

// With this much free, taking the room would show nothing and only cost time.
constexpr uint64_t kAmpleBytes = uint64_t{4} << 30;

/// A name in the abstract namespace, which the kernel frees with its socket.
sockaddr_un presenceName(uint64_t secret, int rank) {
  sockaddr_un name{AF_UNIX, {}};
  format("gpu-emulator-%016lx-%d", secret, rank).copy(name.sun_path + 1, sizeof name.sun_path - 1);
  return name;
}

Descriptor localSocket() { return {socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"}; }

}  // namespace

Descriptor announcePresence(uint64_t secret, int rank) {
  Descriptor presence = localSocket();
  const sockaddr_un name = presenceName(secret, rank);
  require(bind(presence.fd(), reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0, ncclSystemError,
          "bind failed");
  return presence;
}

void awaitDeparture(uint64_t secret, int rank) {
  const Descriptor probe = localSocket();
  const sockaddr_un name = presenceName(secret, rank);
  while (connect(probe.fd(), reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0) usleep(500);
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
