#include "analysis/graph/binary/loops.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "base/lists.h"

namespace flip::analysis {
namespace {

// A block is the code up to and including a transfer, or up to a label.
using Block = uint32_t;
using Edges = std::vector<std::vector<Block>>;
constexpr Block kNone = std::numeric_limits<Block>::max();

struct Flow {
  Edges successors;
  Block entry = 0;
};

std::vector<uint64_t> BlockStarts(const Body& body) {
  std::vector<uint64_t> starts = Transformed(body.ranges, &CodeRange::address);
  for (const Transfer& transfer : body.code.transfers) {
    if (transfer.next != 0) starts.push_back(transfer.next);
    if (transfer.target.kind == Target::Kind::kAddress && body.Contains(transfer.target.number)) {
      starts.push_back(transfer.target.number);
    }
  }
  SortAndDropRepeats(starts);
  return starts;
}

// Tables are not read: a block that nothing else leads to is a case of the last switch before it.
void AddCases(Flow& flow, const std::vector<bool>& is_switch) {
  std::vector<bool> reached(is_switch.size());
  reached[flow.entry] = true;
  for (const std::vector<Block>& successors : flow.successors) {
    for (const Block block : successors) reached[block] = true;
  }
  Block last_switch = kNone;
  for (Block block = flow.entry; block < is_switch.size(); ++block) {
    if (!reached[block] && last_switch != kNone) flow.successors[last_switch].push_back(block);
    if (is_switch[block]) last_switch = block;
  }
}

Flow FlowOf(const Body& body, const std::function<bool(const Target&)>& returns) {
  const std::vector<uint64_t> starts = BlockStarts(body);
  const auto block_of = [&starts](uint64_t address) {
    return static_cast<Block>(std::ranges::upper_bound(starts, address) - starts.begin() - 1);
  };
  Flow flow{.successors = Edges(starts.size()), .entry = block_of(body.address())};
  for (Block block = 0; block + 1 < starts.size(); ++block) flow.successors[block] = {block + 1};
  std::vector<bool> is_switch(starts.size());
  for (const Transfer& transfer : body.code.transfers) {
    const Block block = block_of(transfer.address);
    std::vector<Block>& successors = flow.successors[block];
    successors.clear();
    const bool is_call = transfer.kind == Transfer::Kind::kCall;
    const bool goes_on = transfer.kind == Transfer::Kind::kBranch || (is_call && returns(transfer.target));
    if (goes_on && transfer.next != 0) successors.push_back(block_of(transfer.next));
    if (is_call || !body.StaysInside(transfer)) continue;
    if (transfer.target.kind == Target::Kind::kAddress) {
      successors.push_back(block_of(transfer.target.number));
    } else {
      is_switch[block] = true;
    }
  }
  AddCases(flow, is_switch);
  return flow;
}

// Blocks renumbered in the order of a depth-first walk, so the descendants of block b are [b, end[b]).
struct Walk {
  Edges predecessors;
  std::vector<Block> end;
};

Walk WalkFromEntry(const Flow& flow) {
  std::vector<Block> numbers(flow.successors.size(), kNone);
  Walk walk{.predecessors = Edges(1), .end = {0}};
  numbers[flow.entry] = 0;
  for (std::vector<std::pair<Block, size_t>> path = {{flow.entry, 0}}; !path.empty();) {
    const Block block = path.back().first;
    if (path.back().second == flow.successors[block].size()) {
      walk.end[numbers[block]] = walk.end.size();
      path.pop_back();
      continue;
    }
    const Block next = flow.successors[block][path.back().second++];
    if (numbers[next] == kNone) {
      numbers[next] = walk.end.size();
      walk.end.push_back(0);
      walk.predecessors.emplace_back();
      path.emplace_back(next, 0);
    }
    walk.predecessors[numbers[next]].push_back(numbers[block]);
  }
  return walk;
}

}  // namespace

// Tarjan's method: from the inside out, each loop is folded into its header.
Loops FindLoops(const Body& body, const std::function<bool(const Target& callee)>& returns) {
  const Walk walk = WalkFromEntry(FlowOf(body, returns));
  std::vector<Block> folded_into(walk.end.size());
  std::iota(folded_into.begin(), folded_into.end(), 0);
  std::vector<uint32_t> depths(walk.end.size());
  Loops loops;
  for (Block header = walk.end.size(); header-- > 0;) {
    std::vector<Block> pending;
    const auto add_predecessors = [&](Block block) {
      for (const Block before : walk.predecessors[block]) {
        if (before >= header && before < walk.end[header]) pending.push_back(before);
      }
    };
    add_predecessors(header);
    if (pending.empty()) continue;
    uint32_t inner_depth = 0;
    while (!pending.empty()) {
      Block block = pending.back();
      pending.pop_back();
      for (; folded_into[block] != block; block = folded_into[block]) {
        folded_into[block] = folded_into[folded_into[block]];
      }
      if (block == header) continue;
      folded_into[block] = header;
      inner_depth = std::max(inner_depth, depths[block]);
      add_predecessors(block);
    }
    depths[header] = inner_depth + 1;
    ++loops.count;
    loops.depth = std::max(loops.depth, depths[header]);
  }
  return loops;
}

}  // namespace flip::analysis
