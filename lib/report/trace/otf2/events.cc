// A trace's events as OTF2 records, one thread after the other.

#include <algorithm>
#include <array>
#include <filesystem>
#include <system_error>

#include "analysis/trace/job_trace.h"
#include "base/error.h"
#include "report/files/output_file.h"
#include "report/trace/export.h"
#include "report/trace/notes.h"
#include "report/trace/otf2/archive.h"
#include "report/trace/otf2/definitions.h"

namespace flip::report {
namespace {

namespace fs = std::filesystem;
using analysis::TracedProcess;
using format::Event;
using format::EventKind;
using format::MpiEvent;

OTF2_CollectiveOp OperationOf(format::Collective collective) {
  constexpr std::array<OTF2_CollectiveOp, static_cast<size_t>(format::Collective::kNeighbor)> kOperations = {
      OTF2_COLLECTIVE_OP_BARRIER,
      OTF2_COLLECTIVE_OP_BCAST,
      OTF2_COLLECTIVE_OP_GATHER,
      OTF2_COLLECTIVE_OP_GATHERV,
      OTF2_COLLECTIVE_OP_SCATTER,
      OTF2_COLLECTIVE_OP_SCATTERV,
      OTF2_COLLECTIVE_OP_ALLGATHER,
      OTF2_COLLECTIVE_OP_ALLGATHERV,
      OTF2_COLLECTIVE_OP_ALLTOALL,
      OTF2_COLLECTIVE_OP_ALLTOALLV,
      OTF2_COLLECTIVE_OP_ALLTOALLW,
      OTF2_COLLECTIVE_OP_ALLREDUCE,
      OTF2_COLLECTIVE_OP_REDUCE,
      OTF2_COLLECTIVE_OP_REDUCE_SCATTER,
      OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK,
      OTF2_COLLECTIVE_OP_SCAN,
      OTF2_COLLECTIVE_OP_EXSCAN};
  return kOperations.at(static_cast<size_t>(collective));
}

uint32_t RootOf(const MpiEvent& event) {
  if (event.peer == format::kOwnRoot) return OTF2_COLLECTIVE_ROOT_SELF;
  if (event.peer == format::kIdleRoot) return OTF2_COLLECTIVE_ROOT_THIS_GROUP;
  return event.peer < 0 ? uint32_t{OTF2_COLLECTIVE_ROOT_NONE} : event.peer;
}

class ThreadWriter {
 public:
  ThreadWriter(const TracedProcess& process, size_t thread, otf2::Definitions& definitions,
               OTF2_EvtWriter* out)
      : process_(process), thread_(thread), definitions_(definitions), out_(out) {}

  OTF2_ErrorCode Write(const Event& event) {
    switch (event.kind) {
      case EventKind::kEnter:
        return OTF2_EvtWriter_Enter(out_, nullptr, End(event), RegionOf(event));
      case EventKind::kLeave:
        return OTF2_EvtWriter_Leave(out_, nullptr, End(event), RegionOf(event));
      case EventKind::kLossBegin:
        return OTF2_EvtWriter_MeasurementOnOff(out_, nullptr, End(event), OTF2_MEASUREMENT_OFF);
      case EventKind::kLossEnd:
        return OTF2_EvtWriter_MeasurementOnOff(out_, nullptr, End(event), OTF2_MEASUREMENT_ON);
      case EventKind::kSend:
        return WriteSend(event);
      case EventKind::kSendDone:
        return OTF2_EvtWriter_MpiIsendComplete(out_, nullptr, End(event), event.mpi.request);
      case EventKind::kReceivePosted:
        return OTF2_EvtWriter_MpiIrecvRequest(out_, nullptr, Begin(event), event.mpi.request);
      case EventKind::kReceive:
        return WriteReceive(event);
      case EventKind::kCancelled:
        return OTF2_EvtWriter_MpiRequestCancelled(out_, nullptr, End(event), event.mpi.request);
      case EventKind::kCollective:
      case EventKind::kCollectiveDone:
        return WriteCollective(event);
      case EventKind::kThread:
      case EventKind::kProbe:
        break;
    }
    return OTF2_SUCCESS;
  }

  [[nodiscard]] uint64_t now_ns() const { return now_ns_; }

 private:
  OTF2_ErrorCode WriteSend(const Event& event) {
    const MpiEvent& mpi = event.mpi;
    if (mpi.request == 0) {
      return OTF2_EvtWriter_MpiSend(out_, nullptr, Begin(event), mpi.peer, CommunicatorOf(mpi), mpi.tag,
                                    mpi.sent);
    }
    return OTF2_EvtWriter_MpiIsend(out_, nullptr, Begin(event), mpi.peer, CommunicatorOf(mpi), mpi.tag,
                                   mpi.sent, mpi.request);
  }

