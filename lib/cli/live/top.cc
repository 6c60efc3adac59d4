#include <absl/strings/numbers.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <thread>
#include <utility>

#include "base/settings.h"
#include "base/text.h"
#include "cli/live/activity.h"
#include "cli/live/connection.h"
#include "cli/live/options.h"
#include "cli/live/screen.h"
#include "cli/live/top_view.h"

namespace flip::cli::live {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kPlainRows = 20;
constexpr size_t kPlainColumns = 120;
constexpr std::chrono::milliseconds kFirstView(300);

struct Plan {
  Clock::duration interval;
  std::optional<size_t> count;
  std::optional<size_t> rows;
  TopSort sort;
};

std::optional<size_t> ParseCount(const std::string& text, const std::string& flag) {
  if (text.empty()) return std::nullopt;
  size_t count = 0;
  if (!absl::SimpleAtoi(text, &count) || count == 0)
    throw Error(flag + ": " + Quoted(text) + " is not a number above 0");
  return count;
}

TopSort SortNamed(const std::string& name) {
  if (name == "self") return TopSort::kSelf;
  return name == "total" ? TopSort::kTotal : TopSort::kCalls;
}

Plan PlanOf(const TopOptions& options) {
  const std::optional<double> interval_s = ParseInterval(options.interval, "--interval");
  if (!interval_s) throw Error("--interval: give a time such as 1s; --count 1 shows a single view");
  return {.interval = std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(*interval_s)),
          .count = ParseCount(options.count, "--count"),
          .rows = ParseCount(options.rows, "--rows"),
          .sort = SortNamed(options.sort)};
}

// It connects anew for each look, so it follows processes that come and go, and holds no slot in between.
class Watcher {
 public:
  explicit Watcher(Address address) : address_(std::move(address)) { Read(RequireProcesses(address_)); }

  // Empty once all processes have ended.
  std::optional<Activity> Look() {
    const Activity activity = Read(FindProcesses(address_));
    return readings_.empty() ? std::nullopt : std::optional(activity);
  }

 private:
  Activity Read(const std::vector<Endpoint>& endpoints) {
    Activity activity;
    const auto earlier = std::exchange(readings_, {});
    for (const Endpoint& endpoint : endpoints) {
      try {
        Connection process(endpoint);
        const format::channel::Status status = process.Status();
        const Reading& reading =
            readings_.try_emplace(endpoint.thread, status, process.CopyProfile()).first->second;
        const auto before = earlier.find(endpoint.thread);
        activity.Add(before != earlier.end() ? before->second : reading, reading);
      } catch (const Gone&) {
        continue;
      }
    }
    return activity;
  }

  Address address_;
  std::map<std::string, Reading> readings_;  // By the snapshot thread, which is new after exec.
};

// These return whether the program is still running.
bool PrintViews(Watcher& watcher, const Plan& plan) {
  TopView view;
  for (size_t views = 0; views != plan.count && std::cout; ++views) {
    std::this_thread::sleep_for(plan.interval);
    const std::optional<Activity> activity = watcher.Look();
    if (!activity) return false;
    std::cout << (views > 0 ? "\n" : "")
              << view.Text(*activity, plan.sort, plan.rows.value_or(kPlainRows), kPlainColumns) << std::flush;
  }
  return true;
}

bool ShowViews(Watcher& watcher, Plan plan) {
  const Screen screen;
  TopView view;
  std::optional<Activity> activity;
  auto deadline = Clock::now() + std::min<Clock::duration>(plan.interval, kFirstView);
  for (;;) {
    const std::optional<char> key = screen.WaitForKey(deadline);
    if (key == Screen::kQuit) return true;
    if (key == 's') plan.sort = TopSort::kSelf;
    if (key == 't') plan.sort = TopSort::kTotal;
    if (key == 'c') plan.sort = TopSort::kCalls;
    if (!key) {
      activity = watcher.Look();
      if (!activity) return false;
      deadline = Clock::now() + plan.interval;
    }
    if (!activity) continue;
    const auto [lines, columns] = Screen::size();
    const size_t room = lines - std::min(lines, kFixedTopLines + 1);
    Screen::Show(view.Text(*activity, plan.sort, std::min(room, plan.rows.value_or(room)), columns - 1) +
                 "q quits; s, t and c sort by self, total and calls");
  }
}

}  // namespace

void Top(const TopOptions& options) {
  const Plan plan = PlanOf(options);
  Watcher watcher(options.address);
  // With --count the views must stay visible after the end, which the alternate screen does not allow.
  const bool is_plain = options.plain || plan.count || !Screen::IsAvailable();
  if (!(is_plain ? PrintViews(watcher, plan) : ShowViews(watcher, plan)))
    std::cout << "The program has ended\n";
}

}  // namespace flip::cli::live
