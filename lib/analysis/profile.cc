#include "analysis/profile.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

namespace flip::analysis {

std::optional<double> Overhead::Estimate() const {
  if (program_ns == 0) return std::nullopt;
  double flip_ns = 0;
  for (const uint64_t part : {startup_ns, writing_ns, calls_ns, control_ns, sampling_ns}) {
    flip_ns += static_cast<double>(part);
  }
  return flip_ns / static_cast<double>(program_ns);
}

const Process* Profile::Unfinished() const {
  for (const format::Ending ending : {format::Ending::kSignal, format::Ending::kRunning}) {
    const auto found = std::ranges::find(processes, ending, &Process::ending);
    if (found != processes.end()) return &*found;
  }
  return nullptr;
}

std::string Profile::AddressName(const Function& function) const {
  if (!function.module) return function.name;
  return absl::StrCat(modules[*function.module].name, "+0x", absl::Hex(function.address));
}

}  // namespace flip::analysis
