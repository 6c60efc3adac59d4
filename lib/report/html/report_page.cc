#include "report/html/report_page.h"

#include "analysis/ranks/locations.h"
#include "report/html/assets.h"
#include "report/html/counter_data.h"
#include "report/html/document.h"
#include "report/html/finding_data.h"
#include "report/html/job_data.h"
#include "report/html/profile_data.h"
#include "report/html/wait_data.h"
#include "report/json/devices.h"

namespace flip::report {

void WriteReportPage(const std::string& path, const analysis::Profile& profile, analysis::Sources& sources,
                     std::ostream& out) {
  const html::FunctionRows rows(profile);
  const auto rank_times = analysis::LoadRankTimes(path, profile, html::HeatMapFunctions(profile));
  const std::vector<analysis::MpiCall>& mpi_calls = profile.job.mpi_calls;
  const html::PageWaits traced = html::LoadWaits(path, profile);
  const bool has_ranks = !profile.job.ranks.empty();
  const auto data = [&](JsonWriter& json) {
    html::WriteTree(profile, rows, json.BeginObject().Key("tree"));
    json.Add("functions", html::FunctionData(profile, rows, sources));
    json.Add("edges", html::EdgeData(profile, rows));
    html::WriteRun(profile, rows, sources, json.Key("run"));
    json.Add("histories", html::HistoryData(profile));
    const auto job = [&](JsonWriter& json) { html::WriteJob(profile, rows, rank_times, json); };
    const auto mpi = [&](JsonWriter& json) { html::WriteMpi(profile, mpi_calls, json); };
    json.Add(
        {{"job", NullUnless(has_ranks, job)}, {"mpi", NullUnless(has_ranks && !mpi_calls.empty(), mpi)}});
    html::WriteWaits(traced, profile.job, rows, json.Key("waits"));
    html::WriteFindings(profile, traced.waits ? &*traced.waits : nullptr, rows, json.Key("findings"));
    html::WriteCounters(profile, rows, profile.metrics, json.Key("counters"));
    if (!profile.device_use.devices.empty()) WriteDevicesJson(profile, {}, json.Key("gpu"));
    json.Add("tables", html::TableData(profile, rows));
    json.Add("license", html::kChartLicense).End();
  };
  html::WriteDocument(data, {html::kChartLibrary, html::kCommonScript, html::kReportScript}, out);
}

}  // namespace flip::report
