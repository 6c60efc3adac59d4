// Parses a query, and evaluates it on a graph with cycles and with names of several kinds.
#include <string>

#include "analysis/strategy/query.h"
#include "analysis/strategy/query/spelling.h"
#include "base/error.h"
#include "fuzz/require.h"
#include "strategy/graph_text.h"

namespace flip::fuzz {
namespace {

void Evaluate(std::string_view text) {
  // The input must not name files to open.
  const std::string folded = analysis::query::Folded(text);
  if (folded.find("import") != std::string::npos || folded.find("include") != std::string::npos) return;
  static const testing::TextGraph graph(
      "main>a>b>a b?_ZN2ns3maxIiEET_S1_~MPI_Send main>_ZN1AC2Ev>_ZN1AC2Ev lone");
  static const analysis::Observations observations(graph.functions.size(), {3, 1000, 9000, 0.1, 0.9});
  const analysis::FunctionSet selected = analysis::EvaluateQuery(text, "input", graph, observations);
  Require(selected.size() == graph.functions.size(), "each function gets a flag");
}

}  // namespace
}  // namespace flip::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    flip::fuzz::Evaluate({reinterpret_cast<const char*>(data), size});
  } catch (const flip::Error& error) {
    flip::fuzz::RequireMessage(error.what());
  }
  return 0;
}
