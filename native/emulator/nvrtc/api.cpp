#include "nvrtc/api.h"

#include <cstdio>
#include <cstring>

#include "driver/call.h"
#include "nvrtc/compiler.h"
#include "nvrtc/cubin.h"

using namespace jccl::emulator;

struct _nvrtcProgram {
  std::string source;
  std::string name;
  std::string log;
  std::string cubin;
};

namespace {

template <typename Body>
nvrtcResult programCall(const char* function, nvrtcProgram program, bool argumentsAreValid, Body body) {
  return driverCall(function, [&] {
    require(program != nullptr, NVRTC_ERROR_INVALID_PROGRAM);
    require(argumentsAreValid, NVRTC_ERROR_INVALID_INPUT);
    body();
  });
}

void compileProgram(_nvrtcProgram& program, const std::vector<std::string>& options) {
  program.log.clear();
  program.cubin.clear();
  CubinHeader header;
  std::vector<std::string> macros;
  for (const std::string& option : options) {
    if (option.size() > 2 && option.rfind("-D", 0) == 0) {
      macros.push_back(option);
    } else if (std::sscanf(option.c_str(), "--gpu-architecture=sm_%d", &header.architecture) != 1) {
      program.log = "nvrtc: error: the emulator does not know the option " + option + '\n';
      throw Failure{NVRTC_ERROR_INVALID_OPTION, ""};
    }
  }
  const std::string library = compileForHost(program.source, program.name, macros, program.log);
  header.libraryBytes = library.size();
  if (header.architecture != 0) program.cubin.assign(reinterpret_cast<char*>(&header), sizeof header).append(library);
}

}  // namespace

const char* nvrtcGetErrorString(nvrtcResult status) {
  switch (status) {
    case NVRTC_SUCCESS:
      return "NVRTC_SUCCESS";
    case NVRTC_ERROR_INVALID_INPUT:
      return "NVRTC_ERROR_INVALID_INPUT";
    case NVRTC_ERROR_INVALID_PROGRAM:
      return "NVRTC_ERROR_INVALID_PROGRAM";
    case NVRTC_ERROR_INVALID_OPTION:
      return "NVRTC_ERROR_INVALID_OPTION";
    case NVRTC_ERROR_COMPILATION:
      return "NVRTC_ERROR_COMPILATION";
    case NVRTC_ERROR_INTERNAL_ERROR:
      return "NVRTC_ERROR_INTERNAL_ERROR";
    default:
      return "NVRTC_ERROR unknown";
  }
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name, int headerCount,
                               const char* const*, const char* const*) {
  return driverCall(__func__, [&] {
    require(program != nullptr, NVRTC_ERROR_INVALID_PROGRAM);
    require(source != nullptr && headerCount == 0, NVRTC_ERROR_INVALID_INPUT);
    *program = new _nvrtcProgram{source, name != nullptr && *name != '\0' ? name : "default_program", "", ""};
  });
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  return programCall(__func__, program != nullptr ? *program : nullptr, true, [&] {
    delete *program;
    *program = nullptr;
  });
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int optionCount, const char* const* options) {
  return programCall(__func__, program, optionCount == 0 || (optionCount > 0 && options != nullptr), [&] {
    compileProgram(*program, {options, options + optionCount});
  });
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* bytes) {
  return programCall(__func__, program, bytes != nullptr, [&] { *bytes = program->log.size() + 1; });
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return programCall(__func__, program, log != nullptr, [&] { std::strcpy(log, program->log.c_str()); });
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* bytes) {
  return programCall(__func__, program, bytes != nullptr, [&] { *bytes = program->cubin.size(); });
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return programCall(__func__, program, cubin != nullptr, [&] { program->cubin.copy(cubin, program->cubin.size()); });
}
