#include "runtime/output/record_sources.h"

#include <array>
#include <atomic>

#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constinit std::array<std::atomic<format::RecordSource>, 16> sources{};
constinit std::atomic<void (*)()> service_flush = nullptr;

}  // namespace

void AddRecordsOfSources(format::RecordSink& sink) {
  for (const format::RecordSource source : sources) {
    if (source != nullptr) source(sink);
  }
}

void FlushWithSnapshots(void (*flush)()) { service_flush = flush; }

void FlushServices() {
  if (const auto flush = service_flush.load()) flush();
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
