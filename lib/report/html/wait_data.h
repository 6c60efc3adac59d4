#pragma once

#include <optional>
#include <string>

#include "analysis/run/profile.h"
#include "analysis/trace/waits.h"
#include "report/html/profile_data.h"

namespace flip::report::html {

// Both are empty unless the profile is that of a whole job of MPI, with a trace.
struct PageWaits {
  std::optional<analysis::Waits> waits;
  std::string problem;  // Why the trace cannot be read. The rest of the page is still written.
};

PageWaits LoadWaits(const std::string& path, const analysis::Profile& profile);
void WriteWaits(const PageWaits& loaded, const analysis::Job& job, const FunctionRows& rows,
                JsonWriter& json);

}  // namespace flip::report::html
