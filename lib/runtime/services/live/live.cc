// Answers `flip ctl` and `flip top` on the snapshot thread. format/channel.h describes the channel.

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <optional>

#include "format/channel.h"
#include "runtime/control/recording_switch.h"
#include "runtime/life/profiler.h"
#include "runtime/os/clock.h"
#include "runtime/services/regions/regions.h"

namespace flip::runtime {
namespace {

namespace channel = format::channel;

constexpr long kNoParcel = -1;

// Returns a descriptor or the negated error number.
long NewFile(const char* name, unsigned flags) {
  const long file = Syscall(SYS_memfd_create, name, MFD_CLOEXEC | flags);
  if (file >= 0) Syscall(SYS_fchmod, file, 0600);
  return file;
}

bool Change(channel::Slot& slot, channel::State from, channel::State to) {
  auto expected = static_cast<uint32_t>(from);
  return slot.state == expected && slot.state.compare_exchange_strong(expected, static_cast<uint32_t>(to));
}

long Emptied(long parcel) {
  Syscall(SYS_ftruncate, parcel, 0);
  Syscall(SYS_lseek, parcel, 0, SEEK_SET);
  return parcel;
}

FunctionId FunctionOf(FunctionKey key) {
  if (format::ModuleOf(key) >= Modules().size()) return kNoFunction;
  const Module& module = *Modules()[format::ModuleOf(key)];
  const FunctionId id = module.is_flip ? LabelAt(key) : FunctionAt(module, format::AddressOf(key));
  return id < Functions().size() ? id : kNoFunction;
}

// The functions whose keys fill a parcel from `offset` on.
class FunctionList {
 public:
  FunctionList(long parcel, size_t offset) : ids_(ReserveArray<FunctionId>(capacity_)) {
    if (ids_ == nullptr) return;
    std::array<FunctionKey, 1024> keys;
    for (;;) {
      const long bytes =
          Syscall(SYS_pread64, parcel, keys.data(), sizeof keys, offset + size_ * sizeof keys[0]);
      if (bytes == 0) break;
      if (bytes < 0 || bytes % sizeof keys[0] != 0) return;
      for (const FunctionKey key : std::span(keys).first(bytes / sizeof keys[0])) {
        const FunctionId id = FunctionOf(key);
        if (size_ == capacity_ || id == kNoFunction) return;
        ids_[size_++] = id;
      }
    }
    std::sort(ids_, ids_ + size_);
    is_valid_ = true;
  }
  FunctionList(const FunctionList&) = delete;
  FunctionList& operator=(const FunctionList&) = delete;
  ~FunctionList() {
    if (ids_ != nullptr) ReleasePages(ids_, capacity_ * sizeof(FunctionId));
  }

  [[nodiscard]] bool is_valid() const { return is_valid_; }
  [[nodiscard]] std::span<const FunctionId> sorted() const { return {ids_, size_}; }

 private:
  size_t capacity_ = Functions().size();
  FunctionId* ids_;
  size_t size_ = 0;
  bool is_valid_ = false;
};

class RankFinder final : public format::RecordSink {
 public:
  void AddRecord(format::Tag tag, std::span<const std::byte> fields,
                 std::initializer_list<std::string_view>) override {
    if (tag == format::Tag::kMpi) rank_ = format::FieldsAs<format::MpiRecord>(fields).rank;
    if (tag == format::Tag::kRank && !rank_) rank_ = format::FieldsAs<format::RankRecord>(fields).rank;
  }

  [[nodiscard]] std::optional<uint32_t> rank() const { return rank_; }

 private:
  std::optional<uint32_t> rank_;
};

channel::Answer Patched(bool patched) {
  return patched ? channel::Answer::kDone : channel::Answer::kNotPatched;
}

class Server {
 public:
  Server(Steering& steering, Snapshot& snapshot) : steering_(steering), snapshot_(snapshot) {}

  // Until start-up is over, clients have to wait.
  void Admit() { admits_ = true; }

