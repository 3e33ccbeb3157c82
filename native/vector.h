// The vector kernels, written once over the compiler's vector types. The including file supplies an Isa with
//   kBytes                      the size of a vector
//   LoadHalves, StoreHalves     the conversion between float16 in memory and a vector of float32
#pragma once

#include "scalar.h"

namespace jccl {
namespace {

template <class T, size_t kBytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kBytes)));
};

// Moves two vectors' worth of elements between memory and the type that they are combined in.
template <class Isa, class Stored>
struct Format {
  using Vector = typename VectorOf<Stored, Isa::kBytes>::Type;

  static void Load(const char* address, Vector& a, Vector& b) {
    a = LoadBytes<Vector>(address);
    b = LoadBytes<Vector>(address + Isa::kBytes);
  }

  static void Store(char* address, Vector a, Vector b) {
    StoreBytes(address, a);
    StoreBytes(address + Isa::kBytes, b);
  }
};

template <class Isa>
struct Format<Isa, Float16> {
  using Vector = typename VectorOf<float, Isa::kBytes>::Type;

  static void Load(const char* address, Vector& a, Vector& b) {
    a = Isa::LoadHalves(address);
    b = Isa::LoadHalves(address + Isa::kBytes / 2);
  }

  static void Store(char* address, Vector a, Vector b) {
    Isa::StoreHalves(address, a);
    Isa::StoreHalves(address + Isa::kBytes / 2, b);
  }
};

template <class Isa>
struct Format<Isa, Bfloat16> {
  using Vector = typename VectorOf<float, Isa::kBytes>::Type;
  using Words = typename VectorOf<uint32_t, Isa::kBytes>::Type;
  using Halves = typename VectorOf<uint16_t, Isa::kBytes / 2>::Type;

  static void Load(const char* address, Vector& a, Vector& b) {
    a = BitCast<Vector>(__builtin_convertvector(LoadBytes<Halves>(address), Words) << 16);
    b = BitCast<Vector>(__builtin_convertvector(LoadBytes<Halves>(address + sizeof(Halves)), Words) << 16);
  }

  static void Store(char* address, Vector a, Vector b) {
    StoreBytes(address, __builtin_convertvector(RoundToBfloat16(BitCast<Words>(a)) >> 16, Halves));
    StoreBytes(address + sizeof(Halves), __builtin_convertvector(RoundToBfloat16(BitCast<Words>(b)) >> 16, Halves));
  }
};

// From bfloat16 to bfloat16 the order of the lanes does not matter. Taking the even elements as one vector and the odd
// ones as the other needs no shuffle.
template <class Isa>
struct InterleavedBfloat16 {
  using Vector = typename VectorOf<float, Isa::kBytes>::Type;
  using Words = typename VectorOf<uint32_t, Isa::kBytes>::Type;

  static void Load(const char* address, Vector& even, Vector& odd) {
    Words pairs = LoadBytes<Words>(address);
    even = BitCast<Vector>(pairs << 16);
    odd = BitCast<Vector>(pairs & 0xffff0000);
  }

  static void Store(char* address, Vector even, Vector odd) {
    StoreBytes(address,
               RoundToBfloat16(BitCast<Words>(even)) >> 16 | (RoundToBfloat16(BitCast<Words>(odd)) & 0xffff0000));
  }
};

// Sources are mostly in another core's cache, which the CPU's own prefetcher does not read far enough ahead for.
constexpr size_t kPrefetchBytes = 2048;

inline void Prefetch(const char* source, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 64) {
    __builtin_prefetch(source + at);
  }
}

template <class Isa>
struct Vectorized {
  template <class Source, class Target, Op kOp>
  struct Family {
    static constexpr bool kInterleaved = std::is_same_v<Source, Bfloat16> && std::is_same_v<Target, Bfloat16>;
    using In = std::conditional_t<kInterleaved, InterleavedBfloat16<Isa>, Format<Isa, Source>>;
    using Out = std::conditional_t<kInterleaved, InterleavedBfloat16<Isa>, Format<Isa, Target>>;
    using Vector = typename In::Vector;
    using Element = decltype(Widen(Source{}));

    // A step holds four vectors in registers, which hides the latency of the arithmetic.
    static constexpr size_t kPair = 2 * Isa::kBytes / sizeof(Element);
    static constexpr size_t kStep = 2 * kPair;

    // Known counts (0 is unknown) let the compiler keep the addresses in registers and drop the inner loops.
    template <int kSources, int kTargets>
    static size_t RunSteps(const Operands& operands) {
      const int source_count = kSources ? kSources : operands.source_count;
      const int target_count = kTargets ? kTargets : operands.target_count;
      const char* known_sources[] = {operands.sources[0], operands.sources[kSources > 1]};
      char* known_targets[] = {operands.targets[0], operands.targets[kTargets > 1]};
      const char* const* sources = kSources ? known_sources : operands.sources;
      char* const* targets = kTargets ? known_targets : operands.targets;
      const int divisor = operands.divisor;
      const size_t end = operands.elements / kStep * kStep;

      const size_t source_bytes = end * sizeof(Source);
      for (int s = 0; s < source_count; s++) {
        Prefetch(sources[s], source_bytes < kPrefetchBytes ? source_bytes : kPrefetchBytes);
      }
      for (size_t i = 0; i < end; i += kStep) {
        const size_t ahead = i * sizeof(Source) + kPrefetchBytes;
        for (int s = 0; s < source_count && ahead < source_bytes; s++) {
          Prefetch(sources[s] + ahead, kStep * sizeof(Source));
        }
        Vector result[4];
        LoadStep(sources[0], i, result);
        for (int s = 1; s < source_count; s++) {
          Vector next[4];
          LoadStep(sources[s], i, next);
          for (int v = 0; v < 4; v++) {
            result[v] = Combine<kOp>(result[v], next[v]);
          }
        }
        if constexpr (kOp == Op::kSum && std::is_floating_point_v<Element>) {
          for (int v = 0; divisor != 1 && v < 4; v++) {
            result[v] /= static_cast<Element>(divisor);
          }
        }
        for (int t = 0; t < target_count; t++) {
          char* target = targets[t] + i * sizeof(Target);
          Out::Store(target, result[0], result[1]);
          Out::Store(target + kPair * sizeof(Target), result[2], result[3]);
        }
      }
      return end;
    }

    static void LoadStep(const char* source, size_t i, Vector (&vectors)[4]) {
      In::Load(source + i * sizeof(Source), vectors[0], vectors[1]);
      In::Load(source + (i + kPair) * sizeof(Source), vectors[2], vectors[3]);
    }

    static void Run(const Operands& operands) {
      size_t done = 0;
      // No instruction set divides vectors of integers.
      if (operands.elements >= kStep && (operands.divisor == 1 || std::is_floating_point_v<Element>)) {
        bool pair = operands.source_count == 2;
        done = pair && operands.target_count == 1   ? RunSteps<2, 1>(operands)
               : pair && operands.target_count == 2 ? RunSteps<2, 2>(operands)
                                                    : RunSteps<0, 0>(operands);
      }
      ReduceElements<Source, Target, kOp>(operands, done);
    }
  };
};

}  // namespace
}  // namespace jccl
