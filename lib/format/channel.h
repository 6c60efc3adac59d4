// What `flip ctl` and `flip top` say to a running process.
//
// The channel is one page of an anonymous file that the snapshot thread holds open. A client opens it through
// /proc, which the kernel allows only to the process's own user. It locks a slot's byte of the file, fills in
// the slot and rings the doorbell. The process never waits for a client, and trusts nothing in the page.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "format/records.h"

namespace flip::format::channel {

// The file's name. The version changes with anything in this header.
inline constexpr const char* kName = "flip-channel-";
inline constexpr const char* kVersion = "1";
inline constexpr const char* kParcelName = "flip-parcel";

// What does not fit a slot travels in its parcel, another such file.
enum class Command : uint32_t {
  kStatus = 1,  // The parcel comes back with a Status.
  kSwitchOn,
  kSwitchOff,
  kSetTarget,  // The argument holds a double: a fraction, or negative for `off`.
  kSetFilter,  // The argument is Status::functions. The parcel holds a Path, then the excluded FunctionKeys.
  kPin,        // The argument is a Tier, or kUnpinned. The parcel holds FunctionKeys.
  kReset,
  kSnapshot,
  kCopyProfile,    // The parcel comes back with a process file.
  kListFunctions,  // The same, without threads, but with every function and the highest tier that it can
                   // have.
};

inline constexpr uint64_t kUnpinned = ~uint64_t{0};
inline constexpr double kMaxTarget = 100;

enum class State : uint32_t { kFree, kAsked, kTaken, kAnswered };

enum class Answer : uint32_t {
  kDone,
  kMalformed,
  kOutOfDate,   // A plug-in has brought further functions.
  kNotPatched,  // The system refused to let code be changed.
  kFailed,      // With an error number.
};

struct Slot {
  std::atomic<uint32_t> state;  // A State, and a futex on which the client waits.
  std::atomic<Command> command;
  std::atomic<uint64_t> argument;
  std::atomic<Answer> answer;
  std::atomic<int32_t> error;
  std::atomic<int32_t> parcel;  // The thread's descriptor. It is valid after the slot's first answer.
};

struct Page {
  std::atomic<uint32_t> doorbell;  // A futex. Add one, then wake it.
  // The profile's directory, so that a client finds the processes of a run without waking any other.
  std::atomic<uint64_t> device;
  std::atomic<uint64_t> inode;
  std::array<Slot, 32> slots;
};

using Path = std::array<char, 4096>;  // Ends with a NUL.

struct Status {
  static constexpr uint32_t kNoRank = ~uint32_t{0};

  uint32_t rank;
  uint32_t threads;  // That are running.
  uint32_t is_off;
  uint32_t is_stopped;  // By flip_stop().
  uint64_t functions;   // Grows with each new plug-in.
  uint32_t pinned;
  uint32_t excluded;
  IntervalRecord life;  // From the start until now.
  Path program;
  Path profile;
  Path filter;  // Empty without one.
};

}  // namespace flip::format::channel
