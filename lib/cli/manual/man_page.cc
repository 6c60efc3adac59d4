#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <ostream>

#include "cli/manual/manual.h"

namespace flip::cli {
namespace {

constexpr const char* kOpening = R"(.nh
.ad l
.SH NAME
flip \- profile a program within an overhead target
.SH SYNOPSIS
.nf
\fBflip cc\fR \fICOMPILER ARGS\fR...
\fBflip run\fR [\fIOPTIONS\fR] \fB\-\-\fR \fIPROGRAM ARGS\fR...
\fBflip report\fR [\fIOPTIONS\fR] \fIPROFILE\fR
\fBflip\fR \fICOMMAND\fR \fB\-\-help\fR
.fi
.SH DESCRIPTION
FLIP profiles C, C++ and Fortran programs that were built with sleds.
It counts every call exactly, times as many functions as the overhead target pays for, and samples the rest.
From that one run it also writes filters for Score\-P and other tools.
)";

constexpr const char* kClosing = R"(.SH ENVIRONMENT
A variable in brackets after an option has the same effect as that option, also on a program that links or preloads
.IR libflip.so .
.SH EXIT STATUS
2 after an error of FLIP's own.
.B flip cc
and
.B flip run
become the program that they start, and so end with its status.
.SH EXAMPLES
.nf
flip cc clang++ \-O2 \-g app.cc \-o app
flip run \-\-target 3% \-\- ./app
flip report app.flip
flip select app.flip \-\-tool scorep \-\-target 5% \-o app.filter
.fi
.SH SEE ALSO
The whole manual is in
.I share/doc/flip\-profiler
of the installation.
)";

// The mark in front keeps groff from taking a line that starts with a dot for a command.
std::string Roff(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(
                     text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n", "\n\\&"}});
}

std::string Bold(const std::string& text) { return "\\fB" + Roff(text) + "\\fR"; }

std::string Value(const Parameter& parameter) {
  if (!parameter.choices.empty()) return Bold(absl::StrJoin(parameter.choices, " | "));
  return "\\fI" + Roff(parameter.value) + (parameter.is_command_line ? " ARGS" : "") + "\\fR";
}

void WriteParameters(const Command& command, std::ostream& out) {
  for (const Parameter& positional : command.positionals)
    out << ".TP\n" << Value(positional) << '\n' << Roff(positional.description) << '\n';
  for (const Parameter& option : command.options) {
    if (option.flags.back() == "--help") continue;
    out << ".TP\n" << Bold(absl::StrJoin(option.flags, ", "));
    out << (option.value.empty() ? "" : " " + Value(option)) << '\n' << Roff(option.description) << '\n';
  }
}

void WriteCommand(const Command& command, const std::string& name, std::ostream& out) {
  out << ".SS " << Roff(name) << '\n' << Roff(command.description) << ".\n.PP\n" << Bold(name);
  if (command.options.size() > 1) out << " [\\fIOPTIONS\\fR]";
  for (const Parameter& positional : command.positionals) {
    const std::string value = Value(positional) + (positional.repeats ? "..." : "");
    out << ' ' << (positional.required ? value : "[" + value + "]");
  }
  out << (command.commands.empty() ? "\n" : " \\fICOMMAND\\fR\n");
  WriteParameters(command, out);
  if (!command.footer.empty()) out << ".PP\n.nf\n" << Roff(command.footer) << "\n.fi\n";
  for (const Command& inner : command.commands) WriteCommand(inner, name + " " + inner.name, out);
}

}  // namespace

void WriteManPage(const Command& flip, std::ostream& out) {
  out << R"(.TH FLIP 1 "" "FLIP )" FLIP_VERSION R"(" "User Commands")" << '\n' << kOpening;
  WriteParameters(flip, out);
  out << ".SH COMMANDS\n";
  for (const Command& command : flip.commands) WriteCommand(command, flip.name + " " + command.name, out);
  out << kClosing;
}

}  // namespace flip::cli
