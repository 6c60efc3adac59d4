#include "runtime/os/warnings.h"

#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <ctime>

#include "runtime/os/signals.h"

namespace flip::runtime {
namespace {

constinit std::array<Warning, 64> warnings;
constinit std::atomic<size_t> warning_count = 0;

constinit std::atomic<const std::vector<std::string>*> provisional = nullptr;
constinit std::atomic<bool> provisional_printed = false;

using FileIdentity = std::pair<dev_t, ino_t>;
constinit FileIdentity original_stderr;  // NOLINT(bugprone-throwing-static-initialization): it is constinit

FileIdentity CurrentStandardError() {
  struct stat status{};
  Syscall(SYS_fstat, STDERR_FILENO, &status);
  return {status.st_dev, status.st_ino};
}

std::span<Warning> Stored() {
  return std::span(warnings).first(std::min(warning_count.load(), warnings.size()));
}

bool Spells(MessageParts message, std::string_view text) {
  for (const std::string_view part : message) {
    if (!text.starts_with(part)) return false;
    text.remove_prefix(part.size());
  }
  return text.empty();
}

}  // namespace

void RememberStandardError() { original_stderr = CurrentStandardError(); }

void Print(MessageParts message) {
  if (CurrentStandardError() != original_stderr) return;
  std::array<iovec, 12> parts{};
  size_t count = 0;
  const auto add = [&](std::string_view text) {
    parts[count++] = {const_cast<char*>(text.data()), text.size()};
  };
  add("flip: ");
  for (const std::string_view part : std::span(message).first(std::min(message.size(), parts.size() - 2)))
    add(part);
  add("\n");

  // If nobody reads stderr, the write must not kill the program.
  const BlockedSignals blocked;
  if (Syscall(SYS_writev, STDERR_FILENO, parts.data(), count) == -EPIPE) {
    const SignalSet broken_pipe = SetOf(SIGPIPE);
    const timespec at_once{};
    Syscall(SYS_rt_sigtimedwait, &broken_pipe, nullptr, &at_once, sizeof broken_pipe);
  }
}

void Warn(MessageParts message) {
  WarnLater(message);
  PrintNewWarnings();
}

void WarnLater(MessageParts message) {
  for (Warning& warning : Stored()) {
    if (warning.occurrences > 0 && Spells(message, warning.text.view())) {
      ++warning.occurrences;
      return;
    }
  }
  const size_t index = warning_count++;
  if (index >= warnings.size()) {
    ++warnings.back().occurrences;
    return;
  }
  if (index == warnings.size() - 1) {
    warnings[index].text.Append("there were more warnings than FLIP keeps");
  } else {
    for (const std::string_view part : message) warnings[index].text.Append(part);
  }
  ++warnings[index].occurrences;
}

void PrintNewWarnings() {
  for (Warning& warning : Stored()) {
    if (warning.occurrences > 0 && !warning.printed && !warning.printed.exchange(true))
      Print({warning.text.view()});
  }
}

std::span<const Warning> Warnings() { return Stored(); }

void SetProvisionalWarnings(const std::vector<std::string>* list) { provisional = list; }

std::span<const std::string> ProvisionalWarnings() {
  const std::vector<std::string>* list = provisional;
  return list != nullptr ? std::span(*list) : std::span<const std::string>();
}

void PrintProvisionalWarnings() {
  if (provisional_printed.exchange(true)) return;
  for (const std::string& text : ProvisionalWarnings()) Print({text});
}

void LeaveProvisionalWarningsToParent() { provisional_printed = true; }

std::string_view ErrorText(long result) {
  const char* text = strerrordesc_np(static_cast<int>(-result));
  return text != nullptr ? text : "unknown error";
}

}  // namespace flip::runtime
