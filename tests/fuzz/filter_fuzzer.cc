// Parses a filter, and applies it to a module with names of several kinds.
#include <string>
#include <vector>

#include "base/elf_builder.h"
#include "base/error.h"
#include "base/filter/filter.h"
#include "base/filter/parser.h"
#include "fuzz/require.h"

namespace flip::fuzz {
namespace {

std::vector<std::byte> BuildModule() {
  testing::ElfBuilder builder;
  builder.AddFunction({"main"});
  builder.AddFunction({"solve.llvm.1", "_ZN2ns3maxIiEET_S1_"});
  builder.AddFunction({"_ZN1AC2Ev", "_ZNK2ns4Grid4sizeERKS0_m"});
  builder.AddFunction({});
  return builder.Build();
}

void ApplyFilter(std::string_view text) {
  static const std::vector<std::byte> module = BuildModule();
  static const ElfImage image(module, "app");
  static const SledMap map = ReadSledMap(image);
  static const std::vector<std::string> files = {"/src/main.c", "/src/grid.h", "vendor/a.cc", ""};
  Filter filter(filter::ParseFilter(text, "input"));
  Require(filter.Excluded(image, map, files).size() == map.functions.size(), "each function gets a flag");
  const std::vector<std::string> warnings = filter.Warnings(5);
  Require(warnings.size() <= 5, "warnings stay within their limit");
  for (const std::string& warning : warnings) RequireMessage(warning);
}

}  // namespace
}  // namespace flip::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    flip::fuzz::ApplyFilter({reinterpret_cast<const char*>(data), size});
  } catch (const flip::Error& error) {
    flip::fuzz::RequireMessage(error.what());
  }
  return 0;
}
