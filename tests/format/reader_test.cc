#include "format/reader.h"

#define XXH_INLINE_ALL
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <xxhash.h>

#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>

#include "base/error.h"
#include "format/process_builder.h"
#include "format/profile_directory.h"

namespace flip::format {
namespace {

using flip::testing::ProcessBuilder;
using flip::testing::RandomProcess;
using flip::testing::Serialize;
using ::testing::HasSubstr;
using Bytes = std::vector<std::byte>;

constexpr size_t kTrailerBytes = sizeof(RecordHeader) + sizeof(EndRecord);

std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::string Refusal(std::span<const std::byte> bytes) {
  return ErrorOf([&] { ParseProcessFile(bytes, "a.process"); });
}

void RepairChecksum(Bytes& bytes) {
  const uint64_t checksum = XXH64(bytes.data(), bytes.size() - kTrailerBytes, 0);
  std::memcpy(&bytes[bytes.size() - sizeof checksum], &checksum, sizeof checksum);
}

// Appends a record whose body is `size` zeros.
Bytes WithRecord(Bytes bytes, Tag tag, uint32_t size) {
  const RecordHeader header{tag, size};
  Bytes record(sizeof header + size);
  std::memcpy(record.data(), &header, sizeof header);
  bytes.insert(bytes.end() - kTrailerBytes, record.begin(), record.end());
  RepairChecksum(bytes);
  return bytes;
}

ProcessFile SmallProcess() {
  ProcessBuilder builder;
  const FunctionKey main = builder.Function("main", Tier::kTimed);
  builder.Sample(builder.Time({main}, 1, 5), {main}, 1);
  builder.thread().stack.push_back({main});
  builder.BecomeRank(1, 2);
  ProcessFile& file = builder.file;
  file.rank = {1, 2};
  file.usage = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  file.phases.push_back({builder.Function("step", Role::kPhase), 2, 10, 4, 6});
  file.traffic.push_back({{64, 0, 1, 8, 0}, "MPI_Send"});
  file.peers.push_back({0, 0, 1, 8});
  file.metrics.push_back({{MetricState::kCounted, 0}, "energy", "J", "has gaps"});
  builder.thread().metric_values.push_back({1, 0, -3});
  file.tables.push_back({{kByFunction | kByPath, 0},
                         "io",
                         "Files",
                         {{{}, "reads"}, {{}, "writes"}},
                         {{{main}, {1, 2}, {main}}}});
  return builder.file;
}

TEST(Reader, ReadsWhatWasWritten) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    const Bytes bytes = Serialize(RandomProcess(seed));
    RC_ASSERT_FALSE(Serialize(ParseProcessFile(bytes, "a.process")) != bytes);
  }));
}

TEST(Reader, ReadsRanksRolesAndMetrics) {
  const Bytes bytes = Serialize(SmallProcess());
  EXPECT_EQ(Serialize(ParseProcessFile(bytes, "a")), bytes);
  const ProcessFile identity = ParseProcessIdentity(bytes, "a");
  EXPECT_EQ(identity.mpi.value().record.rank, 1);
  EXPECT_EQ(identity.rank.value().ranks, 2);
  EXPECT_THAT(ErrorOf([&] { ParseProcessIdentity(std::span(bytes).first(bytes.size() - 3), "a"); }),
              HasSubstr("is truncated"));
}

TEST(Reader, RefusesEveryTruncation) {
  const Bytes bytes = Serialize(RandomProcess(1));
  EXPECT_THAT(Refusal({}), HasSubstr("a.process is empty"));
  for (size_t size = 1; size < bytes.size(); ++size) {
    ASSERT_THAT(Refusal(std::span(bytes).first(size)), HasSubstr("a.process is truncated")) << size;
  }
}

TEST(Reader, RefusesEveryFlippedByte) {
  Bytes bytes = Serialize(RandomProcess(2));
  for (size_t at = 0; at < bytes.size(); ++at) {
    const std::byte bit = std::byte{1} << at % 8;
    const bool in_version = at >= 9 && at < 12;  // The bit of byte 8 makes the version 0.
    bytes[at] ^= bit;
    ASSERT_THAT(Refusal(bytes), HasSubstr(in_version ? "newer FLIP" : "corrupt")) << at;
    bytes[at] ^= bit;
  }
}

TEST(Reader, SkipsUnknownRecordsAndFields) {
  const Bytes bytes = Serialize(SmallProcess());
  EXPECT_EQ(Serialize(ParseProcessFile(WithRecord(bytes, Tag{1000}, 13), "a")), bytes);
  const Bytes longer = WithRecord(bytes, Tag::kCount, sizeof(CountRecord) + 8);
  EXPECT_EQ(ParseProcessFile(longer, "a").threads[0].counts.size(), 2);
}

