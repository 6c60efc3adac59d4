// The JSON trace format that Perfetto and Chromium read.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <optional>
#include <ostream>
#include <utility>

#include "analysis/trace/job_trace.h"
#include "analysis/trace/matching.h"
#include "report/fields.h"
#include "report/json/json_text.h"
#include "report/trace/export.h"
#include "report/trace/notes.h"

namespace flip::report {
namespace {

using analysis::FunctionId;
using analysis::OperationId;
using analysis::TracedProcess;
using format::Event;
using format::EventKind;

// A receive with a wildcard can change which message later ones got, so this many are held back.
constexpr size_t kHeldReceives = size_t{1} << 15;

// What the MPI events of one call add up to.
struct Transfer {
  uint64_t sent = 0;
  uint64_t received = 0;
};

class PerfettoWriter {
 public:
  PerfettoWriter(const analysis::Profile& profile, analysis::TraceCoverage& coverage, std::ostream& out)
      : profile_(profile), coverage_(coverage), out_(out), labels_(profile.functions.size()) {}

  // Hosts repeat each other's process and thread ids, so both are numbered anew.
  void AddProcess(const TracedProcess& process) {
    if (process.summary().threads.empty()) return;
    pid_ = ++tid_;
    Describe("process_name", "name", JsonString(process.Name() + " on " + process.file.host));
    Describe("process_sort_index", "sort_index", absl::StrCat(process.index));
    size_t position = 0;
    for (const size_t thread : process.ThreadsInOrder()) {
      tid_ = pid_ + position;
      Describe("thread_name", "name", JsonString(absl::StrCat("thread ", position++)));
      AddThread(process, thread);
    }
    WriteReceives(/*kept=*/0);
  }

 private:
  struct Moment {
    uint64_t tid = 0;
    uint64_t ns = 0;
  };

  void AddThread(const TracedProcess& process, size_t thread) {
    Transfer transfer;
    format::EventCursor cursor(process.trace, thread);
    // A full disk is reported by whoever owns the stream.
    for (const Event* event = cursor.Next(); event != nullptr && out_.good(); event = cursor.Next()) {
      analysis::CountGap(*event, coverage_);
      const Moment now{.tid = tid_, .ns = event->time_ns};
      if (event->kind == EventKind::kEnter) {
        Write('B', now, LabelOf(process, thread, *event));
      } else if (event->kind == EventKind::kLeave) {
        Write('E', now, LabelOf(process, thread, *event) + Arguments(*event, std::exchange(transfer, {})));
      } else if (event->kind == EventKind::kGapBegin) {
        Write('i', now, R"("s":"t","cat":"flip","name":"events are lost")");
      } else if (event->kind == EventKind::kGapEnd) {
        Write('i', now,
              absl::StrCat(R"("s":"t","cat":"flip","name":"recording resumes","args":{"lost_events":)",
                           event->lost_events, "}"));
      } else if (format::IsMpiEvent(event->kind)) {
        AddMpiEvent(*event, process.summary(), transfer);
      }
    }
  }

  void AddMpiEvent(const Event& event, const format::TraceSummary& summary, Transfer& transfer) {
    const bool sends = event.kind == EventKind::kSend;
    const bool receives = event.kind == EventKind::kReceive;
    const bool is_collective = event.kind == EventKind::kCollective;
    if (sends || is_collective) analysis::AddSaturating(transfer.sent, event.mpi.sent);
    if (receives || is_collective) analysis::AddSaturating(transfer.received, event.mpi.received);
    if (!sends && !receives) return;
    const std::optional<OperationId> channel = analysis::ChannelOf(event, summary);
    if (!channel) return;
    if (sends) {
      WriteFlow('s', {.tid = tid_, .ns = event.call_begin_ns},
                analysis::MessageId(*channel, event.mpi.number));
      return;
    }
    receives_.push_back({.channel = *channel,
                         .order = event.mpi.order,
                         .number = event.mpi.number,
                         .index = receipts_.size()});
    // A flow belongs to the call that is open at its time, so it must end before the call does.
    receipts_.push_back({.tid = tid_, .ns = event.time_ns - (event.time_ns > event.call_begin_ns ? 1 : 0)});
    if (receives_.size() == 2 * kHeldReceives) WriteReceives(kHeldReceives);
  }

