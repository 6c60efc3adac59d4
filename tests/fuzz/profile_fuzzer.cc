// Reads a process file, as it is and with a repaired checksum, and takes it through every report.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <sstream>
#include <vector>

#include "analysis/run/load.h"
#include "analysis/run/members.h"
#include "analysis/run/merge/merger.h"
#include "analysis/select/plan.h"
#include "base/error.h"
#include "format/reader.h"
#include "fuzz/require.h"
#include "report/csv/csv.h"
#include "report/filters/profiler_filters.h"
#include "report/json/json.h"
#include "report/text/text.h"

namespace flip::fuzz {
namespace {

void RepairChecksum(std::vector<std::byte>& bytes) {
  constexpr size_t kEndBytes = sizeof(format::RecordHeader) + sizeof(format::EndRecord);
  if (bytes.size() < kEndBytes) return;
  const size_t covered = bytes.size() - kEndBytes;
  const format::RecordHeader header{.tag = format::Tag::kEnd, .size = sizeof(format::EndRecord)};
  const format::EndRecord end{.checksum = XXH64(bytes.data(), covered, 0)};
  std::memcpy(&bytes[covered], &header, sizeof header);
  std::memcpy(&bytes[covered + sizeof header], &end, sizeof end);
}

void Analyse(const format::ProcessFile& file) {
  analysis::Merger merger;
  // As a job of two ranks, if the file has one.
  const std::optional<uint32_t> rank = analysis::GroupByRank(std::span(&file, 1)).front().rank;
  merger.Add(file, rank ? std::optional<uint32_t>(0) : rank);
  merger.Add(file, rank);
  analysis::Profile profile = std::move(merger).Finish();
  // Modules without paths, so that the input cannot name files to open.
  analysis::Sources sources(std::vector<analysis::Module>(profile.modules.size()));
  analysis::NameFunctions(profile, sources);

  std::vector<report::View> views(5);
  views[1].tree = true;
  views[2].callers_of = views[2].callees_of = static_cast<analysis::FunctionId>(profile.functions.size() - 1);
  views[3].ranks = true;
  views[4].mpi = true;
  std::ostringstream out;
  for (const report::View& view : views) {
    report::WriteText(profile, view, {}, sources, out);
    report::WriteJson(profile, view, sources, out);
    report::WriteCsv(profile, view, sources, out);
  }
  namespace selection = analysis::selection;
  selection::Request request;
  request.target = 0.05;
  const std::vector<selection::Workload> workloads = {{{"", std::move(profile), nullptr, {}}, std::nullopt}};
  const selection::Plan plan = selection::MakePlan(request, {}, workloads);
  report::WriteProfilerFilter(plan.model, plan.choice.units, "", out);
}

void Read(std::span<const std::byte> bytes) {
  bool parsed = false;
  try {
    const format::ProcessFile file = format::ParseProcessFile(bytes, "input");
    parsed = true;
    Analyse(file);
  } catch (const Error& error) {
    if (!parsed) RequireMessage(error.what());
  }
}

}  // namespace
}  // namespace flip::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto input = std::as_bytes(std::span(data, size));
  flip::fuzz::Read(input);
  std::vector<std::byte> repaired(input.begin(), input.end());
  flip::fuzz::RepairChecksum(repaired);
  if (!std::ranges::equal(repaired, input)) flip::fuzz::Read(repaired);
  return 0;
}
