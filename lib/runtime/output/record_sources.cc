#include "runtime/output/record_sources.h"

#include <array>
#include <atomic>

#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constinit std::array<std::atomic<format::RecordSource>, 16> sources{};

}  // namespace

void AddRecordsOfSources(format::RecordSink& sink) {
  for (const format::RecordSource source : sources) {
    if (source != nullptr) source(sink);
  }
}

}  // namespace flip::runtime

void flip_add_record_source(flip::format::RecordSource source) {
  for (auto& slot : flip::runtime::sources) {
    flip::format::RecordSource found = nullptr;
    if (slot.compare_exchange_strong(found, source) || found == source) return;
  }
  flip::runtime::WarnLater(
      {"too many of FLIP's libraries are loaded, so the profile lacks the records of one"});
}
