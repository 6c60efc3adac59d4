#include "analysis/run/merge/totals.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace flip::analysis {
namespace {

// Sorts `items` from `first` on, and returns the new index of each old one.
template <typename Item, typename Key>
std::vector<uint32_t> SortAndRenumber(std::vector<Item>& items, uint32_t first, Key key) {
  std::vector<uint32_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin() + first, order.end(),
            [&](uint32_t a, uint32_t b) { return key(items[a]) < key(items[b]); });
  std::vector<uint32_t> new_index(items.size());
  std::vector<Item> sorted;
  sorted.reserve(items.size());
  for (const uint32_t old_index : order) {
    new_index[old_index] = sorted.size();
    sorted.push_back(std::move(items[old_index]));
  }
  items = std::move(sorted);
  return new_index;
}

std::vector<FunctionId> ForgetOrderOfArrival(Totals& totals) {
  const auto module_ids = SortAndRenumber(totals.profile.modules, 0, [](const Module& module) {
    return std::tie(module.name, module.build_id, module.path);
  });
  for (FunctionTotals& function : std::span(totals.functions).subspan(kFirstRealFunction)) {
    function.module = module_ids[function.module];
  }
  auto new_ids = SortAndRenumber(totals.functions, kFirstRealFunction, [](const FunctionTotals& function) {
    return std::pair(function.module, function.address);
  });
  for (NodeTotals& node : totals.nodes) node.function = new_ids[node.function];
  for (Process& process : totals.profile.processes) {
    for (Stack& stack : process.stacks) {
      for (FunctionId& frame : stack.frames) frame = new_ids[frame];
    }
    std::ranges::sort(process.stacks);
  }
  std::sort(totals.profile.processes.begin(), totals.profile.processes.end());
  return new_ids;
}

// Names with code come first, then global ones, and then the plainest: `malloc` before `__libc_malloc`.
void ChooseSymbol(const std::map<std::string, int>& symbols, Function& function) {
  if (symbols.empty()) return;
  function.symbol = std::ranges::min_element(symbols, {}, [](const auto& symbol) {
                      const auto& [name, weight] = symbol;
                      return std::tuple(-weight, name.find_first_not_of('_'), name.size());
                    })->first;
  for (const auto& [name, weight] : symbols) {
    if (name != function.symbol) function.aliases.push_back(name);
  }
}

Basis SelfBasis(Basis time, bool self_is_shared) {
  return time == Basis::kMeasured && self_is_shared ? Basis::kMixed : time;
}

// Fills in all but what depends on the node's function. `indices` gets the new place of each node.
std::vector<Node> LayOutInPreorder(const std::vector<NodeTotals>& tree, std::vector<NodeIndex>& indices) {
  std::vector<uint64_t> total_ns(tree.size());
  std::vector<uint32_t> sizes(tree.size(), 1);
  for (size_t i = tree.size() - 1; i > 0; --i) {
    total_ns[i] += tree[i].amounts.self_ns;
    total_ns[tree[i].parent] += total_ns[i];
    sizes[tree[i].parent] += sizes[i];
  }
  total_ns[kRootNode] += tree[kRootNode].amounts.self_ns;

  std::vector<std::tuple<NodeIndex, uint64_t, FunctionId, NodeIndex>> siblings;
  siblings.reserve(tree.size());
  for (NodeIndex i = 1; i < tree.size(); ++i)
    siblings.emplace_back(tree[i].parent, ~total_ns[i], tree[i].function, i);
  std::ranges::sort(siblings);
  indices.assign(tree.size(), 0);  // Relative to the parent's at first.
  std::vector<uint32_t> filled(tree.size(), 1);
  for (const auto& [parent, falling_total, function, node] : siblings) {
    indices[node] = filled[parent];
    filled[parent] += sizes[node];
  }
  std::vector<uint16_t> depths(tree.size());
  for (size_t i = 1; i < tree.size(); ++i) {
    indices[i] += indices[tree[i].parent];
    depths[i] = depths[tree[i].parent] + 1;
  }

  std::vector<Node> nodes(tree.size());
  for (size_t i = 0; i < tree.size(); ++i) {
    const NodeTotals& sums = tree[i];
    const Basis time = sums.timed ? Basis::kMeasured : Basis::kSampled;
    nodes[indices[i]] = {
        .function = sums.function,
        .parent = indices[sums.parent],
        .end = indices[i] + sizes[i],
        .depth = depths[i],
        .recursive = sums.recursive,
        .figures = {sums.amounts, {}, total_ns[i], time, SelfBasis(time, sums.self_is_shared)}};
  }
  return nodes;
}

