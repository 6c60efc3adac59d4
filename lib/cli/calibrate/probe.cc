#include "cli/calibrate/probe.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/lists.h"
#include "base/programs/process.h"
#include "report/files/output_file.h"

namespace flip::cli {
namespace {

namespace fs = std::filesystem;

// With its memory laid out otherwise, one run in ten takes twice as long for a visit.
constexpr int kRuns = 7;
constexpr size_t kShownOutputBytes = 600;

std::string Said(const Finished& finished) {
  std::string output = finished.output.substr(0, kShownOutputBytes);
  absl::RemoveExtraAsciiWhitespace(&output);
  std::ranges::replace(output, '\n', ' ');
  return output.empty() ? "" : " (" + output + ")";
}

double MedianOfTurns(const std::string& output) {
  const std::string label = "flip-probe ";
  const size_t at = output.find(label);
  std::istringstream numbers(at == std::string::npos ? "" : output.substr(at + label.size()));
  std::vector<double> turns{std::istream_iterator<double>(numbers), {}};
  if (turns.empty()) throw Error("the calibration program printed no times; does the tool hide its output?");
  return Median(std::move(turns));
}

Finished Compile(Words command, const std::string& program) {
  command.insert(command.end(), {"-O2", "-g", "-w", InstalledFile("flip/calibrate/probe.c"), "-o", program});
  return RunToEnd(command, {.keeps_errors = true});
}

}  // namespace

Probe::Probe(Words compiler)
    : compiler_(std::move(compiler)),
      directory_(fs::absolute(fs::temp_directory_path()) / "flip-calibrate-", "set TMPDIR to another one") {
  RequireProgram(compiler_.front());
}

std::string Probe::NewPath() { return directory_.path() / ("probe" + std::to_string(++files_)); }

std::string Probe::WriteFilter(const std::string& rules) {
  const std::string path = NewPath() + ".filter";
  report::WriteOutput(path, [&](std::ostream& out) {
    out << "SCOREP_REGION_NAMES_BEGIN\n" << rules << "\nSCOREP_REGION_NAMES_END\n";
  });
  return path;
}

std::string Probe::Build(bool more_functions) {
  Words command = compiler_;
  if (more_functions) command.emplace_back("-DMORE_FUNCTIONS");
  const std::string program = NewPath();
  const Finished finished = Compile(command, program);
  if (!finished.succeeded || !fs::exists(program)) {
    throw Error("`" + absl::StrJoin(compiler_, " ") + "` does not build a C program" + Said(finished) +
                "; give the tool and its compiler without files, as in flip calibrate scorep g++");
  }
  return program;
}

std::optional<std::string> Probe::BuildWithFilter(const std::string& filter) {
  Words command = compiler_;
  command.insert(command.begin() + 1, "--instrument-filter=" + filter);
  const std::string program = NewPath();
  return Compile(command, program).succeeded ? std::optional(program) : std::nullopt;
}

Finished Probe::Run(const Words& command, const std::string& filter) const {
  // The user's own settings may name a directory that holds real results.
  const Words variables = {"SCOREP_FILTERING_FILE=" + filter,
                           "SCOREP_EXPERIMENT_DIRECTORY=" + (directory_.path() / "results").string(),
                           "SCOREP_OVERWRITE_EXPERIMENT_DIRECTORY=true",
                           "PROFILEDIR=" + directory_.path().string(),
                           "TRACEDIR=" + directory_.path().string()};
  Finished finished =
      RunToEnd(command, {.variables = variables, .directory = directory_.path(), .keeps_errors = true});
  if (!finished.succeeded) {
    throw Error("the program that `" + absl::StrJoin(compiler_, " ") + "` built fails" + Said(finished) +
                "; calibrate on a node where it can run, with the tool's libraries on the search path");
  }
  return finished;
}

double Probe::MeasureVisitNs(const std::string& program, const std::string& filter,
                             const std::string& name) const {
  std::vector<double> times(kRuns);
  std::ranges::generate(times, [&] { return MedianOfTurns(Run({program, name}, filter).output); });
  return Median(std::move(times));
}

double Probe::MeasureStartupNs(const std::string& program, const std::string& filter) const {
  std::vector<double> times(kRuns);
  std::ranges::generate(times, [&] { return Run({program}, filter).cpu_ns; });
  return Median(std::move(times));
}

}  // namespace flip::cli
