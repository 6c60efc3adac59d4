// What the sections of the text report share, and the sections that have files of their own.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>

#include "analysis/run/profile.h"
#include "report/text/grid.h"
#include "report/text/table.h"
#include "report/text/text.h"
#include "report/view.h"

namespace flip::report {

struct TextPage {
  const analysis::Profile& profile;
  const View& view;
  const TextLayout& layout;
  TextTable table;  // It keeps the legend for all tables.
  std::ostream& out;

  void Paragraph(const std::string& text) const;
  [[nodiscard]] size_t Shown(size_t rows) const;

  // `grid` holds the first Shown(rows) rows. Without any, nothing is written.
  void Section(const std::string& title, const Grid& grid, size_t rows) const;
};

// "+25%", or nothing.
std::string ImbalanceCell(const analysis::Spread& spread, const analysis::Job& job);

void WriteHeading(const TextPage& page);
void WriteLines(TextPage& page, const analysis::Lines& lines);
void WriteRanks(TextPage& page);
void WriteDevices(const TextPage& page);
void WriteMpi(TextPage& page);
void WriteOffCore(const TextPage& page);
void WritePhases(const TextPage& page);
void WriteServiceTable(const TextPage& page, const analysis::Table& table);
void WriteStacks(const TextPage& page);

}  // namespace flip::report
