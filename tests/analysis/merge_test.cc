#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <limits>
#include <map>
#include <random>

#include "analysis/merged.h"
#include "analysis/run/edges.h"
#include "analysis/run/names/lookup.h"
#include "base/error.h"

namespace flip::analysis {
namespace {

using flip::testing::kMs;
using flip::testing::Merged;
using flip::testing::ProcessBuilder;
using flip::testing::RandomProcess;
using format::FunctionKey;
using format::Tier;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using SelfMs = std::map<std::string, uint64_t>;
using enum Basis;
using enum Calls::Kind;

constexpr std::optional<Tier> kNoSleds;

const Function& Named(const Profile& profile, const std::string& name) {
  return profile.functions[FindFunction(profile, name)];
}

std::map<std::string, Figures> ByPath(const Profile& profile) {
  std::map<std::string, Figures> figures;
  std::vector<std::string> paths(profile.nodes.size());
  for (NodeIndex i = 1; i < paths.size(); ++i) {
    paths[i] = paths[profile.nodes[i].parent] + "/" + profile.functions[profile.nodes[i].function].name;
    figures[paths[i]] = profile.nodes[i].figures;
  }
  return figures;
}

Figures WithoutErrors(Figures figures) {
  figures.self_error_ns = figures.total_error_ns = 0;
  return figures;
}

SelfMs SelfByPath(const Profile& profile) {
  SelfMs self;
  for (const auto& [path, figures] : ByPath(profile)) self[path] = figures.self_ns / kMs;
  return self;
}

std::vector<format::ProcessFile> RandomRun(uint64_t seed) {
  std::vector<format::ProcessFile> files;
  for (uint64_t i = 0; i <= seed % 4; ++i) files.push_back(RandomProcess(seed + i));
  return files;
}

TEST(MergeProperty, OrderDoesNotMatter) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    std::vector<format::ProcessFile> files = RandomRun(seed);
    const Profile expected = Merged(files);
    std::mt19937_64 random(seed);
    std::ranges::shuffle(files, random);
    for (format::ProcessFile& file : files) std::ranges::shuffle(file.threads, random);
    const bool same = Merged(files) == expected;
    RC_ASSERT(same);
  }));
}

TEST(MergeProperty, SelfTimesSumToWhatWasMeasured) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    const std::vector<format::ProcessFile> files = RandomRun(seed);
    uint64_t measured_ns = 0;
    for (const format::ProcessFile& file : files) {
      for (const format::Thread& thread : file.threads) {
        for (const format::TimingRecord& timing : thread.timings)
          measured_ns += std::max<int64_t>(timing.self_ns, 0);
      }
    }
    const Profile profile = Merged(files);
    uint64_t self_ns = profile.unattributed_ns();
    for (const Function& function : profile.functions) {
      if (function.ran) self_ns += function.figures.self_ns;
      RC_ASSERT(function.figures.self_ns <= function.figures.total_ns);
      RC_ASSERT(function.figures.total_ns <= measured_ns);
    }
    RC_ASSERT(self_ns == measured_ns);
    RC_ASSERT(profile.total_ns() == measured_ns);
  }));
}

class Merge : public ::testing::Test {
 protected:
  Profile Result() { return Merged({run.file}); }

  ProcessBuilder run;
  FunctionKey main = run.Function("main", Tier::kTimed);
  FunctionKey timed = run.Function("timed", Tier::kTimed);
  FunctionKey counted = run.Function("counted", Tier::kCounted);
};

TEST_F(Merge, SharesMeasuredTimeOutOverSamples) {
  const uint32_t timing = run.Time({main}, 1, 440 * kMs);
  run.Sample(timing, {main}, 25);
  run.Sample(timing, {main, counted}, 75);
  run.Count(counted, 1000);
  // By chance, the samples that main lacks have hit its callee.
  run.Sample(run.Time({main, timed}, 2, 7 * kMs), {main, timed}, 11);
  const Profile profile = Result();
  EXPECT_EQ(SelfByPath(profile), (SelfMs{{"/main", 110}, {"/main/counted", 330}, {"/main/timed", 7}}));
  EXPECT_EQ(WithoutErrors(Named(profile, "main").figures),
            (Figures{{1, 25, 100 * kMs, 110 * kMs}, {1, kExact}, 447 * kMs, kMeasured, kMixed}));
  EXPECT_EQ(WithoutErrors(Named(profile, "counted").figures),
            (Figures{{0, 75, 300 * kMs, 330 * kMs}, {1000, kExact}, 330 * kMs, kSampled, kSampled}));
  EXPECT_EQ(Named(profile, "timed").figures.self_time, kMeasured);
}

