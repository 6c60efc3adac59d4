#include <fnmatch.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <sstream>

#include "analysis/merged.h"
#include "analysis/select/plan.h"
#include "base/error.h"
#include "report/filters/profiler_filters.h"
#include "report/filters/scorep_filter.h"

namespace flip::analysis::selection {
namespace {

using flip::testing::kMs;
using format::FunctionKey;
using format::Tier;
using Symbols = std::vector<std::string>;

Profiler BareTool() { return {.costs = {.compiler = "", .filtered_ns = 0, .rule_ns = 0}, .calibration = ""}; }

// Each load has 1 s, so a target of 1% buys 100,000 visits.
Model RandomModel(std::mt19937_64& random, uint32_t size, uint32_t loads, uint32_t arcs_per_unit) {
  Model model;
  model.profiler = BareTool();
  model.units.resize(size);
  selection::Run& run = model.runs.emplace_back();
  for (uint32_t index = 0; index < loads; ++index) {
    Load& load = run.loads.emplace_back();
    load.time_ns = 1e9;
    for (UnitId unit = 0; unit < size; ++unit) {
      load.calls.units.push_back(unit);
      load.calls.counts.push_back(random() % 60'000 >> random() % 8);
    }
  }
  const bool time_follows_calls = random() % 4 == 0;  // The hardest case, as no function beats another.
  std::vector<Arc> arcs;
  for (UnitId id = 0; id < size; ++id) {
    Unit& unit = model.units[id];
    unit.calls = run.loads.front().calls.counts[id];
    unit.value = time_follows_calls  ? unit.calls
                 : random() % 4 == 0 ? 0
                                     : random() % 1'000'000 >> random() % 12;
    run.self_ns.push_back(unit.value);
    run.coverable_ns += unit.value;
    for (uint64_t count = random() % (arcs_per_unit + 1); count > 0; --count) {
      arcs.emplace_back(id, random() % (random() % 16 == 0 ? size : id + 1));  // A few close cycles.
    }
  }
  model.callers = Adjacency(size, arcs);
  model.full_value = static_cast<double>(run.coverable_ns);
  return model;
}

uint64_t ValueOf(const Model& model, const UnitSet& units) {
  return std::inner_product(units.begin(), units.end(), model.runs.front().self_ns.begin(), uint64_t{0});
}

// Tries every subset that is within `visits` on each load.
class BruteForce {
 public:
  BruteForce(const Model& model, int64_t visits)
      : model_(model), rooms_(model.runs[0].loads.size(), visits) {}

  uint64_t Best(UnitId unit = 0, uint32_t taken = 0, uint32_t needed = 0, uint64_t value = 0) {
    if ((needed & ~taken & ((1U << unit) - 1)) != 0) return 0;
    if (unit == model_.units.size()) return value;
    uint64_t best = Best(unit + 1, taken, needed, value);
    for (const UnitId caller : model_.callers[unit]) needed |= 1U << caller;
    if (Charge(unit, 1)) {
      best = std::max(best, Best(unit + 1, taken | 1U << unit, needed, value + model_.units[unit].value));
    }
    Charge(unit, -1);
    return best;
  }

 private:
  bool Charge(UnitId unit, int64_t sign) {
    bool fits = true;
    for (size_t load = 0; load < rooms_.size(); ++load) {
      rooms_[load] -= sign * static_cast<int64_t>(model_.runs[0].loads[load].calls.counts[unit]);
      fits = fits && rooms_[load] >= 0;
    }
    return fits;
  }

  const Model& model_;
  std::vector<int64_t> rooms_;
};

void ExpectSound(const Model& model, const Selector& selector, const Selection& best, double target) {
  EXPECT_LE(Predict(model, {best.units, std::nullopt}).all.overhead.total(), target);
  EXPECT_EQ(CountGaps(model, best.units), 0);
  EXPECT_GE(ValueOf(model, best.units), ValueOf(model, selector.Greedy(target).units));
}

TEST(Solver, EqualsBruteForce) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const Model model =
        RandomModel(random, 1 + seed % 20, std::array{1, 1, 2, 3, 7}[random() % 5], random() % 4);
    const auto visits = static_cast<int64_t>(random() % 90'000);
    const double target = (static_cast<double>(visits) + 0.5) * 1e-7;
    const Selector selector(model, {});
    const Selection best = selector.Best(target);
    const uint64_t optimum = BruteForce(model, visits).Best();
    ASSERT_EQ(ValueOf(model, best.units), optimum);
    EXPECT_NEAR(best.upper_bound.value_or(0) * model.full_value, static_cast<double>(optimum), 0.01);
    ExpectSound(model, selector, best, target);
  }
}

TEST(Solver, BoundHoldsAndIsCloseWithManyFunctions) {
  for (uint32_t seed = 0; seed < 3; ++seed) {
    std::mt19937_64 random(seed);
    const Model model = RandomModel(random, 300, 1, 3);
    const Selector selector(model, {});
    const Selection best = selector.Best(0.05);
    const double coverage = static_cast<double>(ValueOf(model, best.units)) / model.full_value;
    EXPECT_LE(coverage, *best.upper_bound);
    EXPECT_GE(coverage, 0.99 * *best.upper_bound);
    ExpectSound(model, selector, best, 0.05);
  }
}

TEST(Solver, TargetHoldsOnEachOfManyRanks) {
  std::mt19937_64 random(1);
  Model model = RandomModel(random, 30, 1, 2);
  std::vector<Load>& loads = model.runs.front().loads;
  for (int rank = 0; rank < 500; ++rank) {
    loads.push_back(loads.front());
    for (uint64_t& count : loads.back().calls.counts) count += count * (random() % 20) / 100;
  }
  const Selector selector(model, {});
  const Selection best = selector.Best(0.01);
  ExpectSound(model, selector, best, 0.01);
  EXPECT_GE(static_cast<double>(ValueOf(model, best.units)), 0.99 * *best.upper_bound * model.full_value);
}

TEST(Solver, FillsChainsInOrderOnceItsEffortIsSpent) {
  const std::vector<Arc> needs = {{1, 0}, {2, 1}};
  const Knapsack knapsack{{0, 0, 9, 5}, {{{0, 1}}, {{0, 1}}, {{0, 1}}, {{0, 1}}}, {3}, {4, needs}, {2, 3}};
  Packing packing(knapsack);
  Effort none;
  packing.Fill(knapsack.greedy_order, none);
  EXPECT_EQ(packing.UsefulItems(), (std::vector<ItemId>{0, 1, 2}));
}

// The run has 1 s of CPU time too.
class Select : public ::testing::Test {
 protected:
  FunctionKey Add(const std::string& symbol, uint64_t calls, int64_t self_ms,
                  std::vector<FunctionKey> path = {}, Tier tier = Tier::kTimed) {
    path.push_back(run.Function(symbol, tier));
    run.Time(path, calls, self_ms * kMs);
    GraphFunction& node = graph->functions.emplace_back();
    node.symbol = symbol;
    node.has_body = true;
    return path.back();
  }

