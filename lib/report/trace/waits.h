// The reports of `flip waits`. The profile's functions must have names.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>

#include "analysis/run/profile.h"
#include "analysis/trace/waits.h"

namespace flip::report {

const char* WaitKindName(analysis::WaitKind kind);   // "late_sender"
const char* WaitKindTitle(analysis::WaitKind kind);  // "late sender"

// `limit` is the most rows in a table.
void WriteWaitsText(const analysis::Profile& profile, const analysis::Waits& waits, size_t columns,
                    std::optional<size_t> limit, std::ostream& out);
void WriteWaitsJson(const analysis::Profile& profile, const analysis::Waits& waits, std::ostream& out);
void WriteWaitsCsv(const analysis::Profile& profile, const analysis::Waits& waits, std::ostream& out);

}  // namespace flip::report
