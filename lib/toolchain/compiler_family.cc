#include "toolchain/compiler_family.h"

#include <filesystem>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace flip::toolchain {
namespace {

// Empty if the compiler refuses the question.
std::string Ask(const CompilerCall& call, const Words& question) {
  Words command = call.compiler;
  command.insert(command.end(), call.wrapper_choices.begin(), call.wrapper_choices.end());
  command.insert(command.end(), question.begin(), question.end());
  return OutputOf(command).value_or("");
}

std::string MacrosUnder(const CompilerCall& call, Words flags) {
  flags.insert(flags.end(), {"-dM", "-E", "-x", "c", "/dev/null"});
  return Ask(call, flags);
}

std::optional<CompilerFamily> FamilyByName(const std::filesystem::path& path) {
  const std::string name = path.filename();
  if (name.starts_with("mpi")) return std::nullopt;  // Its compiler can be changed.
  if (name.starts_with("nvcc")) return CompilerFamily::kNvcc;
  if (name.starts_with("hipcc")) return CompilerFamily::kHipcc;
  if (HasPart(name, "clang")) return CompilerFamily::kClang;
  if (HasPart(name, "flang")) return CompilerFamily::kFlang;
  if (HasPart(name, "gcc") || HasPart(name, "g++") || HasPart(name, "gfortran")) return CompilerFamily::kGcc;
  return std::nullopt;
}

}  // namespace

CompilerFamily FamilyOf(const CompilerCall& call) {
  const std::string& name = call.compiler.back();
  if (const auto family = FamilyByName(std::filesystem::canonical(RequireProgram(name)))) return *family;
  if (const auto family = FamilyByName(name)) return *family;

  const std::string version = Ask(call, {"--version"});
  if (HasPart(version, "Cuda compilation tools")) return CompilerFamily::kNvcc;
  if (HasPart(version, "HIP version")) return CompilerFamily::kHipcc;
  if (HasPart(version, "Free Software Foundation")) return CompilerFamily::kGcc;
  if (HasPart(version, "flang version")) return CompilerFamily::kFlang;
  // Some vendors' builds of Clang give another name.
  if (HasPart(version, "clang version") ||
      HasPart(MacrosUnder(call, {"--start-no-unused-arguments"}), "__clang__"))
    return CompilerFamily::kClang;
  throw Error(
      name +
      " does not run Clang, Flang, GCC or gfortran, so it cannot make sleds; build with one of them "
      "(behind an MPI wrapper, set OMPI_CC, OMPI_CXX and OMPI_FC, or MPICH_CC, MPICH_CXX and MPICH_FC)");
}

std::string MajorVersionOf(const CompilerCall& call) {
  const std::string version = Ask(call, {"-dumpversion"});
  std::string major = version.substr(0, version.find_first_not_of("0123456789"));
  if (major.empty())
    throw Error(call.compiler.back() + " -dumpversion gives no version; check that the compiler runs");
  return major;
}

bool AcceptsXrayShared(const CompilerCall& call) {
  return !MacrosUnder(call, {"-fxray-instrument", "-fxray-shared", "-fPIC"}).empty();
}

}  // namespace flip::toolchain
