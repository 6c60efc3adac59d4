#include "base/names/fortran_names.h"

#include <array>

#include "base/names/demangle.h"
#include "base/text.h"

namespace flip {
namespace {

struct Form {
  std::string_view start;
  std::string_view middle;
  std::string_view end;
  bool module_is_last = false;
};

constexpr std::array<Form, 7> kForms = {{
    {"__", "_MOD_", ""},   // gfortran
    {"__", "_NMOD_", ""},  // IBM XL
    {"_QM", "P", ""},      // Flang
    {"", "_mp_", "_"},     // Intel
    {"", "_MP_", "_"},     // The same, in a program that writes capitals
    {"", ".", "_"},        // Score-P with Intel's compiler
    {"", "$", "_", true},  // Cray
}};

// A wildcard may stand for what a form starts or ends with.
std::optional<std::string> InForm(std::string_view text, const Form& form) {
  if (text.starts_with(form.start)) {
    text.remove_prefix(form.start.size());
  } else if (!text.starts_with('*') || form.middle.size() == 1) {
    return std::nullopt;
  }
  if (text.ends_with(form.end)) {
    text.remove_suffix(form.end.size());
  } else if (!text.ends_with('*')) {
    return std::nullopt;
  }
  const size_t middle = text.find(form.middle);
  if (middle == std::string_view::npos || middle == 0 || middle + form.middle.size() == text.size())
    return std::nullopt;
  const std::string before(text.substr(0, middle));
  const std::string after(text.substr(middle + form.middle.size()));
  return form.module_is_last ? after + "::" + before : ReplaceAll(before, ".", "::") + "::" + after;
}

}  // namespace

std::optional<std::string> ModuleProcedure(std::string_view spelling) {
  // Flang also writes submodules and hosts.
  if (spelling.starts_with("_Q")) {
    if (std::string name = Demangle(spelling); name != spelling) return name;
  }
  for (const Form& form : kForms) {
    if (std::optional<std::string> name = InForm(spelling, form)) return name;
  }
  return std::nullopt;
}

}  // namespace flip
