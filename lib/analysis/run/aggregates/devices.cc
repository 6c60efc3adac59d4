// The devices of a run, and their work by call path.

#include <cmath>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "analysis/run/aggregates/aggregate.h"
#include "analysis/run/names/device_names.h"

namespace flip::analysis {
namespace {

std::vector<FunctionId> PathOfRecord(const MappedProcess& process, const format::Thread& thread,
                                     uint32_t node) {
  std::vector<format::FunctionKey> frames;
  for (; node != 0; node = thread.nodes[node].parent) frames.push_back(thread.nodes[node].function);
  std::ranges::reverse(frames);
  return process.ShownPath(frames);
}

class Devices final : public Aggregate {
 public:
  using Aggregate::Aggregate;

  void AddProcess(const MappedProcess& process) override {
    const format::ProcessFile& file = process.file;
    AddSaturating(use_.dropped_records, file.device_loss.dropped_records);
    uint64_t end_unix_ns = file.record.start_unix_ns;
    AddSaturating(end_unix_ns, file.record.wall_ns);
    for (const auto& [record, model, identity] : file.devices) {
      size_t index = use_.devices.size();
      if (!identity.empty()) index = by_identity_.try_emplace({file.host, identity}, index).first->second;
      if (index == use_.devices.size()) use_.devices.push_back({file.host, identity, model, record.api, {}});
      use_.devices[index].users.push_back({process.rank, file.record.pid, record.number, record.busy_ns,
                                           record.busy_error_ns, record.active_ns, file.record.start_unix_ns,
                                           end_unix_ns});
    }
  }

  void AddThread(const MappedProcess& process, const format::Thread& thread,
                 const ThreadTree& /*tree*/) override {
    for (const auto& [record, name] : thread.device_work)
      work_[{record.kind, name, PathOfRecord(process, thread, record.node)}].Add(record);
    for (const format::DeviceIdleRecord& record : thread.device_idle) {
      DeviceIdle& sums = idle_[PathOfRecord(process, thread, record.node)];
      AddSaturating(sums.samples, record.samples);
      AddSaturating(sums.ns, record.weight_ns);
    }
  }

  void Finish(std::span<const FunctionId> new_ids) override {
    for (Device& device : use_.devices) std::ranges::sort(device.users);
    std::ranges::sort(use_.devices, [](const Device& a, const Device& b) {
      return std::tie(a.users, a.host, a.identity) < std::tie(b.users, b.host, b.identity);
    });
    const auto renumbered = [&](std::vector<FunctionId> path) {
      for (FunctionId& frame : path) frame = new_ids[frame];
      return path;
    };
    for (auto& [key, sums] : work_) {
      const auto& [kind, symbol, old_path] = key;
      const std::vector<FunctionId> path = renumbered(old_path);
      sums.figures.error_ns = static_cast<uint64_t>(std::min(std::sqrt(sums.squared_error), 1e19L));
      use_.work.push_back({kind, symbol, path, CallerOn(path, symbol), sums.figures});
    }
    std::ranges::sort(use_.work, [](const DeviceWork& a, const DeviceWork& b) {
      return std::tie(a.kind, a.symbol, a.path) < std::tie(b.kind, b.symbol, b.path);
    });

    std::map<std::pair<FunctionId, FunctionId>, DeviceIdle> by_function;
    for (const auto& [old_path, sums] : idle_) {
      const std::vector<FunctionId> path = renumbered(old_path);
      const std::pair key(path.empty() ? kUnknownCode : path.back(), CallerOn(path, ""));
      DeviceIdle& row = by_function.try_emplace(key, DeviceIdle{key.first, key.second}).first->second;
      AddSaturating(row.samples, sums.samples);
      AddSaturating(row.ns, sums.ns);
    }
    for (const auto& [key, row] : by_function) use_.idle.push_back(row);
    std::ranges::stable_sort(use_.idle, std::greater{}, &DeviceIdle::ns);
  }

 private:
  struct WorkSums {
    WorkFigures figures;
    long double squared_error = 0;

    void Add(const format::DeviceWorkRecord& record) {
      AddSaturating(figures.count, record.count);
      AddSaturating(figures.failed, record.failed);
      AddSaturating(figures.bytes, record.bytes);
      figures.count_is_estimated |= (record.flags & format::kCountIsEstimated) != 0;
      if (record.timed > 0) {
        AddSaturating(figures.timed, record.timed);
        AddSaturating(figures.covered, record.count);
        AddSaturating(figures.covered_ns, record.device_ns);
        squared_error += static_cast<long double>(record.error_ns) * record.error_ns;
      }
      if ((record.flags & format::kBlocks) != 0) {
        AddSaturating(figures.blocking, record.count);
        AddSaturating(figures.waiting_ns, record.waiting_ns);
        AddSaturating(figures.after_one_launch, record.after_one_launch);
      }
    }
  };

  // Code with sleds is the user's own, and comes before a library's. A kernel's stub bears the kernel's name.
  [[nodiscard]] FunctionId CallerOn(const std::vector<FunctionId>& path, std::string_view kernel) const {
    FunctionId without_sleds = kUnknownCallers;
    for (const FunctionId id : path | std::views::reverse) {
      const Function& function = profile_.functions[id];
      if (function.is_region()) return id;
      if (!function.module) continue;
      const std::string& module = profile_.modules[*function.module].name;
      if (IsDriverLibrary(module) || IsKernelLibrary(module)) continue;
      if (PassesWorkOn(function.symbol) || (!kernel.empty() && function.symbol == kernel)) continue;
      if (function.tier) return id;
      if (without_sleds == kUnknownCallers) without_sleds = id;
    }
    return without_sleds;
  }

  DeviceUse& use_ = profile_.device_use;
  std::map<std::pair<std::string, std::string>, size_t> by_identity_;
  std::map<std::tuple<format::WorkKind, std::string, std::vector<FunctionId>>, WorkSums> work_;
  std::map<std::vector<FunctionId>, DeviceIdle> idle_;
};

}  // namespace

std::unique_ptr<Aggregate> MakeDevices(Totals& totals) { return std::make_unique<Devices>(totals); }

}  // namespace flip::analysis
