#include "runtime/services/binary/planner/planner.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/services/binary/planner/entry_loops.h"
#include "runtime/services/binary/planner/mend.h"

namespace flip::binary {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;
using ::testing::UnorderedElementsAreArray;
using enum PatchObstacle;
using enum SledKind;

struct Module {
  explicit Module(const std::string& path) : file(path) {
    file.ForEachSymbol([&](const Elf64_Sym& symbol, std::string_view name) {
      addresses[std::string(name)] = symbol.st_value;
    });
  }

  uint32_t operator[](const std::string& symbol) const { return addresses.at(symbol); }

  CodeFile file;
  Decoder decoder;
  std::map<std::string, uint32_t> addresses;
};

TEST(Decoder, GivesInstructionsOfOneShapeTheirOwnOperands) {
  Decoder decoder;
  for (const uint8_t distance : {0x10, 0xf0}) {
    const std::array<uint8_t, 2> branch = {0x75, distance};
    const Instruction instruction = decoder.Decode(std::as_bytes(std::span(branch)), 1000);
    EXPECT_EQ(instruction.flow, Flow::kBranch);
    EXPECT_EQ(instruction.target(), 1002 + static_cast<int8_t>(distance));
  }
}

TEST(Decoder, RefusesAKnownInstructionThatIsCutShort) {
  Decoder decoder;
  const std::array<uint8_t, 5> call = {0xe8, 1, 2, 3, 4};
  EXPECT_EQ(decoder.Decode(std::as_bytes(std::span(call)), 0).flow, Flow::kCall);
  EXPECT_EQ(decoder.Decode(std::as_bytes(std::span(call).first(4)), 0).flow, Flow::kInvalid);
}

class PlannerTest : public ::testing::Test {
 protected:
  [[nodiscard]] const PatchedFunction& Patched(const std::string& name) const {
    const auto found = std::ranges::find(
        plan_.functions, code_[name], [](const PatchedFunction& function) { return function.sleds.address; });
    return plan_.functions.at(found - plan_.functions.begin());
  }

  [[nodiscard]] const Hook& EntryHook(const std::string& name) const {
    return plan_.hooks.at(Patched(name).first_hook);
  }

  [[nodiscard]] std::vector<SledKind> SledsOf(const std::string& name) const {
    const SledFunction& function = Patched(name).sleds;
    std::vector<SledKind> kinds(function.sled_count);
    for (size_t i = 0; i < kinds.size(); ++i) kinds[i] = plan_.sleds.at(function.first_sled + i).kind;
    return kinds;
  }

  // Stubs are planned for address 0.
  Instruction StubInstruction(uint64_t offset) {
    return code_.decoder.Decode(std::as_bytes(std::span(plan_.stubs)).subspan(offset), offset);
  }

