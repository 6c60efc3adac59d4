#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "analysis/merged.h"
#include "analysis/ranks/balance.h"
#include "analysis/ranks/locations.h"
#include "analysis/run/names/lookup.h"
#include "analysis/run/names/mpi_names.h"
#include "base/error.h"

namespace flip::analysis {
namespace {

using flip::testing::kMs;
using flip::testing::Merged;
using flip::testing::ProcessBuilder;
using format::FunctionKey;
using format::ProcessFile;
using format::Role;
using format::Tier;
using SelfMs = std::map<std::string, uint64_t>;

constexpr std::optional<Tier> kNoSleds;

SelfMs SelfByPath(const Profile& profile) {
  SelfMs self;
  std::vector<std::string> paths(profile.nodes.size());
  for (NodeIndex i = 1; i < paths.size(); ++i) {
    const Node& node = profile.nodes[i];
    paths[i] = paths[node.parent] + "/" + profile.functions[node.function].name;
    self[paths[i]] = node.figures.self_ns / kMs;
  }
  return self;
}

const Spreads& SpreadsOf(const Profile& profile, const std::string& name) {
  return profile.job.spreads[FindFunction(profile, name)];
}

// It works for `work_ms` of its second, and waits for the rest.
ProcessFile Worker(uint32_t rank, uint32_t ranks, int64_t work_ms) {
  ProcessBuilder run;
  run.BecomeRank(rank, ranks);
  const FunctionKey work = run.Function("work", Tier::kTimed);
  const FunctionKey barrier = run.Function("MPI_Barrier", Role::kMpi);
  if (work_ms > 0) run.Time({work}, 10, work_ms * kMs);
  run.Time({barrier}, 1, (1000 - work_ms) * kMs);
  return run.file;
}

ProcessFile ChildOf(const ProcessFile& parent, uint32_t pid) {
  ProcessFile child = parent;
  child.record.parent_pid = parent.record.pid;
  child.record.pid = pid;
  child.record.start_unix_ns += kMs;
  child.mpi.reset();
  return child;
}

// Three ranks, of which one has a child, and a process outside them.
std::vector<ProcessFile> RandomJob(uint64_t seed) {
  std::vector<ProcessFile> files;
  for (const uint32_t rank : {0, 1, 1, 3, 4}) {
    ProcessFile& file = files.emplace_back(flip::testing::RandomProcess(seed * 8 + files.size()));
    file.record.pid = 2000 + files.size();
    if (rank < 4) file.rank = {rank, 4};
    for (const format::Symbol& symbol : file.symbols) {
      if (symbol.name == "a") file.roles.push_back({symbol.record.function, Role::kRegion, 0});
      if (symbol.name == "b") file.roles.push_back({symbol.record.function, Role::kWaiting, 0});
    }
  }
  return files;
}

class OnDisk {
 public:
  explicit OnDisk(const std::vector<ProcessFile>& files) {
    std::filesystem::create_directory(path);
    for (const ProcessFile& file : files) Add(file);
  }
  ~OnDisk() { std::filesystem::remove_all(path); }

  void Add(const ProcessFile& file) {
    const std::vector<std::byte> bytes = flip::testing::Serialize(file);
    std::ofstream(path + "/" + std::to_string(files_++) + format::kProcessSuffix)
        .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  }

  const std::string path = ::testing::TempDir() + "flip-ranks-" + std::to_string(getpid());

 private:
  size_t files_ = 0;
};

TEST(RanksProperty, OrderDoesNotMatter) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    std::vector<ProcessFile> files = RandomJob(seed);
    const Profile profile = Merged(files);
    std::ranges::shuffle(files, std::mt19937(seed));
    ASSERT_TRUE(Merged(files) == profile) << seed;
  }
}

