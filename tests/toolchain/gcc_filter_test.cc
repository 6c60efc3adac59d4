#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <sstream>
#include <string>

#include "toolchain/gcc/add_sleds.h"
#include "toolchain/gcc/assembly.h"

namespace flip::gcc {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// As GCC writes it under -dp.
std::string Instruction(const std::string& text, const std::string& pattern, int bytes = 3) {
  return "\t" + text + "\t# 7\t[c=4 l=" + std::to_string(bytes) + "]  " + pattern + "\n";
}

std::string Work(int bytes = 3) { return Instruction("addl\t$1, %eax", "*addsi_1/0", bytes); }
std::string Return() { return Instruction("ret\t", "simple_return_internal", 1); }
std::string Call() { return Instruction("call\tg", "*call", 5); }

std::string Function(const std::string& name, const std::string& body) {
  return "\t.type\t" + name + ", @function\n" + name + ":\n" + body + "\t.size\t" + name + ", .-" + name +
         "\n";
}

std::string Filtered(const std::string& assembly, const std::set<std::string>& exempt = {}) {
  std::istringstream in(assembly);
  std::ostringstream out;
  AddSleds(in, out, exempt);
  return out.str();
}

// The mnemonics and GCC's code labels of the output, and in capitals what the filter has put in the sled map.
std::string Outline(const std::string& assembly) {
  std::istringstream lines(Filtered(assembly));
  std::string outline;
  for (std::string line; std::getline(lines, line);) {
    std::string word;
    std::istringstream(line) >> word;
    if (line == "\t.byte\t0,0,2") word = "ENTRY";
    if (line == "\t.byte\t1,0,2") word = "EXIT";
    if (line == "\t.byte\t2,0,2") word = "TAIL";
    if (line == "\t.byte\t128,0,2") word = "COLD";
    if (word.starts_with('.') && KindOf(word, "") != LineKind::kCodeLabel) continue;
    outline += (outline.empty() ? "" : " ") + word;
  }
  return outline;
}

TEST(GccFilter, AddsAnEntrySledAndReplacesEveryReturn) {
  const std::string body = Instruction("je\t.L2", "*jcc") + Return() + ".L2:\n" + Work() +
                           Instruction("rep ret", "simple_return_internal_long");
  EXPECT_EQ(Outline(Function("f", body)), "f: ENTRY je EXIT .L2: addl EXIT");
}

TEST(GccFilter, SledsAreElevenBytesWhoseHeadsLieInOneBlock) {
  const std::string output = Filtered(Function("f", Return()));
  EXPECT_THAT(output, HasSubstr("\t.p2align 4,,4\n.Lflip1:\n\t.byte\t102,102,102,15,31,132,0,0,0,0,0\n"));
  EXPECT_THAT(output, HasSubstr("\t.p2align 4,,1\n.Lflip2:\n\t.byte\t195,102,102,15,31,132,0,0,0,0,0\n"));
}

TEST(GccFilter, MapEntriesAreTiedToTheirOwnFunction) {
  const std::string output = Filtered(Function("f", Return()) + Function("g", Return()));
  EXPECT_THAT(output, HasSubstr("g:\n.Lflip3:\n"));
  EXPECT_THAT(output, HasSubstr("flip_sled_map,\"ao?\",@progbits,.Lflip3\n"
                                "\t.quad\t.Lflip5-.\n\t.quad\t.Lflip3-.\n"));
}

TEST(GccFilter, TheEntrySledFollowsEndbrAndPrecedesALoop) {
  const std::string loop = ".L2:\n" + Work() + Instruction("jne\t.L2", "*jcc") + Return();
  EXPECT_EQ(Outline(Function("f", loop)), "f: ENTRY .L2: addl jne EXIT");
  EXPECT_EQ(Outline(Function("f", "\t.cfi_startproc\n" + Instruction("endbr64", "nop_endbr") + loop)),
            "f: endbr64 ENTRY .L2: addl jne EXIT");
}

TEST(GccFilter, OnlyThePatternTellsATailCallFromAJump) {
  const std::string body = Instruction("jmp\t*%rax", "*tablejump_1") +
                           Instruction("jmp\t*%rax", "*sibcall_value") +
                           Instruction("notrack jmp\t*%rdx", "*sibcall");
  EXPECT_EQ(Outline(Function("f", body)), "f: ENTRY jmp TAIL jmp TAIL notrack");
}

TEST(GccFilter, ReturnsThroughThunksAreExits) {
  EXPECT_EQ(Outline(Function("f", Instruction("jmp\t__x86_return_thunk", "simple_return_internal"))),
            "f: ENTRY TAIL jmp");
  const std::string inlined =
      "\tcall\t.LIND1\n" + Instruction("lea\t8(%rsp), %rsp", "simple_return_internal");
  EXPECT_EQ(Outline(Function("f", inlined + "\tret\n")), "f: ENTRY call lea EXIT");
}

TEST(GccFilter, AColdPartBelongsToItsFunction) {
  const std::string cold = "\t.type\tf.cold, @function\nf.cold:\n" + Work() + Return();
  EXPECT_EQ(Outline(Function("f", Return() + cold)), "f: ENTRY EXIT COLD f.cold: addl EXIT");
}

TEST(GccFilter, AFunctionThatNeverReturnsIsCounted) {
  EXPECT_EQ(Outline(Function("f", Call())), "f: ENTRY call");
}

TEST(GccFilter, LeavesAloneWhatIsNotCalledLikeAFunction) {
  const std::string naked = Function("naked", "#APP\n\tret\n#NO_APP\n" + Instruction("ud2", "ud2"));
  const std::string retpoline = Function("__x86_indirect_thunk_rax", "\tcall\t.LIND1\n\tret\n");
  const std::string written_by_hand = "#APP\n" + Function("own", Return()) + "#NO_APP\n";
  const std::string data = "\t.type\tx, @object\nx:\n\t.long\t1\n";
  for (const std::string& input : {naked, retpoline, written_by_hand, data, Function("empty", "")}) {
    EXPECT_EQ(Filtered(input), input);
  }
}

TEST(GccFilter, LeavesAsmStatementsAndExemptFunctionsAlone) {
  EXPECT_EQ(Outline(Function("f", "#APP\n" + Return() + "\t.size\tx, 1\n#NO_APP\n" + Return())),
            "f: ENTRY #APP ret #NO_APP EXIT");
  const std::string f = Function("f", Return());
  EXPECT_EQ(Filtered(f, {"f"}), f);
  EXPECT_NE(Filtered(f, {"ff"}), f);
}

TEST(GccFilter, RepeatsAFirstSourceLineThatHasNoView) {
  const std::string line = "\t.loc 1 3 1\n";
  const std::string viewed = "\t.loc 1 3 1 view -0\n";
  EXPECT_THAT(Filtered(Function("f", line + Return())), HasSubstr(line + line));
  EXPECT_THAT(Filtered(Function("f", viewed + Return())), Not(HasSubstr(viewed + viewed)));
}

std::string Loop(const std::string& body) {
  return ".L3:\n" + body + Instruction("jne\t.L3", "*jcc", 2) + Return();
}
constexpr const char* kAlignment = "\t.p2align 4,,10\n";

TEST(GccFilter, PadsALoopOnlyWhereItWouldStraddleACacheLine) {
  EXPECT_THAT(Filtered(Function("f", kAlignment + Loop(Work(8)))), HasSubstr("\t.p2align 6,,9\n.L3:\n"));
  EXPECT_THAT(Filtered(Function("f", kAlignment + Loop(Work(62)))), HasSubstr("\t.p2align 6,,63\n.L3:\n"));
}

TEST(GccFilter, PadsNoLoopThatIsLongCallsIsColdOrIsOptimisedForSize) {
  for (const std::string& body : {kAlignment + Loop(Work(63)), kAlignment + Loop(Call()),
                                  kAlignment + ("f.cold:\n" + Loop(Work())), Loop(Work())}) {
    EXPECT_THAT(Filtered(Function("f", body)), Not(HasSubstr(".p2align 6")));
  }
}

}  // namespace
}  // namespace flip::gcc
