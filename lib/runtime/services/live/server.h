#pragma once

#include <array>
#include <optional>

#include "format/channel.h"
#include "runtime/control/steering.h"
#include "runtime/output/snapshot_thread.h"

namespace flip::runtime {

// Answers `flip ctl` and `flip top` on the snapshot thread. format/channel.h describes the channel.
class Server final : public SideJob {
 public:
  Server(Steering& steering, Snapshot& snapshot) : steering_(steering), snapshot_(snapshot) {}

  // Until start-up is over, clients have to wait.
  void Admit() { admits_ = true; }

  std::atomic<uint32_t>* Open() override;
  void Close() override;
  Turn TakeTurn() override;

 private:
  using Answer = format::channel::Answer;
  using Command = format::channel::Command;

  struct Request {
    Command command;
    uint64_t argument;
    long parcel;
  };

  void PublishDirectory();
  bool TryToAnswer(size_t slot);
  std::optional<Answer> Perform(const Request& request);  // Empty if the patcher is busy.
  Answer Steer(const Request& request);
  Answer SetFilter(const Request& request);
  Answer Pin(const Request& request);
  std::optional<Answer> TellStatus(long parcel);
  Answer Outcome(long result);

  Steering& steering_;
  Snapshot& snapshot_;
  format::channel::Page* page_ = nullptr;
  std::array<long, std::tuple_size_v<decltype(format::channel::Page::slots)>> parcels_{};
  std::atomic<bool> admits_ = false;
  size_t next_slot_ = 0;
  long error_ = 0;
};

}  // namespace flip::runtime
