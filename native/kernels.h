// The reduction kernels. Each combines any number of sources, in order, into any number of targets.
#pragma once

#include <cstddef>

namespace jccl {

// These follow the order of the Java enums Kernels.InstructionSet, DataType and ReduceOp.
enum class InstructionSet { kScalar, kAvx2, kAvx512, kNeon };
enum class Type { kInt8, kUint8, kInt32, kUint32, kInt64, kUint64, kFloat16, kBfloat16, kFloat32, kFloat64 };
enum class Op { kSum, kProd, kMin, kMax };

// Between machines, partial results of 16-bit floats travel as float32, so that they are rounded only once.
enum class Widths { kSame, kWideSources, kWideTargets };

// Addresses need no alignment. A target may be the same memory as a source, but must not overlap one otherwise.
struct Operands {
  const char* const* sources;
  int source_count;
  char* const* targets;
  int target_count;
  size_t elements;
  int divisor;  // 1, or the number of ranks for an average
};

using Kernel = void (*)(const Operands&);

// Returns null if this CPU lacks the instruction set.
Kernel FindKernel(InstructionSet set, Type type, Op op, Widths widths);

Kernel FindScalarKernel(Type type, Op op, Widths widths);
Kernel FindAvx2Kernel(Type type, Op op, Widths widths);
Kernel FindAvx512Kernel(Type type, Op op, Widths widths);
Kernel FindNeonKernel(Type type, Op op, Widths widths);

}  // namespace jccl
