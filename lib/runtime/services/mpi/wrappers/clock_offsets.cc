// Ranks form a binomial tree, so the time grows with the logarithm of their number. Each measures its clock
// against its parent's, which has done the same before.

#include "runtime/services/mpi/wrappers/clock_offsets.h"

#include <unistd.h>

#include <array>
#include <bit>
#include <cstdlib>

#include "runtime/services/mpi/wrappers/state.h"

namespace flip::mpi {
namespace {

constexpr int kRoundTrips = 10;

using HostName = std::array<char, 72>;

struct ClockAnswer {
  format::OffsetChunk clock;
  HostName host;
};

// No message of the program can meet those on it.
MPI_Comm clock_communicator;

HostName OwnHost() {
  HostName host{};
  gethostname(host.data(), host.size() - 1);
  return host;
}

// The parent reads its clock between the question and the answer, so a round trip bounds the offset at that
// time. Only the shortest is used: the bounds of several do not combine, since the clocks drift in between.
format::OffsetChunk AskClockOf(int parent) {
  ClockAnswer best{};
  uint64_t shortest_ns = UINT64_MAX;
  uint64_t middle_ns = 0;
  for (int round = 0; round < kRoundTrips; ++round) {
    ClockAnswer answer{};
    const uint64_t asked_ns = tracer->ClockNs();
    PMPI_Sendrecv(nullptr, 0, MPI_BYTE, parent, 0, &answer, sizeof answer, MPI_BYTE, parent, 0,
                  clock_communicator, MPI_STATUS_IGNORE);
    const uint64_t trip_ns = tracer->ClockNs() - asked_ns;
    if (trip_ns >= shortest_ns) continue;
    best = answer;
    shortest_ns = trip_ns;
    middle_ns = asked_ns + trip_ns / 2;
  }
  const auto offset_ns = static_cast<int64_t>(best.clock.local_ns - middle_ns);
  const auto error_ns = static_cast<int64_t>(shortest_ns / 2 + 1);
  format::OffsetChunk own = best.clock;
  own.local_ns = middle_ns;
  const bool is_same_clock = best.host == OwnHost() && std::abs(offset_ns) <= error_ns;
  if (!is_same_clock) {
    own.offset_ns += offset_ns;
    own.error_ns += error_ns;
  }
  return own;
}

void TellClockTo(int child, const format::OffsetChunk& own) {
  ClockAnswer answer{own, OwnHost()};
  for (int round = 0; round < kRoundTrips; ++round) {
    PMPI_Recv(nullptr, 0, MPI_BYTE, child, 0, clock_communicator, MPI_STATUS_IGNORE);
    answer.clock.local_ns = tracer->ClockNs();
    PMPI_Send(&answer, sizeof answer, MPI_BYTE, child, 0, clock_communicator);
  }
}

void MeasureOffset() {
  int rank = 0;
  int ranks = 0;
  PMPI_Comm_rank(clock_communicator, &rank);
  PMPI_Comm_size(clock_communicator, &ranks);
  const int subtree = rank == 0 ? static_cast<int>(std::bit_ceil<unsigned>(ranks)) : rank & -rank;
  const format::OffsetChunk own = rank == 0 ? format::OffsetChunk{tracer->ClockNs(), 0, 0, tracer->EpochNs()}
                                            : AskClockOf(rank - subtree);
  for (int step = subtree / 2; step > 0; step /= 2) {
    if (rank + step < ranks) TellClockTo(rank + step, own);
  }
  tracer->AddOffset(own);
}

int DoNotCopy(MPI_Comm /*old*/, int /*key*/, void* /*state*/, void* /*value*/, void* /*copy*/,
              int* is_copied) {
  *is_copied = 0;
  return MPI_SUCCESS;
}

int MeasureAtFinalize(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
  MeasureOffset();
  PMPI_Comm_free(&clock_communicator);
  return MPI_SUCCESS;
}

}  // namespace

void AlignClocks() {
  int rank = 0;
  int ranks = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks == 1 || !tracer->DoAllRanksTrace(ranks)) return;
  PMPI_Comm_dup(MPI_COMM_WORLD, &clock_communicator);
  PMPI_Barrier(clock_communicator);
  if (rank == 0) tracer->EndRollCall();
  MeasureOffset();

  // The first attribute of MPI_COMM_SELF is deleted last. So this follows the program's own callbacks, which
  // may still communicate, and it runs even if the program calls PMPI_Finalize.
  int key = 0;
  PMPI_Comm_create_keyval(DoNotCopy, MeasureAtFinalize, &key, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

}  // namespace flip::mpi
