#include "report/rows.h"

#include <utility>

#include "report/fields.h"

namespace flip::report {
namespace {

using analysis::Cell;
using analysis::CellIf;
using analysis::CellOf;
using analysis::Duration;
using analysis::TimeCell;

Fields SpreadFields(Cell min, Cell mean, Cell max, const analysis::Spread& spread, const analysis::Job& job) {
  return {{"min", std::move(min)},
          {"mean", std::move(mean)},
          {"max", std::move(max)},
          {"imbalance", CellOf(analysis::Imbalance(spread, job))},
          {"max_rank", CellIf(spread.max > 0, spread.max_rank)}};
}

}  // namespace

Fields FunctionFields(const analysis::Profile& profile, const analysis::Function& function,
                      analysis::Sources& sources) {
  const bool is_code = function.module && !function.is_region();
  const SourceLocation location = sources.Locate(function).value_or(SourceLocation{});
  Fields fields = {{"module", is_code ? profile.modules[*function.module].name : Cell()},
                   {"address", CellIf(is_code, function.address)},
                   {"file", CellIf(!location.file.empty(), location.file)},
                   {"line", CellIf(location.line != 0, location.line)},
                   {"tier", function.tier ? TierName(*function.tier) : Cell()},
                   {"tier_changes", function.tier_changes}};
  for (const analysis::FigureColumn& column : analysis::kFigureColumns) {
    if (column.shown == analysis::FigureColumn::Shown::kForFunctions)
      fields.push_back({column.name, column.value(function.figures)});
  }
  return fields;
}

Fields IterationFields(const analysis::Function& phase) {
  const analysis::Iterations& iterations = *phase.iterations;
  return {{"count", iterations.count},
          {"min_s", CellIf(phase.has_all_iterations(), Duration{iterations.min_ns})},
          {"mean_s", Duration{iterations.total_ns / iterations.count}},
          {"max_s", CellIf(phase.has_all_iterations(), Duration{iterations.max_ns})},
          {"min_at_most_s", Duration{iterations.min_ns}},
          {"max_at_least_s", Duration{iterations.max_ns}}};
}

Fields RankFields(const analysis::RankFigures& rank) {
  const analysis::Process& process = *rank.process;
  return {
      {"rank", rank.rank->number},
      {"host", process.host},
      {"pid", process.pid},
      {"ending", EndingName(process)},
      {"abort_code", CellIf(process.aborted(), process.abort_code)},
      {"finalized", CellIf(process.mpi_state.has_value(), process.mpi_state == format::MpiState::kFinalized)},
      {"wall_s", Duration{process.wall_ns}},
      {"mpi_s", TimeCell(rank.mpi_ns)},
      {"outside_mpi_s", TimeCell(rank.outside_mpi_ns)},
      {"max_resident_bytes", CellOf(process.max_resident_bytes)},
      {"bytes_sent", CellOf(rank.bytes_sent)},
      {"bytes_received", CellOf(rank.bytes_received)}};
}

Fields MpiCallFields(const analysis::MpiCall& call, const analysis::Job& job) {
  using Kind = analysis::Calls::Kind;
  const analysis::Traffic traffic = call.traffic.value_or(analysis::Traffic{});
  const bool has_traffic = call.traffic.has_value();
  const bool has_ranks = !job.ranks.empty();
  return {{"name", call.name},
          {"calls", CellIf(call.calls.kind != Kind::kUnknown, call.calls.count)},
          {"calls_exact", call.calls.kind == Kind::kExact},
          {"time_s", Duration{call.ns}},
          {"time", BasisName(call.time)},
          {"min_s", CellIf(has_ranks, Duration{call.ns_by_rank.min})},
          {"mean_s", has_ranks ? Duration{analysis::Mean(call.ns_by_rank, job)} : Cell()},
          {"max_s", CellIf(has_ranks, Duration{call.ns_by_rank.max})},
          {"imbalance", CellOf(analysis::Imbalance(call.ns_by_rank, job))},
          {"messages", CellIf(has_traffic, traffic.calls)},
          {"bytes_sent", CellIf(has_traffic, traffic.bytes_sent)},
          {"bytes_received", CellIf(has_traffic, traffic.bytes_received)}};
}

Fields TimeSpreadFields(const analysis::Spread& spread, const analysis::Job& job) {
  return SpreadFields(Duration{spread.min}, Duration{analysis::Mean(spread, job)}, Duration{spread.max},
                      spread, job);
}

Fields CallSpreadFields(const analysis::Spread& spread, const analysis::Job& job) {
  const double mean = static_cast<double>(spread.sum) / static_cast<double>(job.ranks.size());
  return SpreadFields(spread.min, mean, spread.max, spread, job);
}

Fields TableFields(const analysis::Profile& profile, const analysis::Table& table,
                   const analysis::Table::Row& row) {
  Fields fields;
  if (table.Has(format::kByRank)) fields.push_back({"rank", CellOf(row.key.rank)});
  if (table.Has(format::kByFunction))
    fields.push_back({"function", profile.functions[row.key.function].name});
  if (table.Has(format::kByPath)) fields.push_back({"path", profile.NamesOf(row.key.path)});
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const bool is_time = table.columns[i].unit == format::Unit::kNanoseconds;
    fields.push_back({table.columns[i].name, is_time ? TimeCell(row.values[i]) : Cell(row.values[i])});
  }
  return fields;
}

}  // namespace flip::report
