#include "analysis/merger.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/attribution.h"
#include "base/error.h"

namespace flip::analysis {
namespace {

using format::FunctionKey;
using format::Tier;

// A large tree's table misses the cache on every lookup, unless it is asked this far ahead.
constexpr size_t kPrefetchPlaces = 16;

bool IsLibcStart(std::string_view symbol) { return symbol.starts_with("__libc_start_"); }

bool IsStartupSymbol(std::string_view symbol) {
  constexpr std::array<std::string_view, 12> kSymbols = {
      "_start",       "start_thread",  "clone",     "clone3",         "__clone",  "__clone3",
      "__GI___clone", "__GI___clone3", "_dl_start", "_dl_start_user", "_dl_init", "call_init"};
  return IsLibcStart(symbol) || std::ranges::find(kSymbols, symbol) != kSymbols.end();
}

bool IsLibcOrLoader(std::string_view module) {
  return module.starts_with("libc.so") || module.starts_with("ld-linux") || module.starts_with("ld.so");
}

// A function that is off in one process still shows what the others saw of it.
Tier LessTelling(Tier a, Tier b) {
  constexpr std::array kOrder = {Tier::kSampled, Tier::kCounted, Tier::kTimed, Tier::kOff};
  return *std::ranges::find_if(kOrder, [&](Tier tier) { return tier == a || tier == b; });
}

// What one process knows about a function.
struct LocalFunction {
  FunctionId id = kRootFunction;
  bool has_sleds : 1 = false;
  bool off : 1 = false;
  bool named : 1 = false;
  bool looks_like_startup : 1 = false;
  bool is_libc_start : 1 = false;
};

struct LocalCalls {
  uint64_t counted = 0;
  uint64_t timed = 0;
};

// Where a thread's place lies in the merged tree.
struct Position {
  LocalFunction function;  // A copy, which saves a large tree several cache misses for each place.
  NodeIndex own = kRootNode;
  NodeIndex callees = kRootNode;  // The node that its callees hang under.
  bool has_figures = false;
  bool has_callees = false;  // With figures, at any depth.
  bool calls_libc_start = false;
  bool in_startup = false;  // So is every frame above it.
};

}  // namespace

class Merger::ProcessMerger {
 public:
  ProcessMerger(Merger& merger, const format::ProcessFile& file)
      : merger_(merger), totals_(merger.totals_), file_(file) {}

  void Merge() {
    for (const format::Module& module : file_.modules) modules_.push_back(merger_.InternModule(module));
    AddFunctions();
    AddProcess();
    for (const format::Thread& thread : file_.threads) {
      AddCosts(thread.record);
      AddTree(thread);
      for (const format::CountRecord& count : thread.counts)
        AddSaturating(calls_[Local(count.function).id].counted, count.calls);
    }
    for (const format::FunctionRecord& record : file_.functions) AddCalls(record);
  }

 private:
  LocalFunction& Local(FunctionKey key) {
    const auto [entry, is_new] = functions_.try_emplace(key);
    LocalFunction& function = entry->second;
    if (!is_new) return function;
    if (key == FunctionKey::kUnknownCallers) {
      function.id = kUnknownCallers;
    } else if (key == FunctionKey::kUnknownCode) {
      function.id = kUnknownCode;
    } else if (key != FunctionKey::kRoot) {
      const uint32_t module = modules_[format::ModuleOf(key)];
      function.id = merger_.InternFunction(module, format::AddressOf(key));
      function.looks_like_startup = IsLibcOrLoader(totals_.modules[module].name);
    }
    return function;
  }

  void AddFunctions() {
    functions_.reserve(file_.functions.size());
    for (const format::FunctionRecord& record : file_.functions) {
      LocalFunction& function = Local(record.function);
      function.has_sleds = true;
      function.off = record.tier == Tier::kOff;
    }
    for (const format::Symbol& symbol : file_.symbols) {
      LocalFunction& function = Local(symbol.record.function);
      function.looks_like_startup =
          IsStartupSymbol(symbol.name) || (function.named && function.looks_like_startup);
      function.is_libc_start = function.is_libc_start || IsLibcStart(symbol.name);
      function.named = true;
      totals_.functions[function.id].symbols[symbol.name] |= symbol.record.global != 0;
    }
  }

  // For a frame with only start-up frames above it. A stripped program's _start is known by its callee.
  static bool IsStartup(const LocalFunction& function, bool calls_libc_start) {
    return !function.has_sleds && function.id >= kFirstRealFunction &&
           (function.looks_like_startup || calls_libc_start);
  }

