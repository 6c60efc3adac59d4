#include "runtime/services/mpi/wrappers/objects.h"

#include <array>

#include "runtime/services/mpi/wrappers/traffic.h"

namespace flip::mpi {
namespace {

struct Death {
  Key key;
  Moment moment;
};

// Filled in rank by rank, since MPI takes time in the size of the group for each.
struct Translation {
  bool known;
  int world_rank;
};
struct Translations {
  Translation* ranks;
  int size;
};

// Under a Guard.
constinit HandleMap<uint64_t> sizes;
constinit HandleMap<Members> members;
constinit HandleMap<Neighbors> neighbors;
constinit HandleMap<Translations> translations;
constinit std::array<Death, 64> latest_deaths{};
constinit size_t deaths = 0;

// Under a Guard.
bool DiedDuring(const Call& call, Key key) {
  for (const Death& death : latest_deaths) {
    if (death.key == key && death.moment > call.start) return true;
  }
  return false;
}

// Under a Guard.
Translation* FindTranslation(Key key, int rank) {
  const Translations* table = translations.Find(key);
  return table != nullptr && rank >= 0 && rank < table->size ? &table->ranks[rank] : nullptr;
}

// Under a Guard.
void Forget(Key key) {
  sizes.Erase(key);
  members.Erase(key);
  neighbors.Erase(key);
  if (const Translations* table = translations.Find(key)) std::free(table->ranks);
  translations.Erase(key);
}

template <typename Value, typename Handle>
Value Remembered(HandleMap<Value>& map, const Call& call, Handle handle, Value (*ask)(Handle)) {
  const Key key = KeyOf(handle);
  {
    const Guard guard;
    if (const Value* value = map.Find(key)) [[likely]] {
      return *value;
    }
    if (DiedDuring(call, key)) {
      BookUnknownSize();
      return {};
    }
  }
  const Value value = ask(handle);
  const Guard guard;
  if (!DiedDuring(call, key)) map.Set(key, value);
  return value;
}

uint64_t AskSize(MPI_Datatype type) {
  MPI_Count size = 0;
  PMPI_Type_size_x(type, &size);
  return size > 0 ? size : 0;
}

Members AskMembers(MPI_Comm communicator) {
  Members answer;
  int is_inter = 0;
  PMPI_Comm_test_inter(communicator, &is_inter);
  PMPI_Comm_rank(communicator, &answer.rank);
  PMPI_Comm_size(communicator, &answer.size);
  answer.peers = answer.size;
  answer.has_remote_group = is_inter != 0;
  if (answer.has_remote_group) PMPI_Comm_remote_size(communicator, &answer.peers);
  return answer;
}

Neighbors AskGridNeighbors(MPI_Comm communicator) {
  int dimensions = 0;
  PMPI_Cartdim_get(communicator, &dimensions);
  Places sides{.count = 2 * dimensions};
  for (int dimension = 0; dimension < dimensions && dimension < Places::kBits / 2; ++dimension) {
    int below = 0;
    int above = 0;
    PMPI_Cart_shift(communicator, dimension, 1, &below, &above);
    const uint64_t edges = (below == MPI_PROC_NULL ? 1 : 0) | (above == MPI_PROC_NULL ? 2 : 0);
    sides.missing |= edges << 2 * dimension;
  }
  sides.present = sides.count - std::popcount(sides.missing);
  return {sides, sides};
}

Places Summarized(const Places& listed) {
  Places places{.count = listed.count};
  for (int place = 0; place < listed.count; ++place) {
    if (listed.Has(place)) {
      ++places.present;
    } else if (place < Places::kBits) {
      places.missing |= uint64_t{1} << place;
    }
  }
  return places;
}

Neighbors AskNeighbors(MPI_Comm communicator) {
  int topology = MPI_UNDEFINED;
  PMPI_Topo_test(communicator, &topology);
  if (topology == MPI_CART) return AskGridNeighbors(communicator);
  Neighbors answer;
  if (topology == MPI_GRAPH) {
    PMPI_Graph_neighbors_count(communicator, AskMembers(communicator).rank, &answer.sources.count);
    answer.sources.present = answer.sources.count;
    answer.destinations = answer.sources;
  } else if (topology == MPI_DIST_GRAPH) {
    int is_weighted = 0;
    PMPI_Dist_graph_neighbors_count(communicator, &answer.sources.count, &answer.destinations.count,
                                    &is_weighted);
    const GraphRanks ranks(communicator, answer);
    answer = {Summarized(answer.sources), Summarized(answer.destinations)};
  }
  return answer;
}

void AskGroupOfCommunicator(MPI_Comm communicator, MPI_Group* group) {
  (AskMembers(communicator).has_remote_group ? PMPI_Comm_remote_group : PMPI_Comm_group)(communicator, group);
}

void AskGroupOfWindow(MPI_Win window, MPI_Group* group) { PMPI_Win_get_group(window, group); }

template <typename Handle>
[[gnu::noinline]] int AskWorldRank(const Call& call, Handle handle, int rank,
                                   void (*ask_group)(Handle, MPI_Group*)) {
  MPI_Group group{};
  MPI_Group world{};
  ask_group(handle, &group);
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  int size = 0;
  int world_rank = MPI_UNDEFINED;
  PMPI_Group_size(group, &size);
  PMPI_Group_translate_ranks(group, 1, &rank, world, &world_rank);
  PMPI_Group_free(&group);
  PMPI_Group_free(&world);
  if (world_rank == MPI_UNDEFINED) world_rank = kNoPeer;

  const Key key = KeyOf(handle);
  const Guard guard;
  if (DiedDuring(call, key)) return world_rank;
  if (translations.Find(key) == nullptr) {
    auto* ranks = static_cast<Translation*>(std::calloc(size, sizeof(Translation)));
    if (ranks == nullptr || !translations.Set(key, {ranks, size})) std::free(ranks);
  }
  if (Translation* translation = FindTranslation(key, rank)) *translation = {true, world_rank};
  return world_rank;
}

template <typename Handle>
int WorldRank(const Call& call, Handle handle, int rank, void (*ask_group)(Handle, MPI_Group*)) {
  {
    const Guard guard;
    const Translation* translation = FindTranslation(KeyOf(handle), rank);
    if (translation != nullptr && translation->known) return translation->world_rank;
    if (DiedDuring(call, KeyOf(handle))) return kNoPeer;
  }
  return AskWorldRank(call, handle, rank, ask_group);
}

}  // namespace

GraphRanks::GraphRanks(MPI_Comm communicator, Neighbors& neighbors) {
  const int sources = neighbors.sources.count;
  const int destinations = neighbors.destinations.count;
  const size_t all = size_t{1} + sources + destinations;
  memory_ = static_cast<int*>(std::calloc(2 * all, sizeof(int)));
  if (memory_ == nullptr) return;
  int* weights = memory_ + all;
  PMPI_Dist_graph_neighbors(communicator, sources, memory_, weights, destinations, memory_ + sources,
                            weights + sources);
  neighbors.sources.ranks = memory_;
  neighbors.destinations.ranks = memory_ + sources;
}

uint64_t SizeOf(const Call& call, MPI_Datatype type) { return Remembered(sizes, call, type, AskSize); }

Members MembersOf(const Call& call, MPI_Comm communicator) {
  return Remembered(members, call, communicator, AskMembers);
}

Neighbors NeighborsOf(const Call& call, MPI_Comm communicator) {
  return Remembered(neighbors, call, communicator, AskNeighbors);
}

int WorldRankInCommunicator(const Call& call, MPI_Comm communicator, int rank) {
  return communicator == MPI_COMM_WORLD ? rank : WorldRank(call, communicator, rank, AskGroupOfCommunicator);
}

int WorldRankInWindow(const Call& call, MPI_Win window, int rank) {
  return WorldRank(call, window, rank, AskGroupOfWindow);
}

Freeing::Freeing(Key key) : key_(key) {
  const Guard guard;
  latest_deaths[deaths++ % latest_deaths.size()] = {key_, NextMoment()};
  Forget(key_);
}

// The callback of an attribute may have used the handle meanwhile.
Freeing::~Freeing() {
  const Guard guard;
  Forget(key_);
}

}  // namespace flip::mpi
