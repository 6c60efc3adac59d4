#include "analysis/graph/binary/inlining.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "analysis/run/names/lookup.h"
#include "base/elf/dwarf_entries.h"
#include "base/elf/dwarf_file.h"
#include "base/names/demangle.h"
#include "base/text.h"

namespace flip::analysis {
namespace {

constexpr int kMaxNesting = 1000;

bool IsSystemHeader(std::string_view file) {
  constexpr std::array<std::string_view, 5> kPlaces = {"/usr/include/", "/usr/local/include/",
                                                       "/include/c++/", "/lib/gcc/", "/lib/clang/"};
  return std::ranges::any_of(kPlaces, [file](std::string_view place) { return HasPart(file, place); });
}

void SetFile(GraphFunction& function, std::string file) {
  function.in_system_header = IsSystemHeader(file);
  function.file = std::move(file);
}

bool IsCxx(std::string_view symbol) { return symbol.starts_with("_Z"); }

// Static functions, and those in an unnamed namespace.
bool IsPrivateToUnit(const Body& body, std::string_view symbol) {
  return body.binding == STB_LOCAL &&
         (!IsCxx(symbol) || symbol.starts_with("_ZL") || symbol.find("_GLOBAL__N") != symbol.npos);
}

bool IsTemplate(std::string_view symbol) {
  const std::string name = ElideBrackets(Demangle(symbol), '(', ')', "");
  return ElideBrackets(name, '<', '>', "") != name;
}

// Only inline functions and templates are weak in C++, and a template need not be inline.
std::optional<bool> InlineByLinkage(const Body& body, const std::string& symbol) {
  if (body.binding == STB_GLOBAL || (body.binding == STB_WEAK && !IsCxx(symbol))) return false;
  return body.binding == STB_WEAK && !IsTemplate(symbol) ? std::optional(true) : std::nullopt;
}

// `size` for `Grid<int>::size() const`, which is all that -gline-tables-only records.
std::string Unqualified(std::string_view symbol) {
  const std::string bare = BareName(Demangle(WithoutCloneSuffix(symbol)));
  const size_t scope = bare.rfind("::");
  return scope == std::string::npos ? bare : bare.substr(scope + 2);
}

// A survey hides the functions that are declared inline, and the linker then makes their symbols local. In a
// library a version script may have done that too, so there it counts only where nothing else can tell.
bool IsHiddenAsInline(const Body& body, const std::string& symbol, Dwarf_Die& origin, bool in_program) {
  if (body.binding != STB_LOCAL || dwarf_hasattr_integrate(&origin, DW_AT_external) == 0) return false;
  const std::string_view flags = ProducerOf(origin);
  return flags.find("-fvisibility-inlines-hidden") != flags.npos &&
         flags.find("-fvisibility=") == flags.npos && WithoutCloneSuffix(symbol) == symbol &&
         (in_program || IsTemplate(symbol));
}

class InliningReader {
 public:
  InliningReader(CallGraph& graph, GraphIndex first, const Bodies& bodies, SharedFunctions& shared,
                 const std::string& path)
      : graph_(graph),
        first_(first),
        bodies_(bodies),
        shared_(shared),
        dwarf_(path),
        unit_of_body_(bodies.all().size()),
        in_program_(std::ranges::any_of(
            bodies.all(), [](const Body& body) { return std::ranges::count(body.names, "main") > 0; })) {}

  void Read() {
    Dwarf_CU* unit = nullptr;
    uint8_t type = 0;
    Dwarf_Die die;
    Dwarf_Die split_die;
    while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, &type, &die, &split_die) == 0) {
      if (type == DW_UT_compile) {
        ReadUnit(die, die);
      } else if (type == DW_UT_skeleton && split_die.addr != nullptr) {
        ReadUnit(die, split_die);
      }
    }
    if (!copies_.empty()) IndexNames();
    Connect();
  }

 private:
  // A function's own code, or a copy that was inlined into `outer`.
  struct Copy {
    std::optional<size_t> outer;
    GraphIndex host;  // The function whose body holds it.
    GraphIndex function;
    Dwarf_Die origin;
    const void* unit;
  };
  using BodiesByName = std::unordered_multimap<std::string, size_t>;