TEST_F(Merge, LeavesBlockedTimeWhereItWasMeasured) {
  // Samples weigh 4 ms each.
  run.Sample(run.Time({main}, 1, 404 * kMs), {main, counted}, 100);
  EXPECT_EQ(SelfByPath(Result()), (SelfMs{{"/main", 0}, {"/main/counted", 404}}));
  run.thread().timings[1].self_ns = 450 * kMs;
  EXPECT_EQ(SelfByPath(Result()), (SelfMs{{"/main", 50}, {"/main/counted", 400}}));
}

TEST_F(Merge, TakesBlockedTimeFromTheCallThatClearlyWaited) {
  run.Sample(run.Time({main}, 1, 440 * kMs), {main, counted}, 100);
  run.Time({main, timed}, 1, 300 * kMs);
  run.Sample(run.Time({timed}, 1, 60 * kMs), {timed}, 25);
  EXPECT_EQ(SelfByPath(Result()),
            (SelfMs{{"/main", 0}, {"/main/counted", 440}, {"/main/timed", 300}, {"/timed", 60}}));
}

TEST_F(Merge, TheOnlyPlaceSeenNeedNotHaveAllTheCalls) {
  run.Sample(run.Time({main}, 1, 4 * kMs), {main, counted}, 1);
  run.Count(counted, 1000);
  const Profile profile = Result();
  EXPECT_EQ(ByPath(profile).at("/main/counted").calls, (Calls{1000, kAtMost}));
  EXPECT_EQ(CallersOf(profile, FindFunction(profile, "counted")).at(0).figures.calls, (Calls{1000, kAtMost}));
}

TEST_F(Merge, TimeOutsideFunctionsIsUnattributed) {
  run.thread().timings[0].self_ns = 1000 * kMs;
  run.Sample(0, {FunctionKey::kUnknownCallers, FunctionKey::kUnknownCode}, 2);
  run.Sample(0, {FunctionKey::kUnknownCallers}, 1);
  const Profile profile = Result();
  EXPECT_EQ(profile.unattributed_ns(), 992 * kMs);
  EXPECT_EQ(SelfByPath(profile),
            (SelfMs{{"/(unknown callers)", 0}, {"/(unknown callers)/(unknown code)", 8}}));
  EXPECT_FALSE(profile.functions[kUnknownCallers].ran);
  EXPECT_TRUE(profile.functions[kUnknownCode].ran);
}

TEST_F(Merge, FunctionsThatAreOffVanish) {
  const FunctionKey off = run.Function("off", Tier::kOff);
  run.Sample(run.Time({main}, 1, 8 * kMs), {main, off}, 2);
  run.Time({main, off, timed}, 3, 5 * kMs);
  run.Time({main, timed}, 4, 1 * kMs);
  const Profile profile = Result();
  EXPECT_EQ(SelfByPath(profile), (SelfMs{{"/main", 8}, {"/main/timed", 6}}));
  EXPECT_EQ(Named(profile, "main").figures.self_time, kMeasured);
  EXPECT_TRUE(FunctionsNamed(profile, "off").empty());
}

TEST_F(Merge, StartupFramesVanishUnlessTheyAreTheLeaf) {
  const FunctionKey stripped_start = run.Function("", kNoSleds);
  run.AddModule("/lib/libc.so.6", "libc-id");
  const FunctionKey start_main = run.Function("__libc_start_main", kNoSleds);
  const FunctionKey unnamed = run.Function("", kNoSleds);
  const FunctionKey exit = run.Function("exit", kNoSleds);
  run.Time({stripped_start, start_main, unnamed, main}, 1, 1 * kMs);
  run.thread().timings[0].self_ns = 12 * kMs;
  run.Sample(0, {stripped_start, start_main}, 1);
  run.Sample(0, {stripped_start, start_main, exit, unnamed}, 2);
  EXPECT_EQ(SelfByPath(Result()),
            (SelfMs{{"/main", 1}, {"/__libc_start_main", 4}, {"/exit", 0}, {"/exit/libc.so.6+0x1060", 8}}));
}

