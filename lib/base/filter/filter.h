// A Score-P filter file or a TAU selection file, applied to modules. Allocates; not thread-safe.
// Excluded() demangles, so inside the profiled program it needs OnLargeStack().
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/elf/elf_image.h"
#include "base/elf/sled_map.h"
#include "base/filter/matchers.h"
#include "base/filter/nearest.h"
#include "base/filter/rules.h"

namespace flip {

class Filter {
 public:
  static Filter Load(const std::string& path);  // Throws Error.
  explicit Filter(filter::Rules rules);

  [[nodiscard]] bool NeedsSourceFiles() const { return !rules_.files.rules.empty(); }

  // One flag per entry of map.functions. `source_files` is empty or parallel to it, with "" where the file is
  // unknown. Remembers which rules matched.
  std::vector<bool> Excluded(const ElfImage& image, const SledMap& map,
                             std::span<const std::string> source_files);

  // Lines to print about the modules seen so far. If there are more than `max_lines`, the last counts the
  // rest.
  [[nodiscard]] std::vector<std::string> Warnings(size_t max_lines) const;

 private:
  std::vector<bool> ExcludedByName(const ElfImage& image, const SledMap& map);
  std::vector<std::string_view> MatchSymbols(const ElfImage& image, const SledMap& map,
                                             std::vector<std::optional<int32_t>>& last_rules);
  void ExcludeByFile(const ElfImage& image, std::span<const std::string> source_files,
                     std::vector<bool>& excluded);
  [[nodiscard]] std::vector<std::string> GeneralWarnings() const;

  filter::Rules rules_;
  filter::FunctionMatcher function_matcher_;
  filter::FileMatcher file_matcher_;
  filter::NearestFunctions nearest_;
  std::vector<bool> function_rule_matched_;
  std::vector<bool> file_rule_matched_;
  std::set<std::string> module_warnings_;  // A set, since a plug-in may be loaded many times.
  bool any_source_file_ = false;
  bool any_excluded_ = false;
  bool any_included_ = false;
};

}  // namespace flip