  Stack StackOf(const format::Thread& thread) {
    std::span<const format::StackFrameRecord> frames = thread.stack;
    while (frames.size() > 1) {
      const bool calls_libc_start = Local(frames[1].function).is_libc_start;
      if (!IsStartup(Local(frames[0].function), calls_libc_start)) break;
      frames = frames.subspan(1);
    }
    Stack stack{.tid = thread.record.tid, .frames = {}};
    for (const format::StackFrameRecord& frame : frames) stack.frames.push_back(Local(frame.function).id);
    return stack;
  }

  void AddProcess() {
    const format::ProcessRecord& record = file_.record;
    const absl::string_view words = absl::StripSuffix(file_.command_line, absl::string_view("\0", 1));
    Process process{
        .start_unix_ns = record.start_unix_ns,
        .host = file_.host,
        .pid = record.pid,
        .wall_ns = record.wall_ns,
        .command = absl::StrSplit(words.empty() ? file_.program : words, '\0'),
        .engine = file_.engine,
        .clock = file_.clock,
        .target = record.target < 0 ? std::nullopt : std::optional(record.target),
        .ending = record.ending,
        .signal = record.ending == format::Ending::kSignal ? record.signal : 0,
        .stacks = {},
    };
    for (const format::Thread& thread : file_.threads) {
      if (!process.complete() && thread.record.running != 0) process.stacks.push_back(StackOf(thread));
    }
    totals_.processes.push_back(std::move(process));
    AddSaturating(totals_.overhead.startup_ns, record.startup_ns);
    AddSaturating(totals_.overhead.writing_ns, record.writing_ns);
    for (const format::Warning& warning : file_.warnings) {
      AddSaturating(totals_.warnings[warning.message], warning.record.occurrences);
    }
  }

  void AddCosts(const format::ThreadRecord& thread) {
    AddSaturating(totals_.threads, thread.threads);
    AddSaturating(totals_.lost_events, thread.lost_events);
    lost_events_ = lost_events_ || thread.lost_events > 0;
    Overhead& overhead = totals_.overhead;
    AddSaturating(overhead.calls_ns, thread.calls_ns);
    AddSaturating(overhead.control_ns, thread.control_ns);
    AddSaturating(overhead.sampling_ns, thread.sampling_ns);
    uint64_t program_ns = thread.cpu_ns;
    for (const uint64_t part : {thread.calls_ns, thread.control_ns, thread.sampling_ns}) {
      program_ns -= std::min(program_ns, part);
    }
    AddSaturating(overhead.program_ns, program_ns);
  }

  std::vector<Position> SurveyPlaces(const format::Thread& thread, std::span<const Share> shares) {
    std::vector<Position> positions(thread.places.size());
    for (const format::TimingRecord& timing : thread.timings) {
      if (timing.calls > 0 || timing.self_ns > 0) positions[timing.place].has_figures = true;
    }
    for (const Share& share : shares) positions[share.to].has_figures = true;
    for (size_t i = 0; i < positions.size(); ++i) positions[i].function = Local(thread.places[i].function);
    for (size_t i = positions.size(); i-- > 0;) {
      const Position& position = positions[i];
      if (i == 0 || !(position.has_figures || position.has_callees)) continue;
      Position& parent = positions[thread.places[i].parent];
      parent.has_callees = true;
      if (position.function.is_libc_start) parent.calls_libc_start = true;
    }
    return positions;
  }

  // Places without figures are left out, and so are those that are off or belong to start-up.
  void InternPlaces(const format::Thread& thread, std::vector<Position>& positions) {
    if (!positions.empty()) positions[0].in_startup = true;
    if (totals_.nodes.size() == 1) {
      totals_.nodes.reserve(positions.size());
      merger_.node_indices_.reserve(positions.size());
    }
    for (size_t i = 1; i < positions.size(); ++i) {
      if (const size_t later = i + kPrefetchPlaces; later < positions.size()) {
        const NodeIndex likely_parent = positions[thread.places[later].parent].callees;
        merger_.node_indices_.prefetch({likely_parent, positions[later].function.id});
      }
      Position& position = positions[i];
      if (!position.has_figures && !position.has_callees) continue;
      const Position& parent = positions[thread.places[i].parent];
      const LocalFunction& function = position.function;
      position.in_startup = parent.in_startup && IsStartup(function, position.calls_libc_start);
      position.own = position.callees = parent.callees;
      if (function.off) continue;

      const bool keeps_figures = position.has_figures && function.id != kUnknownCallers;
      const bool keeps_callees = position.has_callees && !position.in_startup;
      if (!keeps_figures && !keeps_callees) continue;
      const NodeIndex node = merger_.InternNode(parent.callees, function.id);
      totals_.nodes[node].recursive |= thread.places[i].recursive != 0;
      if (keeps_figures) position.own = node;
      if (keeps_callees) position.callees = node;
    }
  }

