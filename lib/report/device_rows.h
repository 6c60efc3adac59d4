// The rows about GPUs that a view shows, and their cells.
#pragma once

#include <string>
#include <vector>

#include "analysis/devices/device_work.h"
#include "report/rows.h"
#include "report/view.h"

namespace flip::report {

// Those of `groups` whose name or caller matches, in the view's order.
std::vector<analysis::WorkGroup> WorkRows(const analysis::Profile& profile, const View& view,
                                          std::vector<analysis::WorkGroup> groups);
// By call path, the longest on the device first.
std::vector<const analysis::DeviceWork*> WorkPathRows(const analysis::Profile& profile, const View& view);
std::vector<analysis::DeviceIdle> IdleRows(const analysis::Profile& profile, const View& view);

const char* WorkKindName(format::WorkKind kind);          // Such as "copy to device".
std::string DeviceTitle(const analysis::Device& device);  // "NVIDIA H100 (device 0)"
std::string UsersOf(const analysis::Device& device);      // "ranks 0-3" or "2 processes"

Fields DeviceFields(const analysis::Device& device);
Fields DeviceUserFields(const analysis::DeviceUser& user);
Fields WorkGroupFields(const analysis::Profile& profile, const analysis::WorkGroup& group);
Fields WorkPathFields(const analysis::Profile& profile, const analysis::DeviceWork& work);
Fields IdleFields(const analysis::Profile& profile, const analysis::DeviceIdle& idle);
Fields LoadFields(const analysis::DeviceLoad& load);

}  // namespace flip::report
