#include "analysis/load.h"

#include <utility>

#include "analysis/merger.h"
#include "base/demangle.h"
#include "base/mapped_file.h"
#include "format/profile_directory.h"
#include "format/reader.h"

namespace flip::analysis {

Profile LoadProfile(const std::string& path) {
  Merger merger;
  for (const std::string& file_path : format::ListProcessFiles(path)) {
    const format::ProcessFile file = format::ParseProcessFile(MappedFile(file_path).bytes(), file_path);
    merger.Add(file);
  }
  return std::move(merger).Finish();
}

void NameFunctions(Profile& profile, Sources& sources) {
  for (Function& function : profile.functions) {
    if (function.symbol.empty()) function.symbol = sources.SymbolOf(function);
    function.name = function.symbol.empty() ? profile.AddressName(function) : Demangle(function.symbol);
  }
  profile.functions[kRootFunction].name = "(root)";
  profile.functions[kUnknownCallers].name = "(unknown callers)";
  profile.functions[kUnknownCode].name = "(unknown code)";
}

}  // namespace flip::analysis
