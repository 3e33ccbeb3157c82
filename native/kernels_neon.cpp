// Kernels for aarch64 CPUs, which all have NEON.
#include <arm_neon.h>

#include "vector.h"

namespace jccl {
namespace {

struct Neon {
  static constexpr size_t kBytes = 16;

  static float32x4_t LoadHalves(const char* address) { return vcvt_f32_f16(LoadBytes<float16x4_t>(address)); }

  static void StoreHalves(char* address, float32x4_t values) { StoreBytes(address, vcvt_f16_f32(values)); }
};

}  // namespace

Kernel FindNeonKernel(Type type, Op op, Widths widths) {
  return KernelTable<Vectorized<Neon>::Family>::Find(type, op, widths);
}

}  // namespace jccl
