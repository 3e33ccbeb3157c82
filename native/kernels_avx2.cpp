// Kernels for x86-64 CPUs with AVX2.
#include <immintrin.h>

#include "vector.h"

namespace jccl {
namespace {

struct Avx2 {
  static constexpr size_t kBytes = 32;

  static __m256 LoadHalves(const char* address) {
    return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(address)));
  }

  static void StoreHalves(char* address, __m256 values) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(address), _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }
};

}  // namespace

Kernel FindAvx2Kernel(Type type, Op op, Widths widths) {
  return KernelTable<Vectorized<Avx2>::Family>::Find(type, op, widths);
}

}  // namespace jccl
