#include "analysis/run/names/mpi_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

namespace flip::analysis {

std::string MpiNameInC(std::string_view symbol) {
  const std::string lower = absl::AsciiStrToLower(std::string(symbol));
  absl::string_view name = lower;
  if (!absl::ConsumePrefix(&name, "mpi_") && !absl::ConsumePrefix(&name, "pmpi_")) return std::string(symbol);
  while (absl::ConsumeSuffix(&name, "_")) {
  }
  const bool large_counts = absl::ConsumeSuffix(&name, "_large");
  for (const char* binding : {"_f08ts", "_f08", "_fts", "_f", "_cptr"}) absl::ConsumeSuffix(&name, binding);
  if (name.empty()) return std::string(symbol);
  std::string result = "MPI_" + std::string(name) + (large_counts ? "_c" : "");
  char& initial = result[std::string_view("MPI_").size()];
  initial = absl::ascii_toupper(initial);
  return result;
}

bool IsMpiSetup(std::string_view name) {
  return name == "MPI_Init" || name == "MPI_Init_thread" || name == "MPI_Finalize";
}

}  // namespace flip::analysis
