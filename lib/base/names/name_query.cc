#include "base/names/name_query.h"

#include <algorithm>

#include "base/names/cut_name.h"
#include "base/names/demangle.h"
#include "base/names/fortran_names.h"
#include "base/names/spellings.h"
#include "base/text.h"

namespace flip {
namespace {

// As `flip diff` writes a clone, whose numbers change from build to build.
std::string WithoutCloneNumbers(std::string_view name) {
  std::string result;
  for (size_t at = 0; at < name.size();) {
    const size_t end = std::min(name.find_first_not_of("0123456789", at + 1), name.size());
    if (name[at] == '.' && end > at + 1) {
      at = end;
    } else {
      result += name[at++];
    }
  }
  return result;
}

}  // namespace

NameQuery::NameQuery(std::string_view text)
    : text_(text), scoped_("::" + text_), fortran_("::" + LowerCase(ModuleProcedure(text).value_or(text_))) {
  const std::string literal = LiteralGlob(text);
  std::string glob = ReplaceAll(ReplaceAll(literal, "…", "?*"), "\ufffd", "?*");
  if (glob != literal) glob_ = std::move(glob);
}

void NameQuery::Offer(uint32_t id, const KnownNames& names) {
  const Fit fit = text_.empty() ? Fit::kNone : FitOf(names);
  if (fit > best_) found_.clear();
  best_ = std::max(best_, fit);
  if (fit == best_) found_.push_back(id);
}

NameQuery::Fit NameQuery::FitOf(const KnownNames& names) const {
  if (text_ == names.symbol || text_ == names.address || std::ranges::count(names.aliases, text_) > 0)
    return Fit::kWhole;
  // Exports tell namesakes apart so.
  if (!names.address.empty() && text_.ends_with(']') &&
      text_.ends_with(" [" + std::string(names.address) + ']'))
    return Fit::kWhole;
  // Only a profile's call tree tells whose construct this is.
  if (const std::optional<Outlined> orphan =
          names.name == names.symbol ? ParseOutlined(names.symbol) : std::nullopt) {
    if (text_.ends_with(orphan->tag)) return Fit::kAnyCase;
  }
  const Fit fit = FitOfName(names.name, names.is_region);
  const std::string_view original = WithoutCloneSuffix(names.symbol);
  if (names.is_region || original == names.symbol) return fit;
  if (text_ == original || text_ == WithoutCloneNumbers(names.name)) return Fit::kWhole;
  return std::max(fit, FitOfName(Demangle(original), false));
}

NameQuery::Fit NameQuery::FitOfName(std::string_view name, bool is_region) const {
  if (text_ == name) return Fit::kWhole;
  if (is_region && text_.size() > kMaxRegionNameBytes && CutRegionName(text_).text() == name)
    return Fit::kWhole;
  const std::string bare = is_region ? std::string(name) : BareName(name);
  if (IsShownSo(name, bare)) return Fit::kAsShown;
  if (("::" + Printable(bare)).ends_with(scoped_) || ("::" + bare).ends_with(scoped_)) return Fit::kBare;
  // Fortran's `Solve` links as `solve_`.
  const std::string lower = "::" + LowerCase(is_region ? bare : ModuleProcedure(bare).value_or(bare));
  return lower.ends_with(fortran_) || lower.ends_with(fortran_ + '_') ? Fit::kAnyCase : Fit::kNone;
}

bool NameQuery::IsShownSo(std::string_view name, const std::string& bare) const {
  const std::string printable = Printable(name);
  // CSV guards a cell that a spreadsheet would run.
  if (text_ == printable || text_ == '\'' + printable) return true;
  const std::string plain = PlainSpelling(name);
  if (text_ == plain) return true;
  if (glob_.empty()) return text_.find("{anon}") != std::string::npos && text_ == BareName(plain);
  return MatchesGlob(glob_, plain) || MatchesGlob(glob_, BareName(plain)) || MatchesGlob(glob_, bare);
}

}  // namespace flip
