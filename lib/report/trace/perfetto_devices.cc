#include "report/trace/perfetto_devices.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>

#include "report/device_rows.h"

namespace flip::report {
namespace {

std::string NameOfDevice(uint32_t index, const format::ProcessFile& file, const analysis::Profile& profile) {
  if (index >= file.devices.size()) return "device";  // It was first used after the last snapshot.
  const format::Device& own = file.devices[index];
  std::string name = absl::StrCat(own.name, " (device ", own.record.number);
  for (const analysis::Device& device : profile.device_use.devices) {
    if (device.host == file.host && device.identity == own.identity && analysis::LoadOf(device).is_shared)
      absl::StrAppend(&name, ", shared by ", UsersOf(device));
  }
  return name + ")";
}

}  // namespace

std::vector<DeviceRow> DeviceRowsOf(const analysis::TracedProcess& process,
                                    const analysis::Profile& profile) {
  // Bounds the search in a damaged trace. Beyond it, a span is cut to fit.
  constexpr size_t kMaxRowsOfStream = 128;
  // So small an overlap comes from converting between clocks.
  constexpr uint64_t kClockSlackNs = 100;
  std::map<std::pair<uint32_t, uint32_t>, std::vector<DeviceRow>> streams;
  for (format::DeviceSpan span : process.trace.DeviceSpans()) {
    std::vector<DeviceRow>& rows = streams[{span.device, span.stream}];
    auto row = std::ranges::find_if(
        rows, [&](const DeviceRow& one) { return one.spans.back().end_ns <= span.begin_ns + kClockSlackNs; });
    if (row == rows.end() && rows.size() < kMaxRowsOfStream) {
      row = rows.insert(
          row,
          {absl::StrCat(NameOfDevice(span.device, process.file, profile), ", stream ", span.stream), {}});
    } else {
      if (row == rows.end()) --row;
      span.begin_ns = std::max(span.begin_ns, row->spans.back().end_ns);
      span.end_ns = std::max(span.end_ns, span.begin_ns);
    }
    row->spans.push_back(span);
  }
  std::vector<DeviceRow> all;
  for (auto& [stream, rows] : streams) std::ranges::move(rows, std::back_inserter(all));
  return all;
}

}  // namespace flip::report
