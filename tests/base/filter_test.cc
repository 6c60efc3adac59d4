#include "base/filter/filter.h"

#include <fnmatch.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <filesystem>

#include "base/elf_builder.h"
#include "base/errors.h"
#include "base/filter/parser.h"
#include "base/filter/pattern_index.h"
#include "base/filter/signature.h"
#include "base/text.h"

namespace flip {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::ElfBuilder;
using testing::ErrorOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

using Names = std::vector<std::string>;

Filter Parse(const std::string& text) { return Filter(filter::ParseFilter(text, "f")); }
std::string Regions(const std::string& rules) { return "SCOREP_REGION_NAMES_BEGIN\n" + rules; }
std::string Files(const std::string& rules) {
  return "SCOREP_FILE_NAMES_BEGIN\n" + rules + "\nSCOREP_FILE_NAMES_END\n";
}
std::string Tau(const std::string& block, const std::string& lines) {
  return "BEGIN_" + block + "\n" + lines + "\nEND_" + block + "\n";
}

std::vector<bool> Apply(Filter& filter, const ElfBuilder& builder, const Names& files = {}) {
  const auto bytes = builder.Build();
  const ElfImage image(bytes, "app");
  return filter.Excluded(image, ReadSledMap(image), files);
}

Names Kept(Filter& filter, const Names& symbols, const Names& files = {}) {
  ElfBuilder builder;
  for (const std::string& symbol : symbols) builder.AddFunction({symbol});
  const std::vector<bool> excluded = Apply(filter, builder, files);
  Names kept;
  for (size_t index = 0; index < symbols.size(); ++index) {
    if (!excluded[index]) kept.push_back(symbols[index]);
  }
  return kept;
}

Names Kept(const std::string& text, const Names& symbols, const Names& files = {}) {
  Filter filter = Parse(text);
  return Kept(filter, symbols, files);
}

Names WarningsOf(const std::string& text, const Names& symbols, const Names& files = {},
                 size_t max_lines = 99) {
  Filter filter = Parse(text);
  Kept(filter, symbols, files);
  return filter.Warnings(max_lines);
}

bool ScorePMatches(const std::string& pattern, const std::string& symbol) {
  return Kept(Regions("EXCLUDE " + pattern), {symbol}).empty();
}
bool TauMatches(const std::string& pattern, const std::string& symbol) {
  return Kept(Tau("EXCLUDE_LIST", pattern), {symbol}).empty();
}

constexpr const char* kMethod =
    "_ZNK2ns4Grid4sizeERKS0_m";  // ns::Grid::size(ns::Grid const&, unsigned long) const
constexpr const char* kTemplate = "_ZN2ns3maxIiEET_S1_";  // int ns::max<int>(int)

TEST(ScoreP, LastMatchWins) {
  EXPECT_EQ(Kept(Regions("EXCLUDE * INCLUDE a* EXCLUDE ab"), {"a", "ab", "b"}), Names({"a"}));
  EXPECT_EQ(Kept(Regions("INCLUDE a EXCLUDE ?"), {"a", "ab"}), Names({"ab"}));
}

TEST(ScoreP, MangledLastsUntilDemangledOrTheNextRule) {
  const Names symbols = {"_Z1av", "_Z1bv", "_Z1cv", "_Z1dv", "e"};
  EXPECT_EQ(Kept(Regions("EXCLUDE MANGLED _Z1av\ne DEMANGLED b() *Z1cv MANGLED EXCLUDE d()"), symbols),
            Names({"_Z1cv"}));
}

TEST(ScoreP, CommentsStartAnywhereAndBackslashEscapes) {
  EXPECT_EQ(Kept(Regions("EXCLUDE a#b c\n d\\#e f\\ g \\*"), {"a", "b", "c", "d#e", "f g", "f", "*"}),
            Names({"b", "c", "f"}));
}

TEST(ScoreP, TakesTheSpellingOfEachInstrumenter) {
  for (const char* pattern : {"ns::Grid::size", "*Grid::size*", R"(ns::Grid::size(ns::Grid\ const&,*)",
                              R"(int\ ns::Grid::size(const\ ns::Grid&,\ long\ unsigned\ int)\ const)",
                              R"(*\ ns::Grid::size(*)", R"(int\ ns::*)"}) {
    EXPECT_TRUE(ScorePMatches(pattern, kMethod)) << pattern;
  }
  for (const char* pattern :
       {"size", "ns::grid::size", R"(void\ *)", R"(int\ ns::Grid::size(int))", "*4Grid*"}) {
    EXPECT_FALSE(ScorePMatches(pattern, kMethod)) << pattern;
  }
  EXPECT_TRUE(ScorePMatches("ns::max<int>", kTemplate));
  EXPECT_TRUE(ScorePMatches("ns::*", kTemplate));
  EXPECT_TRUE(ScorePMatches("name", "_Z4nameB5cxx11v"));
  EXPECT_TRUE(ScorePMatches(R"(void\ {anonymous}::f())", "_ZN12_GLOBAL__N_11fEv"));
  EXPECT_TRUE(ScorePMatches(R"(int\ main(int,\ char**))", "main"));
  EXPECT_FALSE(ScorePMatches("f(*)", "f"));
  EXPECT_FALSE(ScorePMatches("float", "f"));
}

TEST(ScoreP, LinkerNameNeedsNoKeywordAndFindsEitherConstructor) {
  EXPECT_EQ(Kept(Regions("EXCLUDE _Z1fv _ZN1AC1Ev _ZN1AD2Ev"), {"_Z1fv", "_ZN1AC2Ev", "_ZN1AD0Ev"}),
            Names({"_ZN1AD0Ev"}));
}

TEST(ScoreP, StarsStandForSpaces) {
  for (const char* pattern : {"int*ns::Grid::size(const*ns::Grid&,*long*unsigned*int)*const",
                              "virtual*int*ns::Grid::size(*)*", "const*Vec&*ns::Grid::size(*",
                              "char**ns::Grid::size(*", "Index*ns::Grid::size(*", "int*ns::Grid::size*"}) {
    EXPECT_TRUE(ScorePMatches(pattern, kMethod)) << pattern;
  }
  EXPECT_FALSE(ScorePMatches("int*ns::Grid::size(int,*int)*const", kMethod));
  EXPECT_EQ(Kept(Regions("EXCLUDE apply*step() int*step"), {"_Z4stepv", "_Z10apply_stepv"}),
            Names({"_Z4stepv"}));
}

TEST(ScoreP, PastedDeclarationIsOnePattern) {
  const Names symbols = {"_Z1fPii", "_Z1fii", "_Z6interpv", "a", "b", kMethod};
  const std::string text = Regions(
      "EXCLUDE a void f(int *, int) b\nlong int ns::Grid::size(const ns::Grid&, long unsigned int) const");
  EXPECT_EQ(Kept(text, symbols), Names({"_Z1fii", "_Z6interpv"}));
  EXPECT_THAT(WarningsOf(text, symbols), IsEmpty());
  EXPECT_EQ(Kept(Regions("EXCLUDE *interp(* a *) operator< b"), {"_Z6interpv", "a", "b", "c"}), Names({"c"}));
}

TEST(ScoreP, BindingsChooseTheInstance) {
  // V<long, double>::dot(V const&), the same for float, an overload, and a member template twice.
  const Names symbols = {"_ZNK1VIldE3dotERKS0_", "_ZNK1VIlfE3dotERKS0_", "_ZNK1VIldE3dotERKS0_i",
                         "_ZN1VIldE3mapIPcEEvRKT_d", "_ZN1VIldE3mapIiEEvRKT_d"};
  const std::vector<std::pair<std::string, size_t>> rules = {
      {"S V<I, S>::dot(const V<I, S>&) const [with I = long int; S = double]", 0},
      {"S V<I2, S2>::dot(const V<I, S>&) const [with I = long int; S = float]", 1},
      {"V<I, S>::Real V<I, S>::dot(const V<I, S>&, V<I, S>::Count) const [with I = long int; S = double]", 2},
      {"void V<I, S>::map(const F&, S) [with F = char*; I = long int; S = double]", 3},
      {"S V<I, S>::dot(const Self&) const [with I = long int; S = float]", 1},
      {"void*V<I,*S>::map(const*F&,*S)*[with*F*=*int;*I*=*long*int;*S*=*double]", 4},
      {R"(S\ V<I,\ S>::dot(const\ V<I,\ S>&)\ const\ \[with\ I\ =\ long\ int;\ S\ =\ float\])", 1}};
  for (const auto& [rule, meant] : rules) {
    EXPECT_EQ(Kept(Regions("EXCLUDE * INCLUDE " + rule), symbols), Names({symbols[meant]})) << rule;
    EXPECT_THAT(WarningsOf(Regions("EXCLUDE " + rule), symbols), IsEmpty()) << rule;
  }
}

TEST(ScoreP, BindingsLeaveOutDefaultArguments) {
  const Names symbols = {"_Z1fI1MILi1ELi0EEEvT_", "_Z1fI1MILi10ELi0EEEvT_"};  // f<M<1, 0> >, f<M<10, 0> >
  EXPECT_EQ(Kept(Regions("EXCLUDE void f(T) [with T = M<1>]"), symbols), Names({symbols[1]}));
}

TEST(ScoreP, BindingsMayLeaveOutTheNamespace) {
  EXPECT_TRUE(ScorePMatches("void ns::f(T) [with T = Grid]", "_ZN2ns1fINS_4GridEEEvT_"));
  EXPECT_TRUE(ScorePMatches("void f(A&& ...) [with A = {int, char}]", "_Z1fIJicEEvDpOT_"));
  EXPECT_TRUE(ScorePMatches("M<1>::~M()", "_ZN1MILi1ELi0EED2Ev"));
}

TEST(ScoreP, TypedefIsAnyTypeUnlessAClassHasItsName) {
  EXPECT_EQ(Kept(Regions("EXCLUDE void f(Real_t*, int)"), {"_Z1fPdi", "_Z1fPdii", "_Z1fPdc"}),
            Names({"_Z1fPdii", "_Z1fPdc"}));
  EXPECT_EQ(Kept(Regions("EXCLUDE f(point_t)"), {"_Z1fi", "_Z1f7point_t"}), Names({"_Z1fi"}));
}

TEST(FilterText, TakesNamesAsReportsPrintThem) {
  const std::vector<std::pair<std::string, std::string>> names = {
      {"main::{lambda(int)#1}::operator()(int) const", "_ZZ4mainENKUliE_clEi"},
      {"A::operator[](int)", "_ZN1AixEi"},
      {"operator new(unsigned long)", "_Znwm"},
      {"f(int) [clone .isra.0]", "_Z1fi.isra.0"},
      {"solve [OpenMP 0]", "solve._omp_fn.0"},
      {"ns::max", kTemplate},
      {"int ns::max<…>(…)", kTemplate},
      {"{anon}::f()", "_ZN12_GLOBAL__N_11fEv"},
      {"f<A<B<int>>>", "_Z1fI1AI1BIiEEEvv"},
      {R"(L\xf6sung)", "L\xf6sung"}};
  for (const auto& [name, symbol] : names) {
    const Names symbols = {symbol, "_Z1fi", "solve"};
    EXPECT_EQ(Kept(Regions("EXCLUDE * INCLUDE " + name + " # note"), symbols), Names({symbol})) << name;
    EXPECT_EQ(Kept(Tau("INCLUDE_LIST", name), symbols), Names({symbol})) << name;
  }
}

TEST(FilterText, TakesFortranInEverySpelling) {
  for (const char* symbol : {"__flow_MOD_project", "_QMflowPproject"}) {
    for (const char* name :
         {"flow::project", "FLOW::PROJECT", "flow_mp_project_", "flow.project_", "flow_project_",
          "project$flow_", "__flow_NMOD_project", "__flow_MOD_project", "_QMflowPproject"}) {
      EXPECT_TRUE(ScorePMatches(name, symbol) && TauMatches(name, symbol)) << name << ' ' << symbol;
    }
    for (const char* pattern : {"flow_mp_*", "*_MOD_project", "flow.*", "MANGLED flow_mp_project_"})
      EXPECT_TRUE(ScorePMatches(pattern, symbol)) << pattern << ' ' << symbol;
    for (const char* pattern : {"*mp*", "*mod*", "project", "other_mp_project_"})
      EXPECT_FALSE(ScorePMatches(pattern, symbol)) << pattern << ' ' << symbol;
    EXPECT_TRUE(TauMatches("PROJECT", symbol));
  }
  for (const char* name : {"relax", "RELAX", "Relax_"})
    EXPECT_TRUE(ScorePMatches(name, "relax_") && TauMatches(name, "relax_")) << name;
  EXPECT_TRUE(TauMatches("INNER", "inner.0"));
  EXPECT_FALSE(ScorePMatches("RELAX", "relax"));
  EXPECT_TRUE(ScorePMatches("MAIN__", "_QQmain"));
}

TEST(ScoreP, ClonesFollowTheirOriginal) {
  EXPECT_EQ(Kept(Regions("EXCLUDE f g() h.cold"),
                 {"f.llvm.123", "f.2", "_ZL1gv.__uniq.7", "f.omp_outlined", "h", "h.cold"}),
            Names({"f.omp_outlined", "h"}));
}

TEST(ScoreP, AnyNameOfAFunctionMatches) {
  ElfBuilder builder;
  builder.AddFunction({"_ZN1AC1Ev", "_ZN1AC2Ev"});
  builder.AddFunction({"wanted", "twin"});
  Filter filter = Parse(Regions("EXCLUDE twin MANGLED _ZN1AC2Ev INCLUDE wanted"));
  EXPECT_THAT(Apply(filter, builder), ElementsAre(true, false));
  EXPECT_THAT(filter.Warnings(9), IsEmpty());
}

TEST(ScoreP, ExcludedFileCannotBeRescuedAndUnknownFileIsSkipped) {
  EXPECT_EQ(Kept(Files("EXCLUDE * INCLUDE */src/* EXCLUDE util.c") + Regions("INCLUDE a"), {"a", "b", "c"},
                 {"/lib/a.c", "/src/util.c", ""}),
            Names({"b", "c"}));
}

TEST(ScoreP, PiraCallSiteNamesTheCallee) {
  EXPECT_EQ(Kept(Regions("EXCLUDE *\nINCLUDE a -> b"), {"a", "b", "c"}), Names({"b"}));
  EXPECT_EQ(Kept(Regions("INCLUDE c\nINCLUDE a -> b"), {"a", "b", "c"}), Names({"b", "c"}));
}

TEST(ScoreP, FunctionMayBeCalledInclude) {
  EXPECT_EQ(Kept(Regions("EXCLUDE\ninclude\na mangled"), {"include", "a", "mangled", "b"}), Names({"b"}));
  EXPECT_EQ(Kept(Regions("EXCLUDE *\ninclude mangled _Z1av"), {"_Z1av", "b"}), Names({"_Z1av"}));
}

TEST(Tau, ExclusionWinsAndInclusionsShutOutTheRest) {
  EXPECT_EQ(Kept(Tau("EXCLUDE_LIST", "ab") + Tau("INCLUDE_LIST", "a#"), {"a", "ab", "b"}), Names({"a"}));
  EXPECT_EQ(Kept(Tau("INCLUDE_LIST", "") + Tau("EXCLUDE_LIST", "\"#b\""), {"a", "ab"}), Names({"a"}));
}

TEST(Tau, TakesTheSpellingOfEachInstrumenter) {
  for (const char* pattern : {"void f(int *, const char *)", "void f(int *, const char *) C", "f", "f(#)",
                              "char *f(int*, char const*)", "?(int *, #)", "_Z1fPiPKc",
                              "void f(int *, const char *) [{a.cc} {3,1}-{9,1}]"}) {
    EXPECT_TRUE(TauMatches(pattern, "_Z1fPiPKc")) << pattern;
  }
  for (const char* pattern : {"void f(int *) C", "int f(void) C", "f", "f(#)", "int f"}) {
    EXPECT_TRUE(TauMatches(pattern, "f")) << pattern;
  }
  for (const char* pattern : {"f*", "[f]", "void f(int, const char *)", "F", "void #"}) {
    EXPECT_FALSE(TauMatches(pattern, "_Z1fPiPKc")) << pattern;
  }
  EXPECT_TRUE(TauMatches("int ns::max<#>(#)", kTemplate));
  EXPECT_TRUE(TauMatches("void g(const int)", "_Z1gi"));
}

TEST(Tau, FilePatternWithoutSlashSeesTheBaseName) {
  EXPECT_EQ(Kept(Tau("FILE_EXCLUDE_LIST", "f*.c\n../io/?.c\n/abs/*"), {"a", "b", "c", "d", "e"},
                 {"/x/foo.c", "/foo/x.c", "/x/io/r.c", "/x/radio/r.c", "/abs/e.c"}),
            Names({"b", "d"}));
}

TEST(Signatures, SplitAroundOperatorsLambdasAndTemplates) {
  const std::vector<std::pair<std::string, std::string>> names = {
      {"bool operator< <A, B>(A, B)", "operator< <A, B>"},
      {"A::operator()(int) const", "A::operator()"},
      {"A::operator unsigned int() const", "A::operator unsigned int"},
      {"operator new(unsigned long)", "operator new"},
      {"apply_operator()", "apply_operator"},
      {"(anonymous namespace)::f(void (*)(int))", "(anonymous namespace)::f"},
      {"A::f(int) const::{lambda(int, int)#1}::operator()(int, int)",
       "A::f(int) const::{lambda(int, int)#1}::operator()"},
      {"decltype ((a)>(b)) ns::g<std::pair<int, int> >(int)", "ns::g<std::pair<int, int> >"},
  };
  for (const auto& [signature, name] : names) EXPECT_EQ(filter::SplitSignature(signature).name, name);
}

TEST(FilterText, ReadsTheSameHoweverItWasSaved) {
  for (const std::string& clean : {Regions("EXCLUDE *\nINCLUDE\nMANGLED a\nb\nSCOREP_REGION_NAMES_END\n"),
                                   Tau("INCLUDE_LIST", "a\nb")}) {
    std::string lower = clean;
    for (char& letter : lower) letter = static_cast<char>(std::tolower(letter));
    for (const std::string& text : {clean, lower, "\xef\xbb\xbf" + clean, ReplaceAll(clean, "\n", "\r\n"),
                                    ReplaceAll(clean, "\n", "\r"), ReplaceAll(clean, " ", "\t"),
                                    ReplaceAll(clean, "\n", " \t\n\n\t "), "# note\n" + clean}) {
      EXPECT_EQ(Kept(text, {"a", "b", "c"}), Names({"a", "b"})) << text;
      EXPECT_THAT(WarningsOf(text, {"a", "b", "c"}), IsEmpty()) << text;
    }
  }
}

TEST(FilterText, FaultsNameTheLineAndTheRemedy) {
  const std::vector<std::array<std::string, 3>> faults = {
      {"\r\n\r\nEXCLUDE a", "f:3: ", "SCOREP_REGION_NAMES_BEGIN"},
      {Regions("a"), "f:2: ", "put INCLUDE or EXCLUDE"},
      {Regions("MANGLED"), "f:2: ", "put INCLUDE or EXCLUDE"},
      {Regions("EXCLUDE a \\\nb"), "f:2: ", "backslash"},
      {Regions("SCOREP_FILE_NAMES_END"), "f:2: ", "close that with SCOREP_REGION_NAMES_END"},
      {Regions("SCOREP_REGION_NAMES_BEGIN"), "f:2: ", "close that"},
      {"SCOREP_FILE_NAMES_END", "f:1: ", "no SCOREP_FILE_NAMES_BEGIN"},
      {Files("EXCLUDE MANGLED"), "f:2: ", "file names"},
      {"BEGIN_EXLUDE_LIST", "f:1: ", "BEGIN_EXCLUDE_LIST"},
      {"BEGIN_EXCLUDE_LIST\nEND_INCLUDE_LIST", "f:2: ", "END_EXCLUDE_LIST"},
      {Tau("EXCLUDE_LIST", "\"#a"), "f:2: ", "quote"},
      {std::string("\xff\xfeS\0C\0", 6), "f: ", "UTF-16"},
      {Regions("EXCLUDE " + std::string(filter::kMaxPatternBytes + 1, 'a')), "f:2: ", "limit"},
      {std::string(filter::kMaxFileBytes + 1, '\n'), "f: ", "64 MiB"},
      {Regions("EXCLUDE" + ReplaceAll(std::string(filter::kMaxRules + 1, 'a'), "a", " a")), "f:2: ", "limit"},
  };
  for (const auto& fault : faults) {
    EXPECT_THAT(ErrorOf([&] { Parse(fault[0]); }), AllOf(StartsWith(fault[1]), HasSubstr(fault[2])));
  }
}

TEST(Warnings, SayWhyARuleMatchesNothing) {
  EXPECT_THAT(WarningsOf(Files("EXCLUDE a.c") + Regions("EXCLUDE _Z1fi\ng(int,\nnone"), {"_Z1fv"}, {"/a.c"}),
              ElementsAre(AllOf(StartsWith("f:2: 'a.c'"), HasSubstr("*/")),
                          AllOf(StartsWith("f:5: '_Z1fi'"), HasSubstr("nearest is 'f()'")),
                          AllOf(StartsWith("f:6: "), HasSubstr("backslash")), StartsWith("f:7: 'none'")));
  EXPECT_THAT(WarningsOf(Tau("EXCLUDE_LIST", "#a#\na*") + "b", {"a"}),
              ElementsAre(HasSubstr("double quotes"), HasSubstr("outside any block"), HasSubstr("#, not *")));
}

TEST(Warnings, NameTheNearestFunction) {
  Filter filter = Parse(Regions("EXCLUDE ns::Grid::sise\n*Mesh::size(int)\nproject\nquartz"));
  Kept(filter, {kMethod, "_ZN4Mesh4sizeEv"});
  Kept(filter, {"__flow_MOD_project", "projector_"});
  EXPECT_THAT(filter.Warnings(9),
              ElementsAre(HasSubstr("nearest is 'ns::Grid::size(ns::Grid const&"),
                          HasSubstr("nearest is 'Mesh::size()'"), HasSubstr("nearest is 'flow::project'"),
                          ::testing::Not(HasSubstr("nearest"))));
}

TEST(Warnings, NameTheEncoding) {
  EXPECT_THAT(WarningsOf(Regions("EXCLUDE l\xf6sung"), {"lösung"}), ElementsAre(HasSubstr("not UTF-8")));
}

TEST(Warnings, AnotherToolsRegionsShareOneLine) {
  const std::string text =
      Regions("EXCLUDE !$omp implicit barrier @a.c:9 a\n!$omp\\ for\\ @a.c:4 *!$omp*\nMPI_Wtime");
  EXPECT_EQ(Kept(text, {"a", "barrier"}), Names({"barrier"}));
  EXPECT_THAT(WarningsOf(text, {"a", "barrier"}),
              ElementsAre(HasSubstr("and 3 more like it are for another tool's")));
}

TEST(Warnings, CoverFiltersThatDoAllOrNothing) {
  EXPECT_THAT(WarningsOf(Regions("EXCLUDE *"), {"a"}), ElementsAre(HasSubstr("every function (line 2")));
  EXPECT_THAT(WarningsOf(Regions("INCLUDE a"), {"a"}), ElementsAre(HasSubstr("EXCLUDE * first")));
  EXPECT_THAT(WarningsOf("", {"a"}), ElementsAre(HasSubstr("no rules")));
  EXPECT_THAT(WarningsOf(Files("EXCLUDE */a.c"), {"a"}), ElementsAre(HasSubstr("compile with -g")));
}

TEST(Warnings, LastLineCountsTheRest) {
  const std::string text = Regions("EXCLUDE b c d e");
  EXPECT_THAT(WarningsOf(text, {"a"}, {}, 2), ElementsAre(HasSubstr("'b'"), HasSubstr("3 more")));
  EXPECT_THAT(WarningsOf(text, {"a"}, {}, 4).back(), HasSubstr("'e'"));
  EXPECT_THAT(WarningsOf(text, {"a"}, {}, 0), IsEmpty());
}

TEST(Warnings, MatchInALaterModuleCounts) {
  Filter filter = Parse(Regions("EXCLUDE plugin"));
  Kept(filter, {"main"});
  EXPECT_EQ(filter.Warnings(9).size(), 1);
  Kept(filter, {"plugin"});
  EXPECT_THAT(filter.Warnings(9), IsEmpty());
}

TEST(Warnings, StrippedFunctionsMatchOnlyAStar) {
  ElfBuilder builder;
  builder.stripped = true;
  builder.AddFunction({"exported"});
  builder.AddFunction({});
  Filter filter = Parse(Regions("EXCLUDE * INCLUDE ?*"));
  EXPECT_THAT(Apply(filter, builder), ElementsAre(false, true));
  EXPECT_THAT(filter.Warnings(9), IsEmpty());

  Filter missing = Parse(Regions("EXCLUDE hidden"));
  EXPECT_THAT(Apply(missing, builder), ElementsAre(false, false));
  EXPECT_THAT(missing.Warnings(9), ElementsAre(HasSubstr("1 of the 2 functions in app have no name"),
                                               HasSubstr("'hidden' matches no function")));
}

TEST(PatternIndexTest, AgreesWithTryingEveryPattern) {
  const auto joined = [](const Names& pieces) {
    const Names chosen = *rc::gen::resize(5, rc::gen::container<Names>(rc::gen::elementOf(pieces)));
    std::string text;
    for (const std::string& piece : chosen) text += piece;
    return text;
  };
  EXPECT_TRUE(rc::check([&] {
    constexpr uint32_t kRules = 30;
    std::vector<filter::Pattern> patterns;
    patterns.reserve(kRules);
    for (uint32_t rule = 0; rule < kRules; ++rule) {
      patterns.push_back(
          {joined({"abab", "ab", "b", "*", "*", "?", "[ab]", "[!a]", "[", "]", "\\*", "\\"}), rule});
    }
    filter::PatternIndex index;
    for (const auto& [text, rule] : patterns) index.Add(text, rule);
    index.ChooseAnchors();
    for (int round = 0; round < 10; ++round) {
      const std::string text = joined({"abab", "ab", "b", "*", "[", "]", "\\"});
      std::vector<uint32_t> expected;
      for (const auto& pattern : patterns) {
        if (fnmatch(pattern.text.c_str(), text.c_str(), 0) == 0) expected.push_back(pattern.rule);
      }
      std::vector<uint32_t> found;
      index.Match(text, found);
      std::ranges::sort(found);
      RC_ASSERT(found == expected);
    }
  }));
}

TEST(PatternIndexTest, ManyStarsDoNotBacktrackForEver) {
  EXPECT_FALSE(ScorePMatches(ReplaceAll(std::string(100, 'a'), "a", "a*") + "b", std::string(1000, 'a')));
}

class Samples : public ::testing::Test {
 protected:
  static std::filesystem::path Root() { return FLIP_SOURCE_DIR "/../shared/samples"; }
  static Names KeptBy(const char* sample, const Names& symbols, const Names& files = {}) {
    Filter filter = Filter::Load(Root() / sample);
    return Kept(filter, symbols, files);
  }

