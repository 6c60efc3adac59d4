#include "cli/live/discovery.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <fstream>
#include <map>
#include <sstream>
#include <thread>

#include "base/error.h"
#include "base/text.h"
#include "format/channel.h"

namespace flip::cli::live {
namespace {

namespace fs = std::filesystem;
namespace channel = format::channel;

// Whatever is read from /proc may vanish meanwhile.
std::string Contents(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::optional<int> Number(const std::string& text) {
  int number = 0;
  return absl::SimpleAtoi(text, &number) && number > 0 ? std::optional(number) : std::nullopt;
}

std::vector<int> NumberedEntries(const fs::path& directory, std::error_code& error) {
  std::vector<int> numbers;
  for (fs::directory_iterator entry(directory, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (int number = 0; absl::SimpleAtoi(entry->path().filename().string(), &number))
      numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::vector<int> NumberedEntries(const fs::path& directory) {
  std::error_code ignored;
  return NumberedEntries(directory, ignored);
}

fs::path DirectoryOf(int pid) { return absl::StrCat("/proc/", pid); }

struct Stat {
  char state = 0;
  int parent = 0;
};

// These fields follow the program's name, which may hold spaces and parentheses.
std::optional<Stat> StatOf(const fs::path& directory) {
  const std::string line = Contents(directory / "stat");
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  Stat stat;
  return fields >> stat.state >> stat.parent ? std::optional(stat) : std::nullopt;
}

struct Search {
  std::vector<Endpoint> found;
  std::string obstacle;  // Why a profiled process is not among them.

  void Examine(int pid) {
    const std::string prefix = absl::StrCat("/memfd:", channel::kName);
    for (const int tid : NumberedEntries(DirectoryOf(pid) / "task")) {
      const fs::path thread = DirectoryOf(pid) / "task" / std::to_string(tid);
      if (tid == pid || Contents(thread / "comm") != "flip\n") continue;
      std::error_code error;
      for (const int descriptor : NumberedEntries(thread / "fd", error)) {
        const fs::path link = thread / "fd" / std::to_string(descriptor);
        const std::string name = fs::read_symlink(link, error);
        if (name.starts_with(absl::StrCat(prefix, channel::kVersion, " ")))
          return found.push_back({pid, thread, link});
        if (name.starts_with(prefix))
          obstacle =
              absl::StrCat("process ", pid, " runs under another version of FLIP; use that version's `flip`");
      }
      if (error == std::errc::permission_denied) {
        obstacle =
            absl::StrCat("process ", pid, " belongs to another user, or has changed its privileges; only ",
                         "its own user can steer it");
      }
    }
  }
};

bool WritesInto(const Endpoint& endpoint, const struct stat& directory) {
  const std::string page = Contents(endpoint.channel);
  const auto holds = [&](size_t offset, uint64_t value) {
    return page.size() == sizeof(channel::Page) &&
           page.substr(offset, sizeof value) == AsText(std::as_bytes(std::span(&value, 1)));
  };
  return holds(offsetof(channel::Page, device), directory.st_dev) &&
         holds(offsetof(channel::Page, inode), directory.st_ino);
}

Search SearchFor(const Address& address) {
  Search search;
  if (const std::optional<int> root = Number(address.text)) {
    for (const int pid : address.no_children ? std::vector{*root} : WithDescendants(*root))
      search.Examine(pid);
    return search;
  }
  struct stat directory{};
  if (stat(address.text.c_str(), &directory) != 0) return search;
  for (const int pid : NumberedEntries("/proc")) search.Examine(pid);
  std::erase_if(search.found, [&](const Endpoint& endpoint) { return !WritesInto(endpoint, directory); });
  search.obstacle.clear();  // There is no telling whether it concerns this run.
  return search;
}

std::string WhyNone(const Address& address) {
  if (const std::optional<int> pid = Number(address.text)) {
    return absl::StrCat("process ", *pid, " is not being profiled",
                        address.no_children ? "" : ", nor is any that it has started",
                        "; start the program with `flip run`, and with --paused to switch it on later");
  }
  std::error_code ignored;
  if (!fs::exists(fs::path(address.text) / format::kRunFile, ignored)) {
    return Quoted(address.text) +
           " is neither a process id nor a profile; give a number, or a directory such as app.flip";
  }
  return "no process of yours on this host is writing " + address.text +
         "; if the run has ended, use `flip report`, and otherwise run this command on each of its hosts";
}

}  // namespace

std::vector<int> WithDescendants(int root) {
  std::map<int, std::vector<int>> children;
  for (const int pid : NumberedEntries("/proc")) {
    if (const auto stat = StatOf(DirectoryOf(pid)); stat && pid != root)
      children[stat->parent].push_back(pid);
  }
  std::vector<int> pids = {root};
  for (size_t i = 0; i < pids.size(); ++i) {
    const std::vector<int>& own = children[pids[i]];
    pids.insert(pids.end(), own.begin(), own.end());
  }
  std::ranges::sort(pids);
  return pids;
}

std::optional<char> StateOf(const fs::path& directory) {
  const std::optional<Stat> stat = StatOf(directory);
  return stat ? std::optional(stat->state) : std::nullopt;
}

std::vector<Endpoint> FindProcesses(const Address& address) { return SearchFor(address).found; }

std::vector<Endpoint> RequireProcesses(const Address& address) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  for (;; std::this_thread::sleep_for(50ms)) {
    if (const std::optional<int> pid = Number(address.text); pid && !StateOf(DirectoryOf(*pid)))
      throw Error(absl::StrCat("there is no process ", *pid, " on this host; check the id with ps"));
    const Search search = SearchFor(address);
    if (!search.found.empty()) return search.found;
    if (!search.obstacle.empty()) throw Error(search.obstacle);
    if (std::chrono::steady_clock::now() > deadline) throw Error(WhyNone(address));
  }
}

}  // namespace flip::cli::live
