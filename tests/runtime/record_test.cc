// Drives the recorder with made-up stack addresses and cycles, and the unwinder over this test's own stack.

#include <execinfo.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "runtime/modules/loader.h"
#include "runtime/record/call_mirror.h"
#include "runtime/record/known_paths.h"
#include "runtime/record/sample_recorder.h"
#include "runtime/record/tallies.h"

namespace flip::runtime {
namespace {

constexpr AddressRange kStack{0x1000, 0x10000000};
constexpr size_t kFunctions = 26;

// Functions are the letters a to z, of a module that exists only in the registry.
Module& Letters() {
  static Module* const letters = [] {
    ReserveFunctions(kFunctions);
    auto* module = new Module;
    for (uint32_t i = 0; i < kFunctions; ++i) module->sleds.functions.push_back({.address = 'a' + i});
    AddModule(*module);
    AddFunctions(*module);
    return module;
  }();
  return *letters;
}

FunctionId IdOf(char name) { return Letters().first_function + (name - 'a'); }

class RecorderTest : public testing::Test {
 protected:
  using Paths = std::map<std::string, std::pair<uint64_t, int64_t>>;  // Calls and self cycles.

  void SetUp() override {
    for (Function& function : FunctionsOf(Letters())) function.tier = Tier::kTimed;
    ASSERT_TRUE(recorder_.Init(*unwinder_));
    recorder_.BeginThread(kStack, 0);
  }

  static uintptr_t SpAt(size_t depth) { return kStack.end - 64 * depth; }
  void Enter(char name, size_t depth, uint64_t now) {
    recorder_.Enter(IdOf(name), SpAt(depth), nullptr, now);
  }
  void Exit(size_t depth, uint64_t now) { recorder_.Exit(SpAt(depth), now); }

  void Sample(const std::string& outermost_first, bool complete, uint64_t now) {
    std::vector<StackFrame> frames;
    for (const char name : outermost_first)
      frames.insert(frames.begin(), {Functions()[IdOf(name)].key, IdOf(name)});
    samples_.AddSample({frames, complete ? Stack::End::kFirstFrame : Stack::End::kCutShort}, {1, 1}, now);
  }

  [[nodiscard]] std::string PathOf(NodeIndex index) const {
    if (index == CallTree::kRoot) return "";
    const Node& node = recorder_.tree()[index];
    return PathOf(node.parent) +
           (format::IsMarker(node.function) ? '?' : static_cast<char>(format::AddressOf(node.function)));
  }

  [[nodiscard]] Paths Timed() const {
    Paths paths;
    for (uint32_t i = 1; i < recorder_.timings().size(); ++i) {
      const Timing& timing = recorder_.timings()[i];
      paths[PathOf(timing.node)] = {timing.calls, timing.self_cycles};
    }
    return paths;
  }

  std::unique_ptr<Unwinder> unwinder_ = std::make_unique<Unwinder>();
  Recorder recorder_;
  LabelRecorder labels_{recorder_};
  SampleRecorder samples_{recorder_, labels_};
};

class MirrorTest : public RecorderTest {
 protected:
  // Such as "+a-a".
  std::string Follow() {
    std::string events;
    mirror_.Follow(recorder_, 0, [&](const CallEvent& event) {
      events += event.kind == CallEvent::Kind::kEnter ? '+' : '-';
      events += PathOf(event.node).back();
    });
    return events;
  }

  void Demote(char name) {
    Functions()[IdOf(name)].tier = Tier::kCounted;
    recorder_.DropUntimedFrames(0);
    Functions()[IdOf(name)].tier = Tier::kTimed;
  }

