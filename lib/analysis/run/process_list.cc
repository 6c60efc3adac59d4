#include "analysis/run/process_list.h"

#include <absl/strings/str_cat.h>

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <system_error>
#include <utility>

#include "analysis/run/members.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "format/entry_names.h"
#include "format/profile_directory.h"
#include "format/trace_reader.h"

namespace flip::analysis {
namespace {

namespace fs = std::filesystem;

// What FLIP calls the process's files, without their suffix.
std::string StemOf(const format::ProcessFile& file) {
  return absl::StrCat(file.host, ".", file.record.pid, ".", file.record.start_unix_ns);
}

bool HasEnded(const format::ProcessFile& file) { return file.record.ending != format::Ending::kRunning; }

uintmax_t SizeOf(const std::optional<std::string>& trace) {
  std::error_code fault;
  const uintmax_t size = trace ? fs::file_size(*trace, fault) : 0;
  return fault ? 0 : size;
}

class Lister {
 public:
  void Add(const std::string& path) {
    try {
      Add(path, format::ParseProcessIdentity(MappedFile(path).bytes(), path));
    } catch (const Error& error) {
      faults_.emplace(path, error.what());
    }
  }

  ProcessList Finish() && {
    ProcessList list;
    std::set<std::string, std::greater<>> ended;
    for (const Member& member : GroupByRank(identities_)) {
      const format::ProcessFile& identity = identities_[member.file];
      ListedProcess& process = list.processes.emplace_back(std::move(processes_[member.file]));
      process.rank = member.rank;
      process.host = identity.host;
      process.pid = identity.record.pid;
      process.start_unix_ns = identity.record.start_unix_ns;
      process.ending = identity.record.ending;
      process.parent_pid = identity.record.parent_pid;
      std::error_code ignored;
      process.ended_before_reset = fs::exists(process.ResetMark(), ignored);
      if (HasEnded(identity)) ended.insert(StemOf(identity));
    }
    for (auto& [path, fault] : faults_) {
      // A broken copy, such as "STEM (1).process", hides nothing if the last snapshot is there too.
      const std::string name = fs::path(path).stem();
      const auto original = ended.lower_bound(name);
      if (original == ended.end() || !name.starts_with(*original)) list.faults.push_back(std::move(fault));
    }
    if (list.processes.empty()) throw Error(list.faults.front());
    return list;
  }

 private:
  void Add(const std::string& path, format::ProcessFile identity) {
    // Ranks in containers of their own can share a host's name and a process id.
    const auto [entry, is_new] = indices_.try_emplace(
        {StemOf(identity), identity.rank ? std::optional(identity.rank->rank) : std::nullopt},
        processes_.size());
    if (is_new) {
      processes_.emplace_back();
      identities_.emplace_back();
    }
    ListedProcess& process = processes_[entry->second];
    format::ProcessFile& latest = identities_[entry->second];
    if (auto trace = format::FindTraceFile(path); !process.trace || SizeOf(trace) > SizeOf(process.trace))
      process.trace = std::move(trace);
    if (is_new || std::pair(identity.record.wall_ns, HasEnded(identity)) >
                      std::pair(latest.record.wall_ns, HasEnded(latest))) {
      process.file = path;
      latest = std::move(identity);
    }
  }

  std::map<std::pair<std::string, std::optional<uint32_t>>, size_t> indices_;  // Into the next two.
  std::vector<ListedProcess> processes_;
  std::vector<format::ProcessFile> identities_;
  std::map<std::string, std::string> faults_;  // By path.
};

}  // namespace

std::string ListedProcess::ResetMark() const {
  return fs::path(file).replace_filename(
      absl::StrCat(std::string(format::kResetPrefix), host, ".", pid, ".", start_unix_ns));
}

ProcessList ListProcesses(const std::string& path, const Progress& progress) {
  const std::vector<std::string> paths = format::ListProcessFiles(path);
  Lister lister;
  for (size_t i = 0; i < paths.size(); ++i) {
    lister.Add(paths[i]);
    if (progress) progress(i + 1, paths.size());
  }
  return std::move(lister).Finish();
}

}  // namespace flip::analysis