  void SetUp() override {
    if (!std::filesystem::exists(Root())) GTEST_SKIP() << "other projects' filters are not in " << Root();
  }
};

TEST_F(Samples, ScorePFiltersDoWhatTheySay) {
  const std::string test = "/t/filtering/filter_test.c";
  EXPECT_EQ(KeptBy("scorep-filter/scorep-test.filter",
                   {"main", "filtered1", "filtered2", "filter_not1", "filter_not2"},
                   {test, test, "/t/filtering/filtered_file.c", test, "/t/filtering/not_filtered.c"}),
            Names({"main", "filter_not1", "filter_not2"}));
  EXPECT_EQ(KeptBy("scorep-filter/capi-basic.filter", {"main", "_Z3fooi", "_Z3bari"}),
            Names({"main", "_Z3fooi"}));
  EXPECT_EQ(KeptBy("scorep-filter/kripke.filter", {"main", "_ZN6LayoutD2Ev"}), Names({"main"}));
  EXPECT_EQ(KeptBy("scorep-filter/memilio-abm.filter",
                   {"_ZN5Model6evolveEv", "_ZN5Model6evolveEi", "_ZN5Model1fEv"},
                   {"/m/models/abm/a.h", "/m/io/a.h", "/m/models/abm/a.h"}),
            Names({"_ZN5Model6evolveEv"}));
  EXPECT_EQ(KeptBy("scorep-filter/pgis-callsite.filter", {"main", "hoo", "goo"}), Names({"main", "hoo"}));
  EXPECT_EQ(KeptBy("scorep-filter/bem4i.filter", {"main", "_ZN5bem4i4MeshIlSt7complexIdEED2Ev", "_Z5introv"}),
            Names({"main"}));
  EXPECT_EQ(KeptBy("scorep-filter/sphexa.filter", {"main", "_ZSt3tieIJdddEESt5tupleIJDpRT_EES3_"}),
            Names({"main"}));
}

TEST_F(Samples, TauFilesDoWhatTheySay) {
  EXPECT_EQ(KeptBy("tau-select/autoinstrument.tau",
                   {"main", "quicksort", "_Z11interchangePiS_", "_Z11interchangePdS_"}),
            Names({"main", "_Z11interchangePdS_"}));
  const std::string for_double = "_Z19compute_interchangeIdEvPPT_S2_S2_iii";
  const std::string for_int = "_Z19compute_interchangeIiEvPPT_S2_S2_iii";
  EXPECT_EQ(
      KeptBy("tau-select/llvm-templates.tau", {for_double, for_int, "_Z10initializePPd", "_Z10initializePPi"},
             {"/m/matmult_t.cpp", "/m/matmult_t.cpp", "/m/matmult_initialize_d.cpp",
              "/m/matmult_initialize_i.cpp"}),
      Names({for_double, "_Z10initializePPd"}));
  EXPECT_EQ(KeptBy("tau-select/phases.tau", {"main"}), Names({"main"}));
}

}  // namespace
}  // namespace flip