  void WriteReceives(size_t kept) {
    analysis::DealOutNumbers(receives_);
    std::ranges::sort(receives_, {}, &analysis::NumberedReceive::index);
    const size_t written = receives_.size() - kept;
    for (size_t i = 0; i < written; ++i) {
      WriteFlow('f', receipts_[i], analysis::MessageId(receives_[i].channel, receives_[i].number));
    }
    receives_.erase(receives_.begin(), receives_.begin() + written);
    receipts_.erase(receipts_.begin(), receipts_.begin() + written);
    for (size_t i = 0; i < kept; ++i) receives_[i].index = i;
  }

  static std::string Arguments(const Event& leave, const Transfer& transfer) {
    if (leave.is_cut) return R"(,"args":{"end":"not recorded"})";
    if (transfer.sent == 0 && transfer.received == 0) return "";
    return absl::StrCat(R"(,"args":{"bytes_sent":)", transfer.sent, R"(,"bytes_received":)",
                        transfer.received, "}");
  }

  const std::string& LabelOf(const TracedProcess& process, size_t thread, const Event& event) {
    if (event.is_team) return team_label_;
    const FunctionId id = process.FunctionAt(thread, event.place);
    if (labels_[id].empty()) {
      const analysis::Function& function = profile_.functions[id];
      labels_[id] = absl::StrCat(R"("cat":")", function.role ? RoleName(*function.role) : "function",
                                 R"(","name":)", JsonString(function.name));
    }
    return labels_[id];
  }

  void Describe(const char* what, const char* key, const std::string& value) {
    Write('M', {.tid = tid_, .ns = coverage_.begin_ns},
          absl::StrCat(R"("name":")", what, R"(","args":{")", key, "\":", value, "}"));
  }

  void WriteFlow(char phase, const Moment& moment, OperationId message) {
    Write(phase, moment,
          absl::StrCat(R"("cat":"mpi","name":"message","id":"0x)", absl::Hex(message),
                       phase == 'f' ? R"(","bp":"e")" : "\""));
  }

  // Times are microseconds from the start of the trace, since a double cannot hold nanoseconds since 1970.
  void Write(char phase, const Moment& moment, const std::string& fields) {
    constexpr uint64_t kNsPerUs = 1000;
    const uint64_t ns = moment.ns - std::min(moment.ns, coverage_.begin_ns);
    line_ = std::exchange(separator_, ",\n");
    absl::StrAppend(&line_, R"({"ph":")", absl::string_view(&phase, 1), R"(","pid":)", pid_, R"(,"tid":)",
                    moment.tid, R"(,"ts":)", ns / kNsPerUs, ".", absl::Dec(ns % kNsPerUs, absl::kZeroPad3),
                    ",", fields, "}");
    out_ << line_;
  }

  const analysis::Profile& profile_;
  analysis::TraceCoverage& coverage_;
  std::ostream& out_;
  std::vector<std::string> labels_;  // By function.
  std::string team_label_ = R"("cat":"team","name":)" + JsonString(kTeamName);
  std::string line_;
  const char* separator_ = "\n";
  uint64_t pid_ = 0;
  uint64_t tid_ = 0;
  std::vector<analysis::NumberedReceive> receives_;
  std::vector<Moment> receipts_;  // By the index of those.
};

}  // namespace

std::vector<std::string> WritePerfetto(const std::string& path, const analysis::Profile& profile,
                                       std::ostream& out) {
  const analysis::JobTrace trace(path, profile);
  analysis::TraceCoverage coverage = trace.coverage();
  PerfettoWriter writer(profile, coverage, out);
  out << R"({"traceEvents":[)";
  trace.ForEachProcess([&](const TracedProcess& process) { writer.AddProcess(process); });
  std::vector<std::string> notes = TraceNotes(coverage);
  out << "],\n"
      << R"("displayTimeUnit":"ns","otherData":{"start_unix_s":")" << Seconds(coverage.begin_ns)
      << R"(","notes":)" << JsonStrings(notes) << "}}\n";
  return notes;
}

}  // namespace flip::report
