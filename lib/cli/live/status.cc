#include "cli/live/status.h"

#include <absl/strings/str_cat.h>

#include <filesystem>
#include <optional>
#include <ostream>
#include <set>

#include "base/text.h"
#include "report/fields.h"
#include "report/json/json_text.h"
#include "report/text/grid.h"
#include "report/text/terminal.h"

namespace flip::cli::live {
namespace {

using format::channel::Status;
using report::FormatCount;

constexpr size_t kColumns = 120;

std::optional<double> OverheadOf(const Status& status) {
  if (status.life.program_ns == 0) return std::nullopt;
  return static_cast<double>(status.life.flip_ns) / static_cast<double>(status.life.program_ns);
}

std::string RankOr(const Status& status, const char* otherwise) {
  return status.rank == Status::kNoRank ? otherwise : std::to_string(status.rank);
}

}  // namespace

const char* RecordingWord(const Status& status) {
  if (status.is_off != 0) return "off";
  return status.is_stopped != 0 ? "stopped" : "on";
}

std::string TargetText(const Status& status) {
  return status.life.target < 0 ? "off" : report::FormatPercent(status.life.target);
}

void WriteStatusText(std::span<const ProcessStatus> processes, std::ostream& out) {
  report::Grid grid(
      {"pid", "rank", "recording", "wall", "target", "overhead", "timed", "counted", "pinned", "excluded"},
      "program");
  std::set<std::string> notes;
  for (const auto& [pid, status] : processes) {
    const std::optional<double> overhead = OverheadOf(status);
    grid.Add({std::to_string(pid), RankOr(status, "-"), RecordingWord(status),
              report::FormatDuration(status.life.wall_ns), TargetText(status),
              overhead ? report::FormatPercent(*overhead) : "unknown", FormatCount(status.life.timed),
              FormatCount(status.life.counted), FormatCount(status.pinned), FormatCount(status.excluded)},
             report::ShortName::OfText(
                 Printable(std::filesystem::path(status.program.data()).filename().string())));
    notes.insert("Profile: " + Printable(status.profile.data()));
    if (status.filter[0] != 0) notes.insert("Filter: " + Printable(status.filter.data()));
    if (status.is_off == 0 && status.is_stopped != 0)
      notes.insert("Stopped: the program has called flip_stop()");
  }
  grid.Write(kColumns, out);
  out << "\nThe overhead is estimated, since the start. Timed and counted are of the functions that have "
         "run.\n";
  for (const std::string& note : notes) out << note << '\n';
}

void WriteStatusJson(std::span<const ProcessStatus> processes, std::ostream& out) {
  using report::JsonNumberOrNull;
  using report::JsonString;
  out << R"({"processes": [)";
  const char* separator = "\n  ";
  for (const auto& [pid, status] : processes) {
    const format::IntervalRecord& life = status.life;
    out << separator
        << absl::StrCat(R"({"pid": )", pid, R"(, "rank": )", RankOr(status, "null"), R"(, "program": )",
                        JsonString(status.program.data()), R"(, "profile": )",
                        JsonString(status.profile.data()), R"(, "recording": ")", RecordingWord(status),
                        R"(", "wall_s": )", report::Seconds(life.wall_ns), R"(, "recording_s": )",
                        report::Seconds(life.recording_ns), R"(, "threads": )", status.threads,
                        R"(, "target": )",
                        JsonNumberOrNull(life.target < 0 ? std::nullopt : std::optional(life.target)),
                        R"(, "overhead": )", JsonNumberOrNull(OverheadOf(status)), R"(, "filter": )",
                        status.filter[0] != 0 ? JsonString(status.filter.data()) : "null", R"(, "timed": )",
                        life.timed, R"(, "counted": )", life.counted, R"(, "pinned": )", status.pinned,
                        R"(, "excluded": )", status.excluded, "}");
    separator = ",\n  ";
  }
  out << "]}\n";
}

}  // namespace flip::cli::live
