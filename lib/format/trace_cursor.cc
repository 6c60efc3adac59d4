#include <algorithm>

#include "format/trace_contents.h"

namespace flip::format {

class EventCursor::Decoder {
 public:
  Decoder(const TraceFile::Contents& file, size_t thread)
      : file_(file),
        chunks_(file.events[thread]),
        nodes_(file.summary.threads[thread].nodes.size()),
        time_ns_(file.summary.begin_ns) {}

  const Event* Next() {
    for (;;) {
      if (cut_calls_ > 0) {
        --cut_calls_;
        if (Leave(true)) return &event_;
      } else if (loss_) {
        return EndLoss();
      } else if (!rest_.empty()) {
        if (Decode()) return &event_;
      } else if (!chunks_.empty()) {
        rest_ = chunks_.front().bytes;
        may_be_cut_ = chunks_.front().is_cut;
        chunks_ = chunks_.subspan(1);
      } else if (!calls_.empty()) {
        CloseOpenCalls();
      } else {
        return nullptr;
      }
    }
  }

 private:
  // Calls that began in a loss make no events. One entry stands for a row of them.
  struct Call {
    uint32_t node;
    uint64_t begin_ns;
    uint64_t unseen;
    uint64_t flags = 0;
  };

  struct Loss {
    uint64_t end_ns;
    uint64_t lost_events;
    uint64_t opened_calls;
  };

  static constexpr size_t kMaxFields = 9;

  static size_t FieldsOf(EventKind kind) {
    if (IsMpiEvent(kind)) return kMaxFields;
    if (kind == EventKind::kLossEnd) return 3;
    return kind == EventKind::kEnter || kind == EventKind::kThread ? 1 : 0;
  }

  std::optional<uint64_t> TakeNumber() {
    uint64_t value = 0;
    for (size_t i = 0; i < rest_.size(); ++i) {
      if (7 * i >= 64) file_.Refuse("an event has a number that is too long");
      const auto byte = static_cast<uint64_t>(rest_[i]);
      value |= (byte & 0x7f) << 7 * i;
      if (byte >= 0x80) continue;
      rest_ = rest_.subspan(i + 1);
      return value;
    }
    if (!may_be_cut_) file_.Refuse("an event is incomplete");
    rest_ = {};
    return std::nullopt;
  }

  [[nodiscard]] uint64_t Below(uint64_t limit, uint64_t value) const {
    if (value >= limit) file_.Refuse("an event has a number that is out of range");
    return value;
  }

  void Begin(EventKind kind) {
    event_ = {};
    event_.kind = kind;
    event_.time_ns = time_ns_;
  }

  void Describe(const Call& call) {
    event_.node = call.node;
    event_.call_begin_ns = call.begin_ns;
    event_.is_team = (call.flags & kTeamFlag) != 0;
    event_.is_resumed = (call.flags & kResumedFlag) != 0;
  }

  // Returns whether there is an event to show.
  bool Decode() {
    const std::optional<uint64_t> head = TakeNumber();
    if (!head) return false;
    constexpr uint64_t kKinds = static_cast<uint64_t>(EventKind::kCollectiveDone) + 1;
    const auto kind = static_cast<EventKind>(Below(kKinds, *head % (1U << kEventKindBits)));
    for (uint64_t& field : std::span(fields_).first(FieldsOf(kind))) {
      const std::optional<uint64_t> number = TakeNumber();
      if (!number) return false;
      field = *number;
    }
    cycles_ += *head >> kEventKindBits;
    const uint64_t time_ns = std::max(time_ns_, file_.CommonNs(cycles_));
    if (kind == EventKind::kLossEnd) {
      // What ended in the loss is closed where that began.
      cut_calls_ = fields_[1];
      loss_ = {time_ns, fields_[0], fields_[2]};
      return false;
    }
    time_ns_ = time_ns;
    if (kind == EventKind::kLeave) return Leave(false);
    Begin(kind);
    if (IsMpiEvent(kind)) return DescribeMpiEvent();
    if (kind == EventKind::kLossBegin) is_in_loss_ = true;
    if (kind == EventKind::kThread) event_.tid = Below(UINT32_MAX, fields_[0]);
    if (kind == EventKind::kEnter) {
      const auto node = static_cast<uint32_t>(Below(nodes_, fields_[0] >> kEnterFlagBits));
      calls_.push_back({node, time_ns_, 0, fields_[0] % (1U << kEnterFlagBits)});
      Describe(calls_.back());
    }
    return true;
  }

