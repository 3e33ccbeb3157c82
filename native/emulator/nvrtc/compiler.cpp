#include "nvrtc/compiler.h"

#include <fcntl.h>
#include <regex.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "driver/diagnostics.h"
#include "driver/settings.h"
#include "nvrtc/api.h"

namespace jccl::emulator {
namespace {

class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& contents = "") {
    const std::string folder = variable("TMPDIR");
    path = (folder.empty() ? "/tmp" : folder) + "/jccl-nvrtc-XXXXXX";
    const int file = mkostemp(path.data(), O_CLOEXEC);
    if (file < 0 || dprintf(file, "%s", contents.c_str()) < 0) violation("NVRTC cannot write %s: %m", path.c_str());
    close(file);
  }

  TemporaryFile(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(path.c_str()); }

  /// Opens the file anew, since a linker replaces its output.
  std::string contents() const {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    std::string bytes(file < 0 ? 0 : lseek(file, 0, SEEK_END), '\0');
    if (pread(file, bytes.data(), bytes.size(), 0) < 0) violation("NVRTC cannot read %s: %m", path.c_str());
    close(file);
    return bytes;
  }

  std::string path;
};

/// One JCCL_KERNEL_ENTRY line for each kernel that the preprocessed source defines.
std::string kernelEntries(const std::string& source) {
  regex_t definition;
  regcomp(&definition, R"(__global__\s+void\s+(\w+)\s*\([^;{]*\{)", REG_EXTENDED);
  std::string entries;
  regmatch_t match[2];
  for (const char* rest = source.c_str(); regexec(&definition, rest, 2, match, 0) == 0; rest += match[0].rm_eo) {
    entries += "\nJCCL_KERNEL_ENTRY(" + std::string(rest + match[1].rm_so, rest + match[1].rm_eo) + ')';
  }
  regfree(&definition);
  return entries;
}

/// Runs the compiler on the source, and returns its output file.
std::string runCompiler(const std::string& source, std::vector<std::string> arguments, std::string& log) {
  const TemporaryFile input(source), output, messages;
  // NVRTC has no standard headers either.
  arguments.insert(arguments.begin(),
                   {HOST_COMPILER, "-std=c++17", "-nostdinc", "-x", "c++", input.path, "-o", output.path});
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, messages.path.c_str(), O_WRONLY, 0);
  pid_t child = 0;
  errno = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  if (errno != 0) violation("NVRTC cannot run %s: %m", argv[0]);
  posix_spawn_file_actions_destroy(&actions);

  int status = 0;
  require(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child, NVRTC_ERROR_INTERNAL_ERROR);
  log += messages.contents();
  require(status == 0, NVRTC_ERROR_COMPILATION);
  return output.contents();
}

}  // namespace

std::string compileForHost(const std::string& source, const std::string& name, const std::vector<std::string>& macros,
                           std::string& log) {
  std::vector<std::string> preprocess = macros;
  preprocess.push_back("-E");
  const std::string expanded = runCompiler("#line 1 \"" + name + "\"\n" + source, preprocess, log);
  return runCompiler(expanded + kernelEntries(expanded),
                     {"-include", KERNEL_PRELUDE, "-O1", "-fPIC", "-shared", "-Wl,-z,defs", "-Wl,-Bsymbolic"}, log);
}

}  // namespace jccl::emulator
