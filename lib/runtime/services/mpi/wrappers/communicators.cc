#include "runtime/services/mpi/wrappers/communicators.h"

#include <algorithm>
#include <new>
#include <utility>

namespace flip::mpi {
namespace {

using format::RankRun;

// A program that takes a new tag for every message would otherwise fill the memory.
constexpr size_t kMaxChannels = 500'000;

// Under a Guard.
constinit HandleMap<TracedCommunicator*> communicators;
constinit HandleMap<uint64_t> parentless_communicators;
constinit size_t channel_count = 0;
constinit bool has_met_unknown_communicator = false;
constinit bool has_met_channel_limit = false;

// The finaliser of SplitMix64.
uint64_t Mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) + 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
  return hash ^ hash >> 31;
}

template <typename T>
T* Allocate(size_t count) {
  return static_cast<T*>(std::calloc(std::max<size_t>(count, 1), sizeof(T)));
}

TracedCommunicator* NewCommunicator(size_t runs) {
  void* memory = std::malloc(sizeof(TracedCommunicator) + runs * sizeof(RankRun));
  if (memory == nullptr) return nullptr;
  auto* communicator = new (memory) TracedCommunicator;
  communicator->runs = reinterpret_cast<RankRun*>(communicator + 1);
  return communicator;
}

// A group's members, as ranks of MPI_COMM_WORLD.
class WorldRanks {
 public:
  // Frees `group`.
  explicit WorldRanks(MPI_Group group) {
    PMPI_Group_size(group, &size_);
    ranks_ = Allocate<int>(2 * size_);
    MPI_Group world{};
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    int likeness = MPI_UNEQUAL;
    PMPI_Group_compare(group, world, &likeness);
    if (ranks_ != nullptr) {
      int* own = ranks_ + size_;
      for (int i = 0; i < size_; ++i) ranks_[i] = own[i] = i;
      // Open MPI takes time in the square of the size for this.
      if (likeness != MPI_IDENT) PMPI_Group_translate_ranks(group, size_, own, world, ranks_);
      std::replace(ranks_, own, int{MPI_UNDEFINED}, int{format::kNoRank});
    }
    PMPI_Group_free(&world);
    PMPI_Group_free(&group);
  }
  WorldRanks() = default;
  WorldRanks(const WorldRanks&) = delete;
  WorldRanks& operator=(const WorldRanks&) = delete;
  ~WorldRanks() { std::free(ranks_); }

  [[nodiscard]] bool is_known() const { return size_ == 0 || ranks_ != nullptr; }

  [[nodiscard]] uint64_t Hash() const {
    uint64_t hash = 0;
    for (int i = 0; i < size_; ++i) hash = Mix(hash, ranks_[i]);
    return hash;
  }

  // Returns their number. With null it only counts.
  uint32_t WriteRuns(RankRun* runs) const {
    uint32_t count = 0;
    for (int first = 0, end = 0; first < size_; first = end, ++count) {
      const int stride = first + 1 < size_ ? ranks_[first + 1] - ranks_[first] : 0;
      for (end = first + 1; end < size_ && ranks_[end] - ranks_[end - 1] == stride;) ++end;
      if (runs != nullptr) runs[count] = {ranks_[first], stride, static_cast<uint32_t>(end - first)};
    }
    return count;
  }

 private:
  int size_ = 0;
  int* ranks_ = nullptr;
};

MPI_Group GroupOf(MPI_Comm handle, int (*ask)(MPI_Comm, MPI_Group*)) {
  MPI_Group group{};
  ask(handle, &group);
  return group;
}

TracedCommunicator* Describe(MPI_Comm handle) {
  int rank = 0;
  int is_inter = 0;
  PMPI_Comm_rank(handle, &rank);
  PMPI_Comm_test_inter(handle, &is_inter);
  const WorldRanks local(GroupOf(handle, PMPI_Comm_group));
  const WorldRanks remote =
      is_inter != 0 ? WorldRanks(GroupOf(handle, PMPI_Comm_remote_group)) : WorldRanks();
  if (!local.is_known() || !remote.is_known()) return nullptr;
  TracedCommunicator* communicator = NewCommunicator(local.WriteRuns(nullptr) + remote.WriteRuns(nullptr));
  if (communicator == nullptr) return nullptr;
  communicator->header.rank = rank;
  communicator->header.runs = local.WriteRuns(communicator->runs);
  communicator->header.remote_runs = remote.WriteRuns(communicator->runs + communicator->header.runs);
  communicator->members_hash = local.Hash() + remote.Hash();  // The same from either side.
  return communicator;
}

std::span<const RankRun> RunsOf(const TracedCommunicator& communicator) {
  return {communicator.runs, communicator.header.runs + communicator.header.remote_runs};
}

