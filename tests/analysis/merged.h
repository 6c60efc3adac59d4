#pragma once

#include <utility>
#include <vector>

#include "analysis/run/load.h"
#include "analysis/run/members.h"
#include "analysis/run/merge/merger.h"
#include "format/process_builder.h"

namespace flip::testing {

// The files go through the writer and the reader, as real ones do.
inline analysis::Profile Merged(const std::vector<format::ProcessFile>& files) {
  analysis::Merger merger;
  for (const analysis::Member& member : analysis::GroupByRank(files)) {
    merger.Add(format::ParseProcessFile(Serialize(files[member.file]), "test"), member.rank);
  }
  analysis::Profile profile = std::move(merger).Finish();
  // Without paths, no file that happens to be on this machine can add a name.
  analysis::Sources sources(std::vector<analysis::Module>(profile.modules.size()));
  analysis::NameFunctions(profile, sources);
  return profile;
}

}  // namespace flip::testing