  void ReadUnit(Dwarf_Die& ranges, Dwarf_Die& unit) {
    const std::span<const Body> all = bodies_.all();
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&ranges, next, &base, &start, &end)) > 0;) {
      if (start <= 1) continue;  // Linkers move the ranges of dropped code there.
      for (size_t index = std::ranges::lower_bound(all, start, {}, &Body::address) - all.begin();
           index < all.size() && all[index].address() < end; ++index) {
        unit_of_body_[index] = unit.addr;
        std::optional<bool>& inlined = graph_.functions[first_ + index].inlined;
        inlined = inlined.value_or(false);
      }
    }
    ReadChildren(unit, unit.addr, std::nullopt, 0);
  }

  void ReadChildren(Dwarf_Die& parent, const void* unit, std::optional<size_t> outer, int depth) {
    Dwarf_Die die;
    if (depth > kMaxNesting || dwarf_child(&parent, &die) != 0) return;
    do {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_subprogram) {
        if (dwarf_hasattr(&die, DW_AT_inline) != 0) abstract_.push_back({std::nullopt, 0, 0, die, unit});
        ReadChildren(die, unit, AddOwnCode(die, unit), depth + 1);
      } else if (tag == DW_TAG_inlined_subroutine) {
        // Code that the linker dropped has no outer copy. Its twin in another unit tells the same.
        if (!outer) continue;
        copies_.push_back({outer, copies_[*outer].host, 0, OriginOf(die), unit});
        ReadChildren(die, unit, copies_.size() - 1, depth + 1);
      } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
                 (depth > 0 && outer && (tag == DW_TAG_class_type || tag == DW_TAG_structure_type))) {
        ReadChildren(die, unit, outer, depth + 1);
      }
    } while (dwarf_siblingof(&die, &die) == 0);
  }

  std::optional<size_t> AddOwnCode(Dwarf_Die& die, const void* unit) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    const auto body =
        dwarf_ranges(&die, 0, &base, &start, &end) > 0 ? bodies_.Containing(start) : std::nullopt;
    if (!body) return std::nullopt;
    Dwarf_Die origin = OriginOf(die);
    by_origin_.emplace(origin.addr, *body);
    const GraphIndex function = first_ + *body;
    GraphFunction& vertex = graph_.functions[function];
    if (IsHiddenAsInline(bodies_.all()[*body], vertex.symbol, origin, in_program_))
      vertex.declared_inline = true;
    SetDeclaration(function, origin);
    copies_.push_back({std::nullopt, function, function, origin, unit});
    return copies_.size() - 1;
  }

  void SetDeclaration(GraphIndex function, Dwarf_Die& origin) {
    if (const auto declared = InlineByAttribute(origin))
      graph_.functions[function].declared_inline = declared;
  }

  void IndexNames() {
    for (size_t index = 0; index < bodies_.all().size(); ++index) {
      const Body& body = bodies_.all()[index];
      for (const std::string_view name : body.names) by_symbol_.emplace(WithoutCloneSuffix(name), index);
      if (!body.names.empty()) by_plain_name_.emplace(Unqualified(body.names.front()), index);
    }
  }

  // The functions with a body that may be the one that `origin` describes.
  std::vector<GraphIndex> BodiesOf(Dwarf_Die& origin, const std::string& symbol, const void* unit) {
    std::vector<GraphIndex> found;
    for (auto [at, end] = by_origin_.equal_range(origin.addr); at != end; ++at)
      found.push_back(first_ + at->second);
    if (!found.empty()) return found;
    const bool exact = !symbol.empty();
    const BodiesByName& index = exact ? by_symbol_ : by_plain_name_;
    const std::string name = exact ? symbol : PlainName(origin);
    for (auto [at, end] = index.equal_range(name); at != end; ++at) {
      const Body& body = bodies_.all()[at->second];
      const bool seen_elsewhere =
          !IsPrivateToUnit(body, body.names.front()) && (exact || body.binding != STB_GLOBAL);
      if (seen_elsewhere || unit_of_body_[at->second] == unit) found.push_back(first_ + at->second);
    }
    return found;
  }

  std::optional<GraphIndex> FunctionWithoutBody(Dwarf_Die& origin, const std::string& symbol) {
    const std::string name = symbol.empty() ? std::string(TextOf(origin, DW_AT_name)) : symbol;
    std::string file = FileOf(origin);
    // A C++ name without its scope or its file would stand for many functions.
    if (name.empty() || (symbol.empty() && file.empty() && IsInCxx(origin))) return std::nullopt;
    int line = 0;
    dwarf_decl_line(&origin, &line);
    const std::string key = symbol.empty() ? name + ' ' + file + ':' + std::to_string(line) : symbol;
    const auto [entry, added] = shared_.try_emplace(key, graph_.functions.size());
    if (added) graph_.functions.emplace_back().symbol = name;
    GraphFunction& function = graph_.functions[entry->second];
    if (function.file.empty()) SetFile(function, std::move(file));
    return entry->second;
  }

  struct Identity {
    std::vector<GraphIndex> candidates;  // Clones of one function, or functions that share a plain name.
    std::optional<GraphIndex> function;  // If there is no doubt.
  };

  Identity Identify(Copy& copy) {
    const std::string symbol = SymbolOf(copy.origin);
    std::vector<GraphIndex> functions = BodiesOf(copy.origin, symbol, copy.unit);
    const bool by_name_alone =
        symbol.empty() && !by_origin_.contains(copy.origin.addr) && IsInCxx(copy.origin);
    if (functions.empty() || by_name_alone) {
      const std::optional<GraphIndex> function = FunctionWithoutBody(copy.origin, symbol);
      if (!function) return {functions, std::nullopt};
      functions = {*function};
    }
    for (const GraphIndex function : functions) SetDeclaration(function, copy.origin);
    // Clones have longer names.
    return {functions, std::ranges::min(functions, {}, [this](GraphIndex function) {
              return std::pair(graph_.functions[function].symbol.size(), function);
            })};
  }

  void Connect() {
    std::unordered_map<const void*, Identity> known;
    for (Copy& copy : copies_) {
      if (!copy.outer) continue;
      const auto [entry, added] = known.try_emplace(copy.origin.addr);
      if (added) entry->second = Identify(copy);
      const auto& [candidates, function] = entry->second;
      for (const GraphIndex candidate : candidates) {
        GraphFunction& inlined = graph_.functions[candidate];
        inlined.inlined = true;
        if (inlined.inlined_into.empty() || inlined.inlined_into.back() != copy.host) {
          inlined.inlined_into.push_back(copy.host);
        }
      }
      const GraphIndex caller = copies_[*copy.outer].function;
      copy.function = function.value_or(caller);
      if (function) graph_.functions[caller].calls.push_back({.callee = *function, .inlined = true});
    }
    // A copy can be optimised away without a trace, but profilers still ask how its function was declared.
    for (Copy& copy : abstract_) {
      if (known.contains(copy.origin.addr) || !InlineByAttribute(copy.origin).value_or(false)) continue;
      const std::optional<GraphIndex> function = Identify(copy).function;
      if (function && !graph_.functions[*function].has_body) graph_.functions[*function].inlined = true;
    }
  }

  CallGraph& graph_;
  GraphIndex first_;
  const Bodies& bodies_;
  SharedFunctions& shared_;
  DwarfFile dwarf_;
  // Units and origins are known by the address of their entry, which is unique across split files.
  std::vector<const void*> unit_of_body_;
  bool in_program_;
  std::unordered_multimap<const void*, size_t> by_origin_;
  BodiesByName by_symbol_;
  BodiesByName by_plain_name_;
  std::vector<Copy> copies_;    // An outer copy comes before those in it.
  std::vector<Copy> abstract_;  // The entries that copies refer to.
};

}  // namespace

void AddSourceFacts(CallGraph& graph, GraphIndex first, const Bodies& bodies, SourceLocator& locator,
                    SharedFunctions& shared) {
  GraphIndex index = first;
  for (const Body& body : bodies.all()) {
    GraphFunction& function = graph.functions[index++];
    if (!function.declared_inline) function.declared_inline = InlineByLinkage(body, function.symbol);
    if (auto location = locator.Locate(body.address())) SetFile(function, std::move(location->file));
  }
  if (locator.has_debug_info())
    InliningReader(graph, first, bodies, shared, std::string(locator.debug_path())).Read();
}

}  // namespace flip::analysis
