// How long the iterations of each phase took.

#include <algorithm>
#include <span>
#include <vector>

#include "report/text/marked_figures.h"
#include "report/text/page.h"
#include "report/text/terminal.h"

namespace flip::report {

void WritePhases(const TextPage& page) {
  const std::vector<analysis::FunctionId> phases = PhaseRows(page.profile, page.view);
  bool all_are_whole = true;
  Grid grid({"iterations", "timed", "min", "mean", "max"}, "phase");
  for (const analysis::FunctionId id : std::span(phases).first(page.Shown(phases.size()))) {
    const analysis::Function& phase = page.profile.functions[id];
    const analysis::Iterations& timed = *phase.iterations;
    const bool is_whole = phase.has_all_iterations();
    all_are_whole &= is_whole;
    grid.Add(
        {MarkedCalls({std::max(phase.figures.calls.count, timed.count), phase.figures.calls.kind}),
         FormatCount(timed.count), (is_whole ? "" : "≤") + FormatDuration(timed.min_ns),
         FormatDuration(timed.total_ns / timed.count), (is_whole ? "" : "≥") + FormatDuration(timed.max_ns)},
        ShortName::Of(phase));
  }
  page.Section(all_are_whole ? "Measured wall time of one iteration" : "Wall time of one iteration", grid,
               phases.size());
  if (!all_are_whole)
    page.Paragraph("The mean is that of the timed iterations; `--target off` times them all.");
}

}  // namespace flip::report
