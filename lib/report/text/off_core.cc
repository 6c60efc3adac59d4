// The functions whose threads spent the most time without a core.

#include <algorithm>
#include <span>
#include <vector>

#include "report/text/marked_figures.h"
#include "report/text/page.h"

namespace flip::report {

void WriteOffCore(const TextPage& page) {
  constexpr size_t kMostRows = 5;
  const analysis::Profile& profile = page.profile;
  const auto off_core_ns = [&](analysis::FunctionId id) {
    const analysis::Figures& figures = profile.functions[id].figures;
    return figures.is_split ? figures.self_ns - figures.running_ns : 0;
  };
  std::vector<analysis::FunctionId> rows = FlatRows(profile, page.view);
  std::erase_if(rows, [&](analysis::FunctionId id) { return !IsWorthShowing(off_core_ns(id), profile); });
  std::ranges::stable_sort(rows, std::greater(), off_core_ns);
  if (page.layout.limit) rows.resize(std::min({rows.size(), *page.layout.limit, kMostRows}));

  Grid grid({"running", "ready", "blocked", "on"}, "function");
  for (const analysis::FunctionId id : rows) {
    const analysis::Function& function = profile.functions[id];
    const analysis::Figures& figures = function.figures;
    grid.Add({PartOfTime(figures.running_ns), PartOfTime(figures.ready_ns), PartOfTime(figures.blocked_ns()),
              analysis::CauseNames(figures)},
             ShortName::Of(function), RoleTag(function));
  }
  page.Section("Self time off the core, shared out by samples", grid, rows.size());
}

}  // namespace flip::report
