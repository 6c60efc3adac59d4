// Feeds the recorder of addresses with made-up stacks.

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <vector>

#include "runtime/record/address_recorder.h"

namespace flip::runtime {
namespace {

constexpr uint32_t kBias = 0xfffff000;  // The low half of an address wraps round.
constexpr uint32_t kDropped = ~0U;

class AddressRecorderTest : public testing::Test, public format::RecordSink {
 protected:
  using Chain = std::vector<uint32_t>;  // Link-time addresses, innermost first.
  using Weights = std::map<Chain, uint64_t>;

  void Sample(const Chain& chain, uint64_t weight_ns) {
    static const Module* const module = [] {
      auto* added = new Module;
      added->bias = kBias;
      AddModule(*added);
      return added;
    }();
    std::vector<StackFrame> frames;
    for (const uint32_t address : chain)
      frames.push_back({format::MakeFunctionKey(module->index, 0), kNoFunction, address + kBias});
    recorder_->Add({.frames = frames, .weight_ns = weight_ns});
  }

  Weights Written() {
    sites_ = {{}};
    weights_.clear();
    recorder_->Write(1, *this);
    return weights_;
  }

  void AddRecord(format::Tag tag, std::span<const std::byte> fields,
                 std::initializer_list<std::string_view>) override {
    if (tag == format::Tag::kCallSite)
      return sites_.push_back(format::FieldsAs<format::CallSiteRecord>(fields));
    const auto record = format::FieldsAs<format::AddressRecord>(fields);
    Chain chain = {format::AddressOf(record.code)};
    for (uint32_t site = record.caller; site != format::kNoCallSite; site = sites_.at(site).caller)
      chain.push_back(format::AddressOf(sites_.at(site).code));
    if (record.callers_dropped != 0) chain.push_back(kDropped);
    EXPECT_TRUE(weights_.emplace(chain, record.weight_ns).second);
  }

  std::unique_ptr<AddressRecorder> recorder_ = std::make_unique<AddressRecorder>();
  std::vector<format::CallSiteRecord> sites_;
  Weights weights_;
};

TEST_F(AddressRecorderTest, KeepsEachChainApartAndSharesItsCallers) {
  for (const Chain& chain : {Chain{1, 20, 0x5000}, {1, 21, 0x5000}, {2, 20, 0x5000}, {1, 20, 0x5000}, {1}})
    Sample(chain, 5);
  EXPECT_EQ(Written(),
            (Weights{{{1}, 5}, {{1, 20, 0x5000}, 10}, {{1, 21, 0x5000}, 5}, {{2, 20, 0x5000}, 5}}));
  EXPECT_EQ(sites_.size(), 1 + 3);
}

TEST_F(AddressRecorderTest, RecursionDoesNotMultiplyChains) {
  for (uint32_t turns = 1; turns < 1023; ++turns) {
    Chain chain = {1};
    for (int level = 0; level < 10; ++level) chain.push_back(10 + (turns >> level & 1));
    chain.push_back(99);
    Sample(chain, 1);
  }
  EXPECT_EQ(Written(), (Weights{{{1, 10, 11, 99}, 511}, {{1, 11, 10, 99}, 511}}));
}

TEST_F(AddressRecorderTest, AFullTableDropsCallersButNoTime) {
  constexpr uint32_t kChains = 3 * AddressRecorder::kMaxWithCallers;
  for (uint32_t caller = 0; caller < kChains; ++caller) Sample({1 + caller % 2, 0x2000 + caller}, 1);
  Sample({1, 0x2000}, 7);
  const Weights weights = Written();
  EXPECT_EQ(weights.size(), AddressRecorder::kMaxWithCallers + 2);
  EXPECT_EQ(weights.at({1, 0x2000}), 8);
  EXPECT_EQ(weights.at({1, kDropped}), AddressRecorder::kMaxWithCallers);
  EXPECT_EQ(weights.at({2, kDropped}), AddressRecorder::kMaxWithCallers);
}

TEST_F(AddressRecorderTest, AResetAndAForkLeaveOutWhatCameBefore) {
  Sample({1, 10}, 5);
  Sample({2, 10}, 5);
  Tallies::are_resetting = true;
  Written();
  Tallies::are_resetting = false;
  Sample({2, 10}, 3);
  EXPECT_EQ(Written(), (Weights{{{2, 10}, 3}}));
  recorder_->ForgetFigures();
  Sample({1, 10}, 4);
  EXPECT_EQ(Written(), (Weights{{{1, 10}, 4}}));
}

}  // namespace
}  // namespace flip::runtime