TEST(Reader, RefusesMisplacedAndShortRecords) {
  const Bytes bytes = Serialize(SmallProcess());
  EXPECT_THAT(Refusal(WithRecord(bytes, Tag::kProcess, 100)), HasSubstr("only process record"));
  EXPECT_THAT(Refusal(WithRecord(bytes, Tag::kEnd, 8)), HasSubstr("follow its end record"));
  EXPECT_THAT(Refusal(WithRecord(bytes, Tag::kCount, 15)), HasSubstr("shorter than its contents"));
  EXPECT_THAT(Refusal(WithRecord(bytes, Tag::kModule, 12)), HasSubstr("shorter than its contents"));
  EXPECT_THAT(Refusal(WithRecord(bytes, Tag::kMetric, 20)), HasSubstr("metric comes after a thread"));
  ProcessFile threadless = SmallProcess();
  threadless.threads.clear();
  EXPECT_THAT(Refusal(WithRecord(Serialize(threadless), Tag::kCount, 16)), HasSubstr("before any thread"));
}

TEST(Reader, RefusesBadValuesUnderAGoodChecksum) {
  static constexpr FunctionKey kStray = MakeFunctionKey(7, 0);
  const std::vector<std::pair<const char*, void (*)(ProcessFile&)>> faults = {
      {"target", [](ProcessFile& f) { f.record.target = NAN; }},
      {"cost of a call", [](ProcessFile& f) { f.record.timed_call_ns = INFINITY; }},
      {"kind of ending", [](ProcessFile& f) { f.record.ending = Ending{4}; }},
      {"signal number", [](ProcessFile& f) { f.record.ending = Ending::kSignal; }},
      {"time of ending", [](ProcessFile& f) { f.record.wall_ns = ~uint64_t{0}; }},
      {"tier", [](ProcessFile& f) { f.functions[0].tier = Tier{4}; }},
      {"flag", [](ProcessFile& f) { f.functions[0].calls_are_lower_bound = 2; }},
      {"module", [](ProcessFile& f) { f.functions[0].function = FunctionKey::kUnknownCode; }},
      {"module", [](ProcessFile& f) { f.symbols[0].record.function = kStray; }},
      {"no name", [](ProcessFile& f) { f.symbols[0].name.clear(); }},
      {"not the root", [](ProcessFile& f) { f.threads[0].nodes[0].function = kStray; }},
      {"root appears", [](ProcessFile& f) { f.threads[0].nodes[1].function = FunctionKey::kRoot; }},
      {"module", [](ProcessFile& f) { f.threads[0].nodes[1].function = kStray; }},
      {"before its parent", [](ProcessFile& f) { f.threads[0].nodes[1].parent = 1; }},
      {"first timing", [](ProcessFile& f) { f.threads[0].timings[0].node = 1; }},
      {"timing has no node", [](ProcessFile& f) { f.threads[0].timings[1].node = 2; }},
      {"sample has no timing", [](ProcessFile& f) { f.threads[0].samples[0].timing = 2; }},
      {"sample has no node", [](ProcessFile& f) { f.threads[0].samples[0].node = 2; }},
      {"module", [](ProcessFile& f) { f.threads[0].counts[0].function = kStray; }},
      {"module", [](ProcessFile& f) { f.threads[0].stack[0].function = kStray; }},
      {"stack is over", [](ProcessFile& f) { f.threads[0].stack.resize(kMaxDepth + 1); }},
      {"module", [](ProcessFile& f) { f.roles[0].function = kStray; }},
      {"role is unknown", [](ProcessFile& f) { f.roles[0].role = Role{0}; }},
      {"module", [](ProcessFile& f) { f.phases[0].function = FunctionKey::kRoot; }},
      {"outside its job", [](ProcessFile& f) { f.mpi->record.rank = 2; }},
      {"state of MPI", [](ProcessFile& f) { f.mpi->record.state = MpiState{4}; }},
      {"message size", [](ProcessFile& f) { f.traffic[0].record.size_bits = 65; }},
      {"function has no name", [](ProcessFile& f) { f.traffic[0].function.clear(); }},
      {"metric's state", [](ProcessFile& f) { f.metrics[0].record.state = MetricState{3}; }},
      {"flag", [](ProcessFile& f) { f.metrics[0].record.whole_socket = 2; }},
      {"metric has no name", [](ProcessFile& f) { f.metrics[0].name.clear(); }},
      {"value has no timing", [](ProcessFile& f) { f.threads[0].metric_values[0].timing = 2; }},
      {"value has no metric", [](ProcessFile& f) { f.threads[0].metric_values[0].metric = 1; }},
      {"table's name", [](ProcessFile& f) { f.tables[0].name = "I/O"; }},
      {"no columns", [](ProcessFile& f) { f.tables[0].columns.clear(); }},
      {"limit of 64", [](ProcessFile& f) { f.tables[0].columns.resize(kMaxColumns + 1); }},
      {"column's name", [](ProcessFile& f) { f.tables[0].columns[0].name = "a,b"; }},
      {"name of a key", [](ProcessFile& f) { f.tables[0].columns[0].name = "rank"; }},
      {"another column", [](ProcessFile& f) { f.tables[0].columns[0].name = "writes"; }},
      {"one value for each", [](ProcessFile& f) { f.tables[0].rows[0].values.pop_back(); }},
      {"module", [](ProcessFile& f) { f.tables[0].rows[0].record.function = kStray; }},
      {"root appears", [](ProcessFile& f) { f.tables[0].rows[0].path[0] = FunctionKey::kRoot; }},
      {"1,024 frames", [](ProcessFile& f) { f.tables[0].rows[0].path.resize(kMaxDepth + 1); }},
  };
  ASSERT_EQ(Refusal(Serialize(SmallProcess())), "accepted");
  for (const auto& [message, spoil] : faults) {
    ProcessFile file = SmallProcess();
    spoil(file);
    EXPECT_THAT(Refusal(Serialize(file)), HasSubstr(message));
  }
}

