#include "cli/live/status.h"

#include <filesystem>
#include <optional>
#include <ostream>
#include <set>

#include "base/text.h"
#include "format/overhead.h"
#include "report/json/writer.h"
#include "report/text/grid.h"
#include "report/text/terminal.h"

namespace flip::cli::live {
namespace {

using format::channel::Status;

constexpr size_t kColumns = 120;

std::optional<double> OverheadOf(const Status& status) {
  const uint64_t base_ns = format::OverheadBaseNs(status.life.program_ns, status.life.wall_ns);
  if (base_ns == 0) return std::nullopt;
  return static_cast<double>(status.life.flip_ns) / static_cast<double>(base_ns);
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
    grid.Add({std::to_string(pid), status.rank == Status::kNoRank ? "-" : std::to_string(status.rank),
              RecordingWord(status), report::FormatDuration(status.life.wall_ns), TargetText(status),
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
  using report::JsonSeconds;
  using report::NullUnless;
  report::JsonWriter json(out);
  json.BeginObject().Key("processes").Lines(processes, [&](const ProcessStatus& process) {
    const auto& [pid, status] = process;
    const format::IntervalRecord& life = status.life;
    json.BeginObject().Add({{"pid", pid}, {"rank", NullUnless(status.rank != Status::kNoRank, status.rank)}});
    json.Add({{"program", status.program.data()}, {"profile", status.profile.data()}});
    json.Add({{"recording", RecordingWord(status)}, {"wall_s", JsonSeconds(life.wall_ns)}});
    json.Add({{"recording_s", JsonSeconds(life.recording_ns)}, {"threads", status.threads}});
    json.Add({{"target", NullUnless(life.target >= 0, life.target)}, {"overhead", OverheadOf(status)}});
    json.Add({{"filter", report::NullIfEmpty(status.filter.data())}, {"timed", life.timed}});
    json.Add({{"counted", life.counted}, {"pinned", status.pinned}, {"excluded", status.excluded}}).End();
  });
  json.End();
}

}  // namespace flip::cli::live
