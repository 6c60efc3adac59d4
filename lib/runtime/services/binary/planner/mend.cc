#include "runtime/services/binary/planner/mend.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/elf/sled_map.h"
#include "base/error.h"

namespace flip::binary {
namespace {

std::vector<SledMapEntry> MarkedEntries(const Section& map, const PlanDraft& plan) {
  std::vector<SledMapEntry> entries(map.bytes.size() / sizeof(SledMapEntry));
  for (size_t index = 0; index < entries.size(); ++index) {
    SledMapEntry& entry = entries[index] = EntryAt<SledMapEntry>(map.bytes, index);
    if (entry.check != EntryCheck::kPending) continue;
    const uint64_t function = entry.Function(map.address + index * sizeof entry);
    const bool is_unclear = std::ranges::binary_search(plan.skipped, function, {}, &SkippedFunction::address);
    entry.check = is_unclear ? EntryCheck::kMayBeInLoop : EntryCheck::kOnlyCallsReachIt;
  }
  return entries;
}

}  // namespace

// In place, so that the file keeps its links and rights. It is a correct program after every write, and the
// marks come last.
void MendFile(const CodeFile& file, const PlanDraft& plan) {
  std::fstream out(std::string(file.image().path()), std::ios::in | std::ios::out | std::ios::binary);
  const auto write = [&](uint64_t address, const void* data, size_t bytes) {
    const Section& section = *file.SectionOf(address);
    out.seekp(static_cast<std::streamoff>(section.header.sh_offset + address - section.address));
    if (!out.write(static_cast<const char*>(data), static_cast<std::streamsize>(bytes)).flush())
      throw Error(std::string("it cannot be written: ") + std::strerror(errno));
  };
  for (const Bypass& bypass : plan.bypasses) write(bypass.address, &bypass.value, bypass.bytes);
  for (const Section& section : file.sections()) {
    if (section.name != kSledSection) continue;
    const std::vector<SledMapEntry> entries = MarkedEntries(section, plan);
    write(section.address, entries.data(), std::span(entries).size_bytes());
  }
}

}  // namespace flip::binary
