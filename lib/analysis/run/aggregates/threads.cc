// The roles of each process's threads, and how much of their time is useful.

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "analysis/run/aggregates/aggregate.h"
#include "base/names/spellings.h"

namespace flip::analysis {
namespace {

// Such as a watchdog, or a thread that waits for a signal or a request. Idle workers wait at a lock.
bool KeepsWatch(const ThreadTree& tree) {
  Amounts all;
  for (const Share& share : tree.shares) {
    if (share.kind != Share::Kind::kSuspended) all.Add(share.amounts);
  }
  return all.running_ns < all.self_ns / 20 && all.blocked_ns() > all.self_ns / 2 &&
         all.blocked_on(format::Cause::kLock) < all.blocked_ns() / 2;
}

class Threads final : public Aggregate {
 public:
  using Aggregate::Aggregate;

  void AddProcess(const MappedProcess& process) override {
    std::vector<bool> is_runtime;
    is_runtime.reserve(process.file.modules.size());
    for (const format::Module& module : process.file.modules)
      is_runtime.push_back(IsOpenMpRuntime(module.path));
    for (const format::Symbol& symbol : process.file.symbols) {
      const LocalFunction function = process.functions[symbol.record.function];
      if (function.role() == format::Role::kWaiting || is_runtime[format::ModuleOf(symbol.record.function)])
        in_openmp_.insert(function.id);
    }
    roles_.emplace(process.file);
    number_ = 0;
  }

  void AddThread(const MappedProcess& process, const format::Thread& thread,
                 const ThreadTree& tree) override {
    using enum ThreadRole::Kind;
    const ThreadRole role = roles_->Of(thread);
    ++processes_[{number_++, role}];
    if (IsIdleHelper(process.file, thread)) AddSaturating(profile_.idle_helpers, thread.record.threads);
    if (role.is_helper() || (role.kind == kProgram && KeepsWatch(tree))) return;
    // An older profile cannot tell a thread's waits from its work.
    if (role.kind != kMain && !thread.states && !thread.origin) return;

    Process& owner = profile_.processes.back();
    ThreadUse& use = owner.thread_use;
    ++(role.kind == kProgram ? use.other_threads : use.team_threads);
    for (const Share& share : tree.shares) {
      const ThreadNode& node = tree.nodes[share.to];
      const uint64_t ns = share.amounts.self_ns;
      if (share.kind == Share::Kind::kSuspended) {
        if (role.kind == kMain) AddSaturating(owner.suspended_ns, ns);
        continue;
      }
      if (role.kind == kProgram) AddSaturating(use.other_threads_ns, ns);
      if (node.is_mpi || in_openmp_.contains(node.function)) continue;
      if (role.kind != kMain && share.to == kRootNode) continue;
      // A thread waits for others at a lock. One of the program's own may wait for work in any way.
      const uint64_t idle_ns =
          role.kind == kProgram ? share.amounts.blocked_ns() - share.amounts.blocked_on(format::Cause::kFile)
                                : share.amounts.blocked_on(format::Cause::kLock);
      AddSaturating(use.useful_ns, ns - std::min(ns, idle_ns));
    }
  }

  void Finish(std::span<const FunctionId> /*new_ids*/) override {
    if (HasUnseenTeams()) {
      profile_.warnings.push_back(
          {"FLIP could not follow OpenMP's runtime, so its waits count as work, and workers "
           "have call paths of their own; link the runtime as a shared library, and run without another OMPT "
           "tool",
           1});
    }
    for (const auto& [thread, processes] : processes_)
      profile_.thread_roles.push_back(
          {.number = thread.first, .role = thread.second, .processes = processes});
  }

 private:
  // The runtime warns where it knows of the other tool.
  [[nodiscard]] bool HasUnseenTeams() const {
    const auto is_wait = [](const Function& function) { return function.role == format::Role::kWaiting; };
    const auto is_construct = [](const Function& function) {
      return function.ran && ParseOutlined(function.symbol);
    };
    const auto is_of_tool = [](const Warning& warning) {
      return warning.message.find("OMPT") != std::string::npos;
    };
    return profile_.threads - profile_.idle_helpers > profile_.processes.size() &&
           std::ranges::none_of(profile_.functions, is_wait) &&
           std::ranges::none_of(profile_.warnings, is_of_tool) &&
           std::ranges::any_of(profile_.functions, is_construct);
  }

  absl::flat_hash_set<FunctionId> in_openmp_;  // Its waits, and the runtime's own code.
  std::optional<ThreadRoles> roles_;
  uint32_t number_ = 0;  // Of the next thread.
  std::map<std::pair<uint32_t, ThreadRole>, uint64_t> processes_;
};

}  // namespace

std::unique_ptr<Aggregate> MakeThreads(Totals& totals) { return std::make_unique<Threads>(totals); }

}  // namespace flip::analysis
