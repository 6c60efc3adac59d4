#pragma once

#include <iosfwd>
#include <span>
#include <string>

#include "format/channel.h"

namespace flip::cli::live {

struct ProcessStatus {
  int pid = 0;
  format::channel::Status status{};
};

const char* RecordingWord(const format::channel::Status& status);  // "on", "off" or "stopped".
std::string TargetText(const format::channel::Status& status);

void WriteStatusText(std::span<const ProcessStatus> processes, std::ostream& out);
void WriteStatusJson(std::span<const ProcessStatus> processes, std::ostream& out);

}  // namespace flip::cli::live
