#include "report/json/json_history.h"

#include <absl/strings/str_cat.h>

#include "report/fields.h"
#include "report/json/json_text.h"

namespace flip::report {

std::string UnrecordedJson(const analysis::Profile& profile) {
  analysis::Unrecorded sums;
  for (const analysis::Process& process : profile.processes) {
    analysis::AddSaturating(sums.reset_ns, process.unrecorded.reset_ns);
    analysis::AddSaturating(sums.paused_ns, process.unrecorded.paused_ns);
    analysis::AddSaturating(sums.stopped_ns, process.unrecorded.stopped_ns);
  }
  if (sums == analysis::Unrecorded{}) return "null";
  return absl::StrCat(R"({"before_reset_s": )", Seconds(sums.reset_ns), R"(, "off_s": )",
                      Seconds(sums.paused_ns), R"(, "stopped_s": )", Seconds(sums.stopped_ns), "}");
}

std::string HistoryJson(const analysis::History& history) {
  std::string text =
      absl::StrCat(R"({"rank": )", history.rank ? absl::StrCat(*history.rank) : "null", R"(, "host": )",
                   JsonString(history.host), R"(, "pid": )", history.pid, R"(, "overhead": )",
                   JsonNumberOrNull(history.overhead), R"(, "intervals": [)");
  const char* separator = "\n   ";
  for (const analysis::Interval& interval : history.intervals) {
    absl::StrAppend(&text, separator, R"({"begin_s": )", Seconds(interval.begin_ns), R"(, "end_s": )",
                    Seconds(interval.end_ns), R"(, "recording_s": )", Seconds(interval.recording_ns),
                    R"(, "overhead": )", JsonNumberOrNull(interval.overhead), R"(, "target": )",
                    JsonNumberOrNull(interval.target), R"(, "timed": )", interval.timed, R"(, "counted": )",
                    interval.counted, R"(, "promotions": )", interval.promotions, R"(, "demotions": )",
                    interval.demotions, "}");
    separator = ",\n   ";
  }
  return text + "]}";
}

}  // namespace flip::report
