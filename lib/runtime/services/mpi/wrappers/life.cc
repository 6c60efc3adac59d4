// The start and end of MPI, and of the library.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "runtime/services/mpi/wrappers/clock_offsets.h"
#include "runtime/services/mpi/wrappers/communicators.h"
#include "runtime/services/mpi/wrappers/requests.h"
#include "runtime/services/mpi/wrappers/special_calls.h"
#include "runtime/services/mpi/wrappers/traffic.h"

namespace flip::mpi {
namespace {

using format::MpiState;

// Set before `mpi_state`, which publishes them.
constinit int rank_pid = 0;
constinit int world_rank = 0;
constinit int world_size = 0;
constinit int abort_code = 0;
constinit std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
constinit size_t version_size = 0;
constinit std::atomic<MpiState> mpi_state{};

constinit std::atomic<bool> has_sessions = false;

void Begin() {
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  state.has_threads = level == MPI_THREAD_MULTIPLE || has_sessions;
  PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &world_size);
  int length = 0;
  PMPI_Get_library_version(version.data(), &length);
  version_size = std::strcspn(version.data(), ",\n");  // How it was built follows.
  std::ranges::replace(version, '\t', ' ');
  rank_pid = getpid();
  StartTraffic(world_size);
  if (tracer != nullptr) TracePredefinedCommunicators();
  mpi_state = MpiState::kInitialized;
  state.running = true;
}

template <typename Initialize>
int Initializing(Initialize initialize) {
  if (tracer != nullptr) tracer->JoinRollCall();
  const int result = initialize();
  if (result == MPI_SUCCESS && CatchUp() && tracer != nullptr) AlignClocks();
  return result;
}

void AddRecords(format::RecordSink& sink, int pid, SinceReset since_reset) {
  const MpiState current = mpi_state;
  // What the child of a fork has inherited is its parent's.
  if (current == MpiState{} || pid != rank_pid) return;
  sink.Add(format::MpiRecord{static_cast<uint32_t>(world_rank), static_cast<uint32_t>(world_size), current,
                             abort_code},
           {std::string_view(version.data(), version_size)});
  AddTrafficRecords(sink, since_reset);
}

}  // namespace

bool CatchUp() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  int initialized = 0;
  int finalized = 0;
  PMPI_Initialized(&initialized);
  PMPI_Finalized(&finalized);
  if (initialized != 0 && finalized == 0) pthread_once(&once, Begin);
  return state.running;
}

int Init(int* argc, char*** argv) {
  return Initializing([=] { return PMPI_Init(argc, argv); });
}

int Init_thread(int* argc, char*** argv, int required, int* provided) {
  return Initializing([=] { return PMPI_Init_thread(argc, argv, required, provided); });
}

#if MPI_VERSION >= 4
// A session may allow threads where MPI_Init did not.
int Session_init(MPI_Info info, MPI_Errhandler handler, MPI_Session* session) {
  has_sessions = true;
  state.has_threads = true;
  return PMPI_Session_init(info, handler, session);
}
#endif

int Finalize() {
  CatchUp();
  const int result = PMPI_Finalize();
  if (result == MPI_SUCCESS && state.running.exchange(false)) mpi_state = MpiState::kFinalized;
  return result;
}

// The launcher may answer with SIGKILL, so the snapshot comes first.
int Abort(MPI_Comm communicator, int code) {
  if (!state.running) CatchUp();
  const MpiState before = mpi_state;
  abort_code = code;
  if (before != MpiState{}) mpi_state = MpiState::kAborted;
  flip_snapshot();
  const int result = PMPI_Abort(communicator, code);
  mpi_state = before;  // It has failed, and the run goes on.
  return result;
}

// The levels are those that the standard suggests. Other tools take further arguments.
int Pcontrol(int level, void* second, void* third, void* fourth, void* fifth, void* sixth) {
  if (level == 0) flip_stop();
  if (level == 1) flip_start();
  if (level == 2) flip_snapshot();
  return PMPI_Pcontrol(level, second, third, fourth, fifth, sixth);
}

}  // namespace flip::mpi

void flip_mpi_wrappers(flip::mpi::Wrappers& wrappers, flip::mpi::Tracer* tracer) {
  flip::mpi::tracer = tracer;
  if (tracer != nullptr) flip::mpi::awaited_requests = 1;
  wrappers = {flip::mpi::Functions(), flip::mpi::AddRecords};
}
