#pragma once

namespace flip::mpi {

// If every rank traces, measures this one's clock against that of rank 0: now, and again in MPI_Finalize.
// Call it right after MPI_Init, and only when tracing.
void AlignClocks();

}  // namespace flip::mpi
