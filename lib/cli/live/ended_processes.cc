#include "cli/live/ended_processes.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <vector>

#include "analysis/run/process_list.h"
#include "base/error.h"
#include "cli/live/discovery.h"

namespace flip::cli::live {
namespace {

using analysis::ListedProcess;

bool IsAlive(uint32_t pid) { return StateOf(absl::StrCat("/proc/", pid)).value_or('Z') != 'Z'; }

// In order of starting.
std::vector<ListedProcess> ProcessesOfThisHost(const std::string& profile) {
  utsname names{};
  uname(&names);
  std::vector<ListedProcess> processes = analysis::ListProcesses(profile).processes;
  std::erase_if(processes, [&](const ListedProcess& process) { return process.host != names.nodename; });
  std::ranges::sort(processes, {}, &ListedProcess::start_unix_ns);
  return processes;
}

// A parent that is gone and left no file, such as the shell of system(), is taken for one of the family if
// its child began after another member.
void KeepFamily(int root, bool with_children, std::vector<ListedProcess>& processes) {
  const std::vector<int> living = with_children ? WithDescendants(root) : std::vector{root};
  std::set<uint32_t> family(living.begin(), living.end());
  std::set<uint32_t> strangers;
  std::vector<ListedProcess> members;
  for (const ListedProcess& process : processes) {
    const uint32_t parent = process.parent_pid;
    const bool is_child =
        family.contains(parent) || (!members.empty() && !strangers.contains(parent) && !IsAlive(parent));
    const bool is_member = family.contains(process.pid) || (with_children && is_child);
    (is_member ? family : strangers).insert(process.pid);
    if (is_member) members.push_back(process);
  }
  processes = std::move(members);
}

}  // namespace

void ResetEndedProcesses(const Address& address, const std::string& profile, uint64_t reset_unix_ns) {
  std::vector<ListedProcess> processes = ProcessesOfThisHost(profile);
  if (int root = 0; absl::SimpleAtoi(address.text, &root)) KeepFamily(root, !address.no_children, processes);
  for (const ListedProcess& process : processes) {
    const bool has_ended = process.ending != format::Ending::kRunning || !IsAlive(process.pid);
    if (!has_ended || process.start_unix_ns > reset_unix_ns) continue;
    if (!std::ofstream(process.ResetMark())) {
      throw Error(absl::StrCat("cannot create ", process.ResetMark(),
                               ", so the profile still covers process ", process.pid, ", which has ended"));
    }
  }
}

}  // namespace flip::cli::live
