// Kernels for any CPU, and the reference that the vector kernels are tested against.
#include "scalar.h"

namespace jccl {
namespace {

template <class Source, class Target, Op kOp>
struct ScalarKernel {
  static void Run(const Operands& operands) { ReduceElements<Source, Target, kOp>(operands, 0); }
};

}  // namespace

Kernel FindScalarKernel(Type type, Op op, Widths widths) { return KernelTable<ScalarKernel>::Find(type, op, widths); }

}  // namespace jccl
