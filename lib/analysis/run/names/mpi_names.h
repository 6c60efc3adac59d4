#pragma once

#include <string>
#include <string_view>

namespace flip::analysis {

// The name in C of an MPI function in any binding: MPI_Send for mpi_send_f08ts_, MPI_SEND or PMPI_Send.
std::string MpiNameInC(std::string_view symbol);

// Whether the function with this name in C starts or ends MPI.
bool IsMpiSetup(std::string_view name);

}  // namespace flip::analysis
