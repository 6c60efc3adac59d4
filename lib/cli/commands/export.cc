// flip export: a profile for another viewer.

#include "report/trace/export.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "base/error.h"
#include "base/lists.h"
#include "base/programs/warning.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/named_profile.h"
#include "cli/options/option_kinds.h"
#include "report/export/exports.h"
#include "report/export/extrap.h"
#include "report/files/output_file.h"

namespace flip::cli {
namespace {

struct ExportOptions {
  std::vector<std::string> profiles;
  std::string format;
  std::string output;
  std::vector<std::string> parameters;  // Each is NAME=VALUE,VALUE,...
  std::optional<std::string> rank;
  std::optional<std::string> thread;
};

using report::ExportedRun;

template <void (*kWrite)(const ExportedRun&, std::ostream&)>
void ToFile(const ExportedRun& run, const std::string& output) {
  report::WriteOutput(output, [&](std::ostream& out) { kWrite(run, out); });
}

void ExportOtf2(const ExportedRun& run, const std::string& directory) {
  std::ranges::for_each(report::WriteOtf2(run.path, run.profile, run.sources, directory), Warn);
}

void ExportPerfetto(const ExportedRun& run, std::ostream& out) {
  std::ranges::for_each(report::WritePerfetto(run.path, run.profile, out), Warn);
}

enum class Output : uint8_t { kText, kBinary, kDirectory };

struct Format {
  std::string_view name;
  Output output;
  void (*write)(const ExportedRun& run, const std::string& output);  // Null for a series of runs.
};

constexpr std::array kFormats = {
    Format{"cube", Output::kBinary, ToFile<report::WriteCube>},
    Format{"tau", Output::kDirectory, report::WriteTau},
    Format{"pprof", Output::kBinary, ToFile<report::WritePprof>},
    Format{"speedscope", Output::kText, ToFile<report::WriteSpeedscope>},
    Format{"folded", Output::kText, ToFile<report::WriteFolded>},
    Format{"callgrind", Output::kText, ToFile<report::WriteCallgrind>},
    Format{"hatchet", Output::kText, ToFile<report::WriteHatchet>},
    Format{"extrap", Output::kText, nullptr},
    Format{"otf2", Output::kDirectory, ExportOtf2},
    Format{"perfetto", Output::kText, ToFile<ExportPerfetto>},
};

void CheckOptions(const ExportOptions& options, const Format& format) {
  if (format.write != nullptr && options.profiles.size() > 1) {
    throw Error(options.format + " holds one run; export each profile by itself, or use --format extrap");
  }
  if (format.write != nullptr && !options.parameters.empty())
    throw Error("--parameter is only for --format extrap");
  if (options.thread && (format.name == "otf2" || format.name == "perfetto")) {
    throw Error("a trace is exported with all threads of a rank; leave out --thread");
  }
  if (report::IsStandardOutput(options.output)) {
    if (format.output == Output::kDirectory)
      throw Error(options.format + " is a directory of files; name it with -o");
    if (format.output == Output::kBinary && isatty(STDOUT_FILENO) != 0) {
      throw Error(options.format + " is not text; name a file with -o");
    }
  }
}

// Most viewers have no place for what the profile or its sources lack.
void WarnOfCaveats(const std::string& path, const analysis::Profile& profile,
                   const analysis::Sources& sources) {
  WarnOfMissingParts(profile, path + ": ");
  for (const std::string& note : sources.Notes()) Warn(note);
  const auto incomplete = std::ranges::count_if(profile.functions, [](const analysis::Function& function) {
    return function.figures.total_is_bound();
  });
  if (incomplete > 0) {
    Warn(absl::StrCat(path, ": the total time of ", Counted(incomplete, "function", "functions"),
                      " may lack callees, as after a tail call; `flip report` marks each with ≥"));
  }
}

// Adds the parameter's value to the point of each run, and returns its name.
std::string ParseParameter(const std::string& text, std::vector<std::vector<double>>& points) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('=', 1));
  std::string name(Trim(parts.first));
  const std::vector<std::string> values = absl::StrSplit(parts.second, ',', absl::SkipWhitespace());
  if (name.empty() || values.size() != points.size()) {
    throw Error(absl::StrCat("--parameter ", Quoted(text), " needs a name and ",
                             Counted(points.size(), "value", "values"),
                             ", one for each profile, as in n=100,200,400"));
  }
  for (size_t i = 0; i < values.size(); ++i) {
    double value = 0;
    if (!absl::SimpleAtod(values[i], &value) || !std::isfinite(value)) {
      throw Error("--parameter " + Quoted(text) + " has " + Quoted(values[i]) + ", which is not a number");
    }
    points[i].push_back(value);
  }
  return name;
}

void ExportSeries(const ExportOptions& options) {
  std::vector<std::vector<double>> points(options.profiles.size());
  std::vector<std::string> names;
  for (const std::string& text : options.parameters) {
    std::string name = ParseParameter(text, points);
    if (std::ranges::find(names, name) != names.end())
      throw Error("--parameter " + Quoted(name) + " is given twice");
    names.push_back(std::move(name));
  }
  const bool by_ranks = names.empty();
  report::ExtrapSeries series(by_ranks ? std::vector<std::string>{"p"} : names);
  for (size_t i = 0; i < points.size(); ++i) {
    const auto [profile, sources] = LoadNamed(options.profiles[i], ParseScope(options.rank, options.thread));
    if (by_ranks) points[i] = {static_cast<double>(std::max<uint64_t>(profile.job.size, 1))};
    series.Add(profile, points[i]);
    WarnOfCaveats(options.profiles[i], profile, sources);
  }
  report::WriteOutput(options.output, [&](std::ostream& out) { series.Write(out); });
  if (by_ranks && points.size() > 1 && series.points() == 1) {
    Warn(
        "all runs have the same number of ranks, so they count as repetitions; say what differs with "
        "--parameter");
  }
}

void Export(const ExportOptions& options) {
  const auto* const format = std::ranges::find(kFormats, options.format, &Format::name);
  CheckOptions(options, *format);
  if (format->write == nullptr) return ExportSeries(options);
  const std::string& path = options.profiles.front();
  auto [profile, sources] = LoadNamed(path, ParseScope(options.rank, options.thread));
  format->write({path, profile, report::CallTree(profile), sources}, options.output);
  WarnOfCaveats(path, profile, sources);
}

}  // namespace

void AddExportCommand(CLI::App& app) {
  const auto [command, options] =
      AddCommand(app, "export", "Write a profile or its trace for another viewer", Export);
  command
      .add_option("PROFILE", options.profiles, "A profile directory or one process file; several for extrap")
      ->required();
  const auto formats = Transformed(kFormats, [](const Format& format) { return std::string(format.name); });
  AddChoice(command, "--format", formats, options.format, "The viewer's format")->required();
  AddOption(command, "-o,--output", "FILE", options.output,
            "Write to this file; a directory for tau and otf2");
  AddOption(command, "--rank", "NUMBER", options.rank, "Export only this rank");
  AddOption(command, "--thread", "NUMBER", options.thread,
            "Export only this thread of each process; the first is 0");
  AddRepeatedOption(
      command, "--parameter", "NAME=VALUES", options.parameters,
      "For extrap, with a value for each profile; may be repeated. The default is the number of ranks");
}

}  // namespace flip::cli
