#include "analysis/diff/arguments.h"

#include "base/quantity.h"

namespace flip::analysis {
namespace {

double ParseFraction(const std::string& option, const std::string& text) {
  const std::optional<double> percent = ParsePercent(text, option);
  if (!percent) Refuse(option, text, "is not a percentage; give one such as 5%");
  return *percent / 100;
}

}  // namespace

DiffOptions DiffOptionsOf(const DiffArguments& arguments) {
  using Gate = DiffOptions::Gate;
  DiffOptions options;
  options.ignore = arguments.ignore;
  if (arguments.fail_above) options.fail_above = ParseFraction("--fail-above", *arguments.fail_above);
  if (arguments.drift) options.drift = ParseFraction("--drift", *arguments.drift);
  if (arguments.gate != "all") options.gate = arguments.gate == "calls" ? Gate::kCalls : Gate::kTime;
  return options;
}

}  // namespace flip::analysis
