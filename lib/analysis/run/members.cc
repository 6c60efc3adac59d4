#include "analysis/run/members.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <string_view>
#include <utility>

namespace flip::analysis {
namespace {

using Rank = std::optional<uint32_t>;

struct Relative {
  std::optional<size_t> origin;  // The program that it replaced by exec, or else its parent.
  Rank from_mpi;
  Rank from_launcher;
  bool launches = false;
};

std::vector<size_t> InOrderOfStarting(std::span<const format::ProcessFile> files) {
  std::vector<size_t> order(files.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t i) { return std::pair(files[i].record.start_unix_ns, files[i].record.pid); });
  return order;
}

// An origin comes earlier in `order`.
std::vector<Relative> InheritRanks(std::span<const format::ProcessFile> files,
                                   std::span<const size_t> order) {
  std::vector<Relative> relatives(files.size());
  std::map<std::pair<std::string_view, uint32_t>, size_t> latest;
  for (const size_t i : order) {
    const format::ProcessFile& file = files[i];
    Relative& relative = relatives[i];
    auto origin = latest.find({file.host, file.record.pid});
    if (origin == latest.end() || files[origin->second].record.ending != format::Ending::kExec) {
      origin = latest.find({file.host, file.record.parent_pid});
    }
    if (origin != latest.end()) {
      relative = relatives[origin->second];
      relative.origin = origin->second;
    }
    if (file.mpi) relative.from_mpi = file.mpi->record.rank;
    if (file.rank) relative.from_launcher = file.rank->rank;
    latest[{file.host, file.record.pid}] = i;
  }
  return relatives;
}

Rank RankOf(const Relative& relative) {
  if (relative.from_mpi) return relative.from_mpi;
  return relative.launches ? std::nullopt : relative.from_launcher;
}

}  // namespace

std::vector<Member> GroupByRank(std::span<const format::ProcessFile> files) {
  const std::vector<size_t> order = InOrderOfStarting(files);
  std::vector<Relative> relatives = InheritRanks(files, order);
  // A batch system gives the script that starts a job the environment of rank 0.
  for (size_t at = order.size(); at-- > 0;) {
    const Relative& relative = relatives[order[at]];
    if (!relative.origin) continue;
    Relative& origin = relatives[*relative.origin];
    origin.launches = origin.launches || relative.launches || RankOf(relative) != origin.from_launcher;
  }

  std::vector<Member> members;
  members.reserve(files.size());
  for (size_t i = 0; i < files.size(); ++i) members.push_back({i, RankOf(relatives[i])});
  std::ranges::sort(members, {}, [](const Member& member) { return std::pair(member.rank, member.file); });
  return members;
}

std::vector<RankRange> RanksNotIn(const std::set<uint32_t>& present, uint64_t size) {
  std::vector<RankRange> ranges;
  uint64_t next = 0;
  const auto skip_to = [&](uint64_t rank) {
    if (next < rank) ranges.push_back({static_cast<uint32_t>(next), static_cast<uint32_t>(rank - 1)});
    next = rank + 1;
  };
  for (const uint32_t rank : present) skip_to(rank);
  skip_to(size);
  return ranges;
}

}  // namespace flip::analysis