  bool Leave(bool is_cut) {
    if (calls_.empty()) {
      cut_calls_ = 0;
      return false;
    }
    const Call call = calls_.back();
    if (call.unseen > 0) {
      const uint64_t more = std::min(cut_calls_, call.unseen - 1);
      cut_calls_ -= more;
      if ((calls_.back().unseen -= 1 + more) == 0) calls_.pop_back();
      return false;
    }
    calls_.pop_back();
    Begin(EventKind::kLeave);
    Describe(call);
    event_.is_cut = is_cut;
    return true;
  }

  const Event* EndLoss() {
    time_ns_ = loss_->end_ns;
    Begin(EventKind::kLossEnd);
    event_.lost_events = loss_->lost_events;
    if (loss_->opened_calls > 0) calls_.push_back({0, 0, loss_->opened_calls});
    loss_.reset();
    is_in_loss_ = false;
    return &event_;
  }

  // Unless events are missing, they were still open at the last flush.
  void CloseOpenCalls() {
    const TraceSummary& summary = file_.summary;
    if (!is_in_loss_ && !summary.ends_early && summary.stop == TraceStop::kNone)
      time_ns_ = std::max(time_ns_, summary.end_ns);
    cut_calls_ = UINT64_MAX;
  }

  bool DescribeMpiEvent() {
    const std::vector<Communicator>& communicators = file_.summary.communicators;
    MpiEvent& mpi = event_.mpi;
    mpi.communicator = Below(communicators.size(), fields_[0]);
    const Communicator& communicator = communicators[mpi.communicator];
    const RankGroup& peers =
        communicator.remote_group.size() > 0 ? communicator.remote_group : communicator.group;
    mpi.peer = static_cast<int32_t>(Below(peers.size() + kRankBias, fields_[1])) - kRankBias;
    mpi.tag = static_cast<int32_t>(Below(uint64_t{INT32_MAX} + 1 + kTagBias, fields_[2]) - kTagBias);
    mpi.collective =
        static_cast<Collective>(Below(static_cast<uint64_t>(Collective::kNeighbor) + 1, fields_[3]));
    mpi.sent = fields_[4];
    mpi.received = fields_[5];
    mpi.request = fields_[6];
    mpi.number = fields_[7];
    mpi.order = fields_[8];
    if (mpi.peer >= 0) event_.world_peer = peers[mpi.peer];
    if (mpi.peer == kOwnRoot) event_.world_peer = communicator.group[communicator.rank];

    if (calls_.empty() || calls_.back().unseen > 0) return false;
    Describe(calls_.back());
    return true;
  }

  const TraceFile::Contents& file_;
  std::span<const TraceFile::Contents::Events> chunks_;
  size_t nodes_;
  std::span<const std::byte> rest_;
  bool may_be_cut_ = false;
  std::array<uint64_t, kMaxFields> fields_{};
  uint64_t cycles_ = 0;
  uint64_t time_ns_;
  std::vector<Call> calls_;
  uint64_t cut_calls_ = 0;    // Yet to be closed.
  std::optional<Loss> loss_;  // To be ended after that.
  bool is_in_loss_ = false;
  Event event_;
};

EventCursor::EventCursor(const TraceFile& file, size_t thread)
    : decoder_(std::make_unique<Decoder>(*file.contents_, thread)) {}
EventCursor::EventCursor(EventCursor&&) noexcept = default;
EventCursor& EventCursor::operator=(EventCursor&&) noexcept = default;
EventCursor::~EventCursor() = default;

const Event* EventCursor::Next() { return decoder_->Next(); }

}  // namespace flip::format