TEST_F(Merge, TotalCountsRecursionOnce) {
  run.Time({main}, 1, 1 * kMs);
  run.Time({main, timed}, 2, 10 * kMs);
  run.Time({main, timed, timed}, 50, 100 * kMs);
  const Profile profile = Result();
  EXPECT_EQ(WithoutErrors(Named(profile, "timed").figures),
            (Figures{{52, 0, 0, 110 * kMs}, {52, kExact}, 110 * kMs, kMeasured, kMeasured}));
  EXPECT_TRUE(profile.nodes.back().recursive);
  const std::vector<Edge> callers = CallersOf(profile, FindFunction(profile, "timed"));
  ASSERT_EQ(callers.size(), 2);
  EXPECT_EQ(callers[0].figures.calls, (Calls{2, kExact}));
  EXPECT_EQ(callers[1].figures.calls, (Calls{50, kExact}));
  EXPECT_EQ(CalleesOf(profile, FindFunction(profile, "main")).at(0).figures.total_ns, 110 * kMs);
}

TEST_F(Merge, TreeNeverShowsAFalseZeroForCalls) {
  run.file.functions[2].tier_changes = 1;
  run.Time({main, counted}, 10, 1 * kMs);
  run.Sample(run.Time({main, timed}, 1, 4 * kMs), {main, timed, counted}, 1);
  run.Count(counted, 990);
  const Profile profile = Result();
  EXPECT_EQ(ByPath(profile).at("/main/counted").calls, (Calls{10, kAtLeast}));
  EXPECT_EQ(ByPath(profile).at("/main/timed/counted").calls.kind, kUnknown);
  EXPECT_EQ(Named(profile, "counted").figures.calls, (Calls{1000, kExact}));
  EXPECT_EQ(Named(profile, "counted").figures.time, kMixed);
}

TEST_F(Merge, CountsAreExactLowerBoundsOrUnknown) {
  const FunctionKey library = run.Function("library", kNoSleds);
  run.Count(run.Function("unpatched", Tier::kSampled), 5);
  run.Count(counted, 3);
  run.Sample(run.Time({main}, 1, 4 * kMs), {main, library}, 1);
  run.Time({main, timed}, 7, -5);
  run.Count(timed, 1);  // A snapshot caught this call between its count and its timing.
  const Profile profile = Result();
  EXPECT_EQ(Named(profile, "library").figures.calls.kind, kUnknown);
  EXPECT_EQ(Named(profile, "unpatched").figures.calls, (Calls{5, kAtLeast}));
  EXPECT_EQ(WithoutErrors(Named(profile, "counted").figures),
            (Figures{{0, 0, 0, 0}, {3, kExact}, 0, kSampled, kSampled}));
  EXPECT_EQ(WithoutErrors(Named(profile, "timed").figures),
            (Figures{{7, 0, 0, 0}, {8, kExact}, 0, kMeasured, kMeasured}));
}

TEST_F(Merge, IdentityIsModuleAndAddress) {
  run.Time({main}, 1, kMs);
  run.Time({run.Function("main", Tier::kTimed)}, 2, kMs);
  format::ProcessFile moved = run.file;
  moved.modules[0].path = "/scratch/app";
  format::ProcessFile rebuilt = run.file;
  rebuilt.modules[0].build_id = "other-id";
  EXPECT_EQ(FunctionsNamed(Merged({run.file, moved}), "main").size(), 2);
  EXPECT_EQ(FunctionsNamed(Merged({run.file, rebuilt}), "main").size(), 4);
}

TEST_F(Merge, PrimarySymbolIsGlobalAndPlain) {
  run.Time({timed}, 1, kMs);
  run.file.symbols.push_back({{timed, 0, 0}, "a"});
  run.file.symbols.push_back({{timed, 1, 0}, "__t"});
  const Profile profile = Result();
  EXPECT_EQ(Named(profile, "a").symbol, "timed");
  EXPECT_EQ(Named(profile, "a").aliases, (std::vector<std::string>{"__t", "a"}));
}