TEST(RanksProperty, LocationsAndSpreadsAgreeWithTheMergedTimes) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    std::vector<ProcessFile> files = RandomJob(seed);
    files.pop_back();
    const OnDisk disk(files);
    const Profile profile = LoadProfile(disk.path);
    std::vector<std::map<uint32_t, uint64_t>> self_ns(profile.functions.size());
    std::vector<uint64_t> total_ns(profile.functions.size());
    ForEachLocation(disk.path, profile, [&](const Location& location) {
      for (const LocalFigures& figures : location.functions) {
        self_ns[figures.function][location.rank] += figures.self_ns;
        total_ns[figures.function] += figures.total_ns;
      }
    });
    for (FunctionId id = kUnknownCode; id < profile.functions.size(); ++id) {
      const Spreads& spreads = profile.job.spreads[id];
      const auto by_rank = {self_ns[id][0], self_ns[id][1], self_ns[id][3]};
      ASSERT_EQ(spreads.self_ns.min, std::min(by_rank)) << seed;
      ASSERT_EQ(spreads.self_ns.max, std::max(by_rank)) << seed;
      ASSERT_EQ(spreads.self_ns.sum, profile.functions[id].figures.self_ns) << seed;
      ASSERT_EQ(spreads.total_ns.sum, profile.functions[id].figures.total_ns) << seed;
      ASSERT_EQ(total_ns[id], spreads.total_ns.sum) << seed;
    }
  }
}

TEST(Ranks, AnIdleRankCountsAsZeroAndAMissingOneDoesNot) {
  const Profile profile = Merged({Worker(1, 6, 300), Worker(2, 6, 900), Worker(4, 6, 0)});
  const Spreads& work = SpreadsOf(profile, "work");
  EXPECT_EQ(work.self_ns, (Spread{.min = 0, .max = 900 * kMs, .sum = 1200 * kMs, .max_rank = 2}));
  EXPECT_EQ(Mean(work.self_ns, profile.job), 400 * kMs);
  EXPECT_EQ(Imbalance(work.self_ns, profile.job), 1.25);
  EXPECT_EQ(SpreadsOf(profile, "MPI_Barrier").self_ns.min, 100 * kMs);
  EXPECT_EQ(WorstImbalance(profile), FindFunction(profile, "work"));
  EXPECT_EQ(profile.job.missing, (std::vector<RankRange>{{0, 0}, {3, 3}, {5, 5}}));
  EXPECT_FALSE(profile.complete());
}

TEST(Ranks, EfficiencyLeavesOutStartingMpi) {
  std::vector files = {Worker(0, 2, 400), Worker(1, 2, 800)};
  for (ProcessFile& file : files) {
    ProcessBuilder run;
    run.file = file;
    run.AddModule("/opt/example/wrappers.so", "wrappers-id");
    run.Time({run.Function("mpi_init_", Role::kMpi)}, 1, 1000 * kMs);
    run.file.record.wall_ns += 1000 * kMs;
    file = run.file;
  }
  const Profile profile = Merged(files);
  const std::vector<RankFigures> ranks = FiguresByRank(profile);
  EXPECT_EQ(Slowest(ranks).rank->number, 1);
  EXPECT_DOUBLE_EQ(*MpiShare(ranks), 0.7);
  EXPECT_DOUBLE_EQ(EfficiencyOf(ranks, profile.job)->load_balance, 0.75);
  EXPECT_DOUBLE_EQ(EfficiencyOf(ranks, profile.job)->communication, 0.8);
}

TEST(Ranks, AChildBelongsToItsRankButDoesNotStandForIt) {
  const ProcessFile parent = Worker(1, 2, 300);
  ProcessFile child = ChildOf(parent, 500);
  child.record.wall_ns *= 2;
  child.rank = {0, 8};  // MPI overrides what the environment says.
  const Profile profile = Merged({child, Worker(0, 2, 400), parent});
  EXPECT_TRUE(profile.complete());
  EXPECT_EQ(SpreadsOf(profile, "work").self_ns, (Spread{400 * kMs, 600 * kMs, 1000 * kMs, 1}));
  EXPECT_EQ(profile.processes[profile.job.ranks[1].process].pid, parent.record.pid);
}