  Module code_{PLANNED_CODE};
  PlanDraft plan_ = PlanPatches(code_.file, /*with_exits=*/true, code_.decoder);
};

TEST_F(PlannerTest, GivesEveryWayOutASled) {
  EXPECT_THAT(SledsOf("plain"), ElementsAre(kEntry, kExit));
  EXPECT_THAT(SledsOf("padded"), ElementsAre(kEntry, kExit));
  EXPECT_THAT(SledsOf("two_exits"), ElementsAre(kEntry, kExit, kTailExit));
  EXPECT_THAT(SledsOf("with_cold_part"), ElementsAre(kEntry, kExit, kExit));
  ASSERT_EQ(plan_.cold_parts.size(), 1);
  EXPECT_EQ(plan_.cold_parts[0].address, code_["with_cold_part.cold"]);
  EXPECT_EQ(plan_.cold_parts[0].function, code_["with_cold_part"]);
}

TEST_F(PlannerTest, SkipsFunctionsWhoseEntryCannotMove) {
  std::map<uint32_t, PatchObstacle> skipped;
  for (const SkippedFunction& function : plan_.skipped) skipped[function.address] = function.obstacle;
  EXPECT_EQ(skipped, (std::map<uint32_t, PatchObstacle>{{code_["cramped"], kTooShort},
                                                        {code_["branch_inside"], kBranchInside},
                                                        {code_["loops_to_entry"], kLoopsToEntry},
                                                        {code_["undecodable"], kUndecodable},
                                                        {code_["unmovable"], kUnmovable}}));
}

TEST_F(PlannerTest, OnlyCountsFunctionsThatCannotBeTimed) {
  for (const auto& [name, obstacle] :
       std::map<std::string, PatchObstacle>{{"without_unwind_entry", kNoUnwindEntry},
                                            {"reads_flags", kOwnConvention},
                                            {"takes_label", kComputedJumps},
                                            {"cramped_exit", kNoRoomAtExit},
                                            {"runs_off_its_end", kUnclearExit}}) {
    EXPECT_EQ(Patched(name).obstacle_to_timing, obstacle) << name;
    EXPECT_THAT(SledsOf(name), ElementsAre(kEntry)) << name;
  }
}

TEST_F(PlannerTest, HooksKeepTheirOriginalBytesAndNeverOverlap) {
  std::ranges::sort(plan_.hooks, {}, &Hook::address);
  uint32_t end = 0;
  for (const Hook& hook : plan_.hooks) {
    EXPECT_GE(hook.address, end);
    end = hook.address + Hook::kBytes;
    EXPECT_EQ(std::memcmp(hook.original.data(), code_.file.BytesFrom(hook.address).data(), Hook::kBytes), 0);
  }
  EXPECT_EQ(EntryHook("marked").address, code_["marked"] + 4) << "endbr64 stays";
}

TEST_F(PlannerTest, AStubRunsTheMovedCodeAndJumpsBehindIt) {
  const Instruction moved = StubInstruction(EntryHook("plain").stub + kSledBytes);
  EXPECT_EQ(moved.immediate(), 0x12345);
  const Instruction back = StubInstruction(moved.end());
  EXPECT_EQ(back.flow, Flow::kJump);
  EXPECT_EQ(back.target(), code_["plain"] + moved.length);
  EXPECT_EQ(StubInstruction(EntryHook("reads_data").stub + kSledBytes).rip_operand(), code_["datum"]);
}

TEST_F(PlannerTest, AMovedCallKeepsItsReturnAddress) {
  const Instruction push = StubInstruction(EntryHook("calls_first").stub + kSledBytes);
  uint64_t pushed = 0;
  std::memcpy(&pushed, &plan_.stubs.at(push.rip_operand()), sizeof pushed);
  EXPECT_EQ(pushed, code_["calls_first"] + 5);
  EXPECT_THAT(plan_.pointers, ElementsAre(push.rip_operand()));
  EXPECT_EQ(StubInstruction(push.end()).target(), code_["plain"]);
}

TEST_F(PlannerTest, CountingSavesFlagsOnlyWhereTheyMayMatter) {
  plan_ = PlanPatches(code_.file, /*with_exits=*/false, code_.decoder);
  const auto bytes_before_sled = [&](const std::string& name) {
    return plan_.sleds.at(Patched(name).sleds.first_sled).address - EntryHook(name).stub;
  };
  EXPECT_EQ(bytes_before_sled("plain"), 0);
  EXPECT_GT(bytes_before_sled("reads_flags"), 0);
  EXPECT_EQ(Patched("plain").obstacle_to_timing, kExitsNotPlanned);
  EXPECT_EQ(EntryHook("calls_first").opcode, Hook::kCall);
}

TEST(EntryLoops, LeadsEveryLoopPastTheSledAndNoCall) {
  Module code(LOOPING_CODE);
  std::vector<std::array<uint32_t, 3>> expected;
  // The number lies before the label F.jump, and counts from `origin`.
  const auto expect = [&](const std::string& function, uint32_t size, uint32_t origin,
                          uint32_t mark_bytes = 0) {
    const uint32_t body = code[function] + mark_bytes + kSledBytes;
    expected.push_back({code[function + ".jump"] - size, std::min(size, 4U), body - origin});
  };
  expect("short_loop", 1, code["short_loop.jump"]);
  expect("long_loop", 4, code["long_loop.jump"]);
  expect("marked_loop", 1, code["marked_loop.jump"], 4);
  expect("cold_loop", 4, code["cold_loop.jump"]);
  expect("relative_table", 4, code["relative_table.jump"] - 8);
  expect("fixed_table", 8, 0);

  std::vector<std::array<uint32_t, 3>> found;
  for (const Bypass& bypass : PlanTrueEntries(code.file, code.decoder).bypasses)
    found.push_back({bypass.address, bypass.bytes, bypass.value});
  EXPECT_THAT(found, UnorderedElementsAreArray(expected));
}

TEST(EntryLoops, MendingLeavesNothingToDoAndMarksWhatIsUnclear) {
  const std::string path = ::testing::TempDir() + "mended" + std::to_string(getpid());
  std::filesystem::copy_file(LOOPING_CODE, path);
  Module before(path);
  MendFile(before.file, PlanTrueEntries(before.file, before.decoder));
  Module after(path);
  std::filesystem::remove(path);

  const SledMap map = ReadSledMap(after.file.image());
  EXPECT_THAT(map.unchecked, IsEmpty());
  EXPECT_THAT(map.uncountable, UnorderedElementsAre(after["computed_goto"], after["undecodable"]));
  const uint64_t jump = after["short_loop.jump"] - 2;
  EXPECT_EQ(after.decoder.Decode(after.file.BytesFrom(jump), jump).target(),
            after["short_loop"] + kSledBytes);
}

}  // namespace
}  // namespace flip::binary
