#include "base/filter/parser.h"

#include "base/error.h"
#include "base/lines.h"
#include "base/text.h"

namespace flip::filter {
namespace {

Dialect DialectOf(std::string_view text) {
  Lines lines(text);
  while (const auto line = lines.Next()) {
    if (StartsWithIgnoringCase(Trim(*line), "SCOREP_")) break;
    if (StartsWithIgnoringCase(Trim(*line), "BEGIN_")) return Dialect::kTau;
  }
  return Dialect::kScoreP;
}

}  // namespace

Rules ParseFilter(std::string_view text, const std::string& path) {
  if (text.size() > kMaxFileBytes) {
    throw Error(Printable(path) + ": the filter is larger than the limit of " +
                std::to_string(kMaxFileBytes >> 20) + " MiB; use wildcards");
  }
  if (text.find('\0') != std::string_view::npos) {
    throw Error(Printable(path) +
                ": the filter holds NUL bytes, so it is UTF-16 or not text; save it as UTF-8");
  }
  return DialectOf(text) == Dialect::kTau ? ParseTau(text, path) : ParseScoreP(text, path);
}

}  // namespace flip::filter
