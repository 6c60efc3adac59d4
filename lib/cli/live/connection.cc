#include "cli/live/connection.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

namespace flip::cli::live {
namespace {

namespace channel = format::channel;
using channel::Answer;
using channel::Command;
using channel::State;

constexpr std::chrono::seconds kLongestWait(60);
constexpr timespec kLookPeriod{.tv_sec = 0, .tv_nsec = 50'000'000};

constexpr uint32_t Word(State state) { return static_cast<uint32_t>(state); }

bool Withdraw(channel::Slot& slot) {
  uint32_t expected = Word(State::kAsked);
  return slot.state.compare_exchange_strong(expected, Word(State::kFree));
}

}  // namespace

void Connection::Unmap::operator()(channel::Page* page) const { munmap(page, sizeof *page); }

Connection::Connection(Endpoint endpoint) : endpoint_(std::move(endpoint)) {
  const int file = open(endpoint_.channel.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) Fail(absl::StrCat("cannot be reached: ", std::strerror(errno)));
  const absl::Cleanup closer = [&] { close(file); };
  void* page = mmap(nullptr, sizeof(channel::Page), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (page == MAP_FAILED) Fail(absl::StrCat("cannot be reached: ", std::strerror(errno)));
  page_.reset(static_cast<channel::Page*>(page));

  for (size_t index = 0; index < page_->slots.size() && slot_ == nullptr; ++index) {
    const flock byte{.l_type = F_WRLCK,
                     .l_whence = SEEK_SET,
                     .l_start = static_cast<off_t>(index),
                     .l_len = 1,
                     .l_pid = 0};
    if (fcntl(file, F_OFD_SETLK, &byte) == 0) slot_ = &page_->slots[index];
  }
  if (slot_ == nullptr)
    Fail(absl::StrCat("has ", page_->slots.size(), " clients already; end some `flip top` or `flip ctl`"));
  // An earlier client may have been killed while it waited.
  WaitUntil([&](uint32_t state) {
    return state == Word(State::kAsked) ? Withdraw(*slot_) : state != Word(State::kTaken);
  });
}

void Connection::Post(const Request& request) {
  if (!request.parcel.empty()) {
    if (!has_parcel_) Status();
    std::ofstream parcel(ParcelPath(), std::ios::binary);
    if (!(parcel << request.parcel << std::flush))
      Fail(absl::StrCat("cannot be sent the request: ", std::strerror(errno)));
  }
  slot_->command = command_ = request.command;
  slot_->argument = request.argument;
  slot_->state = Word(State::kAsked);
  Ring();
}

bool Connection::Await() {
  WaitUntil([](uint32_t state) { return state != Word(State::kAsked) && state != Word(State::kTaken); });
  const bool writes = command_ == Command::kSnapshot || command_ == Command::kReset;
  switch (slot_->state == Word(State::kAnswered) ? slot_->answer.load() : Answer::kMalformed) {
    case Answer::kDone:
      has_parcel_ = true;
      return true;
    case Answer::kOutOfDate:
      return false;
    case Answer::kNotPatched:
      Fail("may no longer change its code, so some sleds stay as they were; `flip report` has the reason");
    case Answer::kFailed:
      Fail(absl::StrCat(writes ? "cannot write its profile: " : "cannot answer: ",
                        std::strerror(slot_->error)));
    default:
      Fail("got a garbled request; try again");
  }
}

channel::Status Connection::Status() {
  Ask({.command = Command::kStatus, .parcel = {}});
  const std::string bytes = TakeParcel();
  channel::Status status{};
  if (bytes.size() != sizeof status) Fail("gave a garbled answer; try again");
  std::memcpy(&status, bytes.data(), sizeof status);
  status.program.back() = status.profile.back() = status.filter.back() = 0;
  return status;
}

void Connection::Ask(const Request& request) {
  Post(request);
  Await();
}

void Connection::Ring() {
  ++page_->doorbell;
  syscall(SYS_futex, &page_->doorbell, FUTEX_WAKE, INT32_MAX);
}

template <typename Condition>
void Connection::WaitUntil(Condition holds) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  for (uint32_t state = slot_->state; !holds(state); state = slot_->state) {
    if (syscall(SYS_futex, &slot_->state, FUTEX_WAIT, state, &kLookPeriod) == 0 || errno != ETIMEDOUT)
      continue;
    RequireAlive();
    const char letter = StateOf(endpoint_.thread).value_or(0);
    const bool is_stopped = letter == 'T' || letter == 't';
    if (is_stopped || std::chrono::steady_clock::now() > deadline) {
      Withdraw(*slot_);
      Fail(is_stopped ? "is stopped; let it continue first"
                      : "has not answered for a minute; the file system of its profile may hang");
    }
    Ring();
  }
}

format::ProcessFile Connection::Fetch(Command command) {
  Ask({.command = command, .parcel = {}});
  const std::string bytes = TakeParcel();
  return format::ParseProcessFile(std::as_bytes(std::span(bytes)), "the answer of " + Name());
}

std::string Connection::TakeParcel() {
  std::ostringstream bytes;
  if (!(bytes << std::ifstream(ParcelPath(), std::ios::binary).rdbuf())) Fail("gave no answer; try again");
  std::error_code ignored;
  std::filesystem::resize_file(ParcelPath(), 0, ignored);  // It takes the program's memory.
  return std::move(bytes).str();
}

// The descriptor's number comes from the shared page. A garbled one could name a file of the profile.
std::string Connection::ParcelPath() const {
  const std::filesystem::path link = endpoint_.thread / "fd" / std::to_string(slot_->parcel);
  std::error_code ignored;
  if (!std::filesystem::read_symlink(link, ignored)
           .string()
           .starts_with(absl::StrCat("/memfd:", channel::kParcelName)))
    Fail("gave a garbled answer; try again");
  return link;
}

std::string Connection::Name() const { return absl::StrCat("process ", endpoint_.pid); }

void Connection::RequireAlive() const {
  std::error_code ignored;
  if (std::filesystem::read_symlink(endpoint_.channel, ignored).empty()) throw Gone(Name() + " has ended");
}

void Connection::Fail(const std::string& fault) const {
  RequireAlive();
  throw Error(Name() + " " + fault);
}

}  // namespace flip::cli::live
