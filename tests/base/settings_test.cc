#include "base/settings.h"

#include <gmock/gmock.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "base/errors.h"
#include "base/names/demangle.h"
#include "base/run_id.h"
#include "base/text.h"

namespace flip {
namespace {

using testing::ErrorOf;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

TEST(Quoted, HoldsNoControlAndNoHalfCharacter) {
  EXPECT_EQ(Quoted("é\n\xc2\x9b"), R"('é\x0a\xc2\x9b')");
  EXPECT_EQ(Quoted(std::string(99, 'a') + "é"), "'" + std::string(99, 'a') + "...'");
}

TEST(Target, IsAPercentageHoweverItIsTyped) {
  for (const char* text : {"5", "5%", "5 %", " 5%\r", "5.0", "05"})
    EXPECT_EQ(ParseTarget(text, "T"), 0.05) << text;
  for (const char* text : {"2.5", "2,5%", "2,50"}) EXPECT_EQ(ParseTarget(text, "T"), 0.025) << text;
  for (const char* text : {"0", "0%", "0.0"}) EXPECT_EQ(ParseTarget(text, "T"), 0.0) << text;
  for (const char* text : {"off", "OFF", " Off "}) EXPECT_EQ(ParseTarget(text, "T"), std::nullopt) << text;
  EXPECT_EQ(ParseTarget("0.5%", "T"), 0.005);
  EXPECT_EQ(ParseTarget("1", "T"), 0.01);
}

TEST(Target, RefusesWhatIsAmbiguous) {
  for (const char* text : {"0.05", "0,5", ".5", "1,000%"}) {
    EXPECT_THAT(ErrorOf([&] { ParseTarget(text, "T"); }), HasSubstr("ambiguous")) << text;
  }
}

TEST(Target, RefusesWhatIsNoPercentage) {
  for (const char* text :
       {"", "%", "-3", "3x", "3%%", "nan", "inf", "1e1", "0x10", "1.2.3", "3 4", "99999"}) {
    EXPECT_THAT(ErrorOf([&] { ParseTarget(text, "--target"); }), StartsWith("--target: " + Quoted(text)));
  }
}

TEST(Interval, TakesUnits) {
  EXPECT_EQ(ParseInterval("10", "I"), 10);
  EXPECT_EQ(ParseInterval("0,5", "I"), 0.5);
  EXPECT_EQ(ParseInterval("50ms", "I"), 0.05);
  EXPECT_EQ(ParseInterval("2 S", "I"), 2);
  EXPECT_EQ(ParseInterval("5m", "I"), 300);
  EXPECT_EQ(ParseInterval("1h", "I"), 3600);
  EXPECT_EQ(ParseInterval("off", "I"), std::nullopt);
  for (const char* text : {"0", "-1", "soon", "5us", "0.1ms", "1000h"}) {
    EXPECT_THAT(ErrorOf([&] { ParseInterval(text, "I"); }), HasSubstr("off")) << text;
  }
}

class Environment : public ::testing::Test {
 protected:
  void SetUp() override { TearDown(); }
  void TearDown() override {
    for (const Setting& setting : AllSettings()) unsetenv(setting.variable);
  }
};

TEST_F(Environment, EmptyVariableMeansTheDefault) {
  setenv(kTargetVariable, "", 1);
  EXPECT_EQ(SettingsFromEnvironment().target, 0.03);
}

TEST_F(Environment, SetsEverySetting) {
  setenv(kTargetVariable, "off", 1);
  setenv(kFilterVariable, "a.filter", 1);
  setenv(kOutputVariable, "b.flip", 1);
  setenv(kSnapshotVariable, "2s", 1);
  setenv(kEngineVariable, "Compiler-RT", 1);
  setenv(kClockVariable, "monotonic", 1);
  setenv(kMpiVariable, "Off", 1);
  setenv(kPatchModulesVariable, "libz*", 1);
  setenv(kStressVariable, "1", 1);
  const Settings settings = SettingsFromEnvironment();
  EXPECT_EQ(settings.target, std::nullopt);
  EXPECT_EQ(settings.filter_path, "a.filter");
  EXPECT_EQ(settings.output_path, "b.flip");
  EXPECT_EQ(settings.snapshot_interval_s, 2);
  EXPECT_EQ(settings.engine, EngineChoice::kCompilerRt);
  EXPECT_EQ(settings.clock, ClockChoice::kMonotonic);
  EXPECT_EQ(settings.mpi, MpiChoice::kDisabled);
  EXPECT_EQ(settings.patch_modules, "libz*");
  EXPECT_TRUE(settings.stress);
}

TEST_F(Environment, BadChoiceGetsOneLineWithTheChoices) {
  setenv(kEngineVariable, "x\nray", 1);
  EXPECT_EQ(ErrorOf(SettingsFromEnvironment),
            "FLIP_ENGINE: 'x\\x0aray' is not one of auto, native, compiler-rt");
}

TEST(Tool, ArgumentsFollowTheFirstColonThatIsNoPartOfAFile) {
  const std::string path = ::testing::TempDir() + NewRunId() + ":tool.so";
  EXPECT_THAT(SplitTool("energy"), FieldsAre("energy", ""));
  EXPECT_THAT(SplitTool("cyg:a:b"), FieldsAre("cyg", "a:b"));
  EXPECT_EQ(SplitTool(path).arguments, "tool.so");
  std::ofstream(path).close();
  EXPECT_THAT(SplitTool(path), FieldsAre(path, ""));
  EXPECT_THAT(SplitTool(path + ":a:b"), FieldsAre(path, "a:b"));
  std::remove(path.c_str());
}

TEST(Demangling, LeavesAllButCxxAndFortranNamesAlone) {
  EXPECT_EQ(Demangle("_Z5solveR4Grid"), "solve(Grid&)");
  for (const char* name : {"f", "i", "", "_Zzz", "solve_", "inner.0", "grid_MOD_halo", "__MOD_halo",
                           "___MOD_halo", "__Grid_MOD_halo", "__grid_MOD_", "_Q", "_QP", "_QMgrid",
                           "_QMgridEvariable", "_QMgridPaPb", "_Quick", "master."})
    EXPECT_EQ(Demangle(name), name);
}

TEST(Demangling, SpellsFortranWithItsScopes) {
  for (const char* symbol : {"__grid_MOD_halo", "_QMgridPhalo"}) EXPECT_EQ(Demangle(symbol), "grid::halo");
  for (const char* symbol : {"__grid.impl_MOD_f_2", "_QMgridSimplPf_2"})
    EXPECT_EQ(Demangle(symbol), "grid::impl::f_2");
  for (const char* symbol : {"MAIN__", "_QQmain"}) EXPECT_EQ(Demangle(symbol), "MAIN");
  EXPECT_EQ(Demangle("_QMgridFstepPinner"), "grid::step::inner");
  EXPECT_EQ(Demangle("_QFPshow"), "MAIN::show");
  EXPECT_EQ(Demangle("__grid_MOD___copy_grid_T"), "grid::__copy_grid_T");
  EXPECT_EQ(Demangle("__grid.impl_MOD_f.isra.0"), "grid::impl::f [clone .isra.0]");
  EXPECT_EQ(ScorepFortranName("__grid.impl_MOD_f"), "grid.impl::f");
}

TEST(Demangling, TellsCloneSuffixesFromDotsInFortranNames) {
  for (const std::string symbol : {"__grid.part_MOD_f", "master.0.solve_"}) {
    EXPECT_EQ(WithoutCloneSuffix(symbol), symbol);
    EXPECT_EQ(WithoutCloneSuffix(symbol + ".constprop.0"), symbol);
  }
}

TEST(RunId, IsNewEachTime) {
  EXPECT_THAT(NewRunId(), ::testing::MatchesRegex("[0-9a-f]{32}"));
  EXPECT_NE(NewRunId(), NewRunId());
}

}  // namespace
}  // namespace flip