TEST(Ranks, ALauncherIsNoRankEvenInABatchScriptsEnvironment) {
  ProcessFile launcher = Worker(0, 2, 1000);
  launcher.record.pid = 1;
  launcher.record.parent_pid = 0;
  launcher.record.start_unix_ns -= kMs;
  launcher.command_line = "mpirun";
  launcher.mpi.reset();
  launcher.rank = {0, 2};
  const Profile profile = Merged({launcher, Worker(0, 2, 100), Worker(1, 2, 100)});
  EXPECT_EQ(profile.processes[0].rank, std::nullopt);
  EXPECT_EQ(profile.Leader().command.front(), "./app");
  EXPECT_EQ(SpreadsOf(profile, "work").self_ns.max, 100 * kMs);
}

TEST(Ranks, AProgramBeforeExecSharesTheRank) {
  const ProcessFile after = Worker(1, 2, 100);
  ProcessFile before = after;
  before.mpi.reset();
  before.record.ending = format::Ending::kExec;
  before.record.start_unix_ns -= kMs;
  before.rank = {1, 2};
  EXPECT_EQ(SpreadsOf(Merged({before, after, Worker(0, 2, 100)}), "work").calls, (Spread{10, 20, 30, 1}));
}

TEST(Ranks, AbortMakesAProcessThatExitedIncomplete) {
  ProcessFile file = Worker(0, 1, 100);
  EXPECT_TRUE(Merged({file}).complete());
  file.mpi->record.state = format::MpiState::kAborted;
  EXPECT_FALSE(Merged({file}).complete());
}

TEST(Ranks, ScopeKeepsOneRankOrThread) {
  ProcessBuilder run;
  run.BecomeRank(1, 3);
  const FunctionKey work = run.Function("work", Tier::kTimed);
  for (const uint64_t calls : {1, 2, 3}) {
    if (calls > 1) run.AddThread();
    run.Time({work}, calls, kMs);
  }
  std::ranges::reverse(run.file.threads);
  const OnDisk disk({run.file, Worker(0, 3, 100)});
  const auto calls = [&](const Scope& scope) {
    const Profile profile = LoadProfile(disk.path, scope);
    EXPECT_TRUE(profile.complete());
    return profile.functions[kFirstRealFunction].figures.calls.count;
  };
  EXPECT_EQ(calls({.rank = 1, .thread = {}}), 6);
  EXPECT_EQ(calls({.rank = {}, .thread = 0}), 11);
  EXPECT_EQ(calls({.rank = 1, .thread = 1}), 2);
  EXPECT_THROW(calls({.rank = 2, .thread = {}}), Error);
  EXPECT_THROW(calls({.rank = 0, .thread = 1}), Error);
}

TEST(Ranks, LocationsOfARunThatGoesOnStayWithinTheProfile) {
  ProcessBuilder early;
  --early.file.record.pid;  // Or it would be an older snapshot of the worker.
  early.Time({early.Function("work", Tier::kTimed)}, 1, kMs);
  OnDisk disk({early.file});
  const Profile profile = LoadProfile(disk.path);
  disk.Add(Worker(0, 1, 100));
  std::vector<FunctionId> seen;
  ForEachLocation(disk.path, profile, [&](const Location& location) {
    for (const LocalFigures& figures : location.functions) seen.push_back(figures.function);
  });
  EXPECT_EQ(seen, (std::vector{kFirstRealFunction, kUnknownCode, kFirstRealFunction}));
}

TEST(Mpi, BindingsShareTheNameInC) {
  for (const char* symbol :
       {"MPI_Comm_rank", "PMPI_Comm_rank", "mpi_comm_rank", "mpi_comm_rank_", "mpi_comm_rank__",
        "MPI_COMM_RANK", "mpi_comm_rank_f08_", "MPI_Comm_rank_f08", "mpi_comm_rank_f08ts_"}) {
    EXPECT_EQ(MpiNameInC(symbol), "MPI_Comm_rank") << symbol;
  }
  EXPECT_EQ(MpiNameInC("mpi_send_c_f08_"), "MPI_Send_c");
  EXPECT_EQ(MpiNameInC("mpi_send_f08ts_large_"), "MPI_Send_c");
  EXPECT_EQ(MpiNameInC("MPI_Comm_c2f"), "MPI_Comm_c2f");
  EXPECT_EQ(MpiNameInC("mpi_"), "mpi_");
}

