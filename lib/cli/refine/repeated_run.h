// Running a command several times, each time with the same input.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>

#include "base/programs/process.h"

namespace flip::cli {

// While one exists, the signals that ask this process to end are held back, so that no command outlives it.
class RepeatedRun {
 public:
  RepeatedRun();
  RepeatedRun(const RepeatedRun&) = delete;
  RepeatedRun& operator=(const RepeatedRun&) = delete;
  ~RepeatedRun();  // Ends the process by the signal, if one came.

  // Sends the command's stdout and stderr to `log`, and returns its wait status. Throws Error.
  int Run(const Words& command, const std::string& log);

  // The signal that came, or 0.
  int Interruption();

 private:
  int WaitFor(pid_t child);

  sigset_t ending_signals_{};
  sigset_t original_mask_{};
  off_t input_start_ = -1;  // Negative if stdin cannot be read again.
  int interruption_ = 0;
};

}  // namespace flip::cli
