#include "analysis/lines/lines.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "analysis/lines/sampled_code.h"
#include "analysis/run/own_modules.h"
#include "base/names/spellings.h"

namespace flip::analysis {
namespace {

class LineFinder {
 public:
  LineFinder(const Profile& profile, Sources& sources, const SampledCode& code)
      : profile_(profile), sources_(sources), code_(code), sites_(code.call_sites.size()) {
    for (const Function& function : profile.functions) {
      if (function.module && !function.is_region())
        functions_.try_emplace({*function.module, function.address}, &function);
    }
  }

  Lines Find() && {
    for (const SampledCode::Part& part : code_.parts) {
      sites_[part.caller].parts.push_back(&part);
      sites_[part.caller].ns += part.ns;
    }
    for (uint32_t site = sites_.size() - 1; site > 0; --site) {
      if (sites_[site].ns == 0) continue;
      Site& caller = sites_[code_.call_sites[site].caller];
      caller.callees.push_back(site);
      caller.ns += sites_[site].ns;
    }
    Visit(sites_[0]);

    Lines lines{.known = true, .lines = {}, .inlined_functions = {}, .notes = Notes()};
    for (Row& row : rows_) {
      if (row.time.total_ns > 0)
        (row.is_inlined_function ? lines.inlined_functions : lines.lines).push_back(std::move(row.time));
    }
    return lines;
  }

 private:
  using RowIndex = uint32_t;

  struct Row {
    SourceTime time;
    bool is_inlined_function = false;
    uint32_t open = 0;  // How often it is on the path that is being visited.
  };

  // The rows that one instruction belongs to. The first `own` get its self time.
  struct Place {
    std::vector<RowIndex> rows;
    size_t own = 1;
    bool is_left_out = false;  // Of the call tree, as the frames of start-up and the internals of MPI are.
  };

  struct Site {
    std::vector<uint32_t> callees;
    std::vector<const SampledCode::Part*> parts;
    uint64_t ns = 0;  // Of all below it.
  };

  // The reader bounds the depth.
  void Visit(const Site& site) {
    for (const SampledCode::Part* part : site.parts) AddPart(*part);
    for (const uint32_t callee : site.callees) {
      const Place& place = PlaceOf(code_.call_sites[callee].code);
      if (!place.is_left_out) Enter(place, sites_[callee].ns);
      Visit(sites_[callee]);
      if (!place.is_left_out) Leave(place);
    }
  }

  void Enter(const Place& place, uint64_t ns) {
    for (const RowIndex row : place.rows) {
      if (rows_[row].open++ == 0) rows_[row].time.total_ns += ns;
    }
  }

  void Leave(const Place& place) {
    for (const RowIndex row : place.rows) --rows_[row].open;
  }

  void AddPart(const SampledCode::Part& part) {
    const Place* known = part.code ? &PlaceOf(*part.code) : nullptr;
    const Place& place = known != nullptr && !known->rows.empty() ? *known : PlaceWithoutLine(part.function);
    Enter(place, part.ns);
    Leave(place);
    for (const RowIndex row : std::span(place.rows).first(place.own)) {
      SourceTime& time = rows_[row].time;
      AddSaturating(time.samples, part.samples);
      time.self_ns += part.ns;
      time.self_variance += part.variance;
    }
  }

  // Without rows if the debug information does not tell.
  const Place& PlaceOf(CodeAddress code) {
    const auto [entry, is_new] = places_.try_emplace({code.module, code.address});
    Place& place = entry->second;
    if (!is_new) return place;
    modules_.insert(code.module);
    const std::vector<SourceFrame> frames = sources_.FramesAt(code.module, code.address);
    for (const SourceFrame& frame : frames) {
      const std::string& name = NameOf(frame, code.module);
      place.rows.push_back(RowOf(name, frame.location, false));
      if (frame.inlined) place.rows.push_back(RowOf(name, {.file = frame.location.file}, true));
    }
    if (frames.empty()) return place;
    if (frames.front().inlined) place.own = 2;
    const Function* function = FunctionOf(frames.back(), code.module);
    place.is_left_out = function != nullptr && !function->ran && !function->tier;
    return place;
  }

  const Place& PlaceWithoutLine(FunctionId id) {
    const auto [entry, is_new] = places_without_line_.try_emplace(id);
    if (is_new) {
      const Function& function = profile_.functions[id];
      const SourceLocation start = sources_.Locate(function).value_or(SourceLocation{});
      entry->second.rows = {RowOf(function.name, {.file = start.file}, false)};
    }
    return entry->second;
  }

  // Null for an inlined one.
  [[nodiscard]] const Function* FunctionOf(const SourceFrame& frame, uint32_t module) const {
    const auto found = frame.entry ? functions_.find({module, *frame.entry}) : functions_.end();
    return found != functions_.end() ? found->second : nullptr;
  }

  const std::string& NameOf(const SourceFrame& frame, uint32_t module) {
    if (const Function* function = FunctionOf(frame, module)) return function->name;
    const auto [entry, is_new] = names_.try_emplace(frame.symbol);
    if (is_new) entry->second = frame.symbol.empty() ? "(unknown code)" : ReportedName(frame.symbol);
    return entry->second;
  }

  RowIndex RowOf(const std::string& function, const SourceLocation& location, bool is_inlined_function) {
    const auto [entry, is_new] =
        row_indices_.try_emplace({function, location.file, location.line, is_inlined_function}, rows_.size());
    if (is_new) rows_.push_back({{.function = function, .location = location}, is_inlined_function});
    return entry->second;
  }

  std::vector<std::string> Notes() {
    std::vector<std::string> notes;
    for (const uint32_t index : modules_) {
      const Module& module = profile_.modules[index];
      if (module.sled_functions > 0 && !IsFlipsOwn(module) && sources_.WasBuiltWithoutLines(index))
        notes.push_back(module.path +
                        " has no debug information, so its lines are unknown; build it with -g");
    }
    if (code_.without_callers_ns > 0) {
      notes.push_back(absl::StrFormat(
          "the samples of %.2g%% of the time found no room for their callers, so the totals of calling "
          "lines leave that out",
          100 * static_cast<double>(code_.without_callers_ns) / static_cast<double>(sites_[0].ns)));
    }
    return notes;
  }

  const Profile& profile_;
  Sources& sources_;
  const SampledCode& code_;
  std::vector<Site> sites_;
  std::vector<Row> rows_;
  std::set<uint32_t> modules_;  // That were asked for lines.
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, const Function*> functions_;
  absl::node_hash_map<std::pair<uint32_t, uint32_t>, Place> places_;
  absl::node_hash_map<FunctionId, Place> places_without_line_;
  absl::node_hash_map<std::string, std::string> names_;  // By symbol.
  absl::flat_hash_map<std::tuple<std::string, std::string, uint32_t, bool>, RowIndex> row_indices_;
};

}  // namespace

uint64_t SourceTime::self_error_ns() const {
  constexpr double kMost = 0x1p63;
  const double variance =
      self_variance * (1 + kUnseenSamples / static_cast<double>(std::max<uint64_t>(samples, 1)));
  return static_cast<uint64_t>(std::min(2 * std::sqrt(variance), kMost));
}

Lines FindLines(const std::string& path, const Profile& profile, Sources& sources) {
  const std::optional<SampledCode> code = ReadSampledCode(path, profile);
  if (code) return LineFinder(profile, sources, *code).Find();
  Lines lines;
  lines.notes = {
      "the samples of this profile have no addresses, so lines are unknown; run the program again"};
  return lines;
}

}  // namespace flip::analysis
