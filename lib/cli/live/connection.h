#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/error.h"
#include "cli/live/discovery.h"
#include "format/channel.h"
#include "format/reader.h"

namespace flip::cli::live {

// The process has ended, or has become another program.
class Gone : public Error {
 public:
  using Error::Error;
};

struct Request {
  format::channel::Command command{};
  uint64_t argument = 0;
  std::string parcel;
};

// A slot in one process's channel. Everything here throws Error or Gone.
class Connection {
 public:
  explicit Connection(Endpoint endpoint);

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

  // Two steps, so that many processes can work at once. The second returns false if the request is out of
  // date.
  void Post(const Request& request);
  bool Await();

  format::channel::Status Status();
  format::ProcessFile CopyProfile() { return Fetch(format::channel::Command::kCopyProfile); }
  format::ProcessFile ListFunctions() { return Fetch(format::channel::Command::kListFunctions); }

 private:
  // The mapping keeps the file open, and with it the lock on the slot.
  struct Unmap {
    void operator()(format::channel::Page* page) const;
  };

  void Ask(const Request& request);
  void Ring();
  template <typename Condition>
  void WaitUntil(Condition holds);
  format::ProcessFile Fetch(format::channel::Command command);
  std::string TakeParcel();
  [[nodiscard]] std::string ParcelPath() const;
  [[nodiscard]] std::string Name() const;
  void RequireAlive() const;
  [[noreturn]] void Fail(const std::string& fault) const;

  Endpoint endpoint_;
  std::unique_ptr<format::channel::Page, Unmap> page_;
  format::channel::Slot* slot_ = nullptr;
  format::channel::Command command_{};
  bool has_parcel_ = false;
};

}  // namespace flip::cli::live
