// The JSON trace format that Perfetto and Chromium read.

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <optional>
#include <ostream>
#include <utility>

#include "analysis/run/names/device_names.h"
#include "analysis/trace/job_trace.h"
#include "analysis/trace/matching.h"
#include "report/device_rows.h"
#include "report/fields.h"
#include "report/json/writer.h"
#include "report/trace/export.h"
#include "report/trace/notes.h"
#include "report/trace/perfetto_devices.h"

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
  PerfettoWriter(const analysis::Profile& profile, analysis::TraceCoverage& coverage, const std::ostream& out,
                 JsonWriter& json)
      : profile_(profile), coverage_(coverage), out_(out), json_(json) {}

  // Hosts repeat each other's process and thread ids, so both are numbered anew.
  void AddProcess(const TracedProcess& process) {
    const std::vector<analysis::TracedThread> threads = process.ThreadsInOrder();
    const std::vector<DeviceRow> device_rows = DeviceRowsOf(process, profile_);
    if (threads.empty() && device_rows.empty()) return;
    pid_ = ++tid_;
    Describe("process_name", {"name", process.Name() + " on " + process.file.host});
    Describe("process_sort_index", {"sort_index", process.index});
    size_t number = 0;
    for (const analysis::TracedThread& thread : threads) {
      tid_ = pid_ + number++;
      Describe("thread_name", {"name", thread.name});
      AddThread(process, thread.stream);
    }
    WriteReceives(/*kept=*/0);
    for (const DeviceRow& row : device_rows) {
      tid_ = pid_ + number++;
      Describe("thread_name", {"name", row.name});
      for (const format::DeviceSpan& span : row.spans) AddDeviceSpan(span);
    }
    latest_written_.clear();
  }

  [[nodiscard]] bool has_shifted_flows() const { return has_shifted_flows_; }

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
      analysis::CountLoss(*event, coverage_);
      const Moment now{.tid = tid_, .ns = event->time_ns};
      if (event->kind == EventKind::kEnter) {
        BeginEvent("B", now);
        AddLabel(process, thread, *event).End();
      } else if (event->kind == EventKind::kLeave) {
        BeginEvent("E", now);
        AddLabel(process, thread, *event);
        AddArguments(*event, std::exchange(transfer, {})).End();
      } else if (event->kind == EventKind::kLossBegin) {
        BeginEvent("i", now).Add({{"s", "t"}, {"cat", "flip"}, {"name", "events are lost"}}).End();
      } else if (event->kind == EventKind::kLossEnd) {
        BeginEvent("i", now).Add({{"s", "t"}, {"cat", "flip"}, {"name", "recording resumes"}});
        json_.Key("args").Object({{"lost_events", event->lost_events}}).End();
      } else if (format::IsMpiEvent(event->kind)) {
        AddMpiEvent(*event, process.summary(), transfer);
      }
    }
  }

  void AddDeviceSpan(const format::DeviceSpan& span) {
    const auto [name, is_new] = device_names_.try_emplace(std::string(span.name));
    if (is_new) name->second = analysis::KernelName(span.name);
    const JsonMember kind = {"cat", WorkKindName(span.kind)};
    BeginEvent("B", {.tid = tid_, .ns = span.begin_ns}).Add({kind, {"name", name->second}}).End();
    BeginEvent("E", {.tid = tid_, .ns = span.end_ns}).Add({kind, {"name", name->second}});
    json_.Key("args").BeginObject();
    json_.Add("since_launch_s", JsonSeconds(span.begin_ns - std::min(span.begin_ns, span.launch_ns)));
    if (span.kind != format::WorkKind::kKernel) json_.Add("bytes", span.bytes);
    json_.End().End();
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
      WriteFlow("s", {.tid = tid_, .ns = event.call_begin_ns},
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
      WriteFlow("f", receipts_[i], analysis::MessageId(receives_[i].channel, receives_[i].number));
      analysis::NumberedReceive& latest = latest_written_[receives_[i].channel];
      has_shifted_flows_ |= receives_[i].number > latest.number && receives_[i].order < latest.order;
      if (receives_[i].number > latest.number) latest = receives_[i];
    }
    receives_.erase(receives_.begin(), receives_.begin() + written);
    receipts_.erase(receipts_.begin(), receipts_.begin() + written);
    for (size_t i = 0; i < kept; ++i) receives_[i].index = i;
  }

  JsonWriter& AddArguments(const Event& leave, const Transfer& transfer) {
    if (leave.is_cut) return json_.Key("args").Object({{"end", "not recorded"}});
    if (transfer.sent == 0 && transfer.received == 0) return json_;
    return json_.Key("args").Object({{"bytes_sent", transfer.sent}, {"bytes_received", transfer.received}});
  }

  JsonWriter& AddLabel(const TracedProcess& process, size_t thread, const Event& event) {
    if (event.is_team) return json_.Add({{"cat", "team"}, {"name", kTeamName}});
    const analysis::Function& function = profile_.functions[process.FunctionAt(thread, event.node)];
    return json_.Add(
        {{"cat", function.role ? RoleName(*function.role) : "function"}, {"name", function.name}});
  }

  void Describe(const char* what, const JsonMember& member) {
    BeginEvent("M", {.tid = tid_, .ns = coverage_.begin_ns});
    json_.Add("name", what).Key("args").Object({member}).End();
  }

  void WriteFlow(std::string_view phase, const Moment& moment, OperationId message) {
    BeginEvent(phase, moment);
    json_.Add({{"cat", "mpi"}, {"name", "message"}, {"id", absl::StrCat("0x", absl::Hex(message))}});
    if (phase == "f") json_.Add("bp", "e");
    json_.End();
  }

  // Times are microseconds from the start of the trace, since a double cannot hold nanoseconds since 1970.
  JsonWriter& BeginEvent(std::string_view phase, const Moment& moment) {
    constexpr uint64_t kNsPerUs = 1000;
    const uint64_t ns = moment.ns - std::min(moment.ns, coverage_.begin_ns);
    const std::string us = absl::StrCat(ns / kNsPerUs, ".", absl::Dec(ns % kNsPerUs, absl::kZeroPad3));
    json_.Line(0).BeginObject();
    return json_.Add({{"ph", phase}, {"pid", pid_}, {"tid", moment.tid}, {"ts", JsonVerbatim(us)}});
  }

  const analysis::Profile& profile_;
  analysis::TraceCoverage& coverage_;
  const std::ostream& out_;
  JsonWriter& json_;
  uint64_t pid_ = 0;
  uint64_t tid_ = 0;
  absl::flat_hash_map<std::string, std::string> device_names_;  // By symbol.
  std::vector<analysis::NumberedReceive> receives_;
  std::vector<Moment> receipts_;                                                // By the index of those.
  absl::flat_hash_map<OperationId, analysis::NumberedReceive> latest_written_;  // By channel.
  bool has_shifted_flows_ = false;
};

}  // namespace

