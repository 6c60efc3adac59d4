#include <gmock/gmock.h>
#include <pthread.h>

#include <clocale>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/names/cut_name.h"
#include "base/names/cxx_name.h"
#include "base/names/demangle.h"
#include "base/names/large_stack.h"
#include "base/names/name_query.h"
#include "base/names/spellings.h"
#include "base/text.h"

namespace flip {
namespace {

using ::testing::EndsWith;
using ::testing::MatchesRegex;

using Names = std::vector<std::string>;
using Pairs = std::vector<std::pair<std::string, std::string>>;

std::string Repeated(const std::string& text, size_t count) {
  return ReplaceAll(std::string(count, '\n'), "\n", text);
}

// How a symbol refers back to its part number `index`.
std::string Reference(size_t index) {
  if (index-- == 0) return "S_";
  std::string digits;
  do {
    digits.insert(0, 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[index % 36]);
  } while ((index /= 36) > 0);
  return "S" + digits + "_";
}

// mesh::f(A, P<A, A>, P<P<A, A>, P<A, A> >, ...)
std::string Doubling(size_t levels) {
  std::string symbol = "_ZN4mesh1fE1A1PIS0_S0_E";
  for (size_t level = 0; level < levels; ++level) symbol += "S1_I" + Repeated(Reference(level + 3), 2) + "E";
  return symbol;
}

TEST(CxxNames, AreSpelledAsGnuToolsDo) {
  const Pairs names = {
      {"_Z1fSt6vectorIS_IiSaIiEESaIS1_EE",
       "f(std::vector<std::vector<int, std::allocator<int> >, std::allocator<std::vector<int, "
       "std::allocator<int> > > >)"},
      {"_ZZ4mainENKUliE0_clEi", "main::{lambda(int)#2}::operator()(int) const"},
      {"_ZZ1fIiEvT_ENUlvE_D2Ev", "f<int>(int)::{lambda()#1}::~f()"},
      {"_ZN1AUt_1fEDn", "A::{unnamed type#1}::f(decltype(nullptr))"},
      {"_Zlt1AS_", "operator<(A, A)"},
      {"_ZlsIiEvRKT_", "void operator<< <int>(int const&)"},
      {"_Z1fIJiRcEEvDpOT_", "void f<int, char&>(int&&, char&)"},
      {"_Z1fIKiEvRKT_", "void f<int const>(int const&)"},
      {"_Z1fPFPFvvEPKcERA3_iCdDv4_f",
       "f(void (*(*)(char const*))(), int (&) [3], double _Complex, float __vector(4))"},
      {"_Z1fIiEDTplfp_Li1EET_", "decltype ({parm#1}+(1)) f<int>(int)"},
      {"_ZN1AcvSt6vectorIiSaIiEEEv", "A::operator std::vector<int, std::allocator<int> >()"},
      {"_ZN1AcvT_IiEEv", "A::operator int<int>()"},
      {"_ZN1BCI21AEi", "B::A(int)"},
      {"_ZTW1x", "TLS wrapper function for x"},
      {"_Z1fv.isra.0.cold", "f() [clone .isra.0] [clone .cold]"},
      // GCC's form and Clang's.
      {"_Z1fIiENSt9enable_ifIXsr1AIT_E5valueEvE4typeES2_",
       "std::enable_if<A<int>::value, void>::type f<int>(int)"},
      {"_Z1fIiENSt9enable_ifIXsr1AIT_EE5valueEvE4typeES1_",
       "std::enable_if<A<int>::value, void>::type f<int>(int)"},
  };
  for (const auto& [symbol, name] : names) EXPECT_EQ(Demangle(symbol), name);
}

TEST(CxxNames, ParameterMeansTheArgumentOfTheTemplateThatUsesIt) {
  EXPECT_EQ(Demangle("_ZZ4mainENKUlT_E_clIiEEDaS_"),
            "auto main::{lambda(auto:1)#1}::operator()<int>(int) const");
  EXPECT_EQ(Demangle("_Z1gIZ1fIiEvOT_EUlvE_EvS2_"),
            "void g<f<int>(int&&)::{lambda()#1}>(f<int>(int&&)::{lambda()#1}&&)");
}

TEST(CxxNames, ConstraintsAndNewerFormsAreRead) {
  const Pairs names = {
      {"_Z1fITkSt14floating_pointdEvT_", "void f<double>(double)"},
      {"_Z1fIiQgtstT_Li2EEvS0_", "void f<int>(int)"},
      {"_Z1fITnDaLi5EEvi", "void f<5>(int)"},
      {"_Z1fPDF16_", "f(_Float16*)"},
      {"_ZZ1fvENKUlTyT_E_clIiEEDaS_", "auto f()::{lambda(auto:1)#1}::operator()<int>(int) const"},
      {"_Z1f" + Repeated("i", 2000), "f(int" + Repeated(", int", 1999) + ")"},
  };
  for (const auto& [symbol, name] : names) EXPECT_EQ(Demangle(symbol), name);
}

TEST(CxxNames, NamePastTheLimitKeepsItsScopeAndStaysDistinct) {
  EXPECT_THAT(Demangle(Doubling(1)), EndsWith("P<P<A, A>, P<A, A> >)"));
  const std::string name = Demangle(Doubling(200));
  EXPECT_THAT(name, MatchesRegex(R"(mesh::f\(\.\.\.\) \[cut [0-9a-f]{16}\])"));
  EXPECT_EQ(BareName(name), "mesh::f");
  EXPECT_NE(Demangle(Doubling(201)), name);
}

TEST(CxxNames, LongChainOfReferencesIsCut) {
  std::string symbol = "_Z1fIPi";
  for (size_t index = 1; index < 10000; ++index) symbol += "P" + Reference(index);
  EXPECT_THAT(Demangle(symbol + "Evv"), MatchesRegex(R"(f<\.\.\.>\(\) \[cut .*)"));
}

TEST(CxxNames, DeepNestingNeedsNothingOfTheThreadsStack) {
  const auto nest = [](void*) -> void* {
    OnLargeStack([] {
      constexpr size_t kDeep = 30000;
      for (const std::string& symbol :
           {"_Z1f" + Repeated("P", kDeep) + "i", "_Z1f" + Repeated("1AI", kDeep),
            "_Z1fIX" + Repeated("nt", kDeep), "_Z" + Repeated("Z", kDeep), "_Z1fI" + Repeated("J", kDeep),
            "_Z1fI" + Repeated("Tp", kDeep), "_Z1fI" + Repeated("Tt", kDeep), "_Z1f" + Repeated("U1a", kDeep),
            "_Z1fIXil" + Repeated("di1a", kDeep), "_Z" + Repeated("Th0_", kDeep),
            "_Z1f" + Repeated("i", cxx_names::kMaxSymbolBytes)}) {
        EXPECT_TRUE(Demangle(symbol) == symbol) << symbol.substr(0, 20);
      }
      EXPECT_THAT(Demangle("_Z1f" + Repeated("1AI", 300) + "i" + Repeated("E", 300)), EndsWith("> > >)"));
    });
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, nest, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Clones, AreToldFromNamesWithDots) {
  for (const std::string suffix : {".avx2", ".avx512f.0", ".default.1", ".arch_haswell", ".sse4_2",
                                   ".resolver", ".lto_priv.0", ".llvm.12", ".part.0.cold"}) {
    EXPECT_EQ(WithoutCloneSuffix("f" + suffix), "f");
    EXPECT_EQ(WithoutCloneSuffix("_Z1fv" + suffix), "_Z1fv");
  }
  EXPECT_EQ(WithoutCloneSuffix("_Z1fv.resume"), "_Z1fv");
  for (const char* symbol :
       {"os.Open", "_GLOBAL__sub_I_a.cc", "grid.fma_", "f._omp_fn.0", "_Z1fv.omp_outlined"})
    EXPECT_EQ(WithoutCloneSuffix(symbol), symbol);
}

Names Found(const std::string& text, const Names& symbols) {
  NameQuery query(text);
  for (uint32_t id = 0; id < symbols.size(); ++id) {
    query.Offer(
        id,
        {.name = ReportedName(symbols[id]), .symbol = symbols[id], .address = "app+0x" + std::to_string(id)});
  }
  Names found;
  for (const uint32_t id : query.found()) found.push_back(symbols[id]);
  return found;
}

TEST(NameQueryTest, TakesWhatAnyCommandPrints) {
  const std::string method = "_ZN12_GLOBAL__N_14Grid4fillIiEEvNSt7__cxx114listIT_EE";
  const Names symbols = {method, "_Z4fillv._omp_fn.2", "L\xf6sung",
                         "-x",   "_ZN4Grid5emptyEv",   ".omp_task_entry..3"};
  for (const char* text :
       {"void {anon}::Grid::fill<int>(std::list<int>)", "void {anon}::Grid::fill<…>(…)", "{anon}::Grid::fill",
        "…Grid::fill", "{an…ill", "Grid::fill", "FILL", "fill [app+0x0]"}) {
    EXPECT_EQ(Found(text, symbols), Names({method})) << text;
  }
  const Pairs others = {{"fill() [OpenMP 2]", symbols[1]},
                        {"fill [OpenMP 2]", symbols[1]},
                        {R"(L\xf6sung)", symbols[2]},
                        {"L\ufffdsung", symbols[2]},
                        {"'-x", symbols[3]},
                        {"main [OpenMP task 3]", symbols[5]}};
  for (const auto& [text, symbol] : others) EXPECT_EQ(Found(text, symbols), Names({symbol})) << text;
  for (const char* text : {"", "ill", "Grid::empty(…)"}) EXPECT_EQ(Found(text, symbols), Names()) << text;
}

TEST(NameQueryTest, FunctionComesWithItsClones) {
  const Names symbols = {"f", "f.part.0", "_Z1gi.avx2.0", "_Z1gi.default.1", "f._omp_fn.0"};
  EXPECT_EQ(Found("f", symbols), Names({"f", "f.part.0"}));
  for (const char* text : {"g", "g(int)", "_Z1gi"})
    EXPECT_EQ(Found(text, symbols), Names({symbols[2], symbols[3]}));
  for (const char* text : {"f.part.0", "f.part"}) EXPECT_EQ(Found(text, symbols), Names({"f.part.0"}));
  EXPECT_EQ(Found("grid_mp_halo_", {"__grid_MOD_halo", "halo_"}), Names({"__grid_MOD_halo"}));
}

TEST(Text, PrintableIsUtf8AndKeepsBytesApart) {
  EXPECT_EQ(Printable("größe €\U0001f600"), "größe €\U0001f600");
  EXPECT_EQ(Printable("\xf6 \xc3 \xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xc2\x9b \xe2\x82"),
            R"(\xf6 \xc3 \xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xc2\x9b \xe2\x82)");
}

TEST(Text, CutNameIsWholeCharactersAndDistinct) {
  for (const std::string start : {"", "x", "xx"}) {
    const std::string name = start + Repeated("€", 400);
    const CutRegionName cut(name);
    EXPECT_TRUE(IsUtf8(cut.text()));
    EXPECT_NE(cut.text(), CutRegionName(name + 'a').text());
  }
}

TEST(Text, GlobsIgnoreTheLocale) {
  const locale_t utf8 = newlocale(LC_ALL_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) GTEST_SKIP() << "there is no locale C.UTF-8";
  const locale_t before = uselocale(utf8);
  EXPECT_FALSE(MatchesGlob("gr??e", "größe"));
  EXPECT_TRUE(MatchesGlob("gr????e", "größe"));
  EXPECT_EQ(uselocale(before), utf8);
  freelocale(utf8);
}

}  // namespace
}  // namespace flip
