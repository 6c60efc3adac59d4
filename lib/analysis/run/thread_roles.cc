#include "analysis/run/thread_roles.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "format/reader.h"

namespace flip::analysis {
namespace {

std::string FileNameOf(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool NameStartsWithAny(const std::string& path, std::initializer_list<std::string_view> prefixes) {
  const std::string name = FileNameOf(path);
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// With the launchers' clients and the networks' drivers that MPI brings along.
bool IsPartOfMpi(const std::string& module) {
  return NameStartsWithAny(module, {"libmpi", "libopen-pal", "libopen-rte", "mca_", "libmca_", "libpmi",
                                    "libucs", "libuct", "libucp", "libfabric", "libpsm"});
}

// These start threads only when the program asks them to.
bool IsLanguageRuntime(const std::string& module) {
  return NameStartsWithAny(module, {"libstdc++", "libc++", "libpython", "libboost_thread"});
}

bool IsProgramsModule(const format::ProcessFile& file, uint32_t module) {
  return module == 0 || file.modules[module].record.sled_functions > 0;
}

// For a program without sleds, which has no counts.
bool WasSeenInProgram(const format::Thread& thread) {
  return std::ranges::any_of(thread.nodes, [&](const format::NodeRecord& node) {
    return !format::IsMarker(node.function) && format::ModuleOf(node.function) == 0;
  });
}

}  // namespace

bool IsOpenMpRuntime(const std::string& module) {
  return NameStartsWithAny(module, {"libgomp", "libomp.", "libomp-", "libiomp"});
}

std::string ThreadRole::Name(uint32_t number) const {
  switch (kind) {
    case Kind::kMain:
      return "main thread";
    case Kind::kOpenMpWorker:
      return absl::StrCat("OpenMP worker ", number);
    case Kind::kProgram:
      return absl::StrCat("thread ", number);
    case Kind::kHelper:
      break;
  }
  return owner + "'s helper";
}

ThreadRoles::ThreadRoles(const format::ProcessFile& file) : file_(file) {
  if (std::ranges::count(file.roles, format::Role::kWaiting, &format::RoleRecord::role) == 0) return;
  for (const format::Symbol& symbol : file.symbols) {
    if (symbol.name == format::kOpenMpIdle) idle_labels_.push_back(symbol.record.function);
  }
}

ThreadRole ThreadRoles::Of(const format::Thread& thread) const {
  using enum ThreadRole::Kind;
  if (thread.record.tid == file_.record.pid) return {kMain};
  // Each worker is counted as idle once, when it joins its first team.
  if (std::ranges::find_first_of(thread.counts, idle_labels_, {}, &format::CountRecord::function) !=
      thread.counts.end()) {
    return {kOpenMpWorker};
  }
  if (const std::optional<ThreadRole> helper = AsHelper(file_, thread)) return *helper;
  return {thread.origin && IsOpenMpRuntime(file_.modules[thread.origin->module].path) ? kOpenMpWorker
                                                                                      : kProgram};
}

std::optional<ThreadRole> AsHelper(const format::ProcessFile& file, const format::Thread& thread) {
  using enum ThreadRole::Kind;
  if (thread.record.tid == file.record.pid || !thread.counts.empty()) return std::nullopt;
  if (!thread.origin) {
    if (file.mpi) return ThreadRole{kHelper, "MPI"};
    const auto driver = std::ranges::find_if(file.modules, [](const format::Module& module) {
      return NameStartsWithAny(module.path, {"libcuda.so"});
    });
    if (driver == file.modules.end() || WasSeenInProgram(thread)) return std::nullopt;
    return ThreadRole{kHelper, FileNameOf(driver->path)};
  }
  const std::string& starter = file.modules[thread.origin->module].path;
  if (IsProgramsModule(file, thread.origin->module) || IsLanguageRuntime(starter) || WasSeenInProgram(thread))
    return std::nullopt;
  return ThreadRole{kHelper, IsPartOfMpi(starter) ? "MPI" : FileNameOf(starter)};
}

bool IsIdleHelper(const format::ProcessFile& file, const format::Thread& thread) {
  constexpr uint64_t kSetUpNs = 20'000'000;
  return thread.record.cpu_ns < kSetUpNs + (file.record.wall_ns / 100) && AsHelper(file, thread);
}

void NumberThreads(format::ProcessFile& file) {
  const ThreadRoles roles(file);
  // A file lists the newest thread first.
  std::vector<std::pair<ThreadRole::Kind, format::Thread*>> order;
  order.reserve(file.threads.size());
  for (size_t i = file.threads.size(); i-- > 0;)
    order.emplace_back(roles.Of(file.threads[i]).kind, &file.threads[i]);
  std::ranges::stable_sort(order, {}, [](const auto& entry) { return entry.first; });
  std::vector<format::Thread> threads;
  threads.reserve(order.size());
  for (const auto& [kind, thread] : order) threads.push_back(std::move(*thread));
  file.threads = std::move(threads);
}

}  // namespace flip::analysis