  CallMirror mirror_;
};

TEST_F(MirrorTest, ACallThatReplacesItselfIsANewOne) {
  Enter('a', 1, 0);
  EXPECT_EQ(Follow(), "+a");
  Enter('a', 1, 0);
  EXPECT_EQ(Follow(), "-a+a");
}

TEST_F(MirrorTest, ADroppedCallLastsUntilThoseInsideItEnd) {
  Enter('a', 1, 0);
  Enter('b', 2, 0);
  Enter('c', 3, 0);
  EXPECT_EQ(Follow(), "+a+b+c");
  Demote('b');
  EXPECT_EQ(Follow(), "");
  Enter('d', 4, 0);
  EXPECT_EQ(Follow(), "+d");
  Exit(3, 0);
  EXPECT_EQ(Follow(), "-d-c-b");
}

TEST_F(MirrorTest, EachCallIsEnteredOnceAndLeftInOrderWhateverHappens) {
  std::minstd_rand dice(1);
  std::string open;
  for (int step = 0; step < 20000; ++step) {
    const auto name = static_cast<char>('a' + dice() % 5);
    const size_t depth = 1 + (dice() % 4 == 0 ? dice() % 12 : step % 12);
    const unsigned action = dice() % 8;
    if (action < 6) Enter(name, depth, 0);
    if (action == 6) Exit(depth, 0);
    if (action == 7) Demote(name);

    const std::string events = Follow();
    ASSERT_EQ(std::ranges::count(events, '+'), action < 6 ? 1 : 0);
    for (size_t i = 0; i < events.size(); i += 2) {
      if (events[i] == '+') {
        open += events[i + 1];
      } else {
        ASSERT_TRUE(open.ends_with(events[i + 1]));
        open.pop_back();
      }
    }
    ASSERT_EQ(open.size(), mirror_.calls().size());
    ASSERT_EQ(std::ranges::count(mirror_.calls(), false, &CallMirror::Call::dropped),
              std::ssize(recorder_.open_frames()));
  }
}

TEST_F(RecorderTest, ChargesEachCycleToTheInnermostCall) {
  Enter('a', 1, 0);
  Enter('b', 2, 10);
  Exit(2, 15);
  Enter('b', 2, 20);
  Exit(2, 27);
  Exit(1, 100);
  EXPECT_EQ(Timed(), (Paths{{"a", {1, 88}}, {"ab", {2, 12}}}));
}

TEST_F(RecorderTest, LeavesItsOwnCostOutOfTheTimes) {
  recorder_.SetEventCycles(2);
  Enter('a', 1, 0);
  Enter('b', 2, 10);
  Exit(2, 15);
  recorder_.Discount(30);
  Exit(1, 100);
  EXPECT_EQ(Timed(), (Paths{{"a", {1, 8 + 53}}, {"ab", {1, 3}}}));
}

TEST_F(RecorderTest, ClosesFramesWhoseExitsWereSkipped) {
  Enter('a', 1, 0);
  Enter('b', 2, 0);
  Enter('c', 3, 0);
  Enter('d', 2, 0);
  Enter('e', 3, 0);
  Exit(1, 0);
  Enter('f', 5, 0);
  EXPECT_EQ(
      Timed(),
      (Paths{
          {"a", {1, 0}}, {"ab", {1, 0}}, {"abc", {1, 0}}, {"ad", {1, 0}}, {"ade", {1, 0}}, {"f", {1, 0}}}));
}

TEST_F(RecorderTest, IgnoresAnExitWithoutAnEntry) {
  Enter('a', 1, 0);
  Exit(2, 5);
  Exit(1, 9);
  EXPECT_EQ(Timed(), (Paths{{"a", {1, 9}}}));
}

TEST_F(RecorderTest, NestsASignalStackInsideTheThreadsOwnWhereverItLies) {
  Enter('a', 1, 0);
  recorder_.Enter(IdOf('h'), kStack.end + 0x1000, nullptr, 0);
  Enter('b', 2, 0);
  EXPECT_EQ(Timed(), (Paths{{"a", {1, 0}}, {"ah", {1, 0}}, {"ab", {1, 0}}}));
}

TEST_F(RecorderTest, FoldsDeepMutualRecursion) {
  constexpr size_t kDepth = 200'000;
  for (size_t depth = 1; depth <= kDepth; ++depth) Enter(depth % 2 == 1 ? 'e' : 'o', depth, 0);
  for (size_t depth = kDepth; depth > 0; --depth) Exit(depth, 0);
  EXPECT_EQ(
      Timed(),
      (Paths{{"e", {1, 0}}, {"eo", {1, 0}}, {"eoe", {kDepth / 2 - 1, 0}}, {"eoeo", {kDepth / 2 - 1, 0}}}));
  EXPECT_EQ(recorder_.current().index, 0);
}

TEST_F(RecorderTest, FoldingKeepsEveryFunctionsTotalTimeOnRandomRuns) {
  std::mt19937 random(1);
  std::string stack;
  std::map<char, int64_t> expected;
  for (uint64_t now = 0; now < 20'000 || !stack.empty(); ++now) {
    if (now < 20'000 && (stack.empty() || random() % 2 == 0)) {
      stack += static_cast<char>('a' + random() % 5);
      Enter(stack.back(), stack.size(), now);
    } else {
      Exit(stack.size(), now);
      stack.pop_back();
    }
    for (char name = 'a'; name < 'f'; ++name) expected[name] += stack.find(name) != std::string::npos ? 1 : 0;
  }
  std::map<char, int64_t> totals;
  for (const auto& [path, timed] : Timed()) {
    for (char name = 'a'; name < 'f'; ++name)
      totals[name] += path.find(name) != std::string::npos ? timed.second : 0;
  }
  EXPECT_EQ(totals, expected);
}

TEST_F(RecorderTest, TheTreeStopsGrowingWhenManyFunctionsCallEachOtherInAnyOrder) {
  std::mt19937 random(1);
  const auto run = [&] {
    for (int descent = 0; descent < 4000; ++descent) {
      Enter('a', 1, 0);
      for (size_t depth = 2; depth < 30; ++depth) Enter(static_cast<char>('a' + random() % 16), depth, 0);
    }
    return recorder_.tree().size();
  };
  const uint32_t nodes = run();
  EXPECT_GT(nodes, CallTree::kMaxRecursiveNodes);
  EXPECT_EQ(run(), nodes);
}

TEST_F(RecorderTest, ASampleFindsCountedCallersAndClosesStaleFrames) {
  Enter('a', 1, 0);
  Enter('b', 2, 0);
  Sample("acd", true, 4);
  EXPECT_EQ(PathOf(samples_.tallies()[0].node), "acd");
  EXPECT_EQ(PathOf(recorder_.current().node), "a");
}

TEST_F(RecorderTest, MarksTheMissingPartOfAStackThatCouldNotBeUnwound) {
  Enter('a', 1, 0);
  Sample("xy", false, 4);
  Sample("wax", false, 8);
  EXPECT_EQ(PathOf(samples_.tallies()[0].node), "a?xy");
  EXPECT_EQ(PathOf(samples_.tallies()[1].node), "ax");
}

TEST_F(RecorderTest, DropsTheFramesOfDemotedFunctions) {
  Enter('a', 1, 0);
  Enter('b', 2, 0);
  Enter('c', 3, 0);
  Functions()[IdOf('b')].tier = Tier::kCounted;
  recorder_.DropUntimedFrames(0);
  Exit(3, 0);
  EXPECT_EQ(PathOf(recorder_.current().node), "a");
}

TEST_F(RecorderTest, TurnsAwayAHandlerButRecoversFromOneThatJumpedOut) {
  ASSERT_TRUE(recorder_.TryAcquire(SpAt(5)));
  EXPECT_FALSE(recorder_.TryAcquire(SpAt(9)));
  EXPECT_TRUE(recorder_.TryAcquire(SpAt(2)));
}

class UnwinderTest : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    Letters();
    for (const LoadedObject& object : ListLoadedObjects()) {
      Module* module = OpenModule(object, false);
      module->is_flip = false;  // Here the runtime's code is part of the executable.
    }
  }

