#include "copy.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace jccl {
namespace {

#if defined(__x86_64__)
constexpr size_t kLineBytes = 64;

// Returns how many bytes it has copied: up to the end of the target's last whole cache line.
__attribute__((target("avx"))) size_t StreamLines(char* target, const char* source, size_t bytes) {
  size_t done = std::min(bytes, -reinterpret_cast<uintptr_t>(target) % kLineBytes);
  std::memcpy(target, source, done);
  for (; bytes - done >= kLineBytes; done += kLineBytes) {
    auto* to = reinterpret_cast<__m256i*>(target + done);
    auto* from = reinterpret_cast<const __m256i*>(source + done);
    _mm256_stream_si256(to, _mm256_loadu_si256(from));
    _mm256_stream_si256(to + 1, _mm256_loadu_si256(from + 1));
  }
  _mm_sfence();
  return done;
}
#endif

}  // namespace

void CopyUncached(char* target, const char* source, size_t bytes) {
  size_t done = 0;
#if defined(__x86_64__)
  done = __builtin_cpu_supports("avx") ? StreamLines(target, source, bytes) : 0;
#endif
  std::memcpy(target + done, source + done, bytes - done);
}

}  // namespace jccl
