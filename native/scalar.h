// The arithmetic of one element at a time, and the table from types and ops to kernels.
//
// Several files include this, each compiled for another instruction set. The unnamed namespace keeps the linker from
// merging their copies, which could put an AVX-512 instruction on the scalar path.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels.h"

namespace jccl {
namespace {

struct Float16 {
  uint16_t bits;
};

struct Bfloat16 {
  uint16_t bits;
};

template <class To, class From>
To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
T LoadBytes(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void StoreBytes(char* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

template <class T>
T Widen(T value) {
  return value;
}

inline float Widen(Bfloat16 value) { return BitCast<float>(uint32_t{value.bits} << 16); }

inline float Widen(Float16 value) {
  uint32_t sign = uint32_t{value.bits & 0x8000u} << 16;
  uint32_t magnitude = uint32_t{value.bits & 0x7fffu} << 13;
  if (magnitude >= 0x0f800000) {
    return BitCast<float>(sign | 0x7f800000 | magnitude);
  }
  // Scaling by 2^112 corrects the exponent's bias, and normalises subnormals on the way.
  return BitCast<float>(sign | BitCast<uint32_t>(BitCast<float>(magnitude) * 0x1p112f));
}

// Rounds float32 bits to the nearest even bfloat16, left in the upper half. NaN needs no care: every NaN here came
// from a bfloat16 or is the CPU's default, so its lower half is zero and nothing carries.
template <class Bits>
Bits RoundToBfloat16(Bits bits) {
  return bits + 0x7fff + (bits >> 16 & 1);
}

inline uint16_t RoundToFloat16(float value) {
  uint32_t sign = BitCast<uint32_t>(value) >> 16 & 0x8000;
  uint32_t magnitude = BitCast<uint32_t>(value) & 0x7fffffff;
  if (magnitude > 0x7f800000) {
    return sign | 0x7e00 | (magnitude >> 13 & 0x3ff);
  }
  if (magnitude >= 0x47800000) {
    return sign | 0x7c00;
  }
  if (magnitude < 0x38800000) {
    // Beside 0.5, a float's last place is a subnormal half's, so the addition does the rounding.
    return sign | (BitCast<uint32_t>(BitCast<float>(magnitude) + 0.5f) - BitCast<uint32_t>(0.5f));
  }
  return sign | (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
}

template <class Stored, class T>
Stored Narrow(T value) {
  if constexpr (std::is_same_v<Stored, Float16>) {
    return {RoundToFloat16(value)};
  } else if constexpr (std::is_same_v<Stored, Bfloat16>) {
    return {static_cast<uint16_t>(RoundToBfloat16(BitCast<uint32_t>(value)) >> 16)};
  } else {
    return value;
  }
}

// Works on numbers and on vectors of them. The build defines signed overflow to wrap.
// Of two NaNs the first is kept. Left to the CPU, that would depend on how the compiler ordered the operands.
template <Op kOp, class T>
T Combine(T a, T b) {
  if constexpr (kOp == Op::kSum) {
    return a + (a != a ? a : b);
  } else if constexpr (kOp == Op::kProd) {
    return a * (a != a ? a : b);
  } else if constexpr (kOp == Op::kMin) {
    return (b < a) | (a != a) ? b : a;
  } else {
    return (b > a) | (a != a) ? b : a;
  }
}

// Reduces the elements from `first` on.
template <class Source, class Target, Op kOp>
void ReduceElements(const Operands& operands, size_t first) {
  for (size_t i = first; i < operands.elements; i++) {
    auto result = Widen(LoadBytes<Source>(operands.sources[0] + i * sizeof(Source)));
    for (int s = 1; s < operands.source_count; s++) {
      result = Combine<kOp>(result, Widen(LoadBytes<Source>(operands.sources[s] + i * sizeof(Source))));
    }
    if (kOp == Op::kSum && operands.divisor != 1) {
      result = result / operands.divisor;
    }
    for (int t = 0; t < operands.target_count; t++) {
      StoreBytes(operands.targets[t] + i * sizeof(Target), Narrow<Target>(result));
    }
  }
}

// Family<Source, Target, op>::Run is a Kernel.
template <template <class, class, Op> class Family>
struct KernelTable {
  template <class Source, class Target = Source>
  static Kernel ByOp(Op op) {
    constexpr Kernel kKernels[] = {Family<Source, Target, Op::kSum>::Run, Family<Source, Target, Op::kProd>::Run,
                                   Family<Source, Target, Op::kMin>::Run, Family<Source, Target, Op::kMax>::Run};
    return kKernels[static_cast<int>(op)];
  }

  template <class Half>
  static Kernel ByWidths(Op op, Widths widths) {
    return widths == Widths::kWideSources   ? ByOp<float, Half>(op)
           : widths == Widths::kWideTargets ? ByOp<Half, float>(op)
                                            : ByOp<Half>(op);
  }

  static Kernel Find(Type type, Op op, Widths widths) {
    switch (type) {
      case Type::kInt8:
        return ByOp<int8_t>(op);
      case Type::kUint8:
        return ByOp<uint8_t>(op);
      case Type::kInt32:
        return ByOp<int32_t>(op);
      case Type::kUint32:
        return ByOp<uint32_t>(op);
      case Type::kInt64:
        return ByOp<int64_t>(op);
      case Type::kUint64:
        return ByOp<uint64_t>(op);
      case Type::kFloat16:
        return ByWidths<Float16>(op, widths);
      case Type::kBfloat16:
        return ByWidths<Bfloat16>(op, widths);
      case Type::kFloat32:
        return ByOp<float>(op);
      case Type::kFloat64:
        return ByOp<double>(op);
    }
    return nullptr;
  }
};

}  // namespace
}  // namespace jccl
