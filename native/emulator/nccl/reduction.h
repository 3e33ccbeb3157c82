// NCCL's arithmetic: integers wrap, 16-bit floats round at every step, and min and max skip NaN. A floating average
// scales each input by 1/N before it sums; an integer one divides the wrapped sum.
#pragma once

#include <cstddef>

#include "nccl/api.h"

namespace jccl::emulator {

size_t elementBytes(ncclDataType_t type);

struct Reduction {
  ncclDataType_t type;
  ncclRedOp_t op;
  int ranks;

  /// Folds one rank's input into a partial result. Position 0 starts the result, and `ranks - 1` completes it.
  void fold(char* partial, const char* input, size_t bytes, int position) const;
};

}  // namespace jccl::emulator
