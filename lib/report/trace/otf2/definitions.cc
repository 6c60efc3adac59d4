#include "report/trace/otf2/definitions.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "analysis/run/names/mpi_names.h"
#include "analysis/trace/matching.h"
#include "base/error.h"
#include "report/trace/export.h"

namespace flip::report::otf2 {
namespace {

using analysis::Function;
using format::Role;

constexpr uint64_t kNsPerSecond = 1'000'000'000;
constexpr OTF2_SystemTreeNodeRef kMachine = 0;
constexpr OTF2_GroupRef kRankLocations = 0;

// A group is one record, which must fit a chunk with nine bytes for each member.
constexpr uint64_t kMostRanks = 400'000;

struct RoleOfName {
  std::string_view part;
  OTF2_RegionRole role;
};

// The first that is part of the name applies.
constexpr std::array<RoleOfName, 17> kMpiRoles = {{
    {"_file_", OTF2_REGION_ROLE_FILE_IO},
    {"_win_", OTF2_REGION_ROLE_RMA},
    {"reduce_local", OTF2_REGION_ROLE_FUNCTION},
    {"neighbor_", OTF2_REGION_ROLE_COLL_OTHER},
    {"barrier", OTF2_REGION_ROLE_BARRIER},
    {"allgather", OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"alltoall", OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"allreduce", OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"reduce_scatter", OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"bcast", OTF2_REGION_ROLE_COLL_ONE2ALL},
    {"scatter", OTF2_REGION_ROLE_COLL_ONE2ALL},
    {"gather", OTF2_REGION_ROLE_COLL_ALL2ONE},
    {"reduce", OTF2_REGION_ROLE_COLL_ALL2ONE},
    {"scan", OTF2_REGION_ROLE_COLL_OTHER},
    {"send", OTF2_REGION_ROLE_POINT2POINT},
    {"recv", OTF2_REGION_ROLE_POINT2POINT},
    {"probe", OTF2_REGION_ROLE_POINT2POINT},
}};

std::pair<OTF2_RegionRole, OTF2_Paradigm> Classify(const Function& function) {
  if (!function.role) return {OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_COMPILER};
  if (function.role == Role::kWaiting) return {OTF2_REGION_ROLE_BARRIER, OTF2_PARADIGM_OPENMP};
  if (function.role != Role::kMpi) return {OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER};
  const std::string name = absl::AsciiStrToLower(function.symbol);
  for (const RoleOfName& entry : kMpiRoles) {
    if (name.find(entry.part) != std::string::npos) return {entry.role, OTF2_PARADIGM_MPI};
  }
  return {OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_MPI};
}

bool HasOutsiders(const format::RankGroup& group, uint64_t ranks) {
  for (uint32_t i = 0; i < group.size(); ++i) {
    if (group[i] < 0 || std::cmp_greater_equal(group[i], ranks)) return true;
  }
  return false;
}

void CheckSize(uint64_t ranks) {
  if (ranks > kMostRanks)
    throw Error("the job is over the limit of 400,000 ranks for OTF2; use --format perfetto");
}

}  // namespace

Definitions::Definitions(const analysis::Profile& profile, analysis::Sources& sources, Archive& archive)
    : profile_(profile),
      sources_(sources),
      archive_(archive),
      team_(profile.functions.size()),
      regions_by_function_(team_ + 1, OTF2_UNDEFINED_REGION) {
  CheckSize(profile.job.size);
}

OTF2_RegionRef Definitions::Region(analysis::FunctionId function) {
  OTF2_RegionRef& region = regions_by_function_[function];
  if (region == OTF2_UNDEFINED_REGION) {
    region = regions_.size();
    regions_.push_back(function);
  }
  return region;
}

OTF2_CommRef Definitions::Communicator(const format::Communicator& communicator) {
  const auto [entry, is_new] =
      communicator_ids_.try_emplace(analysis::IdentityOf(communicator), communicators_.size());
  if (is_new) {
    CheckSize(std::max(communicator.group.size(), communicator.remote_group.size()));
    communicators_.push_back(communicator);
  }
  return entry->second;
}

void Definitions::AddProcess(std::string name, const std::string& host, std::optional<uint32_t> mpi_rank) {
  const auto [entry, is_new] = host_ids_.try_emplace(host, kMachine + 1 + hosts_.size());
  if (is_new) hosts_.push_back(host);
  processes_.push_back({.name = std::move(name), .host = entry->second, .threads = {}});
  if (mpi_rank) rank_locations_.try_emplace(*mpi_rank, locations_);
}

void Definitions::AddThread(std::string name, const std::function<void(OTF2_EvtWriter*)>& write_events) {
  processes_.back().threads.emplace_back(std::move(name), archive_.WriteLocation(locations_++, write_events));
}

void Definitions::AddEmptyThread() {
  AddThread(analysis::ThreadRole().Name(0), [](OTF2_EvtWriter* /*writer*/) {});
}

void Definitions::Write(uint64_t begin_ns, uint64_t end_ns) {
  const std::vector<uint64_t> rank_locations = LocateRanks();
  archive_.Check(OTF2_GlobalDefWriter_WriteClockProperties(archive_.definitions(), kNsPerSecond, begin_ns,
                                                           end_ns - begin_ns, begin_ns));
  WriteLocations();
  WriteRegions();
  if (!rank_locations.empty()) WriteCommunicators(rank_locations);
}

OTF2_StringRef Definitions::String(const std::string& text) {
  const auto [entry, is_new] = strings_.try_emplace(text, strings_.size());
  if (is_new)
    archive_.Check(OTF2_GlobalDefWriter_WriteString(archive_.definitions(), entry->second, text.c_str()));
  return entry->second;
}

// OTF2 wants a location for each rank. Those without a trace share an empty one. Processes outside
// MPI_COMM_WORLD do too, as one more rank.
std::vector<uint64_t> Definitions::LocateRanks() {
  if (rank_locations_.empty() && communicators_.empty()) return {};
  const uint64_t ranks = profile_.job.size;
  const bool has_outsiders =
      std::ranges::any_of(communicators_, [&](const format::Communicator& communicator) {
        return HasOutsiders(communicator.group, ranks) || HasOutsiders(communicator.remote_group, ranks);
      });
  std::vector<uint64_t> locations(ranks + (has_outsiders ? 1 : 0), locations_);
  for (const auto& [rank, location] : rank_locations_) {
    if (rank < ranks) locations[rank] = location;
  }
  if (std::ranges::find(locations, locations_) != locations.end()) {
    AddProcess("ranks without a trace", "unknown", std::nullopt);
    AddEmptyThread();
  }
  return locations;
}

void Definitions::WriteLocations() {
  OTF2_GlobalDefWriter* out = archive_.definitions();
  archive_.Check(OTF2_GlobalDefWriter_WriteSystemTreeNode(out, kMachine, String("machine"), String("machine"),
                                                          OTF2_UNDEFINED_SYSTEM_TREE_NODE));
  for (const std::string& host : hosts_) {
    archive_.Check(OTF2_GlobalDefWriter_WriteSystemTreeNode(out, host_ids_.at(host), String(host),
                                                            String("node"), kMachine));
  }
  for (OTF2_LocationGroupRef group = 0; group < processes_.size(); ++group) {
    archive_.Check(OTF2_GlobalDefWriter_WriteLocationGroup(
        out, group, String(processes_[group].name), OTF2_LOCATION_GROUP_TYPE_PROCESS, processes_[group].host,
        OTF2_UNDEFINED_LOCATION_GROUP));
  }
  OTF2_LocationRef location = 0;
  for (OTF2_LocationGroupRef group = 0; group < processes_.size(); ++group) {
    for (const auto& [name, events] : processes_[group].threads) {
      archive_.Check(OTF2_GlobalDefWriter_WriteLocation(out, location++, String(name),
                                                        OTF2_LOCATION_TYPE_CPU_THREAD, events, group));
    }
  }
}

void Definitions::WriteRegions() {
  for (OTF2_RegionRef region = 0; region < regions_.size(); ++region) {
    if (regions_[region] == team_) {
      archive_.Check(OTF2_GlobalDefWriter_WriteRegion(archive_.definitions(), region, String(kTeamName),
                                                      String(kTeamName), String(""),
                                                      OTF2_REGION_ROLE_PARALLEL, OTF2_PARADIGM_OPENMP,
                                                      OTF2_REGION_FLAG_NONE, OTF2_UNDEFINED_STRING, 0, 0));
      continue;
    }
    const Function& function = profile_.functions[regions_[region]];
    const auto [role, paradigm] = Classify(function);
    // Viewers know MPI's functions by their names in C.
    const std::string name =
        function.role == Role::kMpi ? analysis::MpiNameInC(function.name) : function.name;
    const std::optional<SourceLocation> source = function.role ? std::nullopt : sources_.Locate(function);
    archive_.Check(OTF2_GlobalDefWriter_WriteRegion(archive_.definitions(), region, String(name),
                                                    String(function.symbol.empty() ? name : function.symbol),
                                                    String(""), role, paradigm, OTF2_REGION_FLAG_NONE,
                                                    source ? String(source->file) : OTF2_UNDEFINED_STRING,
                                                    source ? source->line : 0, 0));
  }
}

OTF2_GroupRef Definitions::Group(const format::RankGroup& group, uint64_t outsider) {
  std::vector<uint64_t> members(group.size());
  for (uint32_t i = 0; i < group.size(); ++i)
    members[i] = group[i] < 0 ? outsider : std::min<uint64_t>(group[i], outsider);
  const auto [entry, is_new] = groups_.try_emplace(std::move(members), kRankLocations + 1 + groups_.size());
  if (is_new) {
    archive_.Check(OTF2_GlobalDefWriter_WriteGroup(
        archive_.definitions(), entry->second, String(""), OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
        OTF2_GROUP_FLAG_NONE, entry->first.size(), entry->first.data()));
  }
  return entry->second;
}

void Definitions::WriteCommunicators(const std::vector<uint64_t>& rank_locations) {
  OTF2_GlobalDefWriter* out = archive_.definitions();
  archive_.Check(
      OTF2_GlobalDefWriter_WriteParadigm(out, OTF2_PARADIGM_MPI, String("MPI"), OTF2_PARADIGM_CLASS_PROCESS));
  archive_.Check(OTF2_GlobalDefWriter_WriteGroup(
      out, kRankLocations, String(""), OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
      OTF2_GROUP_FLAG_NONE, rank_locations.size(), rank_locations.data()));
  for (OTF2_CommRef id = 0; id < communicators_.size(); ++id) {
    const format::Communicator& communicator = communicators_[id];
    const OTF2_StringRef name = String(absl::StrCat("communicator ", id));
    const OTF2_GroupRef group = Group(communicator.group, profile_.job.size);
    if (communicator.remote_group.size() == 0) {
      archive_.Check(
          OTF2_GlobalDefWriter_WriteComm(out, id, name, group, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
    } else {
      archive_.Check(OTF2_GlobalDefWriter_WriteInterComm(out, id, name, group,
                                                         Group(communicator.remote_group, profile_.job.size),
                                                         OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
    }
  }
}

}  // namespace flip::report::otf2
