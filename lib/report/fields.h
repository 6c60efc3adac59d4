// The spellings that JSON and CSV share.
#pragma once

#include <cstdint>
#include <string>

#include "analysis/run/profile.h"
#include "format/records.h"

namespace flip::report {

const char* TierName(format::Tier tier);
const char* RoleName(format::Role role);
const char* LabelName(format::Label label);

// "exit", "exec", "running", "MPI_Abort", "stepped aside", or a signal's name such as "SIGTERM".
std::string EndingName(const analysis::Process& process);

// Between the functions of a path, where that is one text.
inline constexpr const char* kPathSeparator = " > ";

// An exact decimal, such as 0.0031.
void AppendSeconds(std::string& text, uint64_t ns);
std::string Seconds(uint64_t ns);

// Quoted as needed, and never a formula to a spreadsheet.
std::string CsvCell(const std::string& text);

}  // namespace flip::report
