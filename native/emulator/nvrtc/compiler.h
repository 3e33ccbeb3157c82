// Compiles CUDA C++ for the CPU, by running the compiler that built the emulator.
#pragma once

#include <string>
#include <vector>

namespace jccl::emulator {

/// Returns the bytes of a shared library with a KernelEntry for each kernel, or fails with an NVRTC status. The
/// compiler's messages go to `log`, where the source is called `name`. `macros` are -D options.
std::string compileForHost(const std::string& source, const std::string& name, const std::vector<std::string>& macros,
                           std::string& log);

}  // namespace jccl::emulator