TEST(Mpi, InternalsReadAsTheirCallAndNothingCountsTwice) {
  ProcessBuilder run;
  run.BecomeRank(0, 1);
  const FunctionKey main = run.Function("main", Tier::kTimed);
  const FunctionKey reduce = run.Function("mpi_reduce_", Role::kMpi);
  const FunctionKey c_reduce = run.Function("MPI_Reduce", Role::kMpi);
  const FunctionKey user_op = run.Function("user_op", Tier::kTimed);
  const FunctionKey entry = run.Function("PMPI_Reduce", kNoSleds);
  const FunctionKey poll = run.Function("", kNoSleds);
  const FunctionKey exp = run.Function("exp", kNoSleds);
  const FunctionKey unwrapped = run.Function("PMPI_Wtime", kNoSleds);
  const uint32_t in_main = run.Time({main}, 1, 8 * kMs);
  run.Sample(in_main, {main, unwrapped, poll}, 2);
  const uint32_t in_reduce = run.Time({main, reduce}, 3, 40 * kMs);
  run.Sample(in_reduce, {main, reduce, entry, poll}, 6);
  run.Sample(in_reduce, {FunctionKey::kUnknownCallers, poll}, 4);
  run.Sample(run.Time({main, reduce, entry, user_op}, 1, 20 * kMs), {main, reduce, entry, user_op, exp}, 5);
  run.Time({main, reduce, entry, user_op, c_reduce}, 2, 5 * kMs);
  run.file.traffic = {{{4, 0, 2, 16, 0}, "MPI_Reduce"}, {{4, 0, 3, 24, 8}, "MPI_Reduce"}};

  const Profile profile = Merged({run.file});
  EXPECT_EQ(SelfByPath(profile), (SelfMs{{"/main", 0},
                                         {"/main/PMPI_Wtime", 8},
                                         {"/main/mpi_reduce_", 40},
                                         {"/main/mpi_reduce_/user_op", 0},
                                         {"/main/mpi_reduce_/user_op/exp", 20},
                                         {"/main/mpi_reduce_/user_op/MPI_Reduce", 5}}));
  EXPECT_EQ(profile.processes[0].mpi_ns, 53 * kMs);
  const std::vector<MpiCall>& calls = profile.job.mpi_calls;
  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(calls[0].name, "MPI_Reduce");
  EXPECT_EQ(calls[0].calls, (Calls{5, Calls::Kind::kExact}));
  EXPECT_EQ(calls[0].ns, 45 * kMs);
  EXPECT_EQ(calls[0].ns_by_rank.max, 45 * kMs);
  EXPECT_EQ(calls[0].time, Basis::kMeasured);
  EXPECT_EQ(calls[0].traffic, (Traffic{5, 40, 8}));
  EXPECT_EQ(calls[1].calls.kind, Calls::Kind::kUnknown);
  EXPECT_EQ(calls[1].traffic, std::nullopt);
}

TEST(Mpi, OneThreadStartsItAndAnotherCommunicates) {
  ProcessBuilder run;
  run.BecomeRank(0, 1);
  const FunctionKey receive = run.Function("MPI_Recv", Role::kMpi);
  run.Time({run.Function("MPI_Init_thread", Role::kMpi)}, 1, 400 * kMs);
  run.Time({receive}, 1, 20 * kMs);
  run.AddThread();
  run.Time({receive}, 1, 300 * kMs);
  const Profile profile = Merged({run.file});
  EXPECT_EQ(profile.processes[0].mpi_setup_ns, 400 * kMs);
  EXPECT_EQ(profile.processes[0].mpi_ns, 700 * kMs);
}

TEST(Mpi, TheSleepOfItsOwnThreadsIsLeftOut) {
  ProcessBuilder run;
  run.BecomeRank(0, 1);
  run.thread().timings[0].self_ns = 10 * kMs;
  run.AddThread();
  run.thread().timings[0].self_ns = 1000 * kMs;
  run.Sample(0, {run.Function("progress", kNoSleds)}, 5);
  const Profile profile = Merged({run.file});
  EXPECT_EQ(profile.unattributed_ns(), 10 * kMs);
  EXPECT_EQ(SelfByPath(profile), (SelfMs{{"/progress", 20}}));
}

