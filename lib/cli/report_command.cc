// flip report: where did the time go?

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.h"
#include "cli/report.h"

namespace flip::cli {

void AddReportCommand(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App& command = *app.add_subcommand("report", "Show where the time went");
  command.add_option("PROFILE", options->profile, "A profile directory, or one process file")->required();
  command.add_option("--format", options->format, "The default is text")
      ->transform(CLI::IsMember({"text", "json", "csv", "html"}, CLI::ignore_case));
  command.add_option("-o,--output", options->output, "Write to this file")->type_name("FILE");
  CLI::Option* tree = command.add_flag("--tree", options->tree, "Show the call tree");
  CLI::Option* callers = command.add_option("--callers", options->callers, "Show who calls this function")
                             ->type_name("NAME")
                             ->excludes(tree);
  CLI::Option* callees = command.add_option("--callees", options->callees, "Show what this function calls")
                             ->type_name("NAME")
                             ->excludes(tree);
  CLI::Option* ranks = command.add_flag("--ranks", options->ranks, "Compare the ranks of a parallel job")
                           ->excludes(tree, callers, callees);
  CLI::Option* mpi =
      command.add_flag("--mpi", options->mpi, "Show the time in MPI, messages, memory and efficiency")
          ->excludes(tree, callers, callees, ranks);
  command.add_flag("--counters", options->counters, "Show resource usage and the counts of FLIP_METRICS")
      ->excludes(tree, callers, callees, ranks, mpi);
  command.add_option("--rank", options->rank, "Show only this rank")->type_name("NUMBER");
  command.add_option("--thread", options->thread, "Show only this thread of each process; the first is 0")
      ->type_name("NUMBER")
      ->excludes(mpi);
  command
      .add_option("--sort", options->sort, "The default is self for the flat profile, and otherwise total")
      ->transform(CLI::IsMember({"self", "total", "calls", "name", "imbalance"}, CLI::ignore_case));
  command
      .add_option("--match", options->match,
                  "Show only names that contain this text or match this shell pattern")
      ->type_name("PATTERN");
  command.add_option("-n,--limit", options->limit, "Rows of text: a screenful by default, and 0 for all")
      ->type_name("ROWS");
  command
      .add_option("--threshold", options->threshold,
                  "Show the tree nodes with at least this share of the time")
      ->type_name("PERCENT")
      ->needs(tree);
  command.callback([options] { Report(*options); });
}

}  // namespace flip::cli
