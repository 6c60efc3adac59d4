// Lays a process's work on devices out in rows, one for each stream.
#pragma once

#include <string>
#include <vector>

#include "analysis/trace/job_trace.h"

namespace flip::report {

struct DeviceRow {
  std::string name;
  std::vector<format::DeviceSpan> spans;  // In order, and none overlaps the next.
};

// Work that overlaps within a stream, as a graph's may, goes into further rows.
std::vector<DeviceRow> DeviceRowsOf(const analysis::TracedProcess& process, const analysis::Profile& profile);

}  // namespace flip::report
