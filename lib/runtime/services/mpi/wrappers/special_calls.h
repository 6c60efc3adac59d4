// The hooks that follow no pattern. Each stands for the MPI function of its name.
#pragma once

#include "runtime/services/mpi/wrappers/state.h"

namespace flip::mpi {

// life.cc
int Init(int* argc, char*** argv);
int Init_thread(int* argc, char*** argv, int required, int* provided);
int Finalize();
int Abort(MPI_Comm communicator, int code);
int Pcontrol(int level, void* second, void* third, void* fourth, void* fifth, void* sixth);
#if MPI_VERSION >= 4
int Session_init(MPI_Info info, MPI_Errhandler handler, MPI_Session* session);
#endif

// completion.cc
int Start(MPI_Request* request);
int Startall(int count, MPI_Request* requests);
int Request_free(MPI_Request* request);
int Wait(MPI_Request* request, MPI_Status* status);
int Test(MPI_Request* request, int* flag, MPI_Status* status);
int Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status);
int Testany(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status);
int Waitall(int count, MPI_Request* requests, MPI_Status* statuses);
int Testall(int count, MPI_Request* requests, int* flag, MPI_Status* statuses);
int Waitsome(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses);
int Testsome(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses);

}  // namespace flip::mpi
