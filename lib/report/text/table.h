// The tables of the text report.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/run/profile.h"
#include "analysis/run/sources.h"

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
  static ShortName OfText(const std::string& text);  // Not a function's name, so only its middle is dropped.
  static ShortName Of(const analysis::Function& function);

  [[nodiscard]] std::string Fit(size_t width) const;
  [[nodiscard]] const std::string& spellings() const { return spellings_; }

 private:
  static constexpr size_t kSteps = 4;

  explicit ShortName(const std::array<std::string, kSteps>& steps);
  static std::array<std::string, kSteps> StepsOf(const std::string& name);

  std::string spellings_;  // One after the other, longest first.
  std::array<uint32_t, kSteps + 1> offsets_{};
  std::array<uint32_t, kSteps> widths_{};
};

// Such as "(region)". Empty for an ordinary function.
std::string RoleTag(const analysis::Function& function);

// "12.3%", or nothing for no time.
std::string ShareCell(uint64_t ns, uint64_t total_ns);

class TextTable {
 public:
  enum class Share { kOfSelf, kOfTotal };

  TextTable(const analysis::Profile& profile, analysis::Sources& sources, size_t columns);

  void Write(std::span<const TextRow> rows, Share share, std::ostream& out);

  // With their marks. A time ends in its mark or a space.
  std::string TimeCell(uint64_t ns, analysis::Basis basis);
  std::string TotalCell(const analysis::Figures& figures);
  std::string CallsCell(analysis::Calls calls);

  // Explains the marks that the tables so far have used. Empty without rows.
  [[nodiscard]] std::string Legend() const;

 private:
  struct Label {
    ShortName name;
    std::string source;
    bool folded = false;
  };

  struct Column {
    const char* heading;
    size_t width;
    std::function<std::string(const analysis::Figures&)> cell;
  };

  static size_t WidthOf(std::span<const Column> columns);
  std::vector<Column> ColumnsFor(std::span<const TextRow> rows, Share share);
  const Label& LabelOf(analysis::FunctionId id);
  std::string FunctionCell(const TextRow& row, size_t width);

  const analysis::Profile& profile_;
  analysis::Sources& sources_;
  size_t columns_;
  std::vector<std::optional<Label>> labels_;
  size_t indent_step_ = 2;
  uint32_t used_marks_ = 0;
};

}  // namespace flip::report
