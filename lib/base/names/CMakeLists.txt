target_sources(flip_base PRIVATE cxx_name.cc demangle.cc fortran_names.cc large_stack.cc name_query.cc
  printer.cc spellings.cc)

# LLVM's demangler is a few headers and a small archive, and needs no other part of LLVM.
file(GLOB llvm_folders /usr/lib/llvm-*/lib /usr/lib64/llvm*/lib64)
list(SORT llvm_folders COMPARE NATURAL ORDER DESCENDING)
find_library(FLIP_LLVM_DEMANGLE libLLVMDemangle.a PATHS ${llvm_folders} DOC "Of LLVM 21 or later")
cmake_path(GET FLIP_LLVM_DEMANGLE PARENT_PATH llvm_folder)
cmake_path(SET llvm_include NORMALIZE ${llvm_folder}/../include)
# Since version 21 the caller can print nodes itself.
if(EXISTS ${llvm_include}/llvm/Demangle/Utility.h)
  file(STRINGS ${llvm_include}/llvm/Demangle/Utility.h llvm_print_hook REGEX "virtual void printLeft")
endif()
if(NOT llvm_print_hook)
  unset(FLIP_LLVM_DEMANGLE CACHE)
  message(FATAL_ERROR "FLIP needs the demangler of LLVM 21 or later: install llvm-22-dev or conda-forge's llvmdev, "
    "or set FLIP_LLVM_DEMANGLE to the path of libLLVMDemangle.a")
endif()
target_include_directories(flip_base SYSTEM PRIVATE ${llvm_include})
target_link_libraries(flip_base PRIVATE ${FLIP_LLVM_DEMANGLE})
