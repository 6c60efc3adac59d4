// Reads a MetaCG file, and checks that what FLIP writes of it reads back the same.
#include <sstream>
#include <string>

#include "analysis/graph/load_graph.h"
#include "base/error.h"
#include "fuzz/require.h"
#include "report/graph/graph_formats.h"

namespace flip::fuzz {
namespace {

std::string Written(const analysis::CallGraph& graph, report::MetaCgVersion version) {
  std::ostringstream out;
  report::WriteMetaCg(graph, version, "0", out);
  return out.str();
}

void ReadAndWrite(std::string_view text) {
  analysis::CallGraph graph;
  try {
    graph = analysis::ParseGraph(text, "input");
  } catch (const Error& error) {
    RequireMessage(error.what());
    return;
  }
  for (const auto version : {report::MetaCgVersion::k2, report::MetaCgVersion::k4}) {
    const std::string written = Written(graph, version);
    Require(Written(analysis::ParseGraph(written, "output"), version) == written,
            "a round trip loses nothing");
  }
}

}  // namespace
}  // namespace flip::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  flip::fuzz::ReadAndWrite({reinterpret_cast<const char*>(data), size});
  return 0;
}
