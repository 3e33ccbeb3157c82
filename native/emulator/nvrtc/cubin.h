// What the emulator's NVRTC gives as a CUBIN: a header, and then a shared library. For each kernel NAME the library
// exports a KernelEntry called jcclEntry_NAME. Kernels are compiled with this file, so it includes no standard header.
#pragma once

namespace jccl::emulator {

struct CubinHeader {
  char magic[4] = {'J', 'C', 'P', 'U'};
  int architecture = 0;  ///< 90 for sm_90.
  unsigned long libraryBytes = 0;
};

struct Dim3 {
  unsigned x, y, z;
};

struct KernelParameter {
  unsigned bytes;
  bool isPointer;
};

struct KernelEntry {
  unsigned parameterCount;
  const KernelParameter* parameters;

  /// Runs every thread of every block. `arguments` point to the values, with pointers already translated.
  void (*run)(Dim3 grid, Dim3 block, void* const* arguments);
};

}  // namespace jccl::emulator
