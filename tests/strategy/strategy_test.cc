#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "analysis/graph/call_graph.h"
#include "analysis/strategy/function_sets.h"
#include "analysis/strategy/query.h"
#include "analysis/strategy/refinement.h"
#include "analysis/strategy/statements.h"
#include "analysis/strategy/strategies.h"
#include "base/errors.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "strategy/graph_text.h"

namespace flip::analysis {
namespace {

namespace fs = std::filesystem;
using flip::testing::ErrorOf;
using flip::testing::TextGraph;
using ::testing::IsSubstring;

std::string Select(const TextGraph& graph, const std::string& query, const Observations& observations = {}) {
  return graph.Symbols(EvaluateQuery(query, "q.capi", graph, observations));
}

std::string SelectFromFile(const TextGraph& graph, const fs::path& path) {
  return graph.Symbols(EvaluateQuery(AsText(MappedFile(path).bytes()), path, graph, {}));
}

std::string Repeat(const std::string& text, int times) {
  std::string repeated;
  for (int time = 0; time < times; ++time) repeated += text;
  return repeated;
}

Observations Seen(TextGraph& graph, const std::map<std::string, Observation>& by_symbol) {
  Observations observations(graph.functions.size());
  for (const auto& [symbol, seen] : by_symbol) observations.at(graph.Index(symbol)) = seen;
  return observations;
}

TEST(Query, MatchesNamesWithoutTemplatesAndParametersOneByOne) {
  const std::string max = "_ZN2ns3maxIiEET_S1_";
  const std::string pair = "_Z1fSt4pairIiiEPFviiE";  // f(std::pair<int, int>, void (*)(int, int))
  TextGraph graph("main _Z1fv _Z1fi.part.0 " + max + " " + pair);
  graph["main"].aliases = {"start"};
  EXPECT_EQ(Select(graph, R"(by_name("ns::max", %%))"), max);
  EXPECT_EQ(Select(graph, R"(by_name("max", %%))"), "");
  EXPECT_EQ(Select(graph, R"(by_name("f", %%))"), pair + " _Z1fi.part.0 _Z1fv");
  EXPECT_EQ(Select(graph, R"q(by_name("f", "()", %%))q"), "_Z1fv");
  EXPECT_EQ(Select(graph, R"(by_name("f", "int", %%))"), "_Z1fi.part.0");
  EXPECT_EQ(Select(graph, R"(by_name("f", "std::pair<.*>", "void.*", %%))"), pair);
  EXPECT_EQ(Select(graph, R"(by_name("@_Z1fi\.part\\..", %%))"), "_Z1fi.part.0");
  EXPECT_EQ(Select(graph, R"(by_name("start", %%))"), "main");
  EXPECT_EQ(Select(graph, R"(by_name("@^(?!_Z1)(?=_).*", %%))"), max);
}

TEST(Query, PatternsCopeWithLongNames) {
  const TextGraph graph(std::string(200'000, 'a'));
  EXPECT_EQ(Select(graph, R"(by_name("@(a*)*b", %%))"), "");
  EXPECT_EQ(Select(graph, R"(by_name("(a|aa)+", %%))").size(), 200'000);
}

TEST(Query, TestsProperties) {
  TextGraph graph("a b c");
  graph["a"].file = "/src/a.c";
  graph["a"].declared_inline = graph["b"].inlined = true;
  graph["c"].in_system_header = graph["b"].has_indirect_calls = true;
  graph["a"].loop_depth = graph["b"].memory_operations = graph["a"].statements = 2;
  graph["c"].has_body = false;
  for (const auto& [query, expected] : std::map<std::string, std::string>{
           {R"(by_path(".*/a\\.c", %%))", "a"},
           {"inline_specified(%%)", "a"},
           {"inlined(%%)", "b"},
           {"in_system_header(%%)", "c"},
           {"contains_unresolved_calls(%%)", "b"},
           {R"(loopDepth("=", 2, %%))", "a"},
           {R"(loop_depth(%%, "<", 2))", "b"},
           {R"(memops("!=", 0, %%))", "b"},
           {R"(statements(">", 1.5, %%))", "a"},
           {"join(inlined(%%), in_system_header(%%), inline_specified(%%))", "a b c"},
           {"intersect(%%, inlined(%%))", "b"},
           {"rest = subtract(%%, %later) later = inlined(%%) %rest", "a c"},
           {"x = inlined(%%) y = in_system_header(%%) join(%%, %%) !instrument(%x) !begin_at(%y)", "b c"},
           {"\xef\xbb\xbf# note\r\nx\t= Inlined( %% )\r\n\r\nsubtract(%%, # why\r%x)", "a c"},
           {R"(unused = calls(">", 1, %%) by_name("a|#", %%))", "a"}}) {
    EXPECT_EQ(Select(graph, query), expected) << query;
  }
}

TEST(Query, FollowsPaths) {
  const TextGraph graph("start>main>a>b>c main>d>c a?v>w w>v");
  const std::string w = R"(w = by_name("w", %%) )";
  EXPECT_EQ(Select(graph, w + "on_call_path_to(%w)"), "a main start v w");
  EXPECT_EQ(Select(graph, w + "on_call_path_to(%w) !ignore_possible_calls"), "v w");
  EXPECT_EQ(Select(graph, R"(on_call_path_from(by_name("a", %%)))"), "a b c v w");
  EXPECT_EQ(Select(graph, R"(min_call_depth("==", 2, %%))"), "b c v");
  EXPECT_EQ(Select(graph, R"(min_call_depth("<=", 1, by_name("a|b|c", %%)))"), "a b");
  EXPECT_EQ(Select(graph, "coarse(%%)"), "c main start v");
  EXPECT_EQ(Select(graph, R"(coarse(by_name("a|b", %%)))"), "a");
  EXPECT_EQ(Select(graph, R"(coarse(by_name("a|b", %%), by_name("b", %%)))"), "a b");
}

TEST(Query, FindsWherePathsPart) {
  const TextGraph graph(
      "low>x low>y side>low side>y both>low both>side above>both top>above top>x other>z x>z");
  const auto common = [&](const std::string& start) {
    return Select(graph, start + R"(by_name("x", %%), by_name("y", %%)))");
  };
  EXPECT_EQ(common("common_caller("), "above both low side top x y");
  EXPECT_EQ(common("common_caller(0, "), "low x y");
  EXPECT_EQ(common("common_caller(1, "), "both low side x y");
  EXPECT_EQ(common("common_caller_partial(1, "), "low side x y");
  EXPECT_EQ(common("common_caller_distinct("), "low x y");
  const TextGraph cyclic("main>a>b>a a>x b>y");
  EXPECT_EQ(Select(cyclic, R"(common_caller(by_name("x", %%), by_name("y", %%)))"), "a b x y");
}

TEST(Query, FollowsAPathOfAHundredThousandCalls) {
  TextGraph graph("");
  graph.functions.resize(100'000);
  for (GraphIndex index = 1; index < graph.functions.size(); ++index) {
    graph.functions[index - 1].calls.push_back({.callee = index, .direct = true});
  }
  graph.functions.front().symbol = "main";
  graph.functions.back().symbol = "last";
  EXPECT_EQ(
      Select(graph,
             R"(min_call_depth("==", 99999, common_caller(by_name("@main", %%), by_name("@last", %%))))"),
      "last");
}

TEST(Query, ComparesCallsAndTimesButNeverUnknownOnes) {
  TextGraph graph("often rare idle library off");
  const Observations seen = Seen(graph, {{"often", {1000, 1100, 2000, 0.011, 0.02}},
                                         {"rare", {2, 50'000, 100'000, 0.5, 1}},
                                         {"library", {.self_ns = 900, .total_ns = 900, .counted = false}},
                                         {"off", {.excluded = true}}});
  EXPECT_EQ(Select(graph, R"(calls("<", 1e3, %%))", seen), "idle rare");
  EXPECT_EQ(Select(graph, R"(self_time("==", 1.1us, %%))", seen), "often");
  EXPECT_EQ(Select(graph, R"(total_time("<", 0.1ms, %%))", seen), "idle library often");
  EXPECT_EQ(Select(graph, R"(self_share(">=", 1.1%, %%))", seen), "often rare");
  EXPECT_EQ(Select(graph, R"(total_share(">", 50%,%%))", seen), "rare");
  EXPECT_EQ(Select(graph, R"(time_per_call("<", 50us, %%))", seen), "often");
  EXPECT_EQ(Select(graph, R"(self_time_per_call("<", 50us, %%))", seen), "often rare");
}

TEST(Query, FaultsNameTheirPlaceAndRemedy) {
  const TextGraph graph("main");
  for (const auto& [query, message] : std::map<std::string, std::string>{
           {"# nothing\n", "q.capi:2:1: the query selects nothing"},
           {"a = inlined(%%)\r\n  by_nmae(%a)",
            "q.capi:2:3: unknown selector 'by_nmae'; did you mean 'by_name'?"},
           {"zzz(%%)", "use one of by_name, by_path"},
           {"mpi = inlined(%%) coarse(%mip_i)", "1:26: no set is named 'mip_i'; did you mean 'mpi'?"},
           {"a = inlined(%%) a = inlined(%%)", "1:17: 'a' is already defined at q.capi:1:1"},
           {"a = coarse(%b) b = coarse(%a)", "1:27: '%a' depends on its own result"},
           {"coarse(inlined(%%)", "1:19: expected ',' or the ')' that closes 'coarse' of line 1"},
           {"by_name(\"\xc3\xa9\", mpi)", "1:14: 'mpi' is not followed by '('; put % before"},
           {"by_name(\"a, %%)\n", "1:9: this string does not end on its line"},
           {"by_name(\xe2\x80\x9c", "1:9: a typographic character"},
           {"by_name('a', %%)", "1:9: unexpected '''; put patterns and comparisons in double quotes"},
           {R"(by_name("*a", %%))", "1:9: the pattern '*a' is wrong (no argument for repetition operator)"},
           {R"(by_name("(?!a).*|b", %%))", "use subtract() or intersect()"},
           {R"(by_name("a"))",
            R"(1:1: by_name lacks a set, such as %% for every function; write it as by_name(")"},
           {R"(by_name("@a", "int", %%))", "1:15: by_name has no use for the string 'int'"},
           {"inlined(%%, %%)", "1:13: inlined has a set too many"},
           {R"(flops("=>", 1, %%))", "1:7: '=>' is none of ==, !=, <, <=, > and >="},
           {R"(flops(">", true, %%))", "1:12: expected a number, but found 'true'"},
           {R"(flops(">", -inf, %%))", "1:12: this is no number"},
           {R"(self_time(">", 5, %%))", "1:16: '5' needs the unit ns, us, ms or s"},
           {R"(self_share(">", 0.05, %%))", "1:17: '0.05' needs a % sign"},
           {R"(calls(">", 5, %%))", "1:1: calls needs a profile"},
           {"!imprt(\"a\")", "1:2: unknown directive 'imprt'; did you mean 'import'?"},
           {"!instrument()", "1:2: wrong arguments; write !instrument(%NAME)"},
           {"!import(\"missing.capi\")", "1:9: cannot read missing.capi"},
           {std::string("a\0", 2), "1:1: this is UTF-16"},
           {Repeat("coarse(", 100'000), "1:701: selectors nest deeper than the limit of 100"},
           {Repeat("coarse(%%)\n", 2001), "2001:1: the query has more than the limit of 2000 selectors"},
           {std::string((1 << 20) + 1, ' '), "the limit of 1 MiB"}}) {
    EXPECT_PRED_FORMAT2(IsSubstring, message, ErrorOf([&, &text = query] { Select(graph, text); }));
  }
}

TEST(Query, ImportsEachFileOnceFromBesideTheImporter) {
  const fs::path folder = fs::path(::testing::TempDir()) / ("flip-query-" + std::to_string(getpid()));
  fs::create_directories(folder / "sub");
  const auto write = [&](const std::string& name, const std::string& text) {
    std::ofstream(folder / name) << text;
    return folder / name;
  };
  const TextGraph graph("main>a>b");
  write("sub/leaf.capi", R"(leaf = by_name("a", %%))");
  write("sub/paths.capi", "!include \"leaf.capi\"\npaths = on_call_path_to(%leaf)");
  const fs::path top =
      write("top.capi", R"(!import("sub/paths.capi") !import("sub/leaf.capi") subtract(%paths, %leaf))");
  EXPECT_EQ(SelectFromFile(graph, top), "main");
  write("sub/leaf.capi", "\n!import(\"../top.capi\")");
  EXPECT_PRED_FORMAT2(IsSubstring, "leaf.capi:2:9: '../top.capi' imports itself",
                      ErrorOf([&] { SelectFromFile(graph, top); }));
  for (int link = 0; link < 20; ++link)
    write(std::to_string(link), "!import(\"" + std::to_string(link + 1) + "\")");
  EXPECT_PRED_FORMAT2(IsSubstring, "16:1:9: imports nest deeper",
                      ErrorOf([&] { SelectFromFile(graph, folder / "0"); }));
  fs::remove_all(folder);
}

TEST(Query, ReadsCapisOwnExamples) {
  const fs::path samples = FLIP_SOURCE_DIR "/../shared/samples/capi";
  if (!fs::exists(samples)) GTEST_SKIP() << "CaPI's queries are not in " << samples;
  TextGraph graph("main>step>kernel main>flat main>scan main>MPI_Send");
  graph["kernel"].float_operations = graph["flat"].float_operations = 10;
  graph["kernel"].loop_depth = graph["scan"].loop_depth = 1;
  EXPECT_EQ(SelectFromFile(graph, samples / "compute.capi"), "kernel main step");
  EXPECT_EQ(SelectFromFile(graph, samples / "compute-camelcase.capi"), "kernel main step");
  // Its last line takes away all that its first one finds.
  EXPECT_EQ(SelectFromFile(graph, samples / "mpi.capi"), "");
  EXPECT_EQ(Select(graph, "!import(\"" + (samples / "mpi.capi").string() + "\") %mpi"), "MPI_Send");
}

TEST(Statements, EqualSumsOverEachReachableSet) {
  std::mt19937 random(1);
  for (const size_t size : {1, 2, 7, 30, 60, 1200}) {
    CallGraph graph;
    graph.functions.resize(size);
    for (GraphIndex index = 0; index < size; ++index) {
      GraphFunction& function = graph.functions[index];
      function.has_body = true;
      function.statements = random() % 100;
      // Few calls lead back, so there are many small cycles.
      for (size_t call = random() % 4; call > 0; --call) {
        const GraphIndex callee = random() % std::min<size_t>(index + 3, size);
        function.calls.push_back({.callee = callee, .possible = true});
      }
    }
    const std::vector<uint64_t> sums = strategy::InclusiveStatements(graph);
    const Adjacency links = CalleeLinks(graph, AnyCall);
    for (GraphIndex start = 0; start < size; start += 1 + (size / 100)) {
      const FunctionSet reached = Reach(links, Only(start, size));
      uint64_t expected = 0;
      for (GraphIndex index = 0; index < size; ++index)
        expected += reached[index] ? graph.functions[index].statements : 0;
      ASSERT_EQ(sums[start], expected) << start << " of " << size;
    }
  }
}

TEST(Statements, SelectTheUpperHalfAndThePathsToIt) {
  TextGraph graph("main>a>shared main>b>shared main>thin?big main>printf unused");
  graph["a"].statements = 20;
  graph["big"].statements = graph["unused"].statements = graph["printf"].statements = 100;
  graph["printf"].has_sleds = false;
  // The distinct sums are 0, 1, 2, 21, 24 and 100.
  EXPECT_EQ(graph.Symbols(AggregateStatements(graph)), "a big main thin");
  EXPECT_PRED_FORMAT2(IsSubstring, "no function `main`",
                      ErrorOf([] { AggregateStatements(TextGraph("a")); }));
}

TEST(HotSpots, ExpandBelowTheDominantPathOnly) {
  TextGraph graph("main>hot>large hot>small hot?hidden hot?idle hot>main main>cold>below");
  for (const char* symbol : {"large", "hidden", "idle", "below"}) graph[symbol].statements = 100;
  const Observations seen = Seen(graph, {{"main", {.total_ns = 100}},
                                         {"hot", {.total_ns = 50}},
                                         {"cold", {.total_ns = 49}},
                                         {"hidden", {.excluded = true}}});
  EXPECT_EQ(graph.Symbols(ExpandHotSpots(graph, seen)), "hidden hot large main");
}

TEST(ScorepScore, DropsFrequentShortFunctionsThatDoNotCommunicate) {
  TextGraph graph("main>tiny main>slow main>rare main>halo>MPI_Send main>idle tiny>error>MPI_Abort");
  graph["MPI_Send"].has_sleds = graph["MPI_Abort"].has_sleds = false;
  const Observations seen = Seen(
      graph,
      {{"tiny", {1000, 900'000}}, {"slow", {1000, 901'000}}, {"rare", {30, 30}}, {"halo", {1000, 1000}}});
  EXPECT_EQ(graph.Symbols(KeepLikeScorepScore(graph, seen, 100)), "error halo idle main rare slow");
}

TEST(Imbalance, MetricsFollowTheirFormulas) {
  using strategy::ImbalanceMetric;
  strategy::TimeSpread spread;
  for (const double time : {0, 10}) spread.Add(time);
  EXPECT_EQ(spread.Imbalance(ImbalanceMetric::kPercentage), std::nullopt);
  spread.Add(30);
  EXPECT_DOUBLE_EQ(*spread.Imbalance(ImbalanceMetric::kPercentage), 2.0 / 3);
  EXPECT_DOUBLE_EQ(*spread.Imbalance(ImbalanceMetric::kEfficiency), 1.5);
  EXPECT_DOUBLE_EQ(*spread.Imbalance(ImbalanceMetric::kVariation), 0.5);
}

TEST(Imbalance, SelectsRelevantFunctionsWithTheirPathsAndHiddenCallees) {
  TextGraph graph("main>step>uneven main>even main>brief>uneven even>large even>small");
  graph["large"].statements = 150;
  const Observation half{.total_ns = 500};
  const Observations seen = Seen(graph, {{"main", {.total_ns = 1000}},
                                         {"step", half},
                                         {"uneven", half},
                                         {"even", half},
                                         {"brief", {.total_ns = 19}},
                                         {"large", {.excluded = true}},
                                         {"small", {.excluded = true}}});
  strategy::Imbalances imbalances(graph.functions.size(), 0.09);
  imbalances[graph.Index("uneven")] = imbalances[graph.Index("brief")] = 0.1;
  EXPECT_EQ(graph.Symbols(strategy::SelectImbalanced(graph, strategy::InclusiveStatements(graph), seen,
                                                     imbalances, 0.1)),
            "large main step uneven");
}

TEST(Refinement, ReachesASmallHotSpotAndEndsDespiteNoise) {
  TextGraph graph("main>a>b?c>d~e>spot a>large>larger c>large spot>wobbly");
  graph["larger"].statements = graph["wobbly"].statements = 1000;
  strategy::Refinement refinement(graph, std::nullopt);
  for (uint64_t round = 0;; ++round) {
    ASSERT_LT(round, 20);
    Observations seen(graph.functions.size());
    const auto run = [&](const char* symbol, uint64_t total_ns) {
      if (refinement.selected()[graph.Index(symbol)])
        seen[graph.Index(symbol)] = {.calls = 1, .total_ns = total_ns};
    };
    for (const char* symbol : {"main", "a", "b", "c", "e"}) run(symbol, 1000);
    run("d", 0);
    run("spot", round % 2 == 0 ? 499 : 501);
    run("wobbly", round % 2 == 0 ? 11 : 9);
    if (!refinement.Advance(seen, {})) break;
  }
  FunctionSet selected = refinement.selected();
  selected[graph.Index("wobbly")] = false;
  EXPECT_EQ(graph.Symbols(selected), "a b c d e main spot");
}

}  // namespace
}  // namespace flip::analysis
