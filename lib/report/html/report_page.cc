#include "report/html/report_page.h"

#include "analysis/counters/counters.h"
#include "analysis/ranks/rank_times.h"
#include "report/html/assets.h"
#include "report/html/counter_data.h"
#include "report/html/document.h"
#include "report/html/job_data.h"
#include "report/html/profile_data.h"
#include "report/html/wait_data.h"

namespace flip::report {

void WriteReportPage(const std::string& path, const analysis::Profile& profile, analysis::Sources& sources,
                     std::ostream& out) {
  using html::Json;
  const html::FunctionRows rows(profile);
  const Json data = Json::Object({
      {"tree", html::TreeData(profile, rows)},
      {"functions", html::FunctionData(profile, rows, sources)},
      {"edges", html::EdgeData(profile, rows)},
      {"run", html::RunData(profile, rows, sources)},
      {"histories", html::HistoryData(profile)},
      {"job",
       html::JobData(profile, rows, analysis::LoadRankTimes(path, profile, html::HeatMapFunctions(profile)))},
      {"mpi", html::MpiData(profile)},
      {"waits", html::WaitData(path, profile, rows)},
      {"counters", html::CounterData(profile, rows, analysis::LoadCounters(path, profile))},
      {"license", std::string(html::kChartLicense)},
  });
  html::WriteDocument(data, {html::kChartLibrary, html::kCommonScript, html::kReportScript}, out);
}

}  // namespace flip::report
