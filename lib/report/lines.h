// The rows of `flip report --lines`, for every format.
#pragma once

#include <string>
#include <vector>

#include "analysis/lines/lines.h"
#include "report/rows.h"
#include "report/view.h"

namespace flip::report {

// A pattern may match the function or the file.
std::vector<const analysis::SourceTime*> SourceRows(const std::vector<analysis::SourceTime>& all,
                                                    const View& view);

// What the binaries could not tell, for any view. Ask last.
std::vector<std::string> NotesOnSources(const View& view, const analysis::Sources& sources);

Fields LineFields(const analysis::SourceTime* line);
Fields InlinedFunctionFields(const analysis::SourceTime* function);

}  // namespace flip::report
