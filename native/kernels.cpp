// Chooses kernels by what the CPU has. This file is compiled for the baseline instruction set.
#include "kernels.h"

namespace jccl {

Kernel FindKernel(InstructionSet set, Type type, Op op, Widths widths) {
#if defined(__x86_64__)
  // Every CPU with AVX2 also has F16C.
  if (set == InstructionSet::kAvx2 && __builtin_cpu_supports("avx2")) {
    return FindAvx2Kernel(type, op, widths);
  }
  if (set == InstructionSet::kAvx512 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) {
    return FindAvx512Kernel(type, op, widths);
  }
#elif defined(__aarch64__)
  if (set == InstructionSet::kNeon) {
    return FindNeonKernel(type, op, widths);
  }
#endif
  return set == InstructionSet::kScalar ? FindScalarKernel(type, op, widths) : nullptr;
}

}  // namespace jccl
