// The words of the findings, for any report. Times, shares and functions stay typed, since each report has
// its own way to show them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analysis/findings/findings.h"

namespace flip::report {
namespace phrase {

struct Code {
  std::string text;
};
struct Share {  // To a tenth of a percent.
  double part = 0;
  double whole = 1;
};
struct Percent {  // To three digits.
  double fraction = 0;
};
struct Time {
  uint64_t ns = 0;
  std::optional<analysis::Basis> basis = std::nullopt;  // If it is to be marked.
};
struct RoughCount {
  uint64_t count = 0;
};
struct Function {
  analysis::FunctionId id = 0;
};
struct Link {
  const char* text;
  const char* section;
};

}  // namespace phrase

using Phrase =
    std::variant<std::string, phrase::Code, phrase::Share, phrase::Percent, phrase::Time, phrase::RoughCount,
                 phrase::Function, phrase::Link, analysis::Calls, analysis::CallPath>;

// A figure, and a sentence that may begin with it.
struct Statement {
  std::optional<Phrase> figure;
  const char* how = "";  // How the figure was found: "measured", "sampled" and so on. May be empty.
  bool is_estimate = false;
  std::optional<bool> is_good;
  std::vector<Phrase> sentence;
};

Statement WordsOf(const analysis::Finding& finding, const analysis::Profile& profile);

}  // namespace flip::report