  std::unique_ptr<Unwinder> unwinder_ = std::make_unique<Unwinder>();
};

TEST_F(UnwinderTest, AgreesWithLibgccThroughLibcAndASignalFrame) {
  static Unwinder* unwinder = unwinder_.get();
  static Stack stack;
  static int libgcc_frames = 0;
  std::signal(SIGUSR1, [](int) {
    ucontext_t here;
    getcontext(&here);
    stack = unwinder->Walk(
        {.registers = RegistersOf(here.uc_mcontext), .pc_is_return_address = true, .own_stack = {}});
    std::array<void*, 100> addresses{};
    libgcc_frames = backtrace(addresses.data(), addresses.size());
  });
  std::array<int, 2> values{};
  std::qsort(values.data(), values.size(), sizeof(int),
             [](const void*, const void*) { return std::raise(SIGUSR1); });
  EXPECT_TRUE(stack.complete());
  EXPECT_EQ(stack.frames.size() + 1, libgcc_frames) << "the signal frame is left out";
}

TEST_F(UnwinderTest, SurvivesArbitraryRegisters) {
  std::mt19937_64 random(1);
  std::vector<uintptr_t> junk(4096);
  const auto code_address = [&] {
    const Module* module = Modules()[1 + random() % (Modules().size() - 1)];
    const AddressRange code = module->code_segments.front();
    return code.begin + random() % (code.end - code.begin);
  };
  const auto junk_address = [&] {
    return random() % 8 == 0 ? random() : reinterpret_cast<uintptr_t>(&junk[random() % junk.size()]);
  };
  for (uintptr_t& word : junk) word = random() % 2 == 0 ? code_address() : junk_address();
  size_t frames = 0;
  for (int walk = 0; walk < 5000; ++walk) {
    const Registers registers{.pc = code_address(), .sp = junk_address(), .fp = junk_address()};
    frames += unwinder_->Walk({.registers = registers, .own_stack = {}}).frames.size();
  }
  EXPECT_GT(frames, 5000) << "the walks must get beyond their first frame to prove anything";
}