  GraphIndex IndexOf(const std::string& symbol) {
    return std::ranges::find(graph->functions, symbol, &GraphFunction::symbol) - graph->functions.begin();
  }
  GraphFunction& Facts(const std::string& symbol) { return graph->functions.at(IndexOf(symbol)); }

  Recording Record(const flip::testing::ProcessBuilder& builder) {
    Recording recording{"", flip::testing::Merged({builder.file}), graph, {}};
    for (const Function& function : recording.profile.functions) {
      const GraphIndex index = IndexOf(function.symbol);
      recording.matches.push_back(index < graph->functions.size() ? std::optional(index) : std::nullopt);
    }
    return recording;
  }

  Symbols Chosen(std::optional<double> target) {
    std::vector<Workload> workloads = {{Record(run), std::nullopt}};
    if (other) workloads.push_back({Record(*other), std::nullopt});
    request.target = target;
    plan = MakePlan(request, profiler, workloads);
    Symbols symbols;
    for (UnitId id = 0; id < plan.model.units.size(); ++id) {
      const Symbols& more = plan.model.units[id].symbols;
      if (plan.choice.units[id]) symbols.insert(symbols.end(), more.begin(), more.end());
    }
    return symbols;
  }

  [[nodiscard]] double overhead() const { return plan.prediction.all.overhead.total(); }
  [[nodiscard]] double coverage() const { return *plan.prediction.all.coverage; }

