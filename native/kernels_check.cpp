// Compares each vector kernel that this CPU can run with the scalar one. KernelsTest does that more thoroughly from
// Java; this is for a CPU that is only emulated, and has no JVM.
#include <cstdio>
#include <random>
#include <vector>

#include "scalar.h"

namespace jccl {
namespace {

constexpr size_t kBytes[] = {1, 1, 4, 4, 8, 8, 2, 2, 4, 8};
constexpr int kRounds = 40;

bool IsHalf(Type type) { return type == Type::kFloat16 || type == Type::kBfloat16; }

// Which of two NaNs survives an addition depends on the order of its operands, which is the compiler's choice.
bool IsNan(Type type, const char* element) {
  double value = type == Type::kFloat16    ? Widen(LoadBytes<Float16>(element))
                 : type == Type::kBfloat16 ? Widen(LoadBytes<Bfloat16>(element))
                 : type == Type::kFloat32  ? LoadBytes<float>(element)
                 : type == Type::kFloat64  ? LoadBytes<double>(element)
                                           : 0;
  return value != value;
}

// Random bits, one byte off alignment. Partial results of bfloat16 never hold a NaN with bits in its lower half.
std::vector<char> RandomElements(Type type, size_t count, std::mt19937& random) {
  size_t size = kBytes[static_cast<int>(type)];
  std::vector<char> bytes(1 + count * size);
  for (char& byte : bytes) {
    byte = static_cast<char>(random());
  }
  for (size_t at = 1; type == Type::kFloat32 && at < bytes.size(); at += size) {
    if (IsNan(type, &bytes[at])) {
      StoreBytes<uint32_t>(&bytes[at], 0x7fc00000);
    }
  }
  return bytes;
}

bool Agrees(InstructionSet set, Type type, Op op, Widths widths, std::mt19937& random) {
  Type in = widths == Widths::kWideSources ? Type::kFloat32 : type;
  Type out = widths == Widths::kWideTargets ? Type::kFloat32 : type;
  size_t count = random() % 600;
  int source_count = 1 + random() % 4;
  int target_count = 1 + random() % 3;
  int divisor = op == Op::kSum ? 1 + random() % 3 : 1;

  std::vector<std::vector<char>> memory;
  std::vector<char*> addresses;
  for (int i = 0; i <= source_count + target_count; i++) {
    memory.push_back(RandomElements(i < source_count ? in : out, count, random));
    addresses.push_back(memory.back().data() + 1);
  }
  char** targets = &addresses[source_count];
  FindKernel(set, type, op, widths)({addresses.data(), source_count, targets, target_count, count, divisor});
  FindScalarKernel(type, op, widths)({addresses.data(), source_count, &addresses.back(), 1, count, divisor});

  size_t size = kBytes[static_cast<int>(out)];
  for (int t = 0; t < target_count; t++) {
    for (size_t at = 0; at < count * size; at += size) {
      const char* got = targets[t] + at;
      const char* expected = addresses.back() + at;
      if (std::memcmp(got, expected, size) != 0 && !(IsNan(out, got) && IsNan(out, expected))) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace
}  // namespace jccl

int main() {
  using namespace jccl;
  std::mt19937 random(1);
  int compared = 0;
  for (InstructionSet set : {InstructionSet::kAvx2, InstructionSet::kAvx512, InstructionSet::kNeon}) {
    for (int i = 0; i < 10 * 4 * 3 * kRounds && FindKernel(set, Type::kInt8, Op::kSum, Widths::kSame); i++) {
      Type type{i % 10};
      Op op{i / 10 % 4};
      Widths widths{IsHalf(type) ? i / 40 % 3 : 0};
      if (!Agrees(set, type, op, widths, random)) {
        std::printf("instruction set %d differs from scalar: type %d, op %d, widths %d\n", static_cast<int>(set),
                    static_cast<int>(type), static_cast<int>(op), static_cast<int>(widths));
        return 1;
      }
      compared++;
    }
  }
  std::printf("%d cases agree\n", compared);
  return compared > 0 ? 0 : 1;
}
