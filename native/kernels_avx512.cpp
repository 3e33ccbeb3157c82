// Kernels for x86-64 CPUs with AVX-512.
#include <immintrin.h>

#include "vector.h"

namespace jccl {
namespace {

struct Avx512 {
  static constexpr size_t kBytes = 64;

  // The unmasked forms set off a false warning about an uninitialised value in GCC 12.
  static constexpr __mmask16 kAllLanes = 0xffff;

  static __m512 LoadHalves(const char* address) {
    return _mm512_maskz_cvtph_ps(kAllLanes, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(address)));
  }

  static void StoreHalves(char* address, __m512 values) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(address),
                        _mm512_maskz_cvtps_ph(kAllLanes, values, _MM_FROUND_TO_NEAREST_INT));
  }
};

}  // namespace

Kernel FindAvx512Kernel(Type type, Op op, Widths widths) {
  return KernelTable<Vectorized<Avx512>::Family>::Find(type, op, widths);
}

}  // namespace jccl