  std::string Filter() {
    std::ostringstream out;
    report::WriteProfilerFilter(plan.model, plan.choice.units, "a\nb", out);
    return out.str();
  }

  flip::testing::ProcessBuilder run;
  std::optional<flip::testing::ProcessBuilder> other;
  std::shared_ptr<CallGraph> graph = std::make_shared<CallGraph>();
  Profiler profiler = BareTool();
  Request request;
  Plan plan;
};

TEST_F(Select, CoversMoreThanAGreedyChoice) {
  Add("densest", 10'000, 200);
  Add("left", 50'000, 400);
  Add("right", 50'000, 400);
  EXPECT_EQ(Chosen(0.01), (Symbols{"left", "right"}));
  EXPECT_DOUBLE_EQ(overhead(), 0.01);
  EXPECT_DOUBLE_EQ(coverage(), 0.8);
  EXPECT_EQ(Chosen(0), Symbols{});
  EXPECT_EQ(Chosen(std::nullopt).size(), 3);
  request.strategy = Strategy::kGreedy;
  EXPECT_EQ(Chosen(0.01), (Symbols{"densest", "left"}));
  EXPECT_DOUBLE_EQ(*plan.upper_bound, 0.8);
}

TEST_F(Select, BudgetLeavesOutFlipsOwnTime) {
  Add("f", 60'000, 100);
  run.thread().record.calls_ns = 500 * kMs;
  EXPECT_EQ(Chosen(0.01), Symbols{});
  run.thread().record.calls_ns = 1000 * kMs;
  EXPECT_THROW(Chosen(0.01), Error);
}

TEST_F(Select, TimeWithoutSledsCountsForTheCallerAndTimeInMpiForNobody) {
  Add("other", 100'000, 100);
  const FunctionKey wrapper = run.Function("wrapper", Tier::kTimed);
  run.Sample(run.Time({wrapper}, 100'000, 300 * kMs), {wrapper, run.Function("dgemm_", std::nullopt)}, 75);
  run.Time({wrapper, run.Function("assemble", format::Role::kRegion)}, 1'000'000, 100 * kMs);
  run.Time({wrapper, run.Function("MPI_Wait", format::Role::kMpi)}, 1, 500 * kMs);
  EXPECT_EQ(Chosen(0.01), Symbols{"wrapper"});
  EXPECT_DOUBLE_EQ(coverage(), 0.8);
}

TEST_F(Select, LeftoverGoesToCallersAndCheapFunctions) {
  request.allow_gaps = true;
  const FunctionKey main = Add("main", 1, 0);
  Add("work", 10, 100, {main});
  Add("idle", 1, 0);
  Add("busy_for_nothing", 60'000, 0);
  Add("as_busy", 60'000, 0);
  EXPECT_EQ(Chosen(0.01), (Symbols{"main", "work", "idle"}));
  EXPECT_EQ(Chosen(0.02).size(), 5);
}

TEST_F(Select, CallersComeFromTheTreeAndTheGraph) {
  const FunctionKey main = Add("main", 1, 10);
  Add("below_hot", 1, 300, {main, Add("hot", 200'000, 10, {main})});
  Add("jumped_to", 1, 300, {main});
  Add("maybe_called", 1, 300, {main});
  Facts("hot").calls = {{.callee = IndexOf("jumped_to"), .tail = true},
                        {.callee = IndexOf("maybe_called"), .possible = true}};
  request.why = {"below_hot", "main"};
  EXPECT_EQ(Chosen(0.01), (Symbols{"main", "maybe_called"}));
  EXPECT_EQ(plan.explanations[0].reason, Explanation::Reason::kTooCostly);
  EXPECT_DOUBLE_EQ(plan.explanations[0].addition->prediction.overhead.total(), 200'003e-7);
  EXPECT_EQ(plan.explanations[1].reason, Explanation::Reason::kCaller);
  EXPECT_DOUBLE_EQ(plan.coverage_with_gaps.value_or(0), 910.0 / 920);
  request.allow_gaps = true;
  EXPECT_EQ(Chosen(0.01), (Symbols{"main", "below_hot", "jumped_to", "maybe_called"}));
  EXPECT_EQ(plan.gaps, 2);
}

TEST_F(Select, KeepsAndDrops) {
  const FunctionKey main = Add("main", 1, 10);
  Add("_ZN4Grid2AtEi", 1, 300, {main, Add("hot", 200'000, 10, {main})});
  request.keep.patterns = {"at"};
  EXPECT_EQ(Chosen(0.01).size(), 3);
  EXPECT_FALSE(plan.reachable());
  request.drop.patterns = {"h?t"};
  EXPECT_THROW(Chosen(0.01), Error);
  request.keep = {};
  EXPECT_EQ(Chosen(std::nullopt), Symbols{"main"});
}

TEST_F(Select, TargetHoldsOnEachProfile) {
  const FunctionKey first = Add("first", 10, 300);
  const FunctionKey second = Add("second", 10, 300);
  Add("third", 10, 300);
  other = run;
  run.Time({first}, 150'000, 0);
  other->Time({second}, 150'000, 0);
  EXPECT_EQ(Chosen(0.01), Symbols{"third"});
  EXPECT_EQ(Chosen(0.016).size(), 3);
}

TEST_F(Select, FilteredVisitsAndStartUpAreCharged) {
  profiler.costs = {.compiler = "", .filtered_ns = 10, .startup_ns = 1e6, .function_ns = 1e4, .rule_ns = 1e3};
  Add("heavy", 1000, 500);
  Add("hot", 2'000'000, 500);
  EXPECT_EQ(Chosen(0.05), Symbols{"heavy"});
  EXPECT_DOUBLE_EQ(overhead(), (1000 * 100 + 2e6 * 10 + 1e6 + 2 * 1e4 + 2 * 2 * 1e3) / 1e9);
  EXPECT_TRUE(plan.reachable());
  EXPECT_EQ(Chosen(0.02), Symbols{"heavy"});
  EXPECT_FALSE(plan.reachable());
  EXPECT_DOUBLE_EQ(plan.least_overhead, (2'001'000 * 10 + 1e6 + 2 * 1e4 + 2 * 1e3) / 1e9);
}

TEST_F(Select, StartUpCountsEveryLibraryButFlipsOwn) {
  profiler.costs.before_inlining = true;
  Add("main", 1, 100);
  for (const char* path : {"/lib/libflipper.so", "/lib/flip/libflip-mpi-mpich.so"}) {
    run.AddModule(path, path);
    run.file.modules.back().record.sled_functions = 10;
  }
  Chosen(0.5);
  EXPECT_EQ(plan.model.runs[0].startup_functions, 11);
}

TEST_F(Select, FunctionsWithoutHooksAreNeitherChargedNorGaps) {
  profiler.costs = {
      .compiler = "", .before_inlining = true, .skips_inline_functions = true, .skips_system_headers = true};
  const FunctionKey main = Add("main", 1, 100);
  const FunctionKey sort = Add("sort", 5'000'000, 100, {main});
  Add("leaf", 10, 100, {main, sort, Add("in_class", 1000, 100, {main, sort})});
  Facts("sort").in_system_header = true;
  Facts("in_class").declared_inline = true;
  EXPECT_EQ(Chosen(0.01), (Symbols{"main", "leaf"}));
  EXPECT_DOUBLE_EQ(coverage(), 1);
  EXPECT_EQ(plan.prediction.all.filtered_visits, 0);
  profiler.kind = ProfilerKind::kScorepCompile;
  EXPECT_EQ(Chosen(0.01), (Symbols{"main", "in_class", "leaf"}));
}

TEST_F(Select, FunctionsThatAFilterCannotTellApartGoTogether) {
  for (const auto& [cheap, costly] : {std::pair("twin", "twin"),
                                      {"f", "f.constprop.0"},
                                      {"_ZN1AC1Ev", "_ZN1AC2Ev"},
                                      {"_Z3aC1Ev", "_Z3aC2Ev"}}) {
    Add(cheap, 1, 100);
    Add(costly, 200'000, 1);
  }
  EXPECT_EQ(Chosen(0.01), Symbols{"_Z3aC1Ev"});
  EXPECT_EQ(Chosen(0.1).size(), 7);
}

TEST_F(Select, LeavesOutWhatItCannotNameOrCount) {
  Add("", 1, 100);
  Add("unpatched", 1, 100, {}, Tier::kSampled);
  Add("unpatched", 1, 100);
  run.Function("filtered", Tier::kOff);
  Add("fine", 1, 100);
  EXPECT_EQ(Chosen(0.5), Symbols{"fine"});
  for (const Standing standing : {Standing::kUnnamed, Standing::kUncounted, Standing::kOff}) {
    EXPECT_EQ(std::ranges::count(plan.model.units, standing, &Unit::standing), 1);
  }
}

TEST_F(Select, LeavesOutAFunctionThatJumpsOutOfItsOwnRecursion) {
  Add("search", 10, 100, {Add("main", 1, 100)});
  for (const char* symbol : {"_setjmp", "longjmp"}) {
    graph->functions.emplace_back().symbol = symbol;
    Facts("search").calls.push_back({.callee = IndexOf(symbol), .direct = true});
  }
  EXPECT_EQ(Chosen(0.5), (Symbols{"main", "search"}));
  Facts("search").calls.push_back({.callee = IndexOf("search"), .direct = true});
  EXPECT_EQ(Chosen(0.5), Symbols{"main"});
}

TEST_F(Select, CostlyRulesAreNotSpentOnNextToNothing) {
  profiler.costs.rule_ns = 1e4;
  Add("heavy", 1, 900);
  for (int i = 0; i < 100; ++i) run.Time({run.Function(std::to_string(i), Tier::kTimed)}, 1, 1000);
  EXPECT_EQ(Chosen(0.5), Symbols{"heavy"});
  EXPECT_DOUBLE_EQ(*plan.upper_bound, 1);
}

TEST_F(Select, NamesStayTextInEveryFormat) {
  Add("a b#*=[c]@;\n$", 1, 100);
  for (const auto& [kind, line] : {std::pair(ProfilerKind::kTau, "\na b?*=[c]@;?$\n"),
                                   {ProfilerKind::kUftrace, "\n-P a?b?\?=?c????$\n"},
                                   {ProfilerKind::kXray, "\nfun:a*b\\#**\\[c\\]\\@\\;*\\$\n"}}) {
    profiler.kind = kind;
    Chosen(0.5);
    EXPECT_TRUE(Filter().starts_with("# a\\x0ab\n"));
    EXPECT_NE(Filter().find(line), std::string::npos) << Filter();
  }
}

TEST(ScorepFilter, PatternsMatchTheirSymbol) {
  for (const auto& [symbol, pattern] : {std::pair("a b#*?[c]", R"(a\ b\#\*\?\[c\])"),
                                        {"end\\", R"(end[\\])"},
                                        {"EXCLUDE", R"(\EXCLUDE)"},
                                        {"two\nlines", "two?lines"},
                                        {"_ZN4AC1EC1Ev", "_ZN4AC1EC[12]Ev"},
                                        {"_ZN1AD2Ev", "_ZN1AD[12]Ev"},
                                        {"_ZN1AD0Ev", "_ZN1AD0Ev"}}) {
    EXPECT_EQ(report::ScorepPatterns(Symbols{symbol}), Symbols{pattern});
    EXPECT_EQ(fnmatch(pattern, symbol, 0), 0) << pattern;
  }
  EXPECT_EQ(report::ScorepPatterns(Symbols{"f.isra.0.part.1"}), (Symbols{"f", "f.isra.0.part.1"}));
  EXPECT_EQ(report::ScorepPatterns(Symbols{"g.1.isra.0"}), (Symbols{"g", "g.1", "g.1.isra.0"}));
}

}  // namespace
}  // namespace flip::analysis::selection
