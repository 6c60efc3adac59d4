// Reads MetaCG 2 and 4 as a stream, since a document of a million edges would take gigabytes.

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <elf.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "analysis/graph/load_graph.h"
#include "analysis/graph/metacg_schema.h"
#include "base/error.h"
#include "base/lists.h"
#include "base/mapped_file.h"
#include "base/text.h"

namespace flip::analysis {
namespace metacg {
namespace {

constexpr size_t kMaxBytes = size_t{2} << 30;
constexpr size_t kMaxNesting = 64;
constexpr size_t kMaxFunctions = 2'000'000;
constexpr size_t kMaxCalls = 20'000'000;
constexpr const char* kRemedy = "correct the file, or write it again with flip graph or MetaCG";
constexpr const char* kSmallerGraph = "make a graph of fewer libraries";

const char* NameOf(Type type) {
  constexpr std::array kNames = {
      "an object",    "an array", "an array or an object", "a string", "a whole number from 0 to 4294967295",
      "true or false"};
  return kNames[static_cast<size_t>(type)];
}

// Tells how far the parser has read, which it says itself only of a fault in the syntax.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  reference operator*() const { return **at; }
  Cursor& operator++() {
    ++*at;
    return *this;
  }
  bool operator==(const Cursor& other) const { return *at == *other.at; }

  const char** at;
};

enum class Layout : uint8_t {
  kVersion4,  // `nodes` and `meta` in `_CG` are no functions.
  kVersion2,
  kHeaderOnly,
};

class Reader {
 public:
  Reader(std::string_view text, const std::string& path, Layout layout)
      : text_(text), path_(path), layout_(layout), at_(text.data()) {}

  void Parse() {
    const char* end = text_.data() + text_.size();
    nlohmann::json::sax_parse(Cursor{&at_}, Cursor{&end}, this);
  }

  // Throws unless it is 2 or 4.
  [[nodiscard]] int Version() const {
    if (!version_)
      throw Error(absl::StrCat(path_, " has no _MetaCG.version, so it is no MetaCG file; ", kRemedy));
    const std::string major = version_->substr(0, version_->find('.'));
    if (major == "2" || major == "4") return major[0] - '0';
    throw Error(absl::StrCat(path_, " is MetaCG version ", Quoted(*version_),
                             ", and FLIP reads 2 and 4; write it again in one of those"));
  }

  [[nodiscard]] bool met_version_4_keys() const { return met_version_4_keys_; }

  CallGraph Finish() && {
    if (!has_graph_) throw Error(absl::StrCat(path_, " has no _CG, so it is no MetaCG file; ", kRemedy));
    DefineMissing();
    const auto nameless = std::ranges::find_if(ids_, [](const Id& id) { return id.nameless_at != nullptr; });
    if (Version() == 4 && nameless != ids_.end())
      Fail(nameless->nameless_at, "this node has no functionName");
    for (GraphFunction& function : graph_.functions) {
      for (GraphCall& call : function.calls) call.callee = ids_[call.callee].function.value();
      MergeCalls(function.calls);
      for (GraphCall& call : function.calls) {
        call.direct |= !call.tail && !call.possible && !call.observed && !call.inlined;
      }
      for (GraphIndex& host : function.inlined_into) host = ids_[host].function.value();
      SortAndDropRepeats(function.inlined_into);
      // Another program may keep the nodes as they are and drop the list of modules.
      if (graph_.modules.empty()) function.module.reset();
    }
    if (!graph_.modules.empty() && highest_module_ >= graph_.modules.size()) {
      Fail(highest_module_at_, absl::StrCat("module ", highest_module_, " is not in flip.modules"));
    }
    if (!overrides_.empty()) AddOverriders();
    return std::move(graph_);
  }

  // The parser's events. Null stands for a missing value.
  bool null() { return true; }
  bool boolean(bool value) {
    const Rule& rule = Expect(Type::kBoolean);
    if (rule.part == kFlag) function().*rule.flag = value;
    if (rule.part == kKnownFlag) function().*rule.known_flag = value;
    return true;
  }
  bool number_unsigned(uint64_t value) {
    const Rule& rule = Expect(value <= std::numeric_limits<uint32_t>::max() ? Type::kCount : Type::kOther);
    if (rule.part == kCount) function().*rule.count = value;
    if (rule.part == kSledFunctions) graph_.modules.back().sled_functions = value;
    if (rule.part == kModuleIndex) SetModule(value);
    return true;
  }
  bool number_integer(int64_t /*value*/) { return Unusable(); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return Unusable(); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return Unusable(); }
  bool string(std::string& value) {
    TakeString(Expect(Type::kString).part, value);
    return layout_ != Layout::kHeaderOnly || !version_;
  }
  bool start_object(size_t /*size*/) { return Open(Type::kObject); }
  bool start_array(size_t /*size*/) { return Open(Type::kArray); }
  bool end_object() { return Close(); }
  bool end_array() { return Close(); }
  bool key(std::string& key) {
    Level& level = levels_.back();
    if (level.rule->part == kCallees) {
      AddCall(key, nullptr);
    } else if (level.rule->part != kIgnored) {
      level.member = &RuleFor(level.rule->part, key);
      level.key = key;
    }
    return true;
  }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) {
    const bool cut_off = at_ == text_.data() + text_.size() && levels_.size() > 1;
    Fail(at_, cut_off ? "the file ends before its JSON is complete" : "this is not JSON in UTF-8");
  }

