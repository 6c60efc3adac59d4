#include "base/elf/debug_info.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "base/elf/dwarf_entries.h"

namespace flip {
namespace {

constexpr int kMaxScopeDepth = 1000;

uint64_t AddressOf(Dwarf_Line* row) {
  Dwarf_Addr address = 0;
  dwarf_lineaddr(row, &address);
  return address;
}

// Later rows for a function's first address may be of code that is inlined into it.
Dwarf_Line* FirstRowAt(Dwarf_Die& unit, uint64_t address) {
  Dwarf_Lines* rows = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&unit, &rows, &count) != 0) return nullptr;
  size_t first = 0;
  for (size_t end = count; first < end;) {
    const size_t middle = first + (end - first) / 2;
    if (AddressOf(dwarf_onesrcline(rows, middle)) < address) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  for (; first < count && AddressOf(dwarf_onesrcline(rows, first)) == address; ++first) {
    bool ends_sequence = false;
    dwarf_lineendsequence(dwarf_onesrcline(rows, first), &ends_sequence);
    if (!ends_sequence) return dwarf_onesrcline(rows, first);
  }
  return dwarf_getsrc_die(&unit, address);
}

// A unit that is split off into a .dwo file has its entries there.
Dwarf_Die EntriesOf(Dwarf_Die& unit) {
  uint8_t type = 0;
  Dwarf_Die split{};
  dwarf_cu_info(unit.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  return type == DW_UT_skeleton && split.addr != nullptr ? split : unit;
}

std::string NameIn(Dwarf_Die& scope) {
  Dwarf_Die origin = OriginOf(scope);
  std::string symbol = SymbolOf(origin);
  return symbol.empty() ? std::string(TextOf(origin, DW_AT_name)) : symbol;
}

// A cold part comes later in the list, wherever it lies.
std::optional<uint64_t> EntryOf(Dwarf_Die& function) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  return dwarf_ranges(&function, 0, &base, &start, &end) > 0 ? std::optional(start) : std::nullopt;
}

}  // namespace

void DebugInfo::CodeIndex::Add(Dwarf_Die& die) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    // Linkers move the ranges of dropped code to 0 or 1.
    if (start > 1 && start < end) ranges_.push_back({start, end, die});
  }
}

void DebugInfo::CodeIndex::Sort() { std::ranges::sort(ranges_, {}, &Range::start); }

Dwarf_Die* DebugInfo::CodeIndex::Find(uint64_t address) {
  const auto after = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
  return after == ranges_.begin() || address >= std::prev(after)->end ? nullptr : &std::prev(after)->die;
}

DebugInfo::DebugInfo(const std::string& path) : dwarf_(path) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) units_.Add(die);
  units_.Sort();
}

std::optional<SourceLocation> DebugInfo::LocateFunction(uint64_t entry) {
  Dwarf_Die* unit = units_.Find(entry);
  if (unit == nullptr) return std::nullopt;
  Dwarf_Line* row = FirstRowAt(*unit, entry);
  // Where LLVM sees no prologue, as before a sled, a function has no row of its own: the first is that of a
  // statement, which may have been inlined from anywhere. Only then is the slower search of entries needed.
  bool is_statement = false;
  dwarf_lineprologueend(row, &is_statement);
  if (Dwarf_Die* function = is_statement ? FunctionAt(*unit, entry) : nullptr) {
    SourceLocation own = LocationIn(*function, DW_AT_decl_file, DW_AT_decl_line);
    // With -gline-tables-only there are no declarations.
    if (Dwarf_Die* call = own.file.empty() ? InlinedCallAt(*function, entry) : nullptr)
      own = LocationIn(*call, DW_AT_call_file, DW_AT_call_line);
    if (!own.file.empty()) return own;
  }
  return LocationOf(*unit, row);
}

