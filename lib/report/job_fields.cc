#include "report/job_fields.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <utility>

#include "report/fields.h"
#include "report/json/json_text.h"

namespace flip::report {
namespace {

using Value = std::optional<std::string>;

template <typename Number>
Value Whole(std::optional<Number> number) {
  return number ? Value(absl::StrCat(*number)) : std::nullopt;
}

Value Time(std::optional<uint64_t> ns) { return ns ? Value(Seconds(*ns)) : std::nullopt; }
Value Real(std::optional<double> number) { return number ? Value(JsonNumberOrNull(number)) : std::nullopt; }
Value If(bool known, Value value) { return known ? std::move(value) : std::nullopt; }

Fields SpreadFields(Value min, Value mean, Value max, const analysis::Spread& spread,
                    const analysis::Job& job) {
  return {{"min", std::move(min)},
          {"mean", std::move(mean)},
          {"max", std::move(max)},
          {"imbalance", Real(analysis::Imbalance(spread, job))},
          {"max_rank", If(spread.max > 0, absl::StrCat(spread.max_rank))}};
}

}  // namespace

Fields RankFields(const analysis::RankFigures& rank) {
  const analysis::Process& process = *rank.process;
  return {{"rank", absl::StrCat(rank.rank->number)},
          {"host", process.host, true},
          {"pid", absl::StrCat(process.pid)},
          {"ending", EndingName(process), true},
          {"abort_code", If(process.aborted(), absl::StrCat(process.abort_code))},
          {"finalized",
           If(process.mpi_state.has_value(), JsonBoolean(process.mpi_state == format::MpiState::kFinalized))},
          {"wall_s", Seconds(process.wall_ns)},
          {"mpi_s", Time(rank.mpi_ns)},
          {"outside_mpi_s", Time(rank.outside_mpi_ns)},
          {"max_resident_bytes", Whole(process.max_resident_bytes)},
          {"bytes_sent", Whole(rank.bytes_sent)},
          {"bytes_received", Whole(rank.bytes_received)}};
}

Fields MpiCallFields(const analysis::MpiCall& call, const analysis::Job& job) {
  using Kind = analysis::Calls::Kind;
  const analysis::Traffic traffic = call.traffic.value_or(analysis::Traffic{});
  const bool has_traffic = call.traffic.has_value();
  const bool has_ranks = !job.ranks.empty();
  return {{"name", call.name, true},
          {"calls", If(call.calls.kind != Kind::kUnknown, absl::StrCat(call.calls.count))},
          {"calls_exact", JsonBoolean(call.calls.kind == Kind::kExact)},
          {"time_s", Seconds(call.ns)},
          {"time", BasisName(call.time), true},
          {"min_s", If(has_ranks, Seconds(call.ns_by_rank.min))},
          {"mean_s", has_ranks ? Time(analysis::Mean(call.ns_by_rank, job)) : std::nullopt},
          {"max_s", If(has_ranks, Seconds(call.ns_by_rank.max))},
          {"imbalance", Real(analysis::Imbalance(call.ns_by_rank, job))},
          {"messages", If(has_traffic, absl::StrCat(traffic.calls))},
          {"bytes_sent", If(has_traffic, absl::StrCat(traffic.bytes_sent))},
          {"bytes_received", If(has_traffic, absl::StrCat(traffic.bytes_received))}};
}

Fields IterationFields(const analysis::Iterations& iterations) {
  return {{"count", absl::StrCat(iterations.count)},
          {"min_s", Seconds(iterations.min_ns)},
          {"mean_s", Seconds(iterations.total_ns / iterations.count)},
          {"max_s", Seconds(iterations.max_ns)}};
}

Fields TimeSpreadFields(const analysis::Spread& spread, const analysis::Job& job) {
  return SpreadFields(Seconds(spread.min), Seconds(analysis::Mean(spread, job)), Seconds(spread.max), spread,
                      job);
}

Fields CallSpreadFields(const analysis::Spread& spread, const analysis::Job& job) {
  const double mean = static_cast<double>(spread.sum) / static_cast<double>(job.ranks.size());
  return SpreadFields(absl::StrCat(spread.min), Real(mean), absl::StrCat(spread.max), spread, job);
}

std::string JsonMembers(const Fields& fields) {
  return absl::StrJoin(fields, ", ", [](std::string* text, const Field& field) {
    absl::StrAppend(text, "\"", field.name, "\": ",
                    field.value && field.is_text ? JsonString(*field.value) : field.value.value_or("null"));
  });
}

std::string CsvCells(const Fields& fields) {
  return absl::StrJoin(fields, ",", [](std::string* text, const Field& field) {
    if (field.value) text->append(field.is_text ? CsvCell(*field.value) : *field.value);
  });
}

}  // namespace flip::report