 private:
  struct Level {
    const Rule* rule;
    const Rule* member;  // For the value that comes next.
    std::string key;
  };
  struct Id {
    std::optional<GraphIndex> function;
    const char* first_use;
    const char* nameless_at = nullptr;  // Its definition, until that gives a name.
  };

  [[noreturn]] void Fail(const char* at, const std::string& fault, const char* remedy = kRemedy) const {
    const std::string_view before = text_.substr(0, std::max<ptrdiff_t>(at - text_.data() - 1, 0));
    throw Error(absl::StrCat(path_, ":", std::ranges::count(before, '\n') + 1, ":",
                             before.size() - before.rfind('\n'), ": ", fault, "; ", remedy));
  }

  const Rule& RuleFor(Part parent, std::string_view key) {
    if (parent == kGraph && layout_ == Layout::kHeaderOnly) return kIgnore;
    if (parent == kGraph && layout_ == Layout::kVersion2) parent = kNodes;
    for (const Rule& rule : kRules) {
      if (rule.parent != parent || (!rule.key.empty() && rule.key != key)) continue;
      met_version_4_keys_ |= parent == kGraph && rule.part != kNode;
      return rule;
    }
    return kIgnore;
  }

  const Rule& Expect(Type type) {
    const Rule& rule = *levels_.back().member;
    const bool nests = type == Type::kObject || type == Type::kArray;
    if (rule.part == kIgnored || rule.type == type || (nests && rule.type == Type::kObjectOrArray))
      return rule;
    std::string where;
    for (const Level& level : levels_) {
      if (!level.key.empty()) absl::StrAppend(&where, where.empty() ? "" : ".", level.key);
    }
    const bool is_element = levels_.size() > 1 && levels_.back().key.empty();
    Fail(at_, absl::StrCat(is_element ? "each element of " : "",
                           where.empty() ? "a MetaCG file" : Quoted(where), " must be ", NameOf(rule.type)));
  }

  bool Unusable() {
    Expect(Type::kOther);
    return true;
  }

  bool Open(Type type) {
    if (levels_.size() > kMaxNesting)
      Fail(at_, absl::StrCat("values are nested more than ", kMaxNesting, " deep"));
    const Rule& rule = Expect(type);
    has_graph_ |= rule.part == kGraph;
    if (rule.part == kNode) Define(levels_.back().key);
    if (rule.part == kModule) {
      if (graph_.modules.size() == kMaxFunctions) Fail(at_, "there are too many modules", kSmallerGraph);
      graph_.modules.emplace_back();
    }
    const bool has_elements = type == Type::kArray && rule.part != kIgnored;
    levels_.push_back({&rule, has_elements ? &RuleFor(rule.part, "") : &kIgnore, ""});
    return true;
  }

  bool Close() {
    levels_.pop_back();
    return true;
  }

  GraphFunction& function() { return graph_.functions.back(); }

  // Calls hold these numbers until every node has been read.
  uint32_t NumberOf(const std::string& id) {
    const auto [entry, added] = numbers_.try_emplace(id, ids_.size());
    if (added) {
      if (ids_.size() == kMaxFunctions) {
        Fail(at_, absl::StrCat("there are more than ", kMaxFunctions, " functions"), kSmallerGraph);
      }
      ids_.push_back({std::nullopt, at_});
    }
    return entry->second;
  }

  void Define(const std::string& id) {
    current_ = NumberOf(id);
    if (ids_[current_].function) Fail(at_, Quoted(id) + " is defined twice");
    ids_[current_].function = graph_.functions.size();
    ids_[current_].nameless_at = at_;
    graph_.functions.emplace_back().symbol = id;
  }

  void CountCall(size_t& count) const {
    if (++count <= kMaxCalls) return;
    Fail(at_, absl::StrCat("there are more than ", kMaxCalls, " calls, with those to overriders"),
         kSmallerGraph);
  }

  void AddCall(const std::string& id, bool GraphCall::* kind) {
    CountCall(kind == nullptr ? calls_ : kinds_);
    GraphCall call{.callee = NumberOf(id)};
    if (kind != nullptr) call.*kind = true;
    function().calls.push_back(call);
  }

  void SetModule(uint32_t module) {
    function().module = module;
    if (module < highest_module_) return;
    highest_module_ = module;
    highest_module_at_ = at_;
  }

