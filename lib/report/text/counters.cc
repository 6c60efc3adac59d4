#include "report/counters.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>
#include <string_view>

#include "analysis/counters/derived_metrics.h"
#include "base/text.h"
#include "report/text/grid.h"
#include "report/text/table.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using analysis::FunctionId;
using analysis::MetricBasis;
using analysis::MetricValues;

std::string Whole(double value) {
  constexpr double kLargest = 1e19;
  return value < kLargest ? FormatCount(static_cast<uint64_t>(std::round(value)))
                          : absl::StrFormat("%.3e", value);
}

std::string Amount(double value, std::string_view unit) {
  constexpr double kLongestNs = 1e19;
  if (unit == "s") return Amount(value * 1e9, "ns");
  if (unit == "ns") return FormatDuration(static_cast<uint64_t>(std::min(value, kLongestNs)));
  if (unit == "uJ") return absl::StrFormat("%.3f J", value / 1e6);
  if (unit == "bytes") return absl::StrFormat("%.1f MiB", value / (1 << 20));
  return unit == "%" ? FormatPercent(value / 100) : Whole(value);
}

class CountersText {
 public:
  CountersText(const analysis::Profile& profile, const View& view, const TextLayout& layout,
               std::ostream& out)
      : profile_(profile),
        totals_(profile.metrics),
        layout_(layout),
        view_(view),
        rows_(FlatRows(profile, view)),
        out_(out) {}

  void Write() {
    if (!profile_.complete()) Paragraph(DescribeIncomplete(profile_));
    WriteUsage();
    if (totals_.metrics.empty()) {
      out_ << '\n';
      return Paragraph(
          "The run counted no events. `flip run --metrics NAMES` does, and `flip check PROGRAM` "
          "lists what starts on a machine.");
    }
    out_ << "\nWhole run\n";
    WriteTotals(totals_.run);
    WriteRegions();
    for (size_t metric = 0; metric < totals_.metrics.size(); ++metric) {
      if (totals_.metrics[metric].basis == MetricBasis::kUnavailable) continue;
      view_.tree ? WritePaths(metric) : WriteFunctions(metric);
    }
    if (!view_.tree) WriteDerivedByFunction();
    WriteNotes();
  }

 private:
  void Paragraph(const std::string& text) { out_ << Wrap(Printable(text), layout_.columns); }

  void Line(const std::string& label, const std::string& value, const std::string& error = "") {
    constexpr size_t kLabelWidth = 40;
    const std::string shown = Abbreviate(Printable(label), kLabelWidth);
    out_ << absl::StrFormat("  %s%*s%22s%s\n", shown, static_cast<int>(kLabelWidth - Width(shown)), "", value,
                            error.empty() ? "" : " " + error);
  }

  std::string Marked(const std::string& value, MetricBasis basis) {
    used_[static_cast<size_t>(basis)] = true;
    if (basis == MetricBasis::kUnavailable) return "unavailable";
    return (basis == MetricBasis::kEstimated ? "~" : basis == MetricBasis::kPartial ? "*" : "") + value;
  }

  std::string CountCell(const analysis::Count& count, MetricBasis basis, size_t metric) {
    return Marked(Amount(count.value, totals_.metrics[metric].unit), totals_.BasisOf(basis, metric));
  }

  [[nodiscard]] std::string ErrorCell(const analysis::Count& count, size_t metric) const {
    return count.error > 0 ? "±" + Amount(*count.error, totals_.metrics[metric].unit) : "";
  }

  std::vector<std::string> CountCells(const MetricValues& counts, size_t metric) {
    return {CountCell(counts.self[metric], counts.self_basis, metric), ErrorCell(counts.self[metric], metric),
            CountCell(counts.total[metric], counts.total_basis, metric),
            ErrorCell(counts.total[metric], metric)};
  }

  static std::string ErrorOfDerived(const analysis::DerivedMetric& derived) {
    return derived.error > 0 ? absl::StrFormat("±%.3f", *derived.error) : "";
  }

