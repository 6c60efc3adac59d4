// flip graph: the static call graph of a program and its libraries.

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>

#include "analysis/graph/requested_graph.h"
#include "base/programs/process.h"
#include "base/programs/warning.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/named_profile.h"
#include "cli/options/option_kinds.h"
#include "report/files/output_file.h"
#include "report/graph/graph_formats.h"

namespace flip::cli {
namespace {

namespace fs = std::filesystem;

struct GraphOptions : analysis::GraphRequest {
  std::string input;
  std::vector<std::string> profiles;
  std::string format;
  std::string output;
};

std::string ChooseFormat(const GraphOptions& options) {
  if (!options.format.empty()) return options.format;
  const std::string extension = fs::path(options.output).extension();
  if (EqualsIgnoringCase(extension, ".dot") || EqualsIgnoringCase(extension, ".gv")) return "dot";
  return options.output.empty() && isatty(STDOUT_FILENO) != 0 ? "text" : "metacg4";
}

void WriteGraph(const GraphOptions& options) {
  const std::string input =
      fs::exists(options.input) ? options.input : FindProgram(options.input).value_or(options.input);
  std::vector<analysis::GivenProfile> profiles;
  if (analysis::IsProfile(input)) profiles.push_back({input, LoadNamed(input).profile});
  for (const std::string& path : options.profiles) profiles.push_back({path, LoadNamed(path).profile});
  for (const analysis::GivenProfile& given : profiles) WarnOfUnreadFiles(given.profile);

  std::vector<std::string> notes;
  const analysis::CallGraph graph = analysis::RequestedGraph(options, input, profiles, notes);
  const std::string format = ChooseFormat(options);
  for (const std::string& note : notes) Warn(note);
  report::WriteOutput(options.output, [&](std::ostream& out) {
    if (format == "text") {
      report::WriteGraphSummary(graph, out);
      if (options.format.empty()) out << "To write the graph, add -o FILE.json or -o FILE.dot\n";
    } else if (format == "dot") {
      report::WriteDot(graph, out);
    } else {
      const auto version = format == "metacg2" ? report::MetaCgVersion::k2 : report::MetaCgVersion::k4;
      report::WriteMetaCg(graph, version, FLIP_VERSION, out);
    }
  });
  if (report::IsStandardOutput(options.output)) return;
  report::WriteGraphSummary(graph, std::cout);
  std::cout << "Wrote " << Printable(options.output) << '\n';
}

}  // namespace

void AddGraphCommand(CLI::App& app) {
  const auto [command, options] =
      AddCommand(app, "graph", "Write the static call graph of a program and its libraries", WriteGraph);
  command.add_option("INPUT", options.input, "A program, a library, a profile or a MetaCG file")->required();
  AddRepeatedOption(command, "--profile", "PROFILE", options.profiles,
                    "Mark the calls that this profile shows as observed");
  AddRepeatedOption(command, "--library", "NAME", options.libraries,
                    "Also scan this library or plug-in, which has no sleds");
  command.add_flag("--all-libraries", options.all_libraries, "Scan every library, even the C library");
  CLI::Option* around = AddRepeatedOption(command, "--around", "FUNCTION", options.around,
                                          "Keep only this function, its callers and its callees");
  AddOption(command, "--depth", "N", options.depth, "How many calls --around reaches; the default is 1")
      ->needs(around);
  command.add_flag("--only-ran", options.only_ran, "Keep only the functions that ran in a profile");
  command.add_flag("--no-possible", options.no_possible, "Leave out the calls that are only possible");
  command.add_flag("--no-inlined", options.no_inlined,
                   "Leave out inlined calls, and functions that exist only inlined");
  AddChoice(command, "--format", {"metacg4", "metacg2", "dot", "text", "metacg", "json"}, options.format,
            "The default is dot for FILE.dot, else metacg4; metacg and json mean that too");
  AddOption(command, "-o,--output", "FILE", options.output, "Write the graph to this file");
}

}  // namespace flip::cli
