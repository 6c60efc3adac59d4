// The part of the JSON report that is about GPUs. The HTML page holds it too.
#pragma once

#include "analysis/run/profile.h"
#include "report/json/writer.h"
#include "report/view.h"

namespace flip::report {

// An object. It has the rows by call path only if the view asks for the GPU.
void WriteDevicesJson(const analysis::Profile& profile, const View& view, JsonWriter& json);

}  // namespace flip::report