  [[nodiscard]] std::string TimedCalls(FunctionId id) const {
    const analysis::Figures& figures = profile_.functions[id].figures;
    if (!profile_.functions[id].tier) return "-";
    return FormatCount(figures.timed_calls) +
           (figures.calls.count > figures.timed_calls ? " of " + FormatCount(figures.calls.count) : "");
  }

  // Returns how many rows it has cut off.
  size_t Shorten(std::vector<FunctionId>& rows) const {
    const size_t all = rows.size();
    rows.resize(std::min(all, layout_.limit.value_or(all)));
    return all - rows.size();
  }

  void WriteHidden(size_t hidden) {
    if (hidden > 0) Paragraph(absl::StrCat("… and ", FormatCount(hidden), " more; --limit 0 shows all"));
  }

  void WriteUsage() {
    if (!totals_.usage) return Paragraph("Resource usage is unavailable: an older FLIP wrote this profile.");
    Paragraph(absl::StrCat("Resource usage of ", Counted(profile_.processes.size(), "process", "processes"),
                           ", with all threads and FLIP itself"));
    for (const UsageRow& row : UsageRows(*totals_.usage, profile_.wall_ns))
      Line(row.label, Amount(row.value, row.unit));
  }

  void WriteTotals(const MetricValues& counts) {
    for (size_t metric = 0; metric < totals_.metrics.size(); ++metric)
      Line(totals_.metrics[metric].name, CountCell(counts.total[metric], counts.total_basis, metric),
           ErrorCell(counts.total[metric], metric));
    for (const analysis::DerivedMetric& derived : DeriveMetrics(totals_, counts)) {
      const std::string_view unit = derived.unit;
      Line(derived.label,
           Marked(absl::StrFormat("%.3f%s%s", derived.value, unit.empty() || unit == "%" ? "" : " ",
                                  derived.unit),
                  derived.basis),
           ErrorOfDerived(derived));
    }
  }

  void WriteRegions() {
    std::vector<FunctionId> regions = rows_;
    std::erase_if(regions, [&](FunctionId id) { return !IsUsersRegion(profile_.functions[id]); });
    std::ranges::stable_sort(regions, std::greater(),
                             [&](FunctionId id) { return totals_.functions[id].time_ns; });
    const size_t hidden = Shorten(regions);
    for (const FunctionId id : regions) {
      const MetricValues& counts = totals_.functions[id];
      out_ << '\n';
      Paragraph("Region " + profile_.functions[id].name);
      Line("Timed calls", TimedCalls(id));
      Line("Time on the longest thread", Marked(FormatDuration(counts.time_ns), counts.total_basis));
      WriteTotals(counts);
    }
    WriteHidden(hidden);
  }

  void WriteFunctions(size_t metric) {
    std::vector<FunctionId> rows = rows_;
    std::erase_if(rows,
                  [&](FunctionId id) { return totals_.functions[id].basis() == MetricBasis::kUnavailable; });
    if (rows.empty()) return;
    std::ranges::stable_sort(rows, std::greater(),
                             [&](FunctionId id) { return totals_.functions[id].self[metric].value; });
    const size_t hidden = Shorten(rows);

    Grid grid({"Self", "", "Total", "", "Timed calls"}, "Function");
    for (const FunctionId id : rows) {
      std::vector<std::string> cells = CountCells(totals_.functions[id], metric);
      cells.push_back(TimedCalls(id));
      grid.Add(std::move(cells), ShortName::Of(profile_.functions[id]));
    }
    WriteGrid(totals_.metrics[metric].name + " by function", grid, hidden);
  }

