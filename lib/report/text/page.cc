#include "report/text/page.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <ostream>

#include "analysis/ranks/balance.h"
#include "base/text.h"
#include "report/text/terminal.h"

namespace flip::report {

void TextPage::Paragraph(const std::string& text) const { out << Wrap(Printable(text), layout.columns); }

size_t TextPage::Shown(size_t rows) const { return std::min(rows, layout.limit.value_or(rows)); }

void TextPage::Section(const std::string& title, const Grid& grid, size_t rows) const {
  if (rows == 0) return;
  out << '\n';
  Paragraph(title + ":");
  grid.Write(layout.columns, out);
  if (const size_t hidden = rows - Shown(rows); hidden > 0) {
    Paragraph(absl::StrCat("… and ", FormatCount(hidden), " more; --limit 0 shows all"));
  }
}

std::string ImbalanceCell(const analysis::Spread& spread, const analysis::Job& job) {
  const std::optional<double> imbalance = analysis::Imbalance(spread, job);
  return imbalance ? absl::StrFormat("+%.0f%%", 100 * *imbalance) : "";
}

}  // namespace flip::report
