#include "analysis/lines/sampled_code.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>

#include "analysis/run/load.h"
#include "analysis/run/merge/thread_tree.h"

namespace flip::analysis {
namespace {

// A time, and the weight of the samples that it is shared out over.
class TimePool {
 public:
  void AddWeight(uint64_t weight) { AddSaturating(weight_, weight); }
  [[nodiscard]] bool empty() const { return weight_ == 0; }

  // Rounding the running total, and not each share, makes the shares add up to `ns`.
  uint64_t Share(uint64_t ns, uint64_t weight) {
    if (empty()) return 0;
    AddSaturating(weight_so_far_, weight);
    const auto so_far = static_cast<uint64_t>(static_cast<__uint128_t>(ns) * weight_so_far_ / weight_);
    return so_far - std::exchange(ns_so_far_, so_far);
  }

 private:
  uint64_t weight_ = 0;
  uint64_t weight_so_far_ = 0;
  uint64_t ns_so_far_ = 0;
};

// Running and blocked threads are sampled apart, so each kind of sample divides its own part of the time.
uint64_t SelfTimeIn(const Figures& figures, bool blocked) {
  const uint64_t blocked_ns = std::min(figures.blocked_ns(), figures.self_ns);
  return blocked ? blocked_ns : figures.self_ns - blocked_ns;
}

// What looks have found at a node. Most of a long stay is certain, so its variance is far below a sample's.
struct Stays {
  double ns = 0;
  double squares = 0;

  [[nodiscard]] double VarianceOf(uint64_t part_ns) const {
    return ns > 0 ? squares * static_cast<double>(part_ns) / ns : 0;
  }
};

absl::flat_hash_map<uint32_t, Stays> StaysByNode(const format::Thread& thread) {
  constexpr double kNs2PerUs2 = 1e6;
  absl::flat_hash_map<uint32_t, Stays> stays;
  for (const format::BlockedRecord& blocked : thread.blocked) {
    stays[blocked.node].ns += static_cast<double>(blocked.weight_ns);
    stays[blocked.node].squares += static_cast<double>(blocked.squares_us2) * kNs2PerUs2;
  }
  return stays;
}

class AddressMerger {
 public:
  explicit AddressMerger(const Profile& profile) : profile_(profile), pools_(profile.functions.size()) {
    code_.call_sites.emplace_back();
  }

  void Add(const MappedProcess& process, const format::Thread& thread) {
    if (thread.addresses.empty()) return;
    const auto merged = [&](format::CodeKey code) {
      if (code == format::CodeKey::kUnknownCode) return code;
      // A run that goes on may have opened a plug-in since it was merged.
      const uint32_t module = process.functions.ModuleId(format::ModuleOf(code));
      return module < profile_.modules.size() ? format::MakeFunctionKey(module, format::AddressOf(code))
                                              : format::CodeKey::kUnknownCode;
    };
    std::vector<uint32_t> sites = {0};
    for (const format::CallSiteRecord& site : thread.call_sites)
      sites.push_back(InternCallSite(merged(site.code), sites[site.caller]));

    const ThreadTree tree = process.TreeOf(thread);
    auto stays = StaysByNode(thread);
    for (const format::AddressRecord& address : thread.addresses) {
      const FunctionId function = tree.nodes[tree.node_of_record[address.node]].function;
      if (function == kRootFunction) continue;
      Weight& weight = AddAddress(address, function, merged(address.code), sites[address.caller]);
      if (weight.blocked) weight.variance += stays[address.node].VarianceOf(address.weight_ns);
    }
  }

  [[nodiscard]] bool empty() const { return weights_.empty(); }

  SampledCode Finish() && {
    for (size_t i = 0; i < weights_.size(); ++i) {
      SampledCode::Part& part = code_.parts[i];
      const Weight& weight = weights_[i];
      part.ns = pools_[part.function][weight.blocked ? 1 : 0].Share(
          SelfTimeIn(profile_.functions[part.function].figures, weight.blocked), weight.ns);
      if (part.samples > 0 && weight.ns > 0) {
        // Each of n samples stands for ns / n, and n has the variance n.
        const double relative =
            weight.blocked ? weight.variance / std::pow(weight.ns, 2) : 1 / static_cast<double>(part.samples);
        part.variance = relative * std::pow(part.ns, 2);
      }
      if (weight.callers_dropped) code_.without_callers_ns += part.ns;
    }
    for (FunctionId id = kRootFunction + 1; id < pools_.size(); ++id) {
      uint64_t ns = 0;
      for (const bool blocked : {false, true}) {
        if (pools_[id][blocked ? 1 : 0].empty()) ns += SelfTimeIn(profile_.functions[id].figures, blocked);
      }
      if (ns > 0) code_.parts.push_back({.function = id, .code = std::nullopt, .ns = ns});
    }
    return std::move(code_);
  }

 private:
  struct Weight {
    uint64_t ns;
    bool blocked;
    bool callers_dropped;
    double variance = 0;  // Of `ns`, if it is blocked.
  };

  static CodeAddress Split(format::CodeKey code) { return {format::ModuleOf(code), format::AddressOf(code)}; }

  uint32_t InternCallSite(format::CodeKey code, uint32_t caller) {
    if (code == format::CodeKey::kUnknownCode) return caller;
    const auto [entry, is_new] = site_indices_.try_emplace({code, caller}, code_.call_sites.size());
    if (is_new) code_.call_sites.push_back({Split(code), caller});
    return entry->second;
  }

  Weight& AddAddress(const format::AddressRecord& address, FunctionId function, format::CodeKey code,
                     uint32_t caller) {
    const auto [entry, is_new] = part_indices_.try_emplace(
        {code, caller, function, address.blocked, address.callers_dropped}, weights_.size());
    if (is_new) {
      const bool is_known = code != format::CodeKey::kUnknownCode;
      code_.parts.push_back({.function = function,
                             .code = is_known ? std::optional(Split(code)) : std::nullopt,
                             .caller = caller});
      weights_.push_back({0, address.blocked != 0, address.callers_dropped != 0});
    }
    AddSaturating(code_.parts[entry->second].samples, address.samples);
    AddSaturating(weights_[entry->second].ns, address.weight_ns);
    pools_[function][address.blocked].AddWeight(address.weight_ns);
    return weights_[entry->second];
  }

  const Profile& profile_;
  SampledCode code_;
  std::vector<Weight> weights_;                 // By part.
  std::vector<std::array<TimePool, 2>> pools_;  // By function, and by whether the thread was blocked.
  absl::flat_hash_map<std::pair<format::CodeKey, uint32_t>, uint32_t> site_indices_;
  absl::flat_hash_map<std::tuple<format::CodeKey, uint32_t, FunctionId, uint8_t, uint8_t>, size_t>
      part_indices_;
};

}  // namespace

std::optional<SampledCode> ReadSampledCode(const std::string& path, const Profile& profile) {
  AddressMerger merger(profile);
  ForEachProcess(path, profile, [&](const MappedProcess& process) {
    for (const format::Thread& thread : process.file.threads) merger.Add(process, thread);
  });
  if (merger.empty() && profile.samples > 0) return std::nullopt;
  return std::move(merger).Finish();
}

}  // namespace flip::analysis
