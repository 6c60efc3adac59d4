#include "runtime/services/metrics/helper/groups.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <string_view>

#include "base/error.h"
#include "base/text.h"

namespace flip::papi {
namespace {

struct NamedGroup {
  std::string_view name;
  std::string_view events;  // `|` parts choices, and `+` joins events that are of use only together.
};

constexpr std::string_view kEnergyGroup = "energy";
constexpr std::array<NamedGroup, 8> kGroups = {{
    {"software", "perf::TASK-CLOCK perf::PAGE-FAULTS perf::MAJOR-FAULTS"},
    {"scheduling", "perf::CONTEXT-SWITCHES perf::CPU-MIGRATIONS"},
    {"ipc", "PAPI_TOT_INS|perf::INSTRUCTIONS PAPI_TOT_CYC|perf::CYCLES"},
    {"flops", "PAPI_FP_OPS|PAPI_SP_OPS+PAPI_DP_OPS PAPI_TOT_CYC|perf::CYCLES"},
    {"intensity", "PAPI_FP_OPS|PAPI_SP_OPS+PAPI_DP_OPS PAPI_LST_INS|PAPI_LD_INS+PAPI_SR_INS|PAPI_L1_DCA"},
    {"cache", "PAPI_L1_DCA|PAPI_LST_INS|PAPI_LD_INS+PAPI_SR_INS PAPI_L1_DCM PAPI_L2_DCM"},
    {"tlb",
     "PAPI_L1_DCA|PAPI_LST_INS|PAPI_LD_INS+PAPI_SR_INS "
     "PAPI_TLB_DM|perf::DTLB-LOAD-MISSES+perf::DTLB-STORE-MISSES"},
    {"branch", "PAPI_BR_INS|perf::BRANCHES PAPI_BR_MSP|perf::BRANCH-MISSES"},
}};

std::vector<std::string> Split(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  for (size_t begin = 0; (begin = text.find_first_not_of(separators, begin)) != std::string_view::npos;)
    begin += words.emplace_back(text.substr(begin, text.find_first_of(separators, begin) - begin)).size();
  return words;
}

Event UnavailableEvent(const std::string& name, const std::string& reason) {
  Event event;
  event.name = name;
  event.why_unavailable = reason;
  return event;
}

enum class Fitness { kUnavailable, kPartial, kWhole };

Fitness FitnessOf(const Event& event) {
  if (!event.why_unavailable.empty()) return Fitness::kUnavailable;
  return event.what_it_lacks.empty() && !event.misses_cores ? Fitness::kWhole : Fitness::kPartial;
}

// The first of the fittest.
std::vector<Event> BestChoice(const std::string& choices) {
  std::vector<Event> best;
  Fitness best_fitness = Fitness::kUnavailable;
  for (const std::string& choice : Split(choices, "|")) {
    std::vector<Event> events;
    Fitness fitness = Fitness::kWhole;
    for (const std::string& name : Split(choice, "+")) {
      events.push_back(FindEvent(name).value_or(UnavailableEvent(name, "this PAPI does not know it")));
      fitness = std::min(fitness, FitnessOf(events.back()));
    }
    if (fitness == Fitness::kWhole) return events;
    if (!best.empty() && fitness <= best_fitness) continue;
    best = std::move(events);
    best_fitness = fitness;
  }
  return best;
}

std::vector<Event> EventsOfEachSocket(const std::string& prefix) {
  std::vector<Event> events;
  for (int socket = 0; const std::optional<Event> event = FindEvent(prefix + std::to_string(socket));
       ++socket)
    events.push_back(*event);
  return events;
}

// Both components read the same counters, so one of them is enough.
std::vector<Event> EnergyEvents() {
  const std::optional<std::string> no_rapl = WhyComponentIsOff("rapl");
  const std::optional<std::string> no_powercap = WhyComponentIsOff("powercap");
  std::vector<Event> events;
  if (!no_rapl) {
    events = EventsOfEachSocket("rapl:::PACKAGE_ENERGY:PACKAGE");
    for (Event& event : EventsOfEachSocket("rapl:::DRAM_ENERGY:PACKAGE")) events.push_back(std::move(event));
  }
  if (events.empty() && !no_powercap) events = EventsOfEachSocket("powercap:::ENERGY_UJ:ZONE");
  if (events.empty()) {
    events.push_back(
        UnavailableEvent(std::string(kEnergyGroup), no_rapl.value_or("rapl finds no socket") + ", and " +
                                                        no_powercap.value_or("powercap finds no socket")));
  }
  return events;
}

std::vector<Event> EventsNamed(const std::string& name) {
  if (EqualsIgnoringCase(name, kEnergyGroup)) return EnergyEvents();
  for (const NamedGroup& group : kGroups) {
    if (!EqualsIgnoringCase(name, group.name)) continue;
    std::vector<Event> events;
    for (const std::string& choices : Split(group.events, " "))
      std::ranges::move(BestChoice(choices), std::back_inserter(events));
    return events;
  }
  if (const std::optional<Event> event = FindEvent(name)) return {*event};
  std::string groups;
  for (const std::string& group : GroupNames()) groups.append(groups.empty() ? "" : ", ").append(group);
  throw Error(Quoted(name) + " is neither a group (" + groups +
              ") nor an event of this machine; papi_avail and papi_native_avail list those");
}

}  // namespace

std::vector<std::string> GroupNames() {
  std::vector<std::string> names(kGroups.size());
  std::ranges::transform(kGroups, names.begin(),
                         [](const NamedGroup& group) { return std::string(group.name); });
  names.emplace_back(kEnergyGroup);
  return names;
}

std::vector<Event> FindEvents(const std::string& names) {
  std::vector<Event> events;
  for (const std::string& name : Split(names, ",; \t\r\n")) {
    for (Event& event : EventsNamed(name)) {
      if (std::ranges::none_of(
              events, [&](const Event& known) { return EqualsIgnoringCase(known.name, event.name); }))
        events.push_back(std::move(event));
    }
    if (events.size() > MetricPlan::kMaxMetrics) {
      throw Error("more than " + std::to_string(MetricPlan::kMaxMetrics) +
                  " events at once; spread them over several runs");
    }
  }
  if (events.empty())
    throw Error(Quoted(names) + " names no event; give one such as PAPI_TOT_CYC, or a group");
  return events;
}

}  // namespace flip::papi