TEST_F(Merge, SumsUpProcesses) {
  run.file.record.startup_ns = 6 * kMs;
  run.thread().record = {.tid = 1,
                         .running = 1,
                         .threads = 3,
                         .cpu_ns = 1024 * kMs,
                         .calls_ns = 20 * kMs,
                         .control_ns = 3 * kMs,
                         .sampling_ns = 1 * kMs,
                         .lost_events = 0};
  run.thread().stack = {{run.Function("_start", kNoSleds)}, {main}, {timed}};
  format::ProcessFile child = run.file;
  child.record.start_unix_ns += 500 * kMs;
  child.record.ending = format::Ending::kExec;
  const Profile profile = Merged({run.file, child});
  EXPECT_TRUE(profile.complete());
  EXPECT_TRUE(profile.processes[0].stacks.empty());
  EXPECT_EQ(profile.wall_ns, 1500 * kMs);
  EXPECT_EQ(profile.threads, 6);
  EXPECT_DOUBLE_EQ(*profile.overhead.Estimate(), 0.024);

  child.record.ending = format::Ending::kRunning;
  const Profile killed = Merged({run.file, child});
  ASSERT_FALSE(killed.complete());
  const std::vector<FunctionId>& frames = killed.Unfinished()->stacks.at(0).frames;
  ASSERT_EQ(frames.size(), 2);
  EXPECT_EQ(killed.functions[frames[0]].name, "main");
}

TEST_F(Merge, RefusesTimesThatOverflow) {
  for (int i = 0; i < 3; ++i) run.Time({main}, 1, std::numeric_limits<int64_t>::max());
  EXPECT_THROW(Result(), Error);
}

TEST_F(Merge, FindsFunctionsAsUsersTypeThem) {
  for (const char* symbol :
       {"_ZN4Grid5solveEi", "_ZN4Grid5solveEd", "_ZNK4Grid4sizeEv", "_Z4packIiEvT_", "dgemm_"}) {
    run.Time({run.Function(symbol, Tier::kTimed)}, 1, kMs);
  }
  const Profile profile = Result();
  for (const char* name : {"size", "Grid::size", "grid::SIZE", "Grid::size() const", "app+0x1060"}) {
    EXPECT_EQ(Named(profile, name).symbol, "_ZNK4Grid4sizeEv") << name;
  }
  EXPECT_EQ(Named(profile, "DGEMM").symbol, "dgemm_");
  EXPECT_EQ(Named(profile, "pack").name, "void pack<int>(int)");
  EXPECT_THAT([&] { FindFunction(profile, "solve"); },
              ThrowsMessage<Error>(HasSubstr("Grid::solve(int) at app+0x1040; Grid::solve(double) at")));
  EXPECT_THAT([&] { FindFunction(profile, "siz"); },
              ThrowsMessage<Error>(HasSubstr("similar ones: Grid::size")));
  EXPECT_EQ(UniqueName(profile, FindFunction(profile, "Grid::solve(int)")), "_ZN4Grid5solveEi");
}

TEST(Names, BareNameKeepsOperators) {
  EXPECT_EQ(BareName("std::vector<int> ns::f<a<b> >(int (*)(char)) const"), "ns::f");
  EXPECT_EQ(BareName("(anonymous namespace)::A<int>::operator()(int) &&"), "A::operator()");
  EXPECT_EQ(BareName("bool operator< <int>(A<int>, A<int>)"), "operator<");
  EXPECT_EQ(BareName("A<int>::operator->() const"), "A::operator->");
  EXPECT_EQ(BareName("operator new(unsigned long)"), "operator new");
  EXPECT_EQ(BareName("void f<int>(int) [clone .cold]"), "f [clone .cold]");
}

TEST(Names, BareNameKeepsNamesThatHoldAKeyword) {
  EXPECT_EQ(BareName("void construct<int>(int*)"), "construct");
  EXPECT_EQ(BareName("apply_operator()"), "apply_operator");
  EXPECT_EQ(BareName("void linear_operator<double>::apply<int>(int) const"), "linear_operator::apply");
  EXPECT_EQ(BareName("operator_table const& find<int>(int)"), "find");
  EXPECT_EQ(BareName("A::f(int) const::{lambda(int)#1}::operator()(int) const"),
            "A::f::{lambda#1}::operator()");
}

}  // namespace
}  // namespace flip::analysis