// Under a Guard. All members make the communicators that share a parent and members in the same order.
void Register(TracedCommunicator* parent, MPI_Comm handle, TracedCommunicator* communicator) {
  if (TracedCommunicator* const* old = communicators.Find(KeyOf(handle))) Release(*old);
  communicators.Erase(KeyOf(handle));
  if (communicator == nullptr) return;
  HandleMap<uint64_t>& siblings = parent != nullptr ? parent->children : parentless_communicators;
  const Key members = communicator->members_hash | 1;
  const uint64_t* earlier = siblings.Find(members);
  const uint64_t ordinal = earlier != nullptr ? *earlier + 1 : 0;
  communicator->header.id =
      Mix(Mix(parent != nullptr ? parent->header.id : 0, communicator->members_hash), ordinal);
  if (!siblings.Set(members, ordinal) || !communicators.Set(KeyOf(handle), communicator))
    Release(communicator);
}

// Under a Guard.
TracedCommunicator* Known(MPI_Comm handle) {
  TracedCommunicator* const* found = communicators.Find(KeyOf(handle));
  return found != nullptr ? *found : nullptr;
}

}  // namespace

TracedCommunicator* FindCommunicator(MPI_Comm handle) {
  TracedCommunicator* communicator = Known(handle);
  if (communicator == nullptr && !std::exchange(has_met_unknown_communicator, true))
    tracer->Warn(
        "the trace lacks the MPI events of a communicator that was made out of FLIP's sight, as by a PMPI "
        "call");
  return communicator;
}

void Release(TracedCommunicator* communicator) {
  if (--communicator->references > 0) return;
  channel_count -= communicator->sends.size() + communicator->receives.size();
  communicator->sends.Clear();
  communicator->receives.Clear();
  communicator->children.Clear();
  std::free(communicator);
}

uint64_t* ChannelCount(HandleMap<uint64_t>& channels, int peer, int tag) {
  const Key key = static_cast<Key>(peer + 1) << 32 | static_cast<uint32_t>(tag);
  if (uint64_t* count = channels.Find(key)) [[likely]] {
    return count;
  }
  // For good, since a channel that began to count later would get the numbers wrong.
  if (!has_met_channel_limit && channel_count < kMaxChannels && channels.Set(key, 0)) {
    ++channel_count;
    return channels.Find(key);
  }
  if (!std::exchange(has_met_channel_limit, true))
    tracer->Warn(
        "the program uses over 500,000 pairs of peer and tag, so the trace cannot match the messages of "
        "further ones");
  return nullptr;
}

void AddEvent(uint64_t begin, format::EventKind kind, TracedCommunicator& communicator,
              format::MpiEvent event) {
  if (!tracer->TakesEvent(begin)) return;
  if (!communicator.index)
    communicator.index = tracer->DefineCommunicator(communicator.header, RunsOf(communicator));
  if (!communicator.index) return;
  event.communicator = *communicator.index;
  tracer->AddEvent(begin, kind, event);
}

void TracePredefinedCommunicators() {
  TraceNewCommunicator(MPI_COMM_NULL, MPI_COMM_WORLD);
  TraceNewCommunicator(MPI_COMM_WORLD, MPI_COMM_SELF);
}

void TraceNewCommunicator(MPI_Comm parent, MPI_Comm handle) {
  if (handle == MPI_COMM_NULL) return;
  const TraceWork work(TraceWork::kRare);
  TracedCommunicator* communicator = Describe(handle);
  const Guard guard;
  TracedCommunicator* known_parent = Known(parent);
  // Its members may differ in whether they know the parent.
  if (known_parent == nullptr && parent != MPI_COMM_NULL && communicator != nullptr)
    Release(std::exchange(communicator, nullptr));
  Register(known_parent, handle, communicator);
}

void TraceCopiedCommunicator(MPI_Comm parent, MPI_Comm handle) {
  const TraceWork work(TraceWork::kRare);
  const Guard guard;
  TracedCommunicator* original = Known(parent);
  TracedCommunicator* copy = original != nullptr ? NewCommunicator(RunsOf(*original).size()) : nullptr;
  if (copy != nullptr) {
    copy->header = original->header;
    copy->members_hash = original->members_hash;
    std::ranges::copy(RunsOf(*original), copy->runs);
  }
  Register(original, handle, copy);
}

Retiring::Retiring(const MPI_Comm* handle) : handle_(handle) {
  if (tracer == nullptr || handle == nullptr) return;
  const Guard guard;
  key_ = KeyOf(*handle);
  communicator_ = Known(*handle);
  if (communicator_ != nullptr) ++communicator_->references;
}

// Another thread may have been given the handle already.
Retiring::~Retiring() {
  if (communicator_ == nullptr) return;
  const Guard guard;
  TracedCommunicator* const* current = communicators.Find(key_);
  if (*handle_ == MPI_COMM_NULL && current != nullptr && *current == communicator_) {
    communicators.Erase(key_);
    --communicator_->references;
  }
  Release(communicator_);
}

}  // namespace flip::mpi
