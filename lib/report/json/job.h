// The parts of the JSON report that are about ranks. Each adds members to the open object.
#pragma once

#include "analysis/run/profile.h"
#include "report/json/writer.h"
#include "report/view.h"

namespace flip::report {

void AddRanksJson(const analysis::Profile& profile, JsonWriter& json);
void AddMpiJson(const analysis::Profile& profile, const View& view, JsonWriter& json);
void AddSpreadsJson(const analysis::Profile& profile, analysis::FunctionId id, JsonWriter& json);

}  // namespace flip::report
