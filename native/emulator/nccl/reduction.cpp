#include "nccl/reduction.h"

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace jccl::emulator {
namespace {

template <typename To, typename From>
To sameBits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

constexpr uint32_t kFloatInfinity = 0x7f800000;
constexpr uint16_t kNaN16 = 0x7fff;

/// Drops the low bits, rounding to nearest and ties to even.
uint32_t roundedShift(uint32_t bits, int dropped) {
  return (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

// The 16-bit types compute in float, which is wide enough that rounding twice gives the same as rounding once.

class Bfloat16 {
 public:
  Bfloat16(float value) : bits_(value != value ? kNaN16 : roundedShift(sameBits<uint32_t>(value), 16)) {}

  operator float() const { return sameBits<float>(uint32_t{bits_} << 16); }

 private:
  uint16_t bits_;
};

class Float16 {
 public:
  Float16(float value) {
    const uint32_t sign = sameBits<uint32_t>(value) >> 16 & 0x8000;
    const float magnitude = __builtin_fabsf(value);
    if (value != value) {
      bits_ = kNaN16;
    } else if (magnitude >= 65520.0f) {
      bits_ = sign | kInfinity;
    } else if (magnitude >= 0x1p-14f) {
      bits_ = sign | roundedShift(sameBits<uint32_t>(magnitude) - kBiasDifference, kDroppedBits);
    } else {  // Floats just above 0.5 are 2^-24 apart, as subnormals are, so the addition does the rounding.
      bits_ = sign | (sameBits<uint32_t>(magnitude + 0.5f) - sameBits<uint32_t>(0.5f));
    }
  }

  operator float() const {
    const uint32_t rest = bits_ & 0x7fff;
    const float magnitude = rest >= kInfinity ? sameBits<float>(kFloatInfinity | rest << kDroppedBits)
                            : rest >= 0x400   ? sameBits<float>((rest << kDroppedBits) + kBiasDifference)
                                              : static_cast<float>(rest) * 0x1p-24f;
    return bits_ & 0x8000 ? -magnitude : magnitude;
  }

 private:
  static constexpr uint32_t kInfinity = 0x7c00;
  static constexpr int kDroppedBits = 13;
  static constexpr uint32_t kBiasDifference = (127 - 15) << 23;

  uint16_t bits_;
};

/// Integers add and multiply unsigned, where overflow is defined.
template <typename T>
auto operand(T value) {
  return static_cast<std::conditional_t<std::is_integral_v<T>, uint64_t, decltype(+value)>>(value);
}

template <typename T>
T combine(ncclRedOp_t op, T a, T b) {
  switch (op) {
    case ncclProd:
      return static_cast<T>(operand(a) * operand(b));
    case ncclMax:
      return a != a || b > a ? b : a;
    case ncclMin:
      return a != a || b < a ? b : a;
    default:
      return static_cast<T>(operand(a) + operand(b));
  }
}

template <typename T>
void foldElements(const Reduction reduction, T* partial, const T* input, size_t count, int position) {
  const bool average = reduction.op == ncclAvg;
  const T share = static_cast<T>(1.0 / reduction.ranks);
  for (size_t i = 0; i < count; ++i) {
    T value = input[i];
    if (!std::is_integral_v<T> && average) value = combine(ncclProd, value, share);
    if (position > 0) value = combine(reduction.op, partial[i], value);
    if (std::is_integral_v<T> && average && position == reduction.ranks - 1) value = value / reduction.ranks;
    partial[i] = value;
  }
}

template <typename Action>
auto withElementType(ncclDataType_t type, Action action) {
  switch (type) {
    case ncclInt8:
      return action(int8_t{});
    case ncclUint8:
      return action(uint8_t{});
    case ncclInt32:
      return action(int32_t{});
    case ncclUint32:
      return action(uint32_t{});
    case ncclInt64:
      return action(int64_t{});
    case ncclUint64:
      return action(uint64_t{});
    case ncclFloat16:
      return action(Float16(0));
    case ncclBfloat16:
      return action(Bfloat16(0));
    case ncclFloat32:
      return action(float{});
    default:
      return action(double{});
  }
}

}  // namespace

size_t elementBytes(ncclDataType_t type) {
  return withElementType(type, [](auto element) { return sizeof element; });
}

void Reduction::fold(char* partial, const char* input, size_t bytes, int position) const {
  withElementType(type, [&](auto element) {
    using T = decltype(element);
    foldElements(*this, reinterpret_cast<T*>(partial), reinterpret_cast<const T*>(input), bytes / sizeof(T), position);
  });
}

}  // namespace jccl::emulator
