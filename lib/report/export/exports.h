// A profile in the formats of other viewers. docs/export.md says what each can hold. All throw Error.
#pragma once

#include <iosfwd>
#include <string>

#include "analysis/run/profile.h"
#include "analysis/run/sources.h"
#include "report/export/call_tree.h"

namespace flip::report {

struct ExportedRun {
  const std::string& path;           // Formats that keep ranks or threads apart read it again.
  const analysis::Profile& profile;  // What LoadProfile() and NameFunctions() made of it.
  const CallTree& tree;
  analysis::Sources& sources;
};

void WriteCallgrind(const ExportedRun& run, std::ostream& out);
void WriteCube(const ExportedRun& run, std::ostream& out);
void WriteFolded(const ExportedRun& run, std::ostream& out);
void WriteHatchet(const ExportedRun& run, std::ostream& out);
void WritePprof(const ExportedRun& run, std::ostream& out);
void WriteSpeedscope(const ExportedRun& run, std::ostream& out);
void WriteTau(const ExportedRun& run, const std::string& directory);

}  // namespace flip::report
