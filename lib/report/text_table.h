// The tables of the text report.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/profile.h"
#include "analysis/sources.h"

namespace flip::report {

struct TextRow {
  analysis::FunctionId function = analysis::kRootFunction;
  const analysis::Figures* figures = nullptr;
  uint16_t indent = 0;
  bool recursive = false;
};

// Drops template arguments, then parameters, then the middle, as far as is needed to fit a width.
class ShortName {
 public:
  explicit ShortName(const std::string& name);
  [[nodiscard]] std::string Fit(size_t width) const;
  [[nodiscard]] const std::string& spellings() const { return spellings_; }

 private:
  static constexpr size_t kSteps = 4;

  std::string spellings_;  // One after the other, longest first.
  std::array<uint32_t, kSteps + 1> offsets_{};
  std::array<uint32_t, kSteps> widths_{};
};

class TextTable {
 public:
  enum class Share { kOfSelf, kOfTotal };

  TextTable(const analysis::Profile& profile, analysis::Sources& sources, size_t columns);

  void Write(std::span<const TextRow> rows, Share share, std::ostream& out);

  // Explains the marks that the tables so far have used. Empty without rows.
  [[nodiscard]] std::string Legend() const;

 private:
  struct Label {
    ShortName name;
    std::string source;
    bool folded = false;
  };

  const Label& LabelOf(analysis::FunctionId id);
  std::string TimeCell(uint64_t ns, analysis::Basis basis);
  std::string CallsCell(analysis::Calls calls);
  std::string FunctionCell(const TextRow& row, size_t width);

  const analysis::Profile& profile_;
  analysis::Sources& sources_;
  size_t columns_;
  std::vector<std::optional<Label>> labels_;
  size_t indent_step_ = 2;
  uint32_t used_marks_ = 0;
};

}  // namespace flip::report
