// What a kernel's source sees when it is compiled for the CPU. Threads run one after another, so what makes them
// cooperate (shared memory, barriers) is left undefined, and a kernel that uses it does not compile.
#pragma once

#include "cubin.h"

#define __global__
#define __device__
#define __host__

using size_t = decltype(sizeof(int));

static thread_local jccl::emulator::Dim3 gridDim, blockDim, blockIdx, threadIdx;

namespace jccl::emulator {

template <typename T>
struct ParameterOf {
  static_assert(!__is_class(T) && !__is_union(T), "the emulator takes only numbers and pointers as kernel parameters");
  static constexpr KernelParameter value{sizeof(T), false};
};

template <typename T>
struct ParameterOf<T*> {
  static constexpr KernelParameter value{sizeof(T*), true};
};

/// Goes from the last index to the first, to expose a kernel that relies on the order of its threads.
template <typename Body>
void forEachIndex(Dim3 size, Dim3& index, Body body) {
  for (index.z = size.z; index.z-- > 0;) {
    for (index.y = size.y; index.y-- > 0;) {
      for (index.x = size.x; index.x-- > 0;) body();
    }
  }
}

template <auto kernel>
struct EntryOf;

template <typename... Parameters, void (*kernel)(Parameters...)>
struct EntryOf<kernel> {
  /// A constructor, because braces evaluate their arguments in order and a function call need not.
  struct AllThreads {
    explicit AllThreads(Parameters... values) {
      forEachIndex(gridDim, blockIdx, [&] { forEachIndex(blockDim, threadIdx, [&] { kernel(values...); }); });
    }
  };

  static void run(Dim3 grid, Dim3 block, void* const* arguments) {
    gridDim = grid;
    blockDim = block;
    unsigned next = 0;
    AllThreads{valueAt<Parameters>(arguments, next)...};
  }

  template <typename T>
  static T valueAt(void* const* arguments, unsigned& next) {
    T value;
    __builtin_memcpy(&value, arguments[next++], sizeof value);
    return value;
  }

  // The last element is there because an array cannot be empty.
  static constexpr KernelParameter parameters[] = {ParameterOf<Parameters>::value..., {}};
  static constexpr KernelEntry value{sizeof...(Parameters), parameters, run};
};

}  // namespace jccl::emulator

#define JCCL_KERNEL_ENTRY(name) \
  extern "C" const jccl::emulator::KernelEntry jcclEntry_##name = jccl::emulator::EntryOf<name>::value;
