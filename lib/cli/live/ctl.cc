#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <functional>
#include <iostream>
#include <list>
#include <set>

#include "base/lists.h"
#include "base/settings.h"
#include "base/text.h"
#include "cli/live/ended_processes.h"
#include "cli/live/options.h"
#include "cli/live/requests.h"
#include "cli/live/status.h"
#include "report/fields.h"
#include "report/text/terminal.h"

namespace flip::cli::live {
namespace {

using format::Tier;
using format::channel::Command;
using Words = std::span<const std::string>;

// The processes of an address. One that fails does not keep the others from their orders.
class Group {
 public:
  explicit Group(const Address& address) {
    for (const Endpoint& endpoint : RequireProcesses(address))
      Try([&] { members_.push_back({Connection(endpoint), {}}); });
  }

  void ForEach(const std::function<void(Connection&)>& visit) {
    members_.remove_if([&](Member& member) { return !Try([&] { visit(member.connection); }); });
  }

  // Nothing is changed until Send(), and then everywhere at nearly the same time.
  void Prepare(std::function<Request(Connection&)> make) {
    make_ = std::move(make);
    members_.remove_if(
        [&](Member& member) { return !Try([&] { member.request = make_(member.connection); }); });
    if (members_.empty()) Finish();
  }

  // Says `outcome` of the processes that have obeyed.
  void Send(const std::string& outcome) {
    members_.remove_if([&](Member& member) { return !Try([&] { member.connection.Post(member.request); }); });
    ForEach([&](Connection& process) {
      while (!process.Await()) process.Post(make_(process));
    });
    if (!members_.empty()) {
      const int pid = members_.front().connection.endpoint().pid;
      std::cout << outcome << " in "
                << (members_.size() == 1 ? absl::StrCat("process ", pid)
                                         : Counted(members_.size(), "process", "processes"))
                << '\n';
    }
    Finish();
  }

  void Finish() const {
    if (failures_.size() > 1)
      throw Error(absl::StrCat(failures_.front(), " (and ", failures_.size() - 1, " more failed)"));
    if (!failures_.empty()) throw Error(failures_.front());
    if (members_.empty()) throw Error(last_ending_);
  }

 private:
  struct Member {
    Connection connection;
    Request request;
  };

  bool Try(const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const Gone& ending) {
      last_ending_ = ending.what();
    } catch (const Error& failure) {
      failures_.emplace_back(failure.what());
    }
    return false;
  }

  std::list<Member> members_;
  std::function<Request(Connection&)> make_;
  std::vector<std::string> failures_;
  std::string last_ending_;
};

void Order(const CtlOptions& options, Command command, uint64_t argument, const std::string& outcome) {
  Group group(options.address);
  group.Prepare([&](Connection&) { return Request{command, argument, {}}; });
  group.Send(outcome);
}

void Reset(const CtlOptions& options, Words) {
  Group group(options.address);
  std::set<std::string> profiles;
  group.Prepare([&](Connection& process) {
    profiles.emplace(process.Status().profile.data());
    return Request{Command::kReset, 0, {}};
  });
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  group.Send("Reset the profile");
  for (const std::string& profile : profiles) ResetEndedProcesses(options.address, profile, now.count());
}

void ShowStatus(const CtlOptions& options, Words) {
  Group group(options.address);
  std::vector<ProcessStatus> processes;
  group.ForEach(
      [&](Connection& process) { processes.push_back({process.endpoint().pid, process.Status()}); });
  std::ranges::stable_sort(processes, {}, [](const ProcessStatus& process) { return process.status.rank; });
  if (!processes.empty())
    (options.format == "json" ? WriteStatusJson : WriteStatusText)(processes, std::cout);
  group.Finish();
}

void SetTarget(const CtlOptions& options, Words words) {
  const std::optional<double> target = ParseTarget(words[0], "target");
  Order(options, Command::kSetTarget, std::bit_cast<uint64_t>(target.value_or(-1)),
        "The target is " + (target ? report::FormatPercent(*target) : "off"));
}

void SetFilter(const CtlOptions& options, Words words) {
  if (words[0].empty()) throw Error("filter: the path is empty; give a file, or none");
  const bool removes = EqualsIgnoringCase(words[0], "none");
  FilterRequests requests(removes ? "" : words[0]);
  Group group(options.address);
  group.Prepare([&](Connection& process) { return requests.For(process); });
  for (const std::string& line : requests.Warnings()) std::cerr << "flip: " << Printable(line) << '\n';
  group.Send(removes ? "There is no filter" : "The filter is " + Printable(words[0]));
}

std::optional<Tier> ParseTier(const std::string& word) {
  for (const Tier tier : {Tier::kTimed, Tier::kCounted, Tier::kOff}) {
    if (EqualsIgnoringCase(word, report::TierName(tier))) return tier;
  }
  if (EqualsIgnoringCase(word, "auto")) return std::nullopt;
  throw Error("pin: " + Quoted(word) + " is not one of timed, counted, off, auto");
}

void Pin(const CtlOptions& options, Words words) {
  if (words[0].empty()) throw Error("pin: the name is empty");
  const std::optional<Tier> tier = ParseTier(words[1]);
  PinRequests requests(words[0], tier);
  Group group(options.address);
  group.Prepare([&](Connection& process) { return requests.For(process); });
  const std::set<std::string>& names = requests.RequireMatches();
  group.Send(absl::StrCat(
      names.size() == 1 ? Printable(*names.begin()) + " is "
                        : absl::StrCat(names.size(), " functions called ", Printable(words[0]), " are "),
      tier ? absl::StrCat("pinned as ", report::TierName(*tier)) : "not pinned"));
}

struct Action {
  std::string_view usage;
  void (*run)(const CtlOptions& options, Words words);

  [[nodiscard]] std::string_view name() const { return usage.substr(0, usage.find(' ')); }
};

constexpr std::array<Action, 8> kActions = {{
    {"status", ShowStatus},
    {"on", [](const CtlOptions& options, Words) { Order(options, Command::kSwitchOn, 0, "Switched on"); }},
    {"off", [](const CtlOptions& options, Words) { Order(options, Command::kSwitchOff, 0, "Switched off"); }},
    {"target PERCENT", SetTarget},
    {"filter FILE", SetFilter},
    {"pin NAME TIER", Pin},
    {"reset", Reset},
    {"snapshot",
     [](const CtlOptions& options, Words) { Order(options, Command::kSnapshot, 0, "Wrote a snapshot"); }},
}};

}  // namespace

void Ctl(const CtlOptions& options) {
  if (options.action.empty()) return ShowStatus(options, {});
  const auto* action = std::ranges::find_if(kActions, [&](const Action& known) {
    return EqualsIgnoringCase(options.action.front(), known.name());
  });
  if (action == kActions.end()) {
    throw Error(Quoted(options.action.front()) + " is not an action; write `flip ctl PID` and one of " +
                Join(Transformed(kActions, &Action::name), ", "));
  }
  const Words words = std::span(options.action).subspan(1);
  if (std::ssize(words) != std::ranges::count(action->usage, ' '))
    throw Error("the form is `flip ctl PID " + std::string(action->usage) + "`; see flip ctl --help");
  action->run(options, words);
}

}  // namespace flip::cli::live
