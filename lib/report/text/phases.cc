// How long the iterations of each phase took.

#include <algorithm>
#include <span>
#include <vector>

#include "report/text/page.h"
#include "report/text/terminal.h"

namespace flip::report {

void WritePhases(const TextPage& page) {
  const std::vector<analysis::FunctionId> phases = PhaseRows(page.profile, page.view);
  Grid grid({"iterations", "timed", "min", "mean", "max"}, "phase");
  for (const analysis::FunctionId id : std::span(phases).first(page.Shown(phases.size()))) {
    const analysis::Function& phase = page.profile.functions[id];
    const analysis::Iterations& timed = *phase.iterations;
    grid.Add({FormatCount(std::max(phase.figures.calls.count, timed.count)), FormatCount(timed.count),
              FormatDuration(timed.min_ns), FormatDuration(timed.total_ns / timed.count),
              FormatDuration(timed.max_ns)},
             ShortName::Of(phase));
  }
  page.Section("Measured wall time of one iteration", grid, phases.size());
}

}  // namespace flip::report
