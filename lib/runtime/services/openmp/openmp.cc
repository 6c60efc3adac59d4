#include "runtime/hooks/service.h"

namespace flip::runtime {

// It needs no hooks: the program's OpenMP runtime calls gomp.cc or ompt.cc.
constinit Service openmp_service;

}  // namespace flip::runtime