  void TakeString(Part part, const std::string& value) {
    switch (part) {
      case kCallee:
        return AddCall(value, nullptr);
      case kKindEntry:
        return AddCall(value, levels_.back().rule->kind);
      case kOverridden:
        overrides_.emplace_back(NumberOf(value), current_);
        return CountCall(calls_);
      case kOverrider:
        overrides_.emplace_back(current_, NumberOf(value));
        return CountCall(calls_);
      case kHost:
        function().inlined_into.push_back(NumberOf(value));
        return CountCall(kinds_);
      case kName:
        function().symbol = value;
        ids_[current_].nameless_at = nullptr;
        return;
      case kAlias:
        function().aliases.push_back(value);
        return;
      case kOrigin:
        if (value != "unknownOrigin") function().file = value;
        return;
      case kVersion:
        version_ = value;
        return;
      case kModuleName:
        graph_.modules.back().name = value;
        return;
      case kModulePath:
        graph_.modules.back().path = value;
        return;
      case kBuildId:
        if (value.size() % 2 != 0 || !std::ranges::all_of(value, absl::ascii_isxdigit)) {
          Fail(at_, "a build id must be pairs of hexadecimal digits");
        }
        graph_.modules.back().build_id = absl::HexStringToBytes(value);
        return;
      default:
        return;
    }
  }

  // In version 2 an id is a name, which is enough for a function without a body.
  void DefineMissing() {
    std::vector<std::pair<uint32_t, const std::string*>> missing;
    for (const auto& [id, number] : numbers_) {
      if (!ids_[number].function) missing.emplace_back(number, &id);
    }
    std::ranges::sort(missing);
    for (const auto& [number, id] : missing) {
      if (Version() == 4) Fail(ids_[number].first_use, "no node has the id " + Quoted(*id));
      ids_[number].function = graph_.functions.size();
      graph_.functions.emplace_back().symbol = *id;
    }
  }

  // A virtual call names only the static target.
  void AddOverriders() {
    SortAndDropRepeats(overrides_);
    std::vector<std::vector<GraphIndex>> overriders(graph_.functions.size());
    for (const auto& [base, derived] : overrides_)
      overriders[*ids_[base].function].push_back(*ids_[derived].function);
    std::vector<const GraphFunction*> last_caller(graph_.functions.size());
    for (GraphFunction& caller : graph_.functions) {
      for (size_t next = 0; next < caller.calls.size(); ++next) {
        for (const GraphIndex overrider : overriders[caller.calls[next].callee]) {
          CountCall(calls_);
          if (std::exchange(last_caller[overrider], &caller) == &caller) continue;
          caller.calls.push_back({.callee = overrider, .possible = true});
        }
      }
      MergeCalls(caller.calls);
    }
  }

  std::string_view text_;
  const std::string& path_;
  Layout layout_;
  const char* at_;

  std::optional<std::string> version_;
  bool has_graph_ = false;
  bool met_version_4_keys_ = false;
  std::vector<Level> levels_ = {{&kWhole, &RuleFor(kDocument, ""), ""}};
  CallGraph graph_;
  absl::flat_hash_map<std::string, uint32_t> numbers_;
  std::vector<Id> ids_;
  uint32_t current_ = 0;
  std::vector<std::pair<uint32_t, uint32_t>> overrides_;  // The overridden function, and its overrider.
  size_t calls_ = 0;
  size_t kinds_ = 0;  // FLIP's own lists name each callee again.
  uint32_t highest_module_ = 0;
  const char* highest_module_at_ = nullptr;
};

// Empty if the text is version 2, and that makes a difference.
std::optional<CallGraph> ParseAsVersion4(std::string_view text, const std::string& path) {
  Reader reader(text, path, Layout::kVersion4);
  try {
    reader.Parse();
  } catch (const Error&) {
    if (!reader.met_version_4_keys()) throw;
    Reader header(text, path, Layout::kHeaderOnly);
    header.Parse();
    if (header.Version() == 4) throw;
    return std::nullopt;
  }
  if (reader.Version() == 2 && reader.met_version_4_keys()) return std::nullopt;
  return std::move(reader).Finish();
}

}  // namespace
}  // namespace metacg

CallGraph ParseGraph(std::string_view text, const std::string& path) {
  if (text.size() > metacg::kMaxBytes)
    throw Error(absl::StrCat(path, " is larger than 2 GiB; ", metacg::kSmallerGraph));
  if (Trim(text).empty()) throw Error(path + " is empty; write it again with flip graph or MetaCG");
  if (text.starts_with(ELFMAG) || text.starts_with("digraph")) {
    throw Error(
        path +
        " is a program or a drawing, and no MetaCG file; write one with flip graph PROGRAM -o FILE.json");
  }
  // The version usually comes last, and matters only if a function is called `nodes` or `meta`. So guess.
  if (std::optional<CallGraph> graph = metacg::ParseAsVersion4(text, path)) return std::move(*graph);
  metacg::Reader reader(text, path, metacg::Layout::kVersion2);
  reader.Parse();
  return std::move(reader).Finish();
}

CallGraph ReadGraph(const std::string& path) { return ParseGraph(AsText(MappedFile(path).bytes()), path); }

}  // namespace flip::analysis
