// `flip report --counters`. docs/counters.md lists the fields.
#pragma once

#include <iosfwd>

#include "report/text/text.h"
#include "report/view.h"

namespace flip::report {

void WriteCountersText(const analysis::Profile& profile, const View& view, const TextLayout& layout,
                       std::ostream& out);
void WriteCountersJson(const analysis::Profile& profile, const View& view, std::ostream& out);
void WriteCountersCsv(const analysis::Profile& profile, const View& view, std::ostream& out);

}  // namespace flip::report