struct Presence {
  uint32_t nodes = 0;
  NodeIndex outermost_end = 0;  // Nodes before this one lie inside a call that is already in the total.
  bool timed = false;
};

std::vector<Presence> SumNodesByFunction(Profile& profile) {
  std::vector<Presence> presences(profile.functions.size());
  for (NodeIndex i = 1; i < profile.nodes.size(); ++i) {
    const Node& node = profile.nodes[i];
    Presence& presence = presences[node.function];
    Figures& figures = profile.functions[node.function].figures;
    ++presence.nodes;
    presence.timed = presence.timed || node.figures.time == Basis::kMeasured;
    figures.Add(node.figures);
    AddSaturating(profile.samples, node.figures.samples);
    if (i >= presence.outermost_end) {
      figures.total_ns += node.figures.total_ns;
      presence.outermost_end = node.end;
    }
  }
  AddSaturating(profile.samples, profile.nodes[kRootNode].figures.samples);
  return presences;
}

void CompleteFunction(FunctionId id, const FunctionTotals& sums, const Presence& presence,
                      Function& function) {
  if (id >= kFirstRealFunction) function.module = sums.module;
  function.address = sums.address;
  ChooseSymbol(sums.symbols, function);
  function.tier = sums.tier;
  function.tier_changes = sums.tier_changes;
  function.role = sums.role;
  function.iterations = sums.iterations;
  function.ran = id >= kUnknownCode && (presence.nodes > 0 || sums.calls > 0);

  Figures& figures = function.figures;
  if (sums.tier) {
    figures.calls = {sums.calls, sums.calls_are_lower_bound ? Calls::Kind::kAtLeast : Calls::Kind::kExact};
  }
  if (sums.tier && !sums.has_times) {
    figures.time = Basis::kUnavailable;
  } else if (presence.timed) {
    figures.time = sums.has_untimed_calls || sums.calls_are_lower_bound || sums.doubt.SpoilsTotal(figures)
                       ? Basis::kMixed
                       : Basis::kMeasured;
  }
  // The calls of MPI and the waits of OpenMP do not call the program.
  const bool calls_program = sums.role != format::Role::kMpi && sums.role != format::Role::kWaiting;
  figures.self_time =
      SelfBasis(figures.time, sums.self_is_shared || (calls_program && sums.doubt.SpoilsSelf(figures)));
}

// Only timed calls know their path.
void CompleteNode(const FunctionTotals& sums, const Figures& function, const Presence& presence,
                  Figures& node) {
  const bool timed = node.time == Basis::kMeasured;
  if (timed && !sums.has_untimed_calls && !sums.calls_are_lower_bound) {
    node.calls = presence.nodes == 1 ? function.calls : Calls{node.timed_calls, Calls::Kind::kExact};
  } else if (presence.nodes == 1) {
    node.calls = function.calls.IfNoneCameFromElsewhere(node.timed_calls);
  } else if (node.timed_calls > 0) {
    node.calls = {node.timed_calls, Calls::Kind::kAtLeast};
  }
  if (timed && function.time != Basis::kMeasured) node.time = node.self_time = Basis::kMixed;
}