std::vector<SourceFrame> DebugInfo::FramesAt(uint64_t address) {
  Dwarf_Die* unit = units_.Find(address);
  std::optional<SourceLocation> innermost =
      unit != nullptr ? LocationOf(*unit, dwarf_getsrc_die(unit, address)) : std::nullopt;
  if (!innermost) return {};

  std::vector<SourceFrame> frames(1);
  if (Dwarf_Die* scope = FunctionAt(*unit, address)) {
    frames.back().symbol = NameIn(*scope);
    frames.back().entry = EntryOf(*scope);
    while (frames.size() < kMaxScopeDepth && (scope = InlinedCallAt(*scope, address)) != nullptr) {
      frames.back().location = LocationIn(*scope, DW_AT_call_file, DW_AT_call_line);
      frames.push_back({.location = {}, .symbol = NameIn(*scope), .inlined = true, .entry = {}});
    }
  }
  frames.back().location = std::move(*innermost);
  std::ranges::reverse(frames);
  return frames;
}

void DebugInfo::AddChildren(Dwarf_Die& parent, Search search, int depth, CodeIndex& index) {
  Dwarf_Die die;
  if (depth > kMaxScopeDepth || dwarf_child(&parent, &die) != 0) return;
  do {
    const int tag = dwarf_tag(&die);
    if (tag == (search == Search::kInlinedCalls ? DW_TAG_inlined_subroutine : DW_TAG_subprogram))
      index.Add(die);
    if (search == Search::kAllFunctions || tag == DW_TAG_namespace || tag == DW_TAG_module ||
        tag == DW_TAG_lexical_block) {
      AddChildren(die, search, depth + 1, index);
    }
  } while (dwarf_siblingof(&die, &die) == 0);
}

Dwarf_Die* DebugInfo::FindIn(Dwarf_Die& parent, Search search, Indices& indices, uint64_t address) {
  const auto [entry, added] = indices.try_emplace(parent.addr);
  if (added) {
    AddChildren(parent, search, 0, entry->second);
    entry->second.Sort();
  }
  return entry->second.Find(address);
}

// GCC puts lambdas, OpenMP's regions and Fortran's internal procedures inside their parent's entry. Finding
// those takes a walk over all entries of the unit.
Dwarf_Die* DebugInfo::FunctionAt(Dwarf_Die& unit, uint64_t address) {
  Dwarf_Die entries = EntriesOf(unit);
  Dwarf_Die* function = FindIn(entries, Search::kOuterFunctions, outer_functions_, address);
  return function != nullptr ? function : FindIn(entries, Search::kAllFunctions, all_functions_, address);
}

Dwarf_Die* DebugInfo::InlinedCallAt(Dwarf_Die& scope, uint64_t address) {
  return FindIn(scope, Search::kInlinedCalls, inlined_calls_, address);
}

SourceLocation DebugInfo::LocationIn(Dwarf_Die& die, int file_attribute, int line_attribute) {
  Dwarf_Die unit;
  const char* file = FileNamedBy(die, file_attribute, unit);
  if (file == nullptr) return {};
  Dwarf_Attribute attribute;
  Dwarf_Word line = 0;
  dwarf_formudata(dwarf_attr_integrate(&die, line_attribute, &attribute), &line);
  return {.file = FullPath(unit, file), .line = static_cast<uint32_t>(line)};
}

std::optional<SourceLocation> DebugInfo::LocationOf(Dwarf_Die& unit, Dwarf_Line* row) {
  const char* file = dwarf_linesrc(row, nullptr, nullptr);
  int line = 0;
  if (file == nullptr || dwarf_lineno(row, &line) != 0) return std::nullopt;
  return SourceLocation{.file = FullPath(unit, file), .line = static_cast<uint32_t>(line)};
}

const std::string& DebugInfo::FullPath(Dwarf_Die& unit, const char* file) {
  const auto [entry, added] = full_paths_.try_emplace(file);
  if (added) entry->second = PathIn(unit, file).lexically_normal();
  return entry->second;
}

}  // namespace flip
