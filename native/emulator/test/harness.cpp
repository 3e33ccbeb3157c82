#include "harness.h"

#include <dirent.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <thread>
#include <utility>

namespace {

constexpr unsigned kChildSeconds = 60;

struct Child {
  pid_t pid;
  int errorFile;
};

void setVariables(Variables variables) {
  std::vector<std::string> inherited;
  for (char** entry = environ; *entry != nullptr; ++entry) inherited.emplace_back(*entry, std::strcspn(*entry, "="));
  for (const std::string& name : inherited) {
    if (name.find("CCL_") != std::string::npos || name.rfind("CUDA_", 0) == 0) unsetenv(name.c_str());
  }
  variables.insert({{"JCCL_EMULATOR_GPUS", "4"}, {"JCCL_EMULATOR_LEAKS", "fail"}, {"JCCL_EMULATOR_ABORT_MS", "0"}});
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
}

Child startChild(const Variables& variables, const Scenario& scenario) {
  const int errorFile = memfd_create("stderr", 0);
  std::fflush(stdout);
  const pid_t pid = fork();
  if (pid != 0) return {pid, errorFile};
  alarm(kChildSeconds);
  const rlimit noCoreFile{0, 0};
  setrlimit(RLIMIT_CORE, &noCoreFile);
  dup2(errorFile, STDERR_FILENO);
  setVariables(variables);
  scenario();
  std::exit(testing::Test::HasFailure() ? 1 : 0);
}

Outcome finishChild(const Child& child) {
  int status = 0;
  EXPECT_EQ(waitpid(child.pid, &status, 0), child.pid);
  std::string errors(lseek(child.errorFile, 0, SEEK_END), '\0');
  EXPECT_GE(pread(child.errorFile, errors.data(), errors.size(), 0), 0);
  close(child.errorFile);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), errors};
}

void expectCleanOutcome(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.errors, "");
}

RankBody joined(const RankBody& body) {
  return [body](Rank& self) {
    ASSERT_EQ(self.join(), ncclSuccess) << ncclGetLastError(nullptr);
    body(self);
  };
}

}  // namespace

Outcome runChild(const Variables& variables, const Scenario& scenario) {
  return finishChild(startChild(variables, scenario));
}

void expectClean(const Variables& variables, const Scenario& scenario) {
  expectCleanOutcome(runChild(variables, scenario));
}

void expectViolation(const std::string& message, const Scenario& scenario) {
  const Outcome outcome = runChild({}, scenario);
  EXPECT_EQ(outcome.status, 70);
  EXPECT_EQ(outcome.errors.rfind("gpu emulator: ", 0), 0u) << outcome.errors;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, message, outcome.errors);
}

Rank::Rank(int rank, int size, Board& board) : rank(rank), size(size), board_(board) {
  int devices = 1;
  EXPECT_OK(cudaGetDeviceCount(&devices));
  EXPECT_OK(cudaSetDevice(rank % devices));
  stream = newStream();
  if (rank == 0) {
    EXPECT_OK(ncclGetUniqueId(&board.id));
    board.idReady = true;
  }
  awaitTrue([&] { return board.idReady.load(); });
}

Rank::~Rank() {
  EXPECT_OK(ncclCommDestroy(comm));
  for (void* buffer : buffers_) EXPECT_OK(cudaFreeAsync(buffer, stream));
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_OK(cudaStreamDestroy(stream));
}

void Rank::abort() { EXPECT_OK(ncclCommAbort(std::exchange(comm, nullptr))); }

ncclResult_t Rank::settle() const {
  ncclResult_t status = ncclInProgress;
  awaitTrue([&] { return ncclCommGetAsyncError(comm, &status) != ncclSuccess || status != ncclInProgress; });
  return status;
}

void Rank::awaitSignals(int count) const {
  awaitTrue([&] { return signals() >= count; });
}

void* Rank::allocate(size_t bytes) {
  EXPECT_OK(cudaMallocAsync(&buffers_.emplace_back(), bytes, stream));
  return buffers_.back();
}

void Rank::exchange() {
  int* received = upload(-1);
  int* sent = upload(rank);
  EXPECT_OK(ncclGroupStart());
  EXPECT_OK(send(sent, 1 - rank));
  EXPECT_OK(recv(received, 1 - rank));
  EXPECT_OK(ncclGroupEnd());
  EXPECT_EQ(download(received), 1 - rank);
}

void Rank::joinFromOwnHost() {
  setenv("NCCL_HOSTID", std::to_string(rank).c_str(), 1);
  EXPECT_OK(join());
}

void expectProcesses(int size, const Variables& variables, const RankBody& body) {
  auto* board = new (mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Board{};
  std::vector<Child> children;
  for (int rank = 0; rank < size; ++rank) {
    children.push_back(startChild(variables, [&] {
      Rank self(rank, size, *board);
      body(self);
    }));
  }
  for (const Child& child : children) expectCleanOutcome(finishChild(child));
  munmap(board, sizeof(Board));
}

void expectJob(int size, const Variables& variables, const RankBody& body) {
  expectProcesses(size, variables, joined(body));
}

void runThreads(int size, const RankBody& body) {
  Board board{};
  std::vector<std::thread> threads;
  for (int rank = 0; rank < size; ++rank) {
    threads.emplace_back([&, rank] {
      Rank self(rank, size, board);
      joined(body)(self);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

Gate::Gate(cudaStream_t stream) {
  const auto hold = [](void* argument) {
    Gate& gate = *static_cast<Gate*>(argument);
    awaitTrue([&] { return gate.open_.load(); });
    gate.passed_ = true;
  };
  EXPECT_OK(cudaLaunchHostFunc(stream, hold, this));
}

Gate::~Gate() {
  open();
  awaitTrue([&] { return passed_.load(); });
}

void linger() { usleep(50'000); }

bool isStuck(cudaStream_t stream) {
  linger();
  return cudaStreamQuery(stream) == cudaErrorNotReady;
}

void expectToWaitFor(const std::function<void()>& release, const std::function<void()>& call) {
  std::atomic<bool> released{false};
  std::thread releaser([&] {
    linger();
    released = true;
    release();
  });
  call();
  EXPECT_TRUE(released);
  releaser.join();
}

void expectToHang(const std::function<void()>& call, unsigned micros) {
  const auto returned = std::make_shared<std::atomic<bool>>(false);
  std::thread([call, returned] {
    call();
    *returned = true;
  }).detach();
  usleep(micros);
  EXPECT_FALSE(*returned);
}

void endProcess() {
  std::fflush(stdout);
  _exit(testing::Test::HasFailure() ? 1 : 0);
}

void awaitTrue(const std::function<bool()>& condition) {
  while (!condition()) usleep(200);
}

int countEntries(const char* folder) {
  DIR* entries = opendir(folder);
  int count = 0;
  while (const dirent* entry = readdir(entries)) count += entry->d_name[0] != '.';
  closedir(entries);
  return count;
}

void* deviceBuffer(size_t bytes) {
  void* buffer = nullptr;
  EXPECT_OK(cudaMalloc(&buffer, bytes));
  return buffer;
}

cudaStream_t newStream(unsigned flags) {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}
