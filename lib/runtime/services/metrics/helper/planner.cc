#include "runtime/services/metrics/helper/planner.h"

#include <algorithm>
#include <vector>

namespace flip::papi {
namespace {

using CounterGroup = std::vector<Counter>;

// Software counters stay apart, since they never have to wait for a turn. So do those of each kind of core.
void Place(const Counter& counter, std::vector<CounterGroup>& groups) {
  for (const CounterGroup& group : groups) {
    if (std::ranges::find(group, counter) != group.end()) return;
  }
  for (CounterGroup& group : groups) {
    if (group[0].is_software != counter.is_software || group[0].core_kind != counter.core_kind) continue;
    group.push_back(counter);
    if (!WhyCannotStart(group)) return;
    group.pop_back();
  }
  groups.push_back({counter});
}

// Leaves `groups` as it was if the event does not fit.
bool TryToPlace(const Event& event, std::vector<CounterGroup>& groups) {
  std::vector<CounterGroup> larger = groups;
  for (const Term& term : event.terms) Place(term.counter, larger);
  size_t counters = 0;
  for (const CounterGroup& group : larger) counters += group.size();
  if (counters > MetricPlan::kMaxCounters || larger.size() > MetricPlan::kMaxGroups) return false;
  groups = std::move(larger);
  return true;
}

}  // namespace

void LayOut(std::span<const Event> events, MetricPlan& plan) {
  std::vector<CounterGroup> groups;
  for (const Event& event : events) {
    MetricPlan::Metric& metric = plan.all_metrics[plan.metric_count++];
    CopyText(event.name, metric.name);
    CopyText(event.unit, metric.unit);
    CopyText(TryToPlace(event, groups) ? event.why_unavailable
                                       : "too many events at once; spread them over several runs",
             metric.why_unavailable);
    CopyText(event.what_it_lacks, metric.what_it_lacks);
    metric.whole_socket = event.whole_socket;
    metric.counts_time = !event.terms.empty() && std::ranges::all_of(event.terms, [](const Term& term) {
      return term.counter.counts_time;
    });
  }

  std::vector<std::pair<Counter, uint32_t>> words;
  for (const CounterGroup& group : groups) {
    plan.all_groups[plan.group_count++] = {.first_counter = plan.counter_count,
                                           .counters = static_cast<uint32_t>(group.size()),
                                           .first_word = plan.first_socket_word,
                                           .is_software = group[0].is_software,
                                           .core_kind = group[0].core_kind};
    plan.first_socket_word += MetricPlan::kFirstCountWord;
    for (const Counter& counter : group) {
      plan.sampling[plan.counter_count] = counter.sampling;
      plan.counters[plan.counter_count++] = AttributesInGroup(counter, &counter == group.data());
      words.emplace_back(counter, plan.first_socket_word++);
    }
  }

  const auto takes_turns = [&](const Counter& counter) {
    return !counter.is_software && std::ranges::count_if(groups, [&](const CounterGroup& group) {
                                     return !group[0].is_software && group[0].core_kind == counter.core_kind;
                                   }) > 1;
  };
  for (size_t i = 0; i < events.size(); ++i) {
    MetricPlan::Metric& metric = plan.all_metrics[i];
    if (metric.why_unavailable[0] != 0) continue;
    if (metric.whole_socket) metric.weights[plan.first_socket_word + plan.socket_count++] = 1;
    for (const Term& term : events[i].terms) {
      metric.weights[std::ranges::find(words, term.counter, &std::pair<Counter, uint32_t>::first)->second] +=
          term.weight;
      metric.takes_turns = metric.takes_turns || takes_turns(term.counter);
    }
  }
}

}  // namespace flip::papi
