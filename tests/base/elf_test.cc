#include <dlfcn.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "base/elf/elf_image.h"
#include "base/elf/sled_map.h"
#include "base/elf/source_locator.h"
#include "base/elf_builder.h"
#include "base/errors.h"
#include "base/mapped_file.h"
#include "base/text.h"

extern "C" int LocatedFunction() { return __LINE__; }

namespace flip {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::ElfBuilder;
using testing::ErrorOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

using Sleds = std::vector<std::vector<uint32_t>>;  // Each function's address, then those of its sleds.

Sleds Read(const std::vector<std::byte>& bytes) {
  const SledMap map = ReadSledMap(ElfImage(bytes, "app"));
  Sleds result;
  for (const SledFunction& function : map.functions) {
    result.push_back({function.address});
    for (const Sled& sled : map.SledsOf(function)) result.back().push_back(sled.address);
  }
  return result;
}

std::vector<uint32_t> Whole(uint32_t address) {
  return {address, address, address + ElfBuilder::kExitOffset};
}

TEST(MappedFileTest, SaysWhyItCannotRead) {
  EXPECT_EQ(ErrorOf([] { MappedFile("/no/such"); }), "cannot read /no/such: No such file or directory");
  EXPECT_THAT(ErrorOf([] { MappedFile("/"); }), HasSubstr("directory"));
  EXPECT_THAT(ErrorOf([] { MappedFile("/dev/null"); }), HasSubstr("not a regular file"));
}

TEST(ElfImageTest, ReadsSymbolsCodeAndBuildId) {
  ElfBuilder builder;
  builder.build_id = "12345";
  const uint32_t address = builder.AddFunction({"solve"});
  const auto bytes = builder.Build();
  const ElfImage image(bytes, "app");
  EXPECT_EQ(AsText(image.BuildId()), "12345");
  EXPECT_FALSE(image.stripped());
  EXPECT_EQ(image.FunctionSymbol(0)->name, "solve");
  EXPECT_EQ(image.FunctionSymbol(0)->address, address);
  EXPECT_FALSE(image.FunctionSymbol(1));
  EXPECT_EQ(AsText(image.CodeAt(address, 2)), "\xeb\x09");
  EXPECT_TRUE(image.CodeAt(address, ElfBuilder::kFunctionBytes + 1).empty());
  EXPECT_TRUE(image.CodeAt(~uint64_t{0}, 2).empty());
  EXPECT_FALSE(image.FindSection(".debug_line"));
}

TEST(ElfImageTest, RefusesEveryTruncation) {
  ElfBuilder builder;
  builder.AddFunction({"solve"});
  for (auto bytes = builder.Build(); !bytes.empty();) {
    bytes.pop_back();
    EXPECT_THAT(ErrorOf([&] { Read(bytes); }), StartsWith("app is ")) << bytes.size();
  }
}

TEST(ElfImageTest, RefusesOtherKindsOfElf) {
  auto bytes = ElfBuilder().Build();
  bytes[offsetof(Elf64_Ehdr, e_type)] = std::byte{ET_REL};
  EXPECT_THAT(ErrorOf([&] { Read(bytes); }), HasSubstr("not a linked program"));
  bytes[EI_CLASS] = std::byte{ELFCLASS32};
  EXPECT_THAT(ErrorOf([&] { Read(bytes); }), HasSubstr("64-bit"));
}

TEST(SledMapTest, LeavesOutDroppedCodeEventsAndExitsWithoutAnEntry) {
  ElfBuilder builder;
  const uint32_t live = builder.AddFunction({});
  const uint32_t headless = builder.AddCode({});
  auto& entries = builder.maps[0];
  entries.push_back({0, 0, 0});
  entries.push_back({live + ElfBuilder::kExitOffset, 0, 1});
  entries.push_back({live + 4, live + 4, 0});
  entries.push_back({~uint64_t{0}, ~uint64_t{0}, 0});
  entries.push_back({live, live, 4});
  entries.push_back({headless + ElfBuilder::kExitOffset, headless, 1});
  EXPECT_THAT(Read(builder.Build()), ElementsAre(Whole(live)));
}

TEST(SledMapTest, KnowsTailExitsAndEntriesThatLog) {
  ElfBuilder builder;
  const uint32_t function = builder.AddCode({});
  builder.maps[0] = {{builder.AddCode({}), function, 2}, {function, function, 3}};
  const auto bytes = builder.Build();
  const SledMap map = ReadSledMap(ElfImage(bytes, "app"));
  ASSERT_EQ(map.sleds.size(), 2);
  EXPECT_EQ(map.sleds[0].kind, SledKind::kEntry);
  EXPECT_EQ(map.sleds[1].kind, SledKind::kTailExit);
}

TEST(SledMapTest, RefusesAnotherVersion) {
  ElfBuilder builder;
  builder.AddFunction({});
  builder.maps[0][0].version = 1;
  EXPECT_THAT(ErrorOf([&] { Read(builder.Build()); }), AllOf(StartsWith("app: "), HasSubstr("version 1")));
}

TEST(SledMapTest, OrderDuplicatesAndSectionsDoNotMatter) {
  EXPECT_TRUE(rc::check([](uint8_t functions, uint32_t seed) {
    ElfBuilder builder;
    Sleds expected;
    for (int index = 0; index < functions; ++index) expected.push_back(Whole(builder.AddFunction({})));
    std::mt19937 random(seed);
    const auto entries = std::exchange(builder.maps, {{}, {}, {}})[0];
    for (const auto& entry : entries) {
      for (auto copies = random() % 3 + 1; copies > 0; --copies) builder.maps[random() % 3].push_back(entry);
    }
    for (auto& section : builder.maps) std::ranges::shuffle(section, random);
    RC_ASSERT(Read(builder.Build()) == expected);
  }));
}

class SourceLocatorTest : public ::testing::Test {
 protected:
  static constexpr const char* kSelf = "/proc/self/exe";

  static uint64_t Address() {
    Dl_info module{};
    dladdr(reinterpret_cast<void*>(&LocatedFunction), &module);
    return reinterpret_cast<uintptr_t>(&LocatedFunction) - reinterpret_cast<uintptr_t>(module.dli_fbase);
  }
};

TEST_F(SourceLocatorTest, GivesFileLineAndOnlyTheExactName) {
  SourceLocator locator(kSelf, {});
  const auto location = locator.Locate(Address());
  ASSERT_TRUE(location);
  EXPECT_EQ(location->file, FLIP_SOURCE_DIR "/tests/base/elf_test.cc");
  EXPECT_EQ(location->line, LocatedFunction());
  EXPECT_EQ(locator.SymbolAt(Address()), "LocatedFunction");
  EXPECT_EQ(locator.SymbolAt(Address() + 1), "");
  EXPECT_FALSE(locator.Locate(8));
}

TEST_F(SourceLocatorTest, FindsNothingInARebuiltOrMissingModule) {
  SourceLocator rebuilt(kSelf, "another build");
  EXPECT_EQ(rebuilt.module_state(), SourceLocator::ModuleState::kRebuilt);
  EXPECT_FALSE(rebuilt.Locate(Address()));
  EXPECT_EQ(rebuilt.SymbolAt(Address()), "");
  SourceLocator missing("/no/such", "x");
  EXPECT_EQ(missing.module_state(), SourceLocator::ModuleState::kUnreadable);
  EXPECT_FALSE(missing.Locate(Address()));
}

}  // namespace
}  // namespace flip