TEST(TalliesTest, LeaveOutWhatCameBeforeAResetOrWhileStopped) {
  for (const uint64_t index : {0, 65'535, 65'536, 5'000'000}) {
    Tallies tallies;
    const auto switch_at = [&](int64_t whole, bool starts) {
      EXPECT_TRUE(tallies.NoteSwitch(index, whole, starts));
      recording = starts ? 1 : 0;
    };
    EXPECT_EQ(tallies.Recorded(index, 10, true), 10);
    switch_at(12, false);
    EXPECT_EQ(tallies.Recorded(index, 15, true), 12);
    switch_at(20, true);
    EXPECT_EQ(tallies.Recorded(index, 23, true), 15);

    switch_at(25, false);
    Tallies::are_resetting = true;
    EXPECT_EQ(tallies.Recorded(index, 27, true), 0);
    Tallies::are_resetting = false;
    switch_at(30, true);
    EXPECT_EQ(tallies.Recorded(index, 34, true), 4);
    EXPECT_EQ(tallies.Recorded(index, 29, true), -1);
    EXPECT_EQ(tallies.Recorded(index, 29U, true), 0U);
    EXPECT_EQ(tallies.Recorded(index + 1, 7), 7);
  }
}

TEST(KnownPaths, KeepsThePathsOfStacksThatLieWholePagesApart) {
  constexpr uint64_t kStacks = 40;
  constexpr uint64_t kStackBytes = (8 << 20) + 4096;
  KnownPaths paths;
  ASSERT_TRUE(paths.Init());
  for (uint64_t i = 0; i < kStacks; ++i) {
    paths.MakeRoom(1);
    paths.Add(paths.Mix(0, i * kStackBytes), nullptr, 0);
  }
  for (uint64_t i = 0; i < kStacks; ++i)
    EXPECT_NE(paths.Find(paths.Mix(0, i * kStackBytes), 0, 0), nullptr) << i;
}

}  // namespace
}  // namespace flip::runtime