  // Unknown callers are no function, so time that would stay with them is unattributed.
  NodeTotals& OwnerOf(const Position& position) {
    NodeTotals& node = totals_.nodes[position.own];
    return node.function == kUnknownCallers ? totals_.nodes[kRootNode] : node;
  }

  void AddTree(const format::Thread& thread) {
    const std::vector<Share> shares = ShareOutTime(thread);
    std::vector<Position> positions = SurveyPlaces(thread, shares);
    InternPlaces(thread, positions);

    for (const format::TimingRecord& timing : thread.timings) {
      const Position& position = positions[timing.place];
      const LocalFunction& function = position.function;
      if ((timing.calls == 0 && timing.self_ns <= 0) || function.id < kFirstRealFunction || function.off)
        continue;
      NodeTotals& node = totals_.nodes[position.own];
      node.timed = true;
      AddSaturating(node.timed_calls, timing.calls);
      AddSaturating(calls_[function.id].timed, timing.calls);
    }
    for (const Share& share : shares) {
      // Every other sum of times is part of this one.
      if (__builtin_add_overflow(totals_.total_ns, share.ns, &totals_.total_ns)) {
        throw Error("the threads' times add up to over 584 years; report on fewer process files at once");
      }
      NodeTotals& from = OwnerOf(positions[share.from]);
      NodeTotals& to = OwnerOf(positions[share.to]);
      to.self_ns += share.ns;
      AddSaturating(to.samples, share.samples);
      if (&from != &to) from.self_is_shared = to.self_is_shared = true;
      if (from.function != to.function) {
        totals_.functions[from.function].self_is_shared = totals_.functions[to.function].self_is_shared =
            true;
      }
    }
  }

  void AddCalls(const format::FunctionRecord& record) {
    const FunctionId id = Local(record.function).id;
    const LocalCalls calls = std::exchange(calls_[id], {});
    FunctionTotals& sums = totals_.functions[id];
    sums.tier = LessTelling(sums.tier.value_or(record.tier), record.tier);
    AddSaturating(sums.tier_changes, record.tier_changes);
    // A snapshot reads counts and timings at different moments, so either may be slightly ahead.
    AddSaturating(sums.calls, std::max(calls.counted, calls.timed));
    const bool always_timed = record.tier == Tier::kTimed && record.tier_changes == 0 && !lost_events_;
    sums.has_untimed_calls |= calls.counted > calls.timed && !always_timed;
    sums.calls_are_lower_bound |= record.calls_are_lower_bound != 0 || record.tier == Tier::kOff;
  }

  Merger& merger_;
  Totals& totals_;
  const format::ProcessFile& file_;
  std::vector<uint32_t> modules_;
  absl::flat_hash_map<FunctionKey, LocalFunction> functions_;
  absl::flat_hash_map<FunctionId, LocalCalls> calls_;
  bool lost_events_ = false;
};

void Merger::Add(const format::ProcessFile& file) { ProcessMerger(*this, file).Merge(); }

// Hosts may keep one binary in different directories, so the whole path counts only without a build id.
uint32_t Merger::InternModule(const format::Module& module) {
  const std::string name = module.path.substr(module.path.rfind('/') + 1);
  const auto [entry, is_new] = module_ids_.try_emplace(
      {module.build_id, module.build_id.empty() ? module.path : name}, totals_.modules.size());
  if (is_new) totals_.modules.push_back({.name = name, .path = module.path, .build_id = module.build_id});
  Module& merged = totals_.modules[entry->second];
  merged.path = std::min(merged.path, module.path);
  merged.sled_functions = std::max(merged.sled_functions, module.record.sled_functions);
  return entry->second;
}

FunctionId Merger::InternFunction(uint32_t module, uint32_t address) {
  const auto [entry, is_new] = function_ids_.try_emplace({module, address}, totals_.functions.size());
  if (is_new) {
    FunctionTotals& function = totals_.functions.emplace_back();
    function.module = module;
    function.address = address;
  }
  return entry->second;
}

NodeIndex Merger::InternNode(NodeIndex parent, FunctionId function) {
  const auto [entry, is_new] = node_indices_.try_emplace({parent, function}, totals_.nodes.size());
  if (is_new) totals_.nodes.push_back({.function = function, .parent = parent});
  return entry->second;
}

}  // namespace flip::analysis