  OTF2_ErrorCode WriteReceive(const Event& event) {
    const MpiEvent& mpi = event.mpi;
    if (mpi.request == 0) {
      return OTF2_EvtWriter_MpiRecv(out_, nullptr, End(event), mpi.peer, CommunicatorOf(mpi), mpi.tag,
                                    mpi.received);
    }
    return OTF2_EvtWriter_MpiIrecv(out_, nullptr, End(event), mpi.peer, CommunicatorOf(mpi), mpi.tag,
                                   mpi.received, mpi.request);
  }

  OTF2_ErrorCode WriteCollective(const Event& event) {
    const MpiEvent& mpi = event.mpi;
    if (mpi.collective == format::Collective::kNeighbor) return OTF2_SUCCESS;  // OTF2 has no record for it.
    const OTF2_CollectiveOp operation = OperationOf(mpi.collective);
    if (event.kind == EventKind::kCollectiveDone) {
      return OTF2_EvtWriter_NonBlockingCollectiveComplete(out_, nullptr, End(event), operation,
                                                          CommunicatorOf(mpi), RootOf(mpi), mpi.sent,
                                                          mpi.received, mpi.request);
    }
    if (mpi.request != 0)
      return OTF2_EvtWriter_NonBlockingCollectiveRequest(out_, nullptr, Begin(event), mpi.request);
    const OTF2_ErrorCode code = OTF2_EvtWriter_MpiCollectiveBegin(out_, nullptr, Begin(event));
    if (code != OTF2_SUCCESS) return code;
    return OTF2_EvtWriter_MpiCollectiveEnd(out_, nullptr, End(event), operation, CommunicatorOf(mpi),
                                           RootOf(mpi), mpi.sent, mpi.received);
  }

  // Time must not run backwards, as it would if MPI had called the program since the call began.
  OTF2_TimeStamp Begin(const Event& event) { return now_ns_ = std::max(now_ns_, event.call_begin_ns); }
  OTF2_TimeStamp End(const Event& event) { return now_ns_ = std::max(now_ns_, event.time_ns); }

  OTF2_RegionRef RegionOf(const Event& event) {
    if (event.is_team) return definitions_.TeamRegion();
    return definitions_.Region(process_.FunctionAt(thread_, event.node));
  }

  OTF2_CommRef CommunicatorOf(const MpiEvent& event) {
    return definitions_.Communicator(process_.summary().communicators[event.communicator]);
  }

  const TracedProcess& process_;
  size_t thread_;
  otf2::Definitions& definitions_;
  OTF2_EvtWriter* out_;
  uint64_t now_ns_ = 0;
};

analysis::TraceCoverage WriteArchive(const analysis::JobTrace& trace, otf2::Definitions& definitions,
                                     otf2::Archive& archive) {
  analysis::TraceCoverage coverage = trace.coverage();
  uint64_t end_ns = coverage.begin_ns;
  trace.ForEachProcess([&](const TracedProcess& process) {
    definitions.AddProcess(process.Name(), process.file.host, process.file.mpi ? process.rank : std::nullopt);
    const std::vector<analysis::TracedThread> threads = process.ThreadsInOrder();
    if (threads.empty()) definitions.AddEmptyThread();
    for (const analysis::TracedThread& thread : threads) {
      definitions.AddThread(thread.name, [&](OTF2_EvtWriter* out) {
        ThreadWriter writer(process, thread.stream, definitions, out);
        format::EventCursor cursor(process.trace, thread.stream);
        while (const Event* event = cursor.Next()) {
          analysis::CountLoss(*event, coverage);
          archive.Check(writer.Write(*event));
        }
        end_ns = std::max(end_ns, writer.now_ns());
      });
    }
  });
  definitions.Write(coverage.begin_ns, end_ns);
  archive.Close();
  return coverage;
}

}  // namespace

std::vector<std::string> WriteOtf2(const std::string& path, const analysis::Profile& profile,
                                   analysis::Sources& sources, const std::string& directory) {
  if (IsStandardOutput(directory)) throw Error("an OTF2 archive is a directory; name a new one with -o");
  const analysis::JobTrace trace(path, profile);
  std::error_code ignored;  // Writing reports the same fault.
  if (fs::exists(directory, ignored) &&
      !(fs::is_directory(directory, ignored) && fs::is_empty(directory, ignored))) {
    throw Error("will not write over " + directory + "; an OTF2 archive needs a new or empty directory");
  }
  analysis::TraceCoverage coverage;
  WriteDirectory(directory, [&](const std::string& draft) {
    otf2::Archive archive(draft, directory);
    otf2::Definitions definitions(profile, sources, archive);
    coverage = WriteArchive(trace, definitions, archive);
  });
  return TraceNotes(coverage);
}

}  // namespace flip::report
