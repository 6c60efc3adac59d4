#include "report/device_rows.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <set>

#include "analysis/run/names/device_names.h"
#include "analysis/run/names/lookup.h"
#include "report/rank_list.h"

namespace flip::report {
namespace {

using analysis::WorkFigures;
using analysis::WorkGroup;
using format::WorkKind;

bool ShowsFunction(const analysis::Profile& profile, const View& view, analysis::FunctionId id) {
  return view.match.empty() || analysis::Matches(profile.functions[id], view.match);
}

bool ShowsWork(const View& view, const std::string& symbol) {
  analysis::Function function;
  function.name = analysis::KernelName(symbol);
  function.symbol = symbol;
  return view.match.empty() || analysis::Matches(function, view.match);
}

void AppendFields(Fields& fields, const Fields& more) {
  fields.insert(fields.end(), more.begin(), more.end());
}

Fields WorkFields(WorkKind kind, const WorkFigures& figures) {
  using analysis::CellIf;
  const std::optional<uint64_t> time = analysis::DeviceTime(figures);
  const bool moves = kind >= WorkKind::kCopyToDevice && kind <= WorkKind::kFill;
  return {{"count", figures.count},
          {"count_exact", !figures.count_is_estimated},
          {"failed", figures.failed},
          {"bytes", CellIf(moves, figures.bytes)},
          {"device_s", analysis::TimeCell(time)},
          {"device_error_s", analysis::TimeCell(analysis::DeviceTimeError(figures))},
          {"device_time", CellIf(time.has_value(), analysis::IsMeasured(figures) ? "measured" : "estimated")},
          {"timed", figures.timed},
          {"blocking", figures.blocking},
          {"waiting_s", CellIf(figures.blocking > 0, analysis::Duration{figures.waiting_ns})},
          {"after_one_launch", figures.after_one_launch}};
}

}  // namespace

std::vector<WorkGroup> WorkRows(const analysis::Profile& profile, const View& view,
                                std::vector<WorkGroup> groups) {
  const auto shows_caller = [&](const WorkGroup& group) {
    return group.caller != analysis::kRootFunction && ShowsFunction(profile, view, group.caller);
  };
  std::erase_if(groups, [&](const WorkGroup& group) {
    return !ShowsWork(view, group.symbol) && !shows_caller(group) &&
           std::ranges::none_of(group.by_caller, shows_caller);
  });
  if (view.sort == Sort::kName) std::ranges::stable_sort(groups, {}, &WorkGroup::name);
  if (view.sort == Sort::kCalls)
    std::ranges::stable_sort(groups, std::greater{},
                             [](const WorkGroup& group) { return group.figures.count; });
  return groups;
}

std::vector<const analysis::DeviceWork*> WorkPathRows(const analysis::Profile& profile, const View& view) {
  std::vector<const analysis::DeviceWork*> rows;
  const auto shows = [&](analysis::FunctionId id) { return ShowsFunction(profile, view, id); };
  for (const analysis::DeviceWork& work : profile.device_use.work) {
    if (view.match.empty() || ShowsWork(view, work.symbol) || std::ranges::any_of(work.path, shows))
      rows.push_back(&work);
  }
  if (view.sort == Sort::kName) return rows;
  std::ranges::stable_sort(rows, std::greater{}, [&](const analysis::DeviceWork* work) {
    return view.sort == Sort::kCalls ? work->figures.count : work->figures.covered_ns;
  });
  return rows;
}

std::vector<analysis::DeviceIdle> IdleRows(const analysis::Profile& profile, const View& view) {
  std::vector<analysis::DeviceIdle> rows = profile.device_use.idle;
  std::erase_if(rows, [&](const analysis::DeviceIdle& idle) {
    return !ShowsFunction(profile, view, idle.function) && !ShowsFunction(profile, view, idle.caller);
  });
  return rows;
}

const char* WorkKindName(WorkKind kind) {
  constexpr std::array kNames = {"kernel",       "copy to device", "copy to host", "copy on device",
                                 "copy on host", "fill",           "graph",        "wait"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string DeviceTitle(const analysis::Device& device) {
  return absl::StrCat(device.model, " (device ", device.users.front().number, ")");
}

std::string UsersOf(const analysis::Device& device) {
  std::set<uint32_t> ranks;
  for (const analysis::DeviceUser& user : device.users) {
    if (user.rank) ranks.insert(*user.rank);
  }
  if (ranks.size() == device.users.size()) return RankList(ranks).Text();
  return device.users.size() == 1 ? absl::StrCat("process ", device.users.front().pid)
                                  : absl::StrCat(device.users.size(), " processes");
}

Fields LoadFields(const analysis::DeviceLoad& load) {
  using analysis::CellIf;
  const bool known = load.share().has_value();
  return {{"busy_s", CellIf(known, analysis::Duration{load.busy_ns})},
          {"busy_error_s", CellIf(known, analysis::Duration{load.error_ns})},
          {"active_s", analysis::Duration{load.active_ns}},
          {"run_s", analysis::Duration{load.run_ns}},
          {"busy_share", analysis::CellOf(load.share())},
          {"busy_time", CellIf(known, load.is_measured ? "measured" : "estimated")}};
}

Fields DeviceFields(const analysis::Device& device) {
  const analysis::DeviceLoad load = analysis::LoadOf(device);
  Fields fields = {
      {"model", device.model},      {"interface", device.api == format::DeviceApi::kCuda ? "cuda" : "openmp"},
      {"host", device.host},        {"number", uint64_t{device.users.front().number}},
      {"used_by", UsersOf(device)}, {"shared", load.is_shared}};
  AppendFields(fields, LoadFields(load));
  return fields;
}

Fields DeviceUserFields(const analysis::DeviceUser& user) {
  Fields fields = {{"rank", analysis::CellOf(user.rank)}, {"pid", user.pid}, {"number", user.number}};
  AppendFields(fields, LoadFields(analysis::LoadOf(user)));
  return fields;
}

Fields WorkGroupFields(const analysis::Profile& profile, const WorkGroup& group) {
  Fields fields = {{"kind", WorkKindName(group.kind)}, {"name", group.name}, {"symbol", group.symbol}};
  if (group.by_caller.empty()) fields.push_back({"caller", profile.functions[group.caller].name});
  AppendFields(fields, WorkFields(group.kind, group.figures));
  return fields;
}

Fields WorkPathFields(const analysis::Profile& profile, const analysis::DeviceWork& work) {
  Fields fields = WorkGroupFields(
      profile, {work.kind, work.symbol, analysis::KernelName(work.symbol), work.caller, work.figures, {}});
  fields.push_back({"path", profile.NamesOf(work.path)});
  return fields;
}

Fields IdleFields(const analysis::Profile& profile, const analysis::DeviceIdle& idle) {
  return {{"function", profile.functions[idle.function].name},
          {"caller", profile.functions[idle.caller].name},
          {"sampled_s", analysis::Duration{idle.ns}},
          {"samples", idle.samples}};
}

}  // namespace flip::report
