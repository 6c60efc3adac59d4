// The global definitions of an OTF2 archive: numbered as events need them, and written at the end.
#pragma once

#include <otf2/otf2.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/run/profile.h"
#include "analysis/run/sources.h"
#include "format/trace_reader.h"
#include "report/trace/otf2/archive.h"

namespace flip::report::otf2 {

class Definitions {
 public:
  Definitions(const analysis::Profile& profile, analysis::Sources& sources, Archive& archive);

  OTF2_RegionRef Region(analysis::FunctionId function);
  OTF2_RegionRef TeamRegion() { return Region(team_); }
  OTF2_CommRef Communicator(const format::Communicator& communicator);

  // Its threads follow. The first of them stands for `mpi_rank`.
  void AddProcess(std::string name, const std::string& host, std::optional<uint32_t> mpi_rank);
  void AddThread(std::string name, const std::function<void(OTF2_EvtWriter*)>& write_events);
  void AddEmptyThread();

  // The trace lasts from `begin_ns` to `end_ns`, since 1970.
  void Write(uint64_t begin_ns, uint64_t end_ns);

 private:
  struct Process {
    std::string name;
    OTF2_SystemTreeNodeRef host = 0;
    std::vector<std::pair<std::string, uint64_t>> threads;  // Each one's name and number of events.
  };

  OTF2_StringRef String(const std::string& text);
  OTF2_GroupRef Group(const format::RankGroup& group, uint64_t outsider);
  std::vector<uint64_t> LocateRanks();
  void WriteLocations();
  void WriteRegions();
  void WriteCommunicators(const std::vector<uint64_t>& rank_locations);

  const analysis::Profile& profile_;
  analysis::Sources& sources_;
  Archive& archive_;
  analysis::FunctionId team_;  // One past the profile's functions.
  std::map<std::string, OTF2_StringRef> strings_;
  std::vector<OTF2_RegionRef> regions_by_function_;
  std::vector<analysis::FunctionId> regions_;
  std::map<std::pair<uint64_t, int32_t>, OTF2_CommRef> communicator_ids_;
  std::vector<format::Communicator> communicators_;
  std::map<std::vector<uint64_t>, OTF2_GroupRef> groups_;
  std::map<std::string, OTF2_SystemTreeNodeRef> host_ids_;
  std::vector<std::string> hosts_;
  std::vector<Process> processes_;
  std::map<uint32_t, OTF2_LocationRef> rank_locations_;
  OTF2_LocationRef locations_ = 0;
};

}  // namespace flip::report::otf2
