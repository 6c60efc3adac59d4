#include "base/programs/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/mapped_file.h"

namespace flip {
namespace {

bool IsExecutableFile(const std::string& path) {
  return IsRegularFile(path) && access(path.c_str(), X_OK) == 0;
}

std::string ReadToEnd(int descriptor) {
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(descriptor, buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), size);
  }
  return text;
}

}  // namespace

std::vector<char*> Pointers(const Words& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::optional<std::string> FindProgram(const std::string& name) {
  if (name.find('/') != std::string::npos) return IsExecutableFile(name) ? std::optional(name) : std::nullopt;
  const char* variable = std::getenv("PATH");
  const std::string_view search_path = variable != nullptr ? variable : "/bin:/usr/bin";
  for (size_t start = 0; start <= search_path.size();) {
    const size_t end = std::min(search_path.find(':', start), search_path.size());
    std::string path = std::string(start == end ? "." : search_path.substr(start, end - start)) + "/" + name;
    if (IsExecutableFile(path)) return path;
    start = end + 1;
  }
  return std::nullopt;
}

std::string RequireProgram(const std::string& name) {
  if (std::optional<std::string> path = FindProgram(name)) return *std::move(path);
  std::string fault = "it is not an executable file";
  if (name.find('/') == std::string::npos) {
    fault = IsExecutableFile(name) ? "it is not on PATH; write ./" + name : "it is not on PATH";
  } else if (access(name.c_str(), F_OK) != 0) {
    fault = std::strerror(errno);
  }
  throw Error("cannot run " + name + ": " + fault);
}

void Exec(const Words& command) {
  execvp(command.front().c_str(), Pointers(command).data());
  throw Error("cannot run " + command.front() + ": " + std::strerror(errno));
}

void RunOrEndAlike(const Words& command) {
  // An ignored SIGCHLD would take the status away.
  const auto inherited_action = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) throw Error("cannot run " + command.front() + ": " + std::strerror(errno));
  if (child == 0) {
    std::signal(SIGCHLD, inherited_action);
    prctl(PR_SET_PDEATHSIG, SIGTERM);  // Whoever stops this process means the command.
    Exec(command);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0) return;
  if (WIFSIGNALED(status)) std::raise(WTERMSIG(status));
  std::exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

Finished RunToEnd(const Words& command, const Surroundings& surroundings) {
  Words environment = surroundings.variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view name(*variable, std::strcspn(*variable, "=") + 1);
    const auto overrides = [&](const std::string& given) { return given.starts_with(name); };
    if (std::ranges::none_of(surroundings.variables, overrides)) environment.emplace_back(*variable);
  }
  std::array<int, 2> pipe_ends{};
  if (pipe2(pipe_ends.data(), O_CLOEXEC) != 0) {
    throw Error("cannot run " + command.front() + ": " + std::strerror(errno));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe_ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (surroundings.keeps_errors) {
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  }
  if (!surroundings.directory.empty())
    posix_spawn_file_actions_addchdir_np(&actions, surroundings.directory.c_str());
  pid_t child = 0;
  const int fault = posix_spawnp(&child, command.front().c_str(), &actions, nullptr, Pointers(command).data(),
                                 Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(pipe_ends[1]);
  std::string output = ReadToEnd(pipe_ends[0]);
  close(pipe_ends[0]);
  int status = 0;
  rusage usage{};
  if (fault == 0) wait4(child, &status, 0, &usage);
  timeval cpu{};
  timeradd(&usage.ru_utime, &usage.ru_stime, &cpu);
  return {.succeeded = fault == 0 && status == 0,
          .output = std::move(output),
          .cpu_ns = (static_cast<double>(cpu.tv_sec) * 1e9) + (static_cast<double>(cpu.tv_usec) * 1e3)};
}

std::optional<std::string> OutputOf(const Words& command, const Words& variables) {
  Finished finished = RunToEnd(command, {.variables = variables});
  if (!finished.succeeded) return std::nullopt;
  return std::move(finished.output);
}

std::filesystem::path InstalledFile(std::string_view name) {
  namespace fs = std::filesystem;
  const fs::path directory = fs::read_symlink("/proc/self/exe").parent_path();
  const bool is_in_lib = directory.native().ends_with("/lib/flip");
  fs::path path = (is_in_lib ? directory.parent_path() : directory.parent_path() / "lib") / name;
  if (!fs::exists(path)) {
    throw Error(path.string() +
                " is missing; build or install FLIP again, and keep its bin and lib together");
  }
  return path;
}

}  // namespace flip
