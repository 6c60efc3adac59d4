#include "analysis/graph/binary/indirect_calls.h"

#include <algorithm>

#include "base/lists.h"

namespace flip::analysis {
namespace {

// Before its slots, a vtable has the distance to the top of the object and a pointer to the type's
// description, which is null under -fno-rtti.
class VtableFinder {
 public:
  struct Slot {
    uint64_t offset = 0;
    bool certain = false;
  };

  VtableFinder(const ModuleFile& file, std::span<const LinkerSymbol> symbols,
               std::span<const DataPointer> pointers)
      : file_(file), pointers_(pointers) {
    for (const LinkerSymbol& symbol : symbols) {
      if (!symbol.defined) continue;
      if (symbol.name.starts_with("_ZTV") || symbol.name.starts_with("_ZTC")) {
        ends_[symbol.address + symbol.size] = symbol.address;
      }
      names_local_data_ |= symbol.type == STT_FILE;
    }
  }

  // To be asked about each pointer to code, in rising order.
  std::optional<Slot> SlotAt(uint64_t at) {
    const auto symbol = ends_.upper_bound(at);
    const bool named = symbol != ends_.end() && symbol->second <= at;
    const bool goes_on = at == previous_ + kWord;
    // GCC leaves the two slots of an abstract class's destructor null.
    const uint64_t before_nulls = IsNull(at - kWord) && IsNull(at - 2 * kWord) ? at - 2 * kWord : at;
    if (FollowsType(before_nulls)) {
      start_ = before_nulls;
      certain_ = true;
    } else if (start_ && !goes_on && before_nulls == previous_ + kWord && named &&
               symbol->second <= *start_ && FollowsType(*start_)) {
      certain_ = true;
    } else if (!goes_on) {
      const bool shaped = IsNull(at - kWord) && IsDistanceToTop(at - 2 * kWord);
      start_ = shaped && (named || !names_local_data_) ? std::optional(at) : std::nullopt;
      certain_ = named;
    }
    previous_ = at;
    return start_ ? std::optional(Slot{at - *start_, certain_}) : std::nullopt;
  }

 private:
  [[nodiscard]] bool IsNull(uint64_t at) const {
    return file_.WordAt(at) == 0 && FindPointer(pointers_, at) == nullptr;
  }
  [[nodiscard]] bool IsDistanceToTop(uint64_t at) const {
    return file_.WordAt(at).value_or(1) <= 0 && FindPointer(pointers_, at) == nullptr;
  }
  [[nodiscard]] bool PointsToData(uint64_t at) const {
    const DataPointer* pointer = FindPointer(pointers_, at);
    return pointer != nullptr && !pointer->to_code;
  }

  // A type's description starts with pointers to a vtable and to a name.
  [[nodiscard]] bool FollowsType(uint64_t at) const {
    const DataPointer* type = FindPointer(pointers_, at - kWord);
    if (type == nullptr || type->to_code || !IsDistanceToTop(at - 2 * kWord)) return false;
    if (!type->symbol.empty()) return type->symbol.starts_with("_ZTI");
    return PointsToData(type->address) && PointsToData(type->address + kWord);
  }

  const ModuleFile& file_;
  std::span<const DataPointer> pointers_;
  std::map<uint64_t, uint64_t> ends_;  // Of the vtables that symbols name, with their starts.
  bool names_local_data_ = false;
  uint64_t previous_ = 0;
  std::optional<uint64_t> start_;
  bool certain_ = false;
};

// C calls `object->operations->read(object)` with the very instructions of a virtual call.
bool MayBeWrittenInC(const GraphFunction& function) {
  return !function.symbol.starts_with("_Z") && function.symbol != "main";
}

}  // namespace

void IndirectCalls::AddData(const ModuleFile& file, std::span<const LinkerSymbol> symbols,
                            std::span<const DataPointer> pointers, const FunctionOf& function_of) {
  VtableFinder vtables(file, symbols, pointers);
  for (const DataPointer& pointer : pointers) {
    if (!pointer.to_code || pointer.in_got) continue;
    const std::optional<VtableFinder::Slot> slot = vtables.SlotAt(pointer.at);
    const std::optional<GraphIndex> function = function_of(pointer);
    if (!function) continue;
    if (slot) slots_[slot->offset].targets.push_back(*function);
    if (!slot || !slot->certain) AddAddressTaken(*function);
  }
}

void IndirectCalls::AssignCallers(const CallGraph& graph) {
  for (const auto& [caller, target] : calls_) {
    const bool is_virtual = target.kind == Target::Kind::kVirtualSlot;
    for (const uint64_t offset : {target.number, target.alternative.value_or(target.number)}) {
      const auto slot = slots_.find(offset);
      if (target.has_offset() && slot != slots_.end()) slot->second.callers.push_back(caller);
    }
    if (!is_virtual || MayBeWrittenInC(graph.functions[caller]) || slots_.empty()) {
      address_taken_.callers.push_back(caller);
    }
  }
}

size_t IndirectCalls::Connect(CallGraph& graph) {
  AssignCallers(graph);
  std::vector<Group*> groups = {&address_taken_};
  for (auto& [offset, group] : slots_) groups.push_back(&group);
  for (Group* group : groups) {
    SortAndDropRepeats(group->callers);
    SortAndDropRepeats(group->targets);
  }
  std::ranges::stable_sort(groups, {}, [](const Group* group) { return group->targets.size(); });

  size_t room = kMaxPossibleCalls;
  std::vector<GraphIndex> left_out;
  for (const Group* group : groups) {
    const size_t count = group->callers.size() * group->targets.size();
    if (count > room) {
      left_out.insert(left_out.end(), group->callers.begin(), group->callers.end());
      continue;
    }
    room -= count;
    for (const GraphIndex caller : group->callers) {
      std::vector<GraphCall>& calls = graph.functions[caller].calls;
      for (const GraphIndex target : group->targets) calls.push_back({.callee = target, .possible = true});
    }
  }
  SortAndDropRepeats(left_out);
  return left_out.size();
}

}  // namespace flip::analysis