  std::atomic<uint32_t>* Open();
  void Close();
  void ForgetInChild() { page_ = nullptr; }
  Turn TakeTurn();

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

// A failure is no loss to the profile, so only a client reports it.
std::atomic<uint32_t>* Server::Open() {
  page_ = nullptr;
  parcels_.fill(kNoParcel);
  const long file = NewFile(FixedText<32>(channel::kName, channel::kVersion).c_str(), MFD_ALLOW_SEALING);
  if (file < 0) return nullptr;
  long page = Syscall(SYS_ftruncate, file, sizeof(channel::Page));
  // A client that shrank the file would make this thread fault.
  if (page == 0) page = Syscall(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
  if (page == 0)
    page = Syscall(SYS_mmap, nullptr, sizeof(channel::Page), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (page < 0) {
    Syscall(SYS_close, file);
    return nullptr;
  }
  Syscall(SYS_madvise, page, sizeof(channel::Page), MADV_DONTFORK);
  page_ = reinterpret_cast<channel::Page*>(page);
  return &page_->doorbell;
}

void Server::Close() {
  if (page_ != nullptr) Syscall(SYS_munmap, std::exchange(page_, nullptr), sizeof(channel::Page));
}

void Server::PublishDirectory() {
  const RunDirectory::Identity identity = snapshot_.directory().identity();
  page_->device = identity.device;
  page_->inode = identity.inode;
}

Turn Server::TakeTurn() {
  if (page_ == nullptr) return Turn::kIdle;
  PublishDirectory();
  Turn turn = Turn::kIdle;
  for (size_t i = 0; i < page_->slots.size(); ++i) {
    const size_t index = next_slot_++ % page_->slots.size();
    channel::Slot& slot = page_->slots[index];
    Change(slot, channel::State::kTaken, channel::State::kFree);  // Only a garbled client leaves it so.
    if (!Change(slot, channel::State::kAsked, channel::State::kTaken)) continue;
    if (admits_ && TryToAnswer(index)) return Turn::kWorked;
    Change(slot, channel::State::kTaken, channel::State::kAsked);
    turn = Turn::kBlocked;
  }
  return turn;
}

bool Server::TryToAnswer(size_t index) {
  const uint64_t begin_cpu_ns = OwnCpuNs();
  channel::Slot& slot = page_->slots[index];
  long& parcel = parcels_[index];
  if (parcel < 0) parcel = NewFile(channel::kParcelName, 0);
  const std::optional<Answer> answer =
      parcel < 0 ? Outcome(parcel) : Perform({slot.command, slot.argument, parcel});
  snapshot_.ChargeServing(OwnCpuNs() - begin_cpu_ns);
  if (!answer) return false;
  slot.answer = *answer;
  slot.error = static_cast<int32_t>(error_);
  slot.parcel = static_cast<int32_t>(parcel);
  Change(slot, channel::State::kTaken, channel::State::kAnswered);
  WakeAll(slot.state, Reach::kAllProcesses);
  return true;
}

std::optional<channel::Answer> Server::Perform(const Request& request) {
  switch (request.command) {
    case Command::kStatus:
      return TellStatus(request.parcel);
    case Command::kReset:
      return Outcome(snapshot_.Write({.resets = true, .is_for_client = true}));
    case Command::kSnapshot:
      return Outcome(snapshot_.Write({.is_for_client = true}));
    case Command::kCopyProfile:
      return Outcome(snapshot_.Copy(Emptied(request.parcel)));
    case Command::kListFunctions:
      return Outcome(snapshot_.ListFunctions(Emptied(request.parcel)));
    default:
      const std::unique_lock lock(steering_.mutex(), std::try_to_lock);
      return lock ? std::optional(Steer(request)) : std::nullopt;
  }
}

channel::Answer Server::Steer(const Request& request) {
  switch (request.command) {
    case Command::kSwitchOn:
    case Command::kSwitchOff:
      return Patched(steering_.Switch(request.command == Command::kSwitchOn));
    case Command::kSetTarget: {
      const auto target = std::bit_cast<double>(request.argument);
      if (!(target <= channel::kMaxTarget)) return Answer::kMalformed;
      return Patched(steering_.SetTarget(target < 0 ? std::nullopt : std::optional(target)));
    }
    case Command::kSetFilter:
      return SetFilter(request);
    case Command::kPin:
      return Pin(request);
    default:
      return Answer::kMalformed;
  }
}

channel::Answer Server::SetFilter(const Request& request) {
  if (request.argument != Functions().size()) return Answer::kOutOfDate;
  channel::Path path;
  if (Syscall(SYS_pread64, request.parcel, path.data(), path.size(), 0) != sizeof path || path.back() != 0)
    return Answer::kMalformed;
  const FunctionList excluded(request.parcel, sizeof path);
  if (!excluded.is_valid()) return Answer::kMalformed;
  return Patched(steering_.SetFilter(path.data(), excluded.sorted()));
}

channel::Answer Server::Pin(const Request& request) {
  const bool unpins = request.argument == channel::kUnpinned;
  if (!unpins && request.argument > static_cast<uint64_t>(Tier::kTimed)) return Answer::kMalformed;
  const FunctionList functions(request.parcel, 0);
  if (!functions.is_valid()) return Answer::kMalformed;
  return Patched(steering_.Pin(functions.sorted(),
                               unpins ? std::nullopt : std::optional(static_cast<Tier>(request.argument))));
}

std::optional<channel::Answer> Server::TellStatus(long parcel) {
  constexpr size_t kRoom = sizeof(channel::Path) - 1;
  channel::Status status{};
  // Only briefly: the controller, fork and dlopen need this lock, and the totals take a while.
  if (const std::unique_lock lock(steering_.mutex(), std::try_to_lock); lock) {
    steering_.filter_path().copy(status.filter.data(), kRoom);
  } else {
    return std::nullopt;
  }
  RankFinder finder;
  TellServices<&Service::add_records>(finder);
  status.rank = finder.rank().value_or(channel::Status::kNoRank);
  for (const ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    if (thread->RunningCpuNs()) ++status.threads;
  }
  status.is_off = !steering_.orders().on();
  status.is_stopped = IsStopped();
  status.functions = Functions().size();
  status.pinned = steering_.orders().pins();
  status.excluded = steering_.orders().exclusions();
  status.life = snapshot_.Totals();
  std::string_view(Modules().front()->path).copy(status.program.data(), kRoom);
  std::string_view(snapshot_.directory().path()).copy(status.profile.data(), kRoom);
  return Outcome(WriteAll(Emptied(parcel), std::as_bytes(std::span(&status, 1))));
}

channel::Answer Server::Outcome(long result) {
  error_ = -result;
  return result < 0 ? Answer::kFailed : Answer::kDone;
}

constinit std::optional<Server> server;

}  // namespace

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): the lambdas do not run here
constinit Service live_service = {
    .start = [](Profiler& profiler) { server.emplace(profiler.steering(), profiler.snapshot()); },
    .started = [](Profiler&) { server->Admit(); },
    .in_child = [](Profiler&) { server->ForgetInChild(); },
    .open_doorbell = [] { return server->Open(); },
    .take_turn = [] { return server->TakeTurn(); },
    .end_own_threads = [] { server->Close(); }};

}  // namespace flip::runtime
