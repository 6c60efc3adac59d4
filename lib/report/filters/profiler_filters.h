// A selection in each profiler's own format.
#pragma once

#include <iosfwd>
#include <span>
#include <string>

#include "analysis/select/model/model.h"

namespace flip::report {

namespace selection = analysis::selection;

// `comment` is one line.
void WriteProfilerFilter(const selection::Model& model, const selection::UnitSet& selected,
                         const std::string& comment, std::ostream& out);

struct FilterUse {
  std::string setting;  // Such as "as the compiler of the build".
  std::string command;
};

// `program` is the profiled command line, or empty.
FilterUse HowToUseFilter(selection::ProfilerKind profiler, const std::string& path,
                         std::span<const std::string> program);

}  // namespace flip::report