std::vector<std::string> WritePerfetto(const std::string& path, const analysis::Profile& profile,
                                       std::ostream& out) {
  const analysis::JobTrace trace(path, profile);
  analysis::TraceCoverage coverage = trace.coverage();
  JsonWriter json(out, {.spaces = false});
  PerfettoWriter writer(profile, coverage, out, json);
  json.BeginObject().Key("traceEvents").BeginArray();
  trace.ForEachProcess([&](const TracedProcess& process) { writer.AddProcess(process); });
  std::vector<std::string> notes = TraceNotes(coverage);
  if (std::ranges::any_of(profile.device_use.work, [](const analysis::DeviceWork& work) {
        return work.kind < format::WorkKind::kGraph && !analysis::IsMeasured(work.figures);
      })) {
    notes.emplace_back(
        "The devices' rows hold only the work that was timed, so a gap in them need not be idle time. Run "
        "with --target off to get all.");
  }
  if (writer.has_shifted_flows())
    notes.emplace_back(
        "A receive with a wildcard was open for so long that some flows are off by one message.");
  json.End().Line(0).Add("displayTimeUnit", "ns");
  json.Key("otherData").Object({{"start_unix_s", Seconds(coverage.begin_ns)}, {"notes", notes}}).End();
  return notes;
}

}  // namespace flip::report