TEST(Reader, SkipsOnlyTheTablesOfALaterFlip) {
  ProcessFile file = SmallProcess();
  file.tables.resize(5, Table(file.tables[0]));
  file.tables[0].record.keys = 8;
  file.tables[1].columns[0].record.unit = Unit{3};
  file.tables[2].name = "kept";
  file.tables[3].columns[0].record.merge = Merge{3};
  file.tables[4].columns[1].record.label = Label{3};
  const std::vector<Table> tables = ParseProcessFile(Serialize(file), "a.process").tables;
  ASSERT_EQ(tables.size(), 1);
  EXPECT_EQ(tables[0].name, "kept");
  EXPECT_EQ(tables[0].rows.size(), 1);
  file.tables.clear();
  EXPECT_THAT(Refusal(WithRecord(Serialize(file), Tag::kRow, 16)), HasSubstr("before any table"));
}

TEST(Reader, AcceptsTheDeepestPathAndNoDeeper) {
  ProcessFile file = SmallProcess();
  std::vector<NodeRecord>& nodes = file.threads[0].nodes;
  for (uint32_t parent = 1; parent < kMaxDepth; ++parent) nodes.push_back({nodes[1].function, parent, 0});
  EXPECT_EQ(Refusal(Serialize(file)), "accepted");
  nodes.push_back({nodes[1].function, kMaxDepth, 0});
  EXPECT_THAT(Refusal(Serialize(file)), HasSubstr("over the limit of 1,024 frames"));
}

// This file was written once and is never regenerated: it stands for the profiles that users have kept.
TEST(Reader, OpensAVersion1Profile) {
  const std::vector<std::string> paths =
      ListProcessFiles(FLIP_SOURCE_DIR "/tests/format/fixtures/version1.flip");
  ASSERT_EQ(paths.size(), 2);
  std::ifstream in(paths[0], std::ios::binary);
  const std::string text(std::istreambuf_iterator<char>(in), {});
  const ProcessFile file = ParseProcessFile(std::as_bytes(std::span(text)), paths[0]);
  EXPECT_EQ(file.record.pid, 100);
  EXPECT_EQ(file.record.target, 0.03);
  EXPECT_EQ(file.engine, "native");
  EXPECT_EQ(file.modules.at(0).path, "/opt/example/app");
  EXPECT_EQ(file.symbols.at(0).name, "main");
  ASSERT_EQ(file.threads.size(), 2);
  const SampleRecord& sample = file.threads[0].samples.at(0);
  EXPECT_GT(sample.cpu_ns, 0);
  EXPECT_EQ(sample.cpu_ns, sample.weight_ns);
}

TEST(ProfileDirectory, TellsEachKindOfAbsenceApart) {
  const std::string directory = ::testing::TempDir() + "flip-directory-" + std::to_string(getpid());
  const auto refusal = [&] { return ErrorOf([&] { ListProcessFiles(directory); }); };
  const auto touch = [&](const char* name) { std::ofstream(directory + "/" + name).put('x'); };
  EXPECT_THAT(refusal(), HasSubstr("does not exist"));
  std::filesystem::create_directory(directory);
  EXPECT_THAT(refusal(), HasSubstr("is not a FLIP profile"));
  for (const char* name : {"flip-run", "a.process.tmp", "._b.process"}) touch(name);
  EXPECT_THAT(refusal(), HasSubstr("died before its first snapshot"));
  touch("b.process");
  const std::vector<std::string> expected = {directory + "/b.process"};
  EXPECT_EQ(ListProcessFiles(directory), expected);
  EXPECT_EQ(ListProcessFiles(expected[0]), expected);
  std::filesystem::remove_all(directory);
}

}  // namespace
}  // namespace flip::format