TEST(Mpi, TheStackOfAnAbortIsThePathToItsCall) {
  ProcessBuilder run;
  run.BecomeRank(0, 1);
  run.file.mpi->record.state = format::MpiState::kAborted;
  run.Time({run.Function("main", Tier::kTimed), run.Function("mpi_abort_", Role::kMpi)}, 1, kMs);
  run.AddThread();
  for (format::Thread& thread : run.file.threads) thread.record.running = 1;
  const Profile profile = Merged({run.file});
  EXPECT_EQ(
      profile.processes[0].stacks,
      (std::vector<Stack>{{100, {FindFunction(profile, "main"), FindFunction(profile, "mpi_abort_")}}}));
}

TEST(Regions, AreKnownByNameAndNeverDemangled) {
  std::vector<ProcessFile> files;
  for (const auto& names : {std::pair("_Z1fv", "step"), std::pair("step", "_Z1fv")}) {
    ProcessBuilder run;
    const uint64_t scale = files.size() + 1;
    for (const std::string name : {names.first, names.second}) {
      const FunctionKey key = run.Function(name, name == "step" ? Role::kPhase : Role::kRegion);
      run.Time({key}, 2, name == "step" ? 10 * kMs : kMs);
      if (name == "step") run.file.phases.push_back({key, 2, 10 * scale, 4 * scale, 6 * scale});
    }
    run.file.roles.push_back({format::MakeFunctionKey(0, 0x9000), Role::kMpi, 0});
    files.push_back(run.file);
  }
  const Profile profile = Merged(files);
  EXPECT_EQ(SelfByPath(profile), (SelfMs{{"/_Z1fv", 2}, {"/step", 20}}));
  EXPECT_EQ(profile.functions.size(), kFirstRealFunction + 2);
  EXPECT_EQ(profile.functions[FindFunction(profile, "step")].iterations, (Iterations{4, 30, 4, 12}));
}

TEST(Regions, WorkThatSamplesFindDuringAWaitIsNoWaiting) {
  ProcessBuilder run;
  const FunctionKey idle = run.Function("(OpenMP idle)", Role::kWaiting);
  const FunctionKey dgemm = run.Function("dgemm_", kNoSleds);
  const uint32_t waiting = run.Time({idle}, 1, 40 * kMs);
  run.Sample(waiting, {idle}, 8);
  run.Sample(waiting, {dgemm}, 2);
  const Profile profile = Merged({run.file});
  EXPECT_EQ(SelfByPath(profile), (SelfMs{{"/(OpenMP idle)", 32}, {"/dgemm_", 8}}));
  EXPECT_EQ(profile.TimeIn(Role::kWaiting), 32 * kMs);
}

TEST(Ranks, HistoriesAreKeptForTheFirstAndTheDearestProcesses) {
  constexpr uint32_t kRanks = 100;
  std::vector<ProcessFile> files;
  for (uint32_t rank = 0; rank < kRanks; ++rank) {
    ProcessBuilder builder;
    builder.BecomeRank(rank, kRanks);
    format::IntervalRecord& interval = builder.file.intervals.emplace_back();
    interval.wall_ns = interval.program_ns = 1000;
    interval.flip_ns = rank % 10 == 9 ? rank : 1;
    files.push_back(builder.file);
  }
  std::vector<uint32_t> kept;
  for (const History& history : Merged(files).histories) kept.push_back(*history.rank);
  EXPECT_EQ(kept, (std::vector<uint32_t>{0, 1, 2, 3, 4, 5, 6, 7, 29, 39, 49, 59, 69, 79, 89, 99}));
}

TEST(Ranks, OneThatWasSwitchedOffMakesTheCountsOfAllLowerBounds) {
  ProcessBuilder on;
  on.BecomeRank(0, 2);
  on.Time({on.Function("solve", Tier::kTimed)}, 5, kMs);
  ProcessBuilder off;
  off.BecomeRank(1, 2);
  off.file.unrecorded.paused_ns = kMs;
  const Profile profile = Merged({on.file, off.file});
  EXPECT_EQ(profile.functions[FindFunction(profile, "solve")].figures.calls,
            (Calls{5, Calls::Kind::kAtLeast}));
}

}  // namespace
}  // namespace flip::analysis
