// `flip ctl` and `flip top`. Both throw Error.
#pragma once

#include <string>
#include <vector>

namespace flip::cli::live {

inline constexpr const char* kAddressHelp =
    "A process with all that it has started, such as mpirun's ranks; or the profile that a run is writing";
inline constexpr const char* kNoChildrenHelp = "Leave out the processes that PID has started";
inline constexpr const char* kActionHelp =
    "Actions:\n"
    "  status           Show what is being recorded\n"
    "  on, off          Switch every sled, and sampling, on or off\n"
    "  target PERCENT   Set the overhead target: 0 to only count and sample, off to time everything\n"
    "  filter FILE      Replace the filter; none removes it\n"
    "  pin NAME TIER    Hold a function timed, counted or off; auto lets go\n"
    "  reset            Drop what has been recorded so far\n"
    "  snapshot         Write the profile now";

struct Address {
  std::string text;
  bool no_children = false;
};

struct CtlOptions {
  Address address;
  std::vector<std::string> action;
  std::string format = "text";
};

struct TopOptions {
  Address address;
  std::string interval = "1s";
  std::string count;  // Empty for no limit.
  std::string rows;
  std::string sort = "self";
  bool plain = false;
};

void Ctl(const CtlOptions& options);
void Top(const TopOptions& options);

}  // namespace flip::cli::live
