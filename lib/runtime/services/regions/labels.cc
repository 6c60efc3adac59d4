#include "runtime/services/regions/labels.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <numeric>

#include "base/names/cut_name.h"
#include "format/record_sink.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/record/threads/events.h"

namespace flip::runtime {
namespace {

using format::Role;

// Labels belong to libflip.so, at addresses beyond its end.
constexpr uint32_t kFirstAddress = 1U << 31;
constexpr FunctionId kFirstNamedLabel = kOtherRegionsLabel + 1;
// A name that is built at run time must not pay for the check again and again.
constexpr uint8_t kMaxLiteralChecks = 32;

struct Iterations {
  std::atomic<uint64_t> count;
  std::atomic<uint64_t> total_cycles;
  std::atomic<uint64_t> inverted_min_cycles;  // So that it starts at 0.
  std::atomic<uint64_t> max_cycles;
};

constinit Mutex mutex;
constinit std::atomic<FunctionId> label_count = kFirstNamedLabel;
constinit uint32_t own_module = 0;
constinit const Orders* label_orders = nullptr;
constinit std::array<std::atomic<uint16_t>, 2 * std::bit_ceil(kFirstSledFunction - 1)> labels_by_hash{};
constinit std::array<std::array<char, kMaxRegionNameBytes>, kFirstSledFunction> names{};
constinit std::array<Iterations, kFirstSledFunction> iterations{};

void Enable(FunctionId label) {
  Function& function = Functions()[label];
  function.key = format::MakeFunctionKey(own_module, kFirstAddress + label);
  // Whoever changes the orders meanwhile either finds the key or is seen here.
  do {
    function.tier = label_orders->TierOf(label);
  } while (function.tier != label_orders->TierOf(label));
}

// Fortran pads names with spaces.
FLIP_COUNTING_CODE std::string_view Normalized(std::string_view name) {
  while (name.ends_with(' ')) name.remove_suffix(1);
  return name.empty() ? "(unnamed region)" : name;
}

// The slot that holds the name's label, or is free for it.
FLIP_COUNTING_CODE std::atomic<uint16_t>& SlotOf(std::string_view name) {
  for (size_t hash = std::hash<std::string_view>()(name);; ++hash) {
    std::atomic<uint16_t>& slot = labels_by_hash[hash % labels_by_hash.size()];
    if (const uint16_t label = slot; label == 0 || HasName(label, name)) return slot;
  }
}

FunctionId Add(ThreadState& thread, std::string_view name) {
  const BlockedSignals blocked;
  const UncountedScope uncounted(&thread);
  const std::lock_guard lock(mutex);
  std::atomic<uint16_t>& slot = SlotOf(name);
  if (slot != 0) return slot;
  const FunctionId label = label_count;
  if (label == kFirstSledFunction) return kOtherRegionsLabel;
  label_heads[label].name_size = name.copy(names[label].data(), name.size());
  Enable(label);
  label_count = label + 1;
  slot = label;
  return label;
}

FLIP_COUNTING_CODE FunctionId FindOrAdd(ThreadState& thread, std::string_view name) {
  const FunctionId label = SlotOf(name);
  // The slot may have been free, and taken by another name since.
  if (label != 0 && HasName(label, name)) return label;
  return label_count < kFirstSledFunction ? Add(thread, name) : kOtherRegionsLabel;
}

// Apart, so that other names do not need its stack.
FLIP_COUNTING_CODE [[gnu::noinline]] FunctionId FindOrAddCut(ThreadState& thread, std::string_view name) {
  return FindOrAdd(thread, CutRegionName(name).text());
}

// A plug-in's constants do not qualify: another may take its place.
bool IsLiteral(const char* name) {
  const Module* module = ModuleAt(reinterpret_cast<uintptr_t>(name));
  if (module == nullptr || module->is_plugin || !module->image) return false;
  const std::optional<ElfSection> constants = module->image->FindSection(".rodata");
  return constants &&
         reinterpret_cast<uintptr_t>(name) - module->bias - constants->address < constants->bytes.size();
}

void RememberIfLiteral(const char* name, FunctionId label) {
  if (IsMetered()) return;  // The short way of a literal name does not settle meters.
  std::atomic<uint8_t>& checks = label_heads[label].literal_checks;
  if (checks.load(std::memory_order_relaxed) >= kMaxLiteralChecks) return;
  ++checks;
  if (IsLiteral(name)) LiteralSlot(name) = reinterpret_cast<uintptr_t>(name) << kLabelBits | label;
}

void Raise(std::atomic<uint64_t>& most, uint64_t value) {
  for (uint64_t seen = most; seen < value && !most.compare_exchange_weak(seen, value);) {
  }
}

}  // namespace

void AddLabelRecords(format::RecordSink& sink) {
  if (!LabelsAreStarted()) return;
  const double ns_per_cycle = NsPerCycle();
  const FunctionId count = label_count;
  for (FunctionId label = kIdleLabel; label < count; ++label) {
    if (IsWait(label) ? !uses_openmp : label == kOtherRegionsLabel && count < kFirstSledFunction) continue;
    const Function& function = Functions()[label];
    const bool is_phase = label_heads[label].is_phase;
    const Role role = IsWait(label) ? Role::kWaiting : is_phase ? Role::kPhase : Role::kRegion;
    sink.Add(format::FunctionRecord{function.key, function.tier_changes, label_orders->TierWhileOn(label),
                                    label_orders->HasMissedCalls(label), 0});
    sink.Add(format::SymbolRecord{function.key, 1, 0}, {NameOf(label)});
    sink.Add(format::RoleRecord{function.key, role, 0});
    const Iterations& timed = iterations[label];
    if (const uint64_t done = is_phase ? timed.count.load() : 0) {
      sink.Add(format::PhaseRecord{function.key, done, CyclesToNs(timed.total_cycles, ns_per_cycle),
                                   CyclesToNs(~timed.inverted_min_cycles, ns_per_cycle),
                                   CyclesToNs(timed.max_cycles, ns_per_cycle)});
    }
  }
}

void StartLabels(const Orders& orders) {
  own_module = (*std::ranges::find_if(Modules(), &Module::is_flip))->index;
  label_orders = &orders;
  for (FunctionId label = kIdleLabel; label < kFirstNamedLabel; ++label) Enable(label);
  label_functions = Functions().data();
}

void ResetLabelsInChild() {
  mutex.ResetInChild();
  ResetIterations();
}

void ResetIterations() {
  for (Iterations& timed : std::span(iterations).first(label_count)) {
    if (timed.count != 0 || timed.max_cycles != 0)
      timed.count = timed.total_cycles = timed.inverted_min_cycles = timed.max_cycles = 0;
  }
}

FLIP_COUNTING_CODE FunctionId LabelOfRegion(ThreadState& thread, std::string_view name) {
  if (const FunctionId label = LabelOfLiteral(name.data(), name.size())) return label;
  const std::string_view normal = Normalized(name);
  const FunctionId label =
      normal.size() > kMaxRegionNameBytes ? FindOrAddCut(thread, normal) : FindOrAdd(thread, normal);
  if (label != kOtherRegionsLabel) {
    if (normal.size() == name.size() && name.size() <= kMaxRegionNameBytes) {
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): only the address is kept
      RememberIfLiteral(name.data(), label);
    }
  } else if (std::atomic<bool>& warned = label_heads[0].warned; !warned && !warned.exchange(true)) {
    Warn({"the program is over the limit of 4,000 region names, so later ones are shown together as ",
          NameOf(label), "; keep counters out of names"});
  }
  return label;
}

