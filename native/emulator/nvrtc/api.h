// The part of NVRTC's API that the emulator has, with the ABI of nvrtc.h.
#pragma once

#include <cstddef>

using nvrtcProgram = struct _nvrtcProgram*;
using nvrtcResult = int;

enum NvrtcStatus : int {
  NVRTC_SUCCESS = 0,
  NVRTC_ERROR_INVALID_INPUT = 3,
  NVRTC_ERROR_INVALID_PROGRAM = 4,
  NVRTC_ERROR_INVALID_OPTION = 5,
  NVRTC_ERROR_COMPILATION = 6,
  NVRTC_ERROR_INTERNAL_ERROR = 11,
};

extern "C" {
const char* nvrtcGetErrorString(nvrtcResult status);

/// `headerCount` must be 0.
nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name, int headerCount,
                               const char* const* headers, const char* const* headerNames);
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program);

/// The options are --gpu-architecture=sm_N and -DNAME[=VALUE]. Without an architecture the CUBIN is empty.
nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int optionCount, const char* const* options);

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* bytes);
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log);
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* bytes);
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin);
}
