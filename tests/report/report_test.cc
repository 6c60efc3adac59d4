#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "analysis/merged.h"
#include "analysis/run/names/lookup.h"
#include "base/error.h"
#include "format/table.h"
#include "report/csv/csv.h"
#include "report/files/output_file.h"
#include "report/json/json.h"
#include "report/text/table.h"
#include "report/text/terminal.h"
#include "report/text/text.h"

namespace flip::report {
namespace {

using analysis::Profile;
using flip::testing::kMs;
using flip::testing::Merged;
using flip::testing::ProcessBuilder;
using format::Tier;
using ::testing::HasSubstr;
using ::testing::Not;

std::string Contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// After a deliberate change, run with FLIP_UPDATE_SNAPSHOTS=1 and read the difference.
void ExpectSnapshot(const std::string& name, const std::string& text) {
  const std::string path = FLIP_SOURCE_DIR "/tests/report/snapshots/" + name;
  if (std::getenv("FLIP_UPDATE_SNAPSHOTS") != nullptr) std::ofstream(path) << text;
  EXPECT_EQ(text, Contents(path)) << name;
}

Profile Fixture(const std::string& name = "version1.flip") {
  Profile profile = analysis::LoadProfile(FLIP_SOURCE_DIR "/tests/format/fixtures/" + name);
  analysis::Sources sources(profile.modules);
  analysis::NameFunctions(profile, sources);
  return profile;
}

Profile ProfileOfOne(const std::string& symbol) {
  ProcessBuilder run;
  run.Time({run.Function(symbol, Tier::kTimed)}, 1, kMs);
  return Merged({run.file});
}

std::string Render(decltype(WriteJson) write, const Profile& profile, const View& view = {}) {
  analysis::Sources sources(profile.modules);
  std::ostringstream out;
  write(profile, view, sources, out);
  return out.str();
}

std::string Text(const Profile& profile, const View& view = {}, const TextLayout& layout = {"my run.flip"}) {
  analysis::Sources sources(profile.modules);
  std::ostringstream out;
  WriteText(profile, view, layout, sources, out);
  return out.str();
}

View TreeView() {
  View view;
  view.tree = true;
  return view;
}

TEST(Snapshot, EachViewInEachFormat) {
  const Profile profile = Fixture();
  View edges;
  edges.callers_of = edges.callees_of = analysis::FindFunction(profile, "flux");
  for (const auto& [name, view] :
       {std::pair<std::string, View>("flat", {}), {"tree", TreeView()}, {"edges", edges}}) {
    ExpectSnapshot(name + ".txt", Text(profile, view));
    ExpectSnapshot(name + ".json", Render(WriteJson, profile, view));
    ExpectSnapshot(name + ".csv", Render(WriteCsv, profile, view));
  }
}

// Rank 1 has the modules in the other order, so its keys differ, and neither order is the profile's.
format::ProcessFile RankWithTables(uint32_t rank) {
  using format::Label, format::Merge, format::Unit;
  ProcessBuilder run;
  run.BecomeRank(rank, 2);
  const format::FunctionKey main = run.Function("main", Tier::kTimed);
  if (rank == 1) run.AddModule("/opt/example/unused.so", "unused-id");
  run.AddModule("/opt/example/a.so", "a-id");
  const format::FunctionKey save = run.Function("save", Tier::kTimed);
  run.Time({main, save}, 1, kMs);
  const auto write = [&](format::RecordSink& sink) {
    constexpr std::array<format::Column, 3> kColumns = {
        {{"written", Unit::kBytes},
         {"shortest_s", Unit::kNanoseconds, Merge::kMin},
         {"depth", Unit::kCount, Merge::kMax, Label::kSampled}}};
    format::TableWriter by_function(sink, "io", "Writes", format::kByFunction, kColumns);
    by_function.AddRow({.function = main}, {1, 5'000'000 - rank, 7 + rank});
    by_function.AddRow({.function = save}, {1024, 2'000'000 + rank, 4});
    by_function.AddRow({.function = save}, {1024, 3'000'000, 9 - rank});
    format::TableWriter by_path(sink, "paths", "Writes by path", format::kByPath | format::kByRank, kColumns);
    by_path.AddRow({.path = std::array{main, save}}, {10 + rank, 1000, 2});
  };
  return format::ParseProcessFile(flip::testing::Serialize(run.file, write), "test");
}

TEST(ServiceTables, AreMergedAndShownAsTheyDescribeThemselves) {
  const Profile profile = Merged({RankWithTables(0), RankWithTables(1)});
  ASSERT_EQ(profile.tables.size(), 2);
  View view;
  view.table = &profile.tables.front();
  EXPECT_EQ(Render(WriteCsv, profile, view),
            "function,written,shortest_s,depth\nsave,4096,0.002,9\nmain,2,0.004999999,8\n");
  EXPECT_THAT(Text(profile, view), Not(HasSubstr("Writes by path")));
  view.match = "sav";
  EXPECT_THAT(Render(WriteCsv, profile, view), Not(HasSubstr("main")));
  view.table = &profile.tables.back();
  EXPECT_EQ(Render(WriteCsv, profile, view),
            "rank,path,written,shortest_s,depth\n1,main > save,11,0.000001,2\n0,main > save,10,0.000001,2\n");
  ExpectSnapshot("tables.txt", Text(profile));
  ExpectSnapshot("tables.json", Render(WriteJson, profile));
}

TEST(Snapshot, EachViewOfAJob) {
  const Profile profile = Fixture("job.flip");
  View ranks;
  ranks.ranks = true;
  View mpi;
  mpi.mpi = true;
  for (const auto& [name, view] : {std::pair<std::string, View>("job", {}),
                                   {"job_tree", TreeView()},
                                   {"job_ranks", ranks},
                                   {"job_mpi", mpi}}) {
    ExpectSnapshot(name + ".txt", Text(profile, view));
    ExpectSnapshot(name + ".csv", Render(WriteCsv, profile, view));
  }
  ExpectSnapshot("job_mpi.json", Render(WriteJson, profile, mpi));
}

TEST(Text, IncompleteJobGroupsRanksByTheirFate) {
  std::vector<format::ProcessFile> files;
  for (const uint32_t rank : {0, 1, 2, 4, 5, 6}) {
    ProcessBuilder run;
    run.BecomeRank(rank, 4'000'000'000);
    if (rank == 5) run.file.mpi->record.state = format::MpiState::kInitialized;
    if (rank < 5) run.file.record.ending = format::Ending::kRunning;
    files.push_back(run.file);
  }
  files.emplace_back(ProcessBuilder().file).record.ending = format::Ending::kRunning;
  EXPECT_EQ(
      DescribeIncomplete(Merged(files)),
      "The profile is incomplete: rank 5 ended without MPI_Finalize after 1.00s; ranks 0-2, 4 left only a "
      "snapshot, taken after 1.00s or more (killed, or still running); ranks 3, 7-3999999999 left no file, "
      "so "
      "3,999,999,994 of 4,000,000,000 ranks are missing; 1 process that is no rank did not finish");
}

TEST(Text, RanksWithoutMpiShowNoTimeInIt) {
  ProcessBuilder run;
  run.file.rank = {0, 1};
  run.Time({run.Function("main", Tier::kTimed)}, 1, kMs);
  const Profile profile = Merged({run.file});
  View view;
  view.mpi = true;
  EXPECT_THAT(Text(profile, view), HasSubstr("No MPI call was recorded."));
  EXPECT_THAT(Render(WriteJson, profile, view), HasSubstr(R"("mpi_s": null, "outside_mpi_s": null)"));
  EXPECT_THAT(Render(WriteJson, profile, view), HasSubstr(R"("time_s": null, "share": null)"));
}

TEST(View, SortsAndMatches) {
  const Profile profile = Fixture();
  const auto first_by = [&](Sort sort, const std::string& match) {
    View view;
    view.sort = sort;
    view.match = match;
    return analysis::BareName(profile.functions[FlatRows(profile, view).at(0)].name);
  };
  EXPECT_EQ(first_by(Sort::kSelf, ""), "flux");
  EXPECT_EQ(first_by(Sort::kTotal, ""), "main");
  EXPECT_EQ(first_by(Sort::kCalls, ""), "flux");
  EXPECT_EQ(first_by(Sort::kName, "GRID"), "Grid::Grid");
  EXPECT_EQ(first_by(Sort::kSelf, "s*(grid&)"), "solve");

  View view = TreeView();
  view.match = "exp";
  std::string path;
  for (const analysis::NodeIndex node : TreeRows(profile, view)) {
    path += analysis::BareName(profile.functions[profile.nodes[node].function].name) + " ";
  }
  EXPECT_EQ(path, "main solve flux exp ");
}

TEST(Text, ShortTreeKeepsTheHeaviestNodes) {
  const std::string by_limit = Text(Fixture(), TreeView(), {.profile_path = "p", .limit = 3});
  EXPECT_THAT(by_limit, HasSubstr("    flux("));
  EXPECT_THAT(by_limit, Not(HasSubstr("Grid::Grid")));
  const std::string by_threshold =
      Text(Fixture(), TreeView(), {.profile_path = "p", .limit = {}, .threshold = 0.5});
  EXPECT_THAT(by_threshold, HasSubstr("  solve("));
  EXPECT_THAT(by_threshold, Not(HasSubstr("Grid::Grid")));
}

TEST(Text, ShortTreeReachesAMatch) {
  View view = TreeView();
  view.match = "exp";
  EXPECT_THAT(Text(Fixture(), view, {.profile_path = "p", .limit = 1}), HasSubstr("      exp "));
}

TEST(Text, DeepTreeOfLongNamesFitsTheTerminal) {
  ProcessBuilder run;
  ProcessBuilder::Path path;
  for (uint32_t depth = 0; depth < format::kMaxDepth; ++depth) {
    path.push_back(run.Function(std::string(depth % 200 + 1, 'x') + "é", Tier::kTimed));
    run.thread().nodes.push_back({path.back(), depth, 0});
  }
  run.Time(path, 123'456'789'012, 86'400'000 * kMs);
  const Profile profile = Merged({run.file});
  for (const size_t columns : {60, 80, 160}) {
    std::istringstream lines(
        Text(profile, TreeView(), {.profile_path = "p", .columns = columns, .limit = {}}));
    size_t count = 0;
    for (std::string line; std::getline(lines, line) && !line.starts_with("Next:"); ++count) {
      ASSERT_LE(Width(line), columns) << line;
    }
    EXPECT_GT(count, format::kMaxDepth);
  }
}

TEST(Text, MarksFoldedFunctions) {
  ProcessBuilder run;
  const format::FunctionKey function = run.Function("first", Tier::kTimed);
  run.file.symbols.push_back({{function, 1, 0}, "second"});
  run.Time({function}, 1, kMs);
  EXPECT_THAT(Text(Merged({run.file})), HasSubstr("= first"));
}

TEST(Text, TimeLostInFlipsOwnCostIsNotShownAsZero) {
  ProcessBuilder run;
  run.Time({run.Function("tiny", Tier::kTimed)}, 1000, -50);
  EXPECT_THAT(Text(Merged({run.file})), HasSubstr("≈0      ≈0  1,000  tiny"));
}

TEST(Text, EmptyProfileSaysWhatToDo) {
  EXPECT_THAT(Text(Merged({ProcessBuilder().file})), ::testing::EndsWith("Next: flip check ./app\n"));
}

TEST(Text, NamesShrinkStepByStep) {
  const ShortName name("void ns::sort<std::pair<int, long> >(int*, int*)");
  EXPECT_EQ(name.Fit(48), "void ns::sort<std::pair<int, long> >(int*, int*)");
  EXPECT_EQ(name.Fit(47), "void ns::sort<…>(int*, int*)");
  EXPECT_EQ(name.Fit(19), "void ns::sort<…>(…)");
  EXPECT_EQ(name.Fit(18), "ns::sort");
  EXPECT_EQ(name.Fit(7), "…sort");
  const ShortName method("physics::PairPotential::compute(int)");
  EXPECT_EQ(method.Fit(30), "…PairPotential::compute");
  EXPECT_EQ(method.Fit(24), "…PairPotential::compute");
  EXPECT_EQ(method.Fit(19), "…Potential::compute");
  EXPECT_EQ(method.Fit(7), "ph…pute");
}

TEST(Text, NumbersRoundAcrossUnits) {
  EXPECT_EQ(FormatDuration(999), "999ns");
  EXPECT_EQ(FormatDuration(1234), "1.23us");
  EXPECT_EQ(FormatDuration(999'500), "1.00ms");
  EXPECT_EQ(FormatDuration(99'999'999'999), "100s");
  EXPECT_EQ(FormatDuration(86'400'600'000'000), "86401s");
  EXPECT_EQ(FormatCount(1'234'567), "1,234,567");
  EXPECT_EQ(FormatBytes(0), "0B");
  EXPECT_EQ(FormatBytes(1023), "1023B");
  EXPECT_EQ(FormatBytes(1536), "1.5KiB");
  EXPECT_EQ(FormatBytes((1 << 20) - 1), "1MiB");
  EXPECT_EQ(FormatBytes(~uint64_t{0}), "16EiB");
}

TEST(UsersText, StaysTextInEveryFormat) {
  const Profile profile = ProfileOfOne("=a,\"b\"\n\x1b[2J\xc2\x9b\xff");
  EXPECT_THAT(Text(profile), HasSubstr(R"(=a,"b"\x0a\x1b[2J\xc2\x9b)"));
  EXPECT_THAT(Render(WriteCsv, profile), HasSubstr("\n\"'=a,\"\"b\"\"\\x0a\\x1b[2J"));
  EXPECT_THAT(Render(WriteJson, profile), HasSubstr(R"("=a,\"b\"\n\u001b[2J\u009b\ufffd")"));
  EXPECT_EQ(ShellWord("it's $x"), R"('it'\''s $x')");
  EXPECT_EQ(ShellWord("a\n'\\"), R"($'a\x0a\'\\')");
  EXPECT_EQ(ShellWord(""), "''");
}

TEST(OutputFile, FailureKeepsTheOldFile) {
  const std::string directory = ::testing::TempDir() + "flip-output-" + std::to_string(getpid());
  std::filesystem::create_directory(directory);
  const std::string path = directory + "/report";
  WriteOutput(path, [](std::ostream& out) { out << "old"; });
  EXPECT_THROW(WriteOutput(path, [](std::ostream& out) { (out << "new").setstate(std::ios::badbit); }),
               Error);
  EXPECT_EQ(Contents(path), "old");
  EXPECT_EQ(std::filesystem::remove_all(directory), 2);
}

}  // namespace
}  // namespace flip::report
