// What FLIP had to give up. Each message is printed once and stored in the profile. Usable from any context.
#pragma once

#include <atomic>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/os/fixed_text.h"

namespace flip::runtime {

struct Warning {
  FixedText<600> text;
  std::atomic<uint64_t> occurrences = 0;  // 0 until `text` is complete.
  std::atomic<bool> printed = false;
};

using MessageParts = std::initializer_list<std::string_view>;

// Notes which file stderr is. Nothing is printed once the program has put another file in its place.
void RememberStandardError();

void Print(MessageParts message);
void Warn(MessageParts message);

// For the snapshot thread, which has no stderr. A thread of the program prints it later.
void WarnLater(MessageParts message);
void PrintNewWarnings();

std::span<const Warning> Warnings();

// Warnings that a later plug-in may yet disprove. Snapshots hold the latest list, and it is printed once,
// when the process ends. A list must live for ever.
void SetProvisionalWarnings(const std::vector<std::string>* list);
std::span<const std::string> ProvisionalWarnings();
void PrintProvisionalWarnings();
void LeaveProvisionalWarningsToParent();

// Describes the negated error number that Syscall() returns.
std::string_view ErrorText(long result);

}  // namespace flip::runtime
