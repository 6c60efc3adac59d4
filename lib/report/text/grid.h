#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

#include "report/text/table.h"

namespace flip::report {

// A text table of figures, aligned right, and then a name, which is shortened to fit.
class Grid {
 public:
  Grid(std::vector<std::string> headings, const std::string& name_heading);

  // One figure for each heading. The tag is never cut.
  void Add(std::vector<std::string> figures, ShortName name, std::string tag = "", size_t indent = 0);
  void Write(size_t columns, std::ostream& out) const;

 private:
  struct Row {
    std::vector<std::string> figures;
    ShortName name;
    std::string tag;
    size_t indent;  // Of the name.
  };

  std::vector<Row> rows_;
};

}  // namespace flip::report