std::string_view NameOf(FunctionId label) {
  static constexpr std::array<std::string_view, kFirstNamedLabel> kOwnNames = {"",
                                                                               format::kOpenMpIdle,
                                                                               "(OpenMP barrier)",
                                                                               "(OpenMP end of region)",
                                                                               "(OpenMP task wait)",
                                                                               "(other regions)"};
  if (label < kFirstNamedLabel) return kOwnNames[label];
  return {names[label].data(), label_heads[label].name_size};
}

FLIP_COUNTING_CODE bool HasName(FunctionId label, std::string_view name) {
  if (label_heads[label].name_size != name.size()) return false;
  const auto differs_at = [&]<typename Word>(size_t at, Word known) {
    Word given;
    __builtin_memcpy(&known, &names[label][at], sizeof known);
    __builtin_memcpy(&given, &name[at], sizeof given);
    return known != given;
  };
  size_t at = 0;
  for (; at + sizeof(uint64_t) <= name.size(); at += sizeof(uint64_t)) {
    if (differs_at(at, uint64_t{})) return false;
  }
  for (; at < name.size(); ++at) {
    if (differs_at(at, char{})) return false;
  }
  return true;
}

std::vector<FunctionId> NamedLabels() {
  std::vector<FunctionId> labels(label_count - kFirstNamedLabel);
  std::iota(labels.begin(), labels.end(), kFirstNamedLabel);
  return labels;
}

FunctionId LabelAt(FunctionKey key) {
  const FunctionId label = format::AddressOf(key) - kFirstAddress;
  return label >= kIdleLabel && label < label_count && Functions()[label].key == key ? label : kNoFunction;
}

void NoteLongIteration(FunctionId label, uint64_t cycles) { Raise(iterations[label].max_cycles, cycles); }

// The count comes last, so that a snapshot finds a shortest and a longest time with it.
void AddIteration(FunctionId label, uint64_t cycles) {
  Iterations& timed = iterations[label];
  Raise(timed.inverted_min_cycles, ~cycles);
  Raise(timed.max_cycles, cycles);
  timed.total_cycles += cycles;
  ++timed.count;
}

}  // namespace flip::runtime
