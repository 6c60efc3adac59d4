#include "base/run_id.h"

#define XXH_INLINE_ALL
#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <utility>

#include "base/error.h"
#include "base/settings.h"

namespace flip {
namespace {

constexpr std::string_view kSeatMark = "/seat/";
constexpr int kTerminalField = 7;
constexpr uint32_t kFirstSpecialSlurmStep = 0xfffffff0;  // The batch script and salloc's shell.

std::string Hexadecimal(uint64_t value) {
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%016" PRIx64, value);
  return digits.data();
}

std::string Digest(std::initializer_list<std::string_view> parts) {
  uint64_t hash = 0;
  for (const std::string_view part : parts) hash = XXH64(part.data(), part.size(), hash);
  return Hexadecimal(hash);
}

std::string InSeat(const std::string& job, std::string_view seat, const std::string& launcher) {
  return job + std::string(kSeatMark) + Digest({seat}) + "/" + launcher;
}

std::optional<uint32_t> Number(const char* variable) {
  const std::string_view text = EnvironmentVariable(variable);
  uint32_t number = 0;
  const auto [stop, fault] = std::from_chars(text.begin(), text.end(), number);
  if (fault != std::errc() || stop != text.end()) return std::nullopt;
  return number;
}

// The start of a file; empty if it cannot be read.
std::string ReadStart(const std::string& path) {
  std::string text(4096, 0);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return "";
  const ssize_t size = read(file, text.data(), text.size());
  close(file);
  text.resize(size > 0 ? size : 0);
  return text;
}

// Numbered as in proc(5). The second field is a name, which may hold anything.
std::string StatusField(const std::string& pid, int number) {
  const std::string status = ReadStart("/proc/" + pid + "/stat");
  size_t space = status.rfind(')');
  for (int field = 2; field < number && space != std::string::npos; ++field)
    space = status.find(' ', space + 1);
  return space != std::string::npos ? status.substr(space + 1, status.find(' ', space + 1) - space - 1) : "";
}

// Each word of a command line in /proc ends with a NUL.
std::string OptionValue(const std::string& command_line, std::string_view option) {
  const std::string word = '\0' + std::string(option) + '\0';
  const size_t start = command_line.find(word);
  return start != std::string::npos ? command_line.c_str() + start + word.size() : "";
}

// Hydra's environment is the same for every job. The proxy that starts the ranks of a host knows more.
std::string HydraRun() {
  for (std::string pid = std::to_string(getppid()); !pid.empty() && pid != "0"; pid = StatusField(pid, 4)) {
    const std::string words = ReadStart("/proc/" + pid + "/cmdline");
    const std::string port = OptionValue(words, "--control-port");
    if (port.empty()) continue;
    const std::string job = Digest({port, OptionValue(words, "--pgid"), EnvironmentVariable("PMI_SIZE"),
                                    EnvironmentVariable("SLURM_JOB_ID"), EnvironmentVariable("PBS_JOBID"),
                                    EnvironmentVariable("LSB_JOBID")});
    const std::string proxy =
        Digest({ReadStart("/proc/sys/kernel/random/boot_id"), pid, StatusField(pid, 22)});
    return InSeat(job, OptionValue(words, "--proxy-id"), proxy);
  }
  return "";
}

// A namespace holds little more than the launcher's process id, which repeats in containers.
std::string PmixRun() {
  const std::string_view job = EnvironmentVariable("PMIX_NAMESPACE");
  const std::string_view random_key = EnvironmentVariable("OMPI_MCA_orte_precondition_transports");
  if (!random_key.empty()) return Digest({job, random_key});
  if (job.empty()) return "";
  return InSeat(Digest({job}), EnvironmentVariable("PMIX_HOSTNAME"),
                Digest({EnvironmentVariable("PMIX_SERVER_URI2")}));
}

// What is typed into `srun --pty bash` or salloc's shell is not part of a parallel job. The tasks of an srun
// that is typed there inherit the variable, but not the terminal.
bool IsInSlurmShell() {
  return !EnvironmentVariable("SLURM_PTY_PORT").empty() && StatusField("self", kTerminalField) != "0";
}

std::optional<Rank> SlurmRank() {
  const std::optional<uint32_t> rank = Number("SLURM_PROCID");
  const std::optional<uint32_t> step = Number("SLURM_STEP_ID");
  if (!rank || !step || *step >= kFirstSpecialSlurmStep) return std::nullopt;
  return Rank{*rank, Number("SLURM_STEP_NUM_TASKS").value_or(0),
              Digest({EnvironmentVariable("SLURM_CLUSTER_NAME"), EnvironmentVariable("SLURM_JOB_ID"),
                      EnvironmentVariable("SLURM_RESTART_COUNT"), EnvironmentVariable("SLURM_STEP_ID")})};
}

std::string RandomRun() {
  std::array<uint64_t, 2> random{};
  if (getentropy(random.data(), sizeof random) != 0) {
    throw Error(std::string("cannot draw a run id (") + std::strerror(errno) + ")");
  }
  return Hexadecimal(random[0]) + Hexadecimal(random[1]);
}

}  // namespace

// mpirun comes before Slurm, whose variables are then those of mpirun's daemon.
std::optional<Rank> RankFromLauncher() {
  if (const std::optional<uint32_t> rank = Number("OMPI_COMM_WORLD_RANK")) {
    return Rank{*rank, Number("OMPI_COMM_WORLD_SIZE").value_or(0), PmixRun()};
  }
  std::optional<Rank> pmi;
  if (const std::optional<uint32_t> rank = Number("PMI_RANK") ? Number("PMI_RANK") : Number("PMI_ID")) {
    pmi = Rank{*rank, Number("PMI_SIZE").value_or(0), HydraRun()};
    if (!pmi->run.empty() || !EnvironmentVariable("HYDI_CONTROL_FD").empty()) return pmi;
  }
  if (IsInSlurmShell()) return std::nullopt;
  if (std::optional<Rank> slurm = SlurmRank()) return slurm;
  if (const std::optional<uint32_t> rank = Number("PMIX_RANK")) {
    return Rank{*rank, Number("PMI_SIZE").value_or(0), PmixRun()};
  }
  return pmi;
}

std::string NewRunId() {
  const std::optional<Rank> rank = RankFromLauncher();
  return rank && rank->ranks != 1 && !rank->run.empty() ? rank->run : RandomRun();
}

std::string BatchJob() {
  // The first two give each task of an array an id of its own.
  for (const auto& [job, task] :
       {std::pair("SLURM_JOB_ID", ""), std::pair("PBS_JOBID", ""), std::pair("LSB_JOBID", "LSB_JOBINDEX"),
        std::pair("JOB_ID", "SGE_TASK_ID")}) {
    if (EnvironmentVariable(job).empty()) continue;
    const uint32_t index = Number(task).value_or(0);
    return std::string(EnvironmentVariable(job)) + (index > 0 ? "." + std::to_string(index) : "");
  }
  return "";
}

RunId SplitRunId(std::string_view id) {
  const size_t mark = id.find(kSeatMark);
  if (mark == std::string_view::npos) return {id, "", ""};
  const std::string_view rest = id.substr(mark + kSeatMark.size());
  return {id.substr(0, mark), rest.substr(0, rest.find('/')), rest.substr(rest.find('/') + 1)};
}

}  // namespace flip
