#include "report/fields.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <array>
#include <cstring>
#include <string_view>

#include "base/text.h"

namespace flip::report {

const char* TierName(format::Tier tier) {
  constexpr std::array kNames = {"off", "counted", "timed", "sampled"};
  return kNames.at(static_cast<size_t>(tier));
}

const char* RoleName(format::Role role) {
  constexpr std::array kNames = {"region", "phase", "mpi", "waiting"};
  return kNames.at(static_cast<size_t>(role) - static_cast<size_t>(format::Role::kRegion));
}

const char* LabelName(format::Label label) {
  constexpr std::array kNames = {"measured", "sampled", "estimated"};
  return kNames.at(static_cast<size_t>(label));
}

std::string EndingName(const analysis::Process& process) {
  if (process.aborted()) return "MPI_Abort";
  if (process.stepped_aside) return "stepped aside";
  constexpr std::array kNames = {"running", "exit", "exec"};
  if (process.ending != format::Ending::kSignal) return kNames.at(static_cast<size_t>(process.ending));
  const char* name = sigabbrev_np(process.signal);
  return name != nullptr ? absl::StrCat("SIG", name) : absl::StrCat("signal ", process.signal);
}

void AppendSeconds(std::string& text, uint64_t ns) {
  constexpr uint64_t kNsPerSecond = 1'000'000'000;
  absl::StrAppend(&text, ns / kNsPerSecond, ".", absl::Dec(ns % kNsPerSecond, absl::kZeroPad9));
  while (text.back() == '0' && text[text.size() - 2] != '.') text.pop_back();
}

std::string Seconds(uint64_t ns) {
  std::string text;
  AppendSeconds(text, ns);
  return text;
}

std::string CsvCell(const std::string& text) {
  std::string cell = Printable(text);
  // A spreadsheet would run such a cell as a formula.
  const size_t first = cell.find_first_not_of(' ');
  if (first != std::string::npos && std::string_view("=+-@").find(cell[first]) != std::string_view::npos) {
    cell.insert(0, 1, '\'');
  }
  if (cell.find_first_of("\",;") == std::string::npos) return cell;
  return absl::StrCat("\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
}

}  // namespace flip::report