  // The heaviest paths that fit. A caller weighs as much as its callees, so it is among them.
  void WritePaths(size_t metric) {
    constexpr size_t kDeepestIndent = 24;
    const auto weight = [&](analysis::NodeIndex node) { return totals_.nodes[node].total[metric].value; };
    std::vector<analysis::NodeIndex> paths = CountedPaths(profile_, view_);
    const double least = view_.match.empty() ? layout_.threshold * totals_.run.total[metric].value : 0;
    std::erase_if(paths, [&](analysis::NodeIndex node) { return weight(node) <= 0 || weight(node) < least; });
    std::vector<analysis::NodeIndex> heaviest = paths;
    std::ranges::stable_sort(heaviest, std::greater(), weight);
    const size_t hidden = Shorten(heaviest);
    std::ranges::sort(heaviest);

    Grid grid({"Self", "", "Total", ""}, "Call path");
    for (const analysis::NodeIndex index : paths) {
      if (!std::ranges::binary_search(heaviest, index)) continue;
      const analysis::Node& node = profile_.nodes[index];
      grid.Add(CountCells(totals_.nodes[index], metric), ShortName::Of(profile_.functions[node.function]), "",
               std::min<size_t>(node.depth - 1, kDeepestIndent));
    }
    if (!paths.empty()) WriteGrid(totals_.metrics[metric].name + " by call path", grid, hidden);
  }

  void WriteDerivedByFunction() {
    std::vector<FunctionId> by_time = rows_;
    std::ranges::stable_sort(by_time, std::greater(),
                             [&](FunctionId id) { return totals_.functions[id].time_ns; });
    for (const analysis::DerivedMetric& of_run : DeriveMetrics(totals_, totals_.run)) {
      Grid grid({*of_run.unit != 0 ? of_run.unit : "Total", ""}, "Function");
      size_t rows = 0;
      for (const FunctionId id : by_time) {
        for (const analysis::DerivedMetric& derived : DeriveMetrics(totals_, totals_.functions[id])) {
          if (std::string_view(derived.key) != of_run.key || ++rows > layout_.limit.value_or(SIZE_MAX))
            continue;
          grid.Add({Marked(absl::StrFormat("%.3f", derived.value), derived.basis), ErrorOfDerived(derived)},
                   ShortName::Of(profile_.functions[id]));
        }
      }
      if (rows > 0) {
        WriteGrid(absl::StrCat(of_run.label, " by function, with its callees"), grid,
                  rows - std::min(rows, layout_.limit.value_or(rows)));
      }
    }
  }

  void WriteGrid(const std::string& title, const Grid& grid, size_t hidden) {
    out_ << '\n';
    Paragraph(title);
    grid.Write(layout_.columns, out_);
    WriteHidden(hidden);
  }

  void WriteNotes() {
    out_ << '\n';
    if (used_[static_cast<size_t>(MetricBasis::kEstimated)]) {
      Paragraph(
          "~ estimated: shared out by samples, or scaled up from a multiplexed counter's turns. ± is two "
          "standard deviations.");
    }
    if (used_[static_cast<size_t>(MetricBasis::kPartial)])
      Paragraph("* partial: counted for only a part of its events, calls, time or threads");
    if (!totals_.are_shared_out)
      Paragraph(
          "An older FLIP wrote this profile, so what was not timed counts for the timed function above it.");
    for (const analysis::Metric& metric : totals_.metrics) {
      if (metric.basis >= MetricBasis::kPartial)
        Paragraph(absl::StrCat(metric.name, " is ", MetricBasisName(metric.basis), ": ", metric.reason));
    }
    if (std::ranges::any_of(totals_.metrics, &analysis::Metric::whole_socket))
      Paragraph("Energy is that of whole sockets, whatever else ran on them. Each socket counts once.");
  }

  const analysis::Profile& profile_;
  const analysis::MetricTotals& totals_;
  const TextLayout& layout_;
  const View& view_;
  std::vector<FunctionId> rows_;
  std::ostream& out_;
  std::array<bool, 4> used_{};  // By MetricBasis.
};

}  // namespace

void WriteCountersText(const analysis::Profile& profile, const View& view, const TextLayout& layout,
                       std::ostream& out) {
  CountersText(profile, view, layout, out).Write();
}

}  // namespace flip::report