// A call under unknown callers may belong to any other path of its function. Past a limit of the tree,
// functions stand side by side there, whichever has called which.
void MarkUnknownCallers(Profile& profile) {
  std::vector<bool> is_lost(profile.nodes.size());
  std::vector<bool> has_lost_calls(profile.functions.size());
  for (NodeIndex i = 1; i < profile.nodes.size(); ++i) {
    Node& node = profile.nodes[i];
    const Node& parent = profile.nodes[node.parent];
    is_lost[i] = is_lost[node.parent] || parent.function == kUnknownCallers;
    if (is_lost[i] && node.figures.timed_calls > 0) has_lost_calls[node.function] = true;
    if (parent.function == kUnknownCallers && node.recursive && parent.end - node.parent > node.end - i + 1)
      node.figures.total_is_complete = false;
  }
  std::vector<NodeIndex> outermost_ends(profile.functions.size());
  for (NodeIndex i = 1; i < profile.nodes.size(); ++i) {
    Node& node = profile.nodes[i];
    if (has_lost_calls[node.function] && !is_lost[i] && node.figures.calls.kind == Calls::Kind::kExact)
      node.figures.calls.kind = Calls::Kind::kAtLeast;
    if (i < outermost_ends[node.function]) continue;
    outermost_ends[node.function] = node.end;
    if (node.figures.total_is_complete == false)
      profile.functions[node.function].figures.total_is_complete = false;
  }
}

// `indices` has the place of each of the totals' nodes in the profile.
void AddErrorsAndStates(Totals& totals, std::span<const NodeIndex> indices) {
  Profile& profile = totals.profile;
  const auto note_split = [&](Figures& figures) {
    figures.is_split = totals.knows_states && figures.time != Basis::kUnavailable &&
                       figures.running_ns + figures.ready_ns + figures.blocked_ns() == figures.self_ns;
  };
  for (FunctionId id = 0; id < profile.functions.size(); ++id) {
    totals.functions[id].doubt.SetErrors(profile.functions[id].figures);
    note_split(profile.functions[id].figures);
  }
  for (size_t i = 0; i < indices.size(); ++i) {
    Node& node = profile.nodes[indices[i]];
    Figures& figures = node.figures;
    // Every thread that ran the function may have run it here, unseen.
    Doubt doubt = totals.nodes[i].doubt;
    doubt.resolution = totals.functions[node.function].doubt.resolution;
    doubt.beside_untimed_calls = profile.functions[node.function].figures.self_time != Basis::kMeasured;
    if (figures.time == Basis::kMeasured && doubt.SpoilsTotal(figures)) figures.time = Basis::kMixed;
    if (figures.self_time == Basis::kMeasured)
      figures.self_time = SelfBasis(figures.time, doubt.SpoilsSelf(figures));
    doubt.SetErrors(figures);
    note_split(figures);
    profile.all_time.Add(figures);
  }
  note_split(profile.all_time);
}

}  // namespace

std::vector<FunctionId> Summarize(Totals& totals) {
  std::vector<FunctionId> new_ids = ForgetOrderOfArrival(totals);
  Profile& profile = totals.profile;
  for (const auto& [message, occurrences] : totals.warnings)
    profile.warnings.push_back({message, occurrences});
  for (const Process& process : profile.processes) {
    const uint64_t delay_ns = process.start_unix_ns - profile.processes.front().start_unix_ns;
    profile.wall_ns = std::max(profile.wall_ns, delay_ns + process.wall_ns);
  }

  // A process that was paused does not even know which functions it has missed.
  if (std::ranges::any_of(profile.processes,
                          [](const Process& process) { return process.unrecorded.paused_ns > 0; })) {
    for (FunctionTotals& function : totals.functions) function.calls_are_lower_bound = true;
  }

  std::vector<NodeIndex> indices;
  profile.nodes = LayOutInPreorder(totals.nodes, indices);
  profile.functions.resize(totals.functions.size());
  const std::vector<Presence> presences = SumNodesByFunction(profile);
  for (FunctionId id = 0; id < profile.functions.size(); ++id) {
    CompleteFunction(id, totals.functions[id], presences[id], profile.functions[id]);
  }
  for (Node& node : profile.nodes) {
    CompleteNode(totals.functions[node.function], profile.functions[node.function].figures,
                 presences[node.function], node.figures);
    // Untimed calls that no sample has hit are still inside their caller's self time.
    if (node.figures.time != Basis::kMeasured && node.depth > 1) {
      Node& caller = profile.nodes[node.parent];
      for (Figures* figures : {&caller.figures, &profile.functions[caller.function].figures}) {
        figures->self_time = SelfBasis(figures->self_time, true);
      }
    }
  }
  MarkUnknownCallers(profile);
  AddErrorsAndStates(totals, indices);
  return new_ids;
}

}  // namespace flip::analysis
