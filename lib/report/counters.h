// `flip report --counters`. docs/counters.md lists the fields.
#pragma once

#include <iosfwd>

#include "analysis/counters/counters.h"
#include "report/text/text.h"
#include "report/view.h"

namespace flip::report {

void WriteCountersText(const analysis::Profile& profile, const analysis::MetricTotals& counters,
                       const View& view, const TextLayout& layout, std::ostream& out);
void WriteCountersJson(const analysis::Profile& profile, const analysis::MetricTotals& counters,
                       const View& view, std::ostream& out);
void WriteCountersCsv(const analysis::Profile& profile, const analysis::MetricTotals& counters,
                      const View& view, std::ostream& out);

}  // namespace flip::report
