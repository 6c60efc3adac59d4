#include "runtime/services/metrics/helper/events.h"

#include <papi.h>
#include <perfmon/pfmlib.h>

#include <algorithm>
#include <cctype>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "runtime/services/metrics/helper/core_kinds.h"
#include "runtime/services/metrics/helper/formula.h"
#include "runtime/services/metrics/helper/sockets.h"
#include "runtime/services/metrics/helper/unavailable.h"

namespace flip::papi {
namespace {

constexpr std::string_view kComponentSeparator = ":::";

bool IsEnergyComponent(std::string_view name) { return name == "rapl" || name == "powercap"; }

std::string WithCase(std::string text, int (*change)(int)) {
  for (char& letter : text) letter = static_cast<char>(change(static_cast<unsigned char>(letter)));
  return text;
}

const PAPI_component_info_t* FindComponent(std::string_view name) {
  for (int index = 0; index < PAPI_num_components(); ++index) {
    const PAPI_component_info_t* component = PAPI_get_component_info(index);
    if (component != nullptr && name == component->name) return component;
  }
  return nullptr;
}

void AddTerm(Event& event, const Counter& counter, double weight) {
  size_t kinds = 0;
  std::optional<std::string> reason;
  for (const Counter& on_kind : OnEachKindOfCore(counter)) {
    reason = WhyCannotStart(std::span(&on_kind, 1));
    if (reason) continue;
    event.terms.push_back({WithSamples(on_kind), weight});
    ++kinds;
  }
  if (kinds == 0 && reason) throw Unavailable(*reason);
  if (!counter.is_software && kinds < CoreKinds().size()) event.misses_cores = true;
}

// Where PAPI's table defines a preset as less than its name promises.
std::string WhatPresetLacks(const std::string& name, const PAPI_event_info_t& info) {
  const auto has_part = [&](std::string_view text) {
    return std::any_of(info.name, info.name + info.count,
                       [&](std::string_view part) { return part.find(text) != std::string_view::npos; });
  };
  if (name == "PAPI_FP_OPS" && has_part("SCALAR") && !has_part("PACKED"))
    return "on this processor it leaves out vector instructions; use the group flops";
  if (name == "PAPI_BR_MSP" && has_part(":COND"))
    return "on this processor it leaves out indirect branches and returns; use the group branch";
  return "";
}

// These three return false if the name is no event, and throw Unavailable.

bool FindPreset(Event& event) {
  int code = 0;
  if (PAPI_event_name_to_code(event.name.c_str(), &code) != PAPI_OK) return false;
  PAPI_event_info_t info{};
  if (PAPI_get_event_info(code, &info) != PAPI_OK || info.count == 0) {
    const std::optional<std::string> off = WhyComponentIsOff("perf_event");
    throw Unavailable(off ? *off + "; events such as perf::CYCLES may still work"
                          : "PAPI does not define it for this processor");
  }
  const auto weights = WeightsOfPreset(info.derived, info.postfix, info.count);
  if (!weights) throw Unavailable("it is a rate or a ratio, which cannot be added up over calls");
  for (size_t i = 0; i < weights->size(); ++i) {
    const std::optional<Counter> counter = EncodeCounter(info.name[i]);
    if (!counter) throw Unavailable(std::string("libpfm does not know its part ") + info.name[i]);
    if ((*weights)[i] != 0) AddTerm(event, *counter, (*weights)[i]);
  }
  event.what_it_lacks = WhatPresetLacks(event.name, info);
  return true;
}

bool FindInComponent(Event& event, size_t separator) {
  const std::string component = WithCase(event.name.substr(0, separator), std::tolower);
  if (!IsEnergyComponent(component)) {
    if (FindComponent(component) == nullptr) return false;
    throw Unavailable("of PAPI's components FLIP reads only perf_event, rapl and powercap");
  }
  event.name = component + WithCase(event.name.substr(separator), std::toupper);
  event.whole_socket = true;
  event.unit = "uJ";
  if (const auto off = WhyComponentIsOff(component)) throw Unavailable(*off);
  int code = 0;
  if (PAPI_event_name_to_code(event.name.c_str(), &code) != PAPI_OK) return false;
  Sockets trial;
  trial.Add(event.name);
  trial.Start();
  return true;
}

// This needs only libpfm, so it works on a processor that makes PAPI disable its perf_event component.
bool FindNative(Event& event) {
  const std::optional<Counter> counter = EncodeCounter(event.name);
  if (!counter) return false;
  if (counter->counts_time) event.unit = "ns";
  AddTerm(event, *counter, 1);
  return true;
}

}  // namespace

void StartPapi() {
  // Some of the others take seconds to look for devices.
  for (int index = 0; index < PAPI_num_components(); ++index) {
    const std::string_view name = PAPI_get_component_info(index)->name;
    if (name != "perf_event" && !IsEnergyComponent(name)) PAPI_disable_component(index);
  }
  if (const int version = PAPI_library_init(PAPI_VER_CURRENT); version != PAPI_VER_CURRENT)
    throw Error("PAPI does not start (code " + std::to_string(version) +
                "); build FLIP again with this PAPI");
  pfm_initialize();
}

std::optional<Event> FindEvent(const std::string& name) {
  const bool is_preset = StartsWithIgnoringCase(name, "PAPI_");
  Event event;
  event.name = is_preset ? WithCase(name, std::toupper) : name;
  if (StartsWithIgnoringCase(name, "perf_event:::"))
    event.name.erase(0, name.find(':') + kComponentSeparator.size());
  const size_t separator = event.name.find(kComponentSeparator);
  try {
    // PAPI also knows the events that users define in PAPI_USER_EVENTS_FILE, under any name.
    const bool exists = separator != std::string::npos ? FindInComponent(event, separator)
                                                       : FindNative(event) || FindPreset(event);
    if (!exists) return std::nullopt;
  } catch (const Unavailable& reason) {
    event.why_unavailable = reason.what();
    event.terms.clear();
  }
  return event;
}

std::optional<std::string> WhyComponentIsOff(const std::string& name) {
  const PAPI_component_info_t* component = FindComponent(name);
  if (component == nullptr) return "this PAPI was built without its " + name + " component";
  if (component->disabled == 0) return std::nullopt;
  return "PAPI has disabled its " + name + " component (" + Printable(Trim(component->disabled_reason)) + ")";
}

}  // namespace flip::papi
