// What the run has asked of GPUs: in short above the flat profile, and in full with --gpu.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <ostream>
#include <span>

#include "base/text.h"
#include "report/device_rows.h"
#include "report/findings/device_wording.h"
#include "report/text/page.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

class DeviceText {
 public:
  explicit DeviceText(const TextPage& page) : page_(page), profile_(page.profile) {}

  void WriteSummary() {
    constexpr size_t kKernels = 5;
    constexpr size_t kWaits = 3;
    WriteFindings(/*all=*/false);
    WriteKernels(kKernels, /*with_all_callers=*/false);
    WriteWaits(kWaits);
    WriteLegend();
  }

  void WriteAll() {
    const size_t limit = page_.layout.limit.value_or(SIZE_MAX);
    WriteFindings(/*all=*/true);
    WriteDevices(limit);
    WriteKernels(limit, /*with_all_callers=*/true);
    WriteCopies(limit);
    WriteWaits(limit);
    WriteIdle(limit);
    WriteLegend();
  }

 private:
  using WorkFigures = analysis::WorkFigures;
  using WorkGroup = analysis::WorkGroup;

  static constexpr size_t kNameWidth = 40;

  [[nodiscard]] std::string NameOf(analysis::FunctionId id, size_t width = kNameWidth) const {
    return ShortName::Of(profile_.functions[id]).Fit(width);
  }

  [[nodiscard]] std::string TextOf(const Phrase& part) const {
    if (const auto* code = std::get_if<phrase::Code>(&part)) return code->text;
    if (const auto* time = std::get_if<phrase::Time>(&part)) return FormatDuration(time->ns);
    if (const auto* function = std::get_if<phrase::Function>(&part)) return NameOf(function->id);
    if (const auto* share = std::get_if<phrase::Share>(&part))
      return absl::StrFormat("%.1f%%", 100 * share->part / share->whole);
    return std::get<std::string>(part);
  }

  // The tables below tell the heaviest kernel and the longest wait.
  void WriteFindings(bool all) const {
    page_.out << '\n';
    for (const analysis::DeviceFinding& finding : analysis::DeviceFindings(profile_)) {
      if (!all && (std::holds_alternative<analysis::findings::HeaviestKernel>(finding) ||
                   std::holds_alternative<analysis::findings::DeviceWaits>(finding)))
        continue;
      const Statement words = WordsOfDevices(finding);
      std::string text = TextOf(words.figure.value_or(""));
      absl::StrAppend(&text, words.is_estimate ? absl::StrCat(" (", words.how, ") ") : " ");
      for (const Phrase& part : words.sentence) text += TextOf(part);
      page_.Paragraph(text);
    }
    if (const uint64_t dropped = profile_.device_use.dropped_records; dropped > 0) {
      page_.Paragraph(absl::StrCat(Counted(dropped, "record of the device was", "records of the device were"),
                                   " dropped. That work is counted, and its time is estimated."));
    }
  }

  std::string Marked(const std::string& figure, bool is_measured) {
    has_estimates_ |= !is_measured;
    return figure + (is_measured ? " " : "~");
  }

  std::string CountCell(const WorkFigures& figures) {
    return Marked(FormatCount(figures.count), !figures.count_is_estimated);
  }

  std::string TimeCell(const WorkFigures& figures) {
    const std::optional<uint64_t> ns = analysis::DeviceTime(figures);
    return ns ? Marked(FormatDuration(*ns), analysis::IsMeasured(figures)) : "n/a ";
  }

  static std::string ErrorCell(const WorkFigures& figures) {
    const uint64_t ns = analysis::DeviceTimeError(figures).value_or(0);
    return ns > 0 ? "±" + FormatDuration(ns) : "";
  }

  static std::string FailedTag(const WorkFigures& figures) {
    return figures.failed > 0 ? absl::StrCat("(", FormatCount(figures.failed), " failed)") : "";
  }

  // The two names share the room that `figures_width` leaves.
  [[nodiscard]] ShortName Pair(const ShortName& first, const std::string& link, const ShortName& second,
                               size_t figures_width) const {
    constexpr size_t kLeastWidth = 24;
    const size_t taken = figures_width + Width(link);
    const size_t room = std::max(page_.layout.columns, taken + kLeastWidth) - taken;
    const std::string start = first.Fit(room - Width(second.Fit(room / 2)));
    return ShortName::OfText(start + link + second.Fit(room - Width(start)));
  }

  void Section(const std::string& title, const Grid& grid, size_t rows, size_t limit) const {
    if (rows == 0) return;
    page_.out << '\n';
    page_.Paragraph(title + ":");
    grid.Write(page_.layout.columns, page_.out);
    if (rows <= limit) return;
    page_.Paragraph(absl::StrCat("… and ", FormatCount(rows - limit), " more; ",
                                 page_.view.gpu ? "--limit 0 shows all" : "--gpu shows them"));
  }

  void WriteDevices(size_t limit) {
    const std::vector<analysis::Device>& devices = profile_.device_use.devices;
    Grid grid({"busy%", "busy ", "error", "of"}, "device");
    const auto add = [&](const analysis::DeviceLoad& load, const std::string& name) {
      grid.Add({ShareCell(std::min(load.busy_ns, load.active_ns), load.active_ns),
                load.share() ? Marked(FormatDuration(load.busy_ns), load.is_measured) : "n/a ",
                load.error_ns > 0 ? "±" + FormatDuration(load.error_ns) : "", FormatDuration(load.active_ns)},
               ShortName::OfText(name));
    };
    for (const analysis::Device& device : First(devices, limit)) {
      const analysis::DeviceLoad load = analysis::LoadOf(device);
      std::string name = DeviceTitle(device);
      if (profile_.processes.size() > 1)
        absl::StrAppend(&name, " on ", device.host, load.is_shared ? ", shared by " : ", ", UsersOf(device));
      add(load, name);
      if (device.users.size() == 1) continue;
      for (const analysis::DeviceUser& user : First(device.users, limit))
        add(analysis::LoadOf(user),
            user.rank ? absl::StrCat("  rank ", *user.rank) : absl::StrCat("  process ", user.pid));
    }
    Section("Devices, from their first work to their last", grid, devices.size(), limit);
  }

  template <typename Item>
  static std::span<const Item> First(const std::vector<Item>& items, size_t limit) {
    return std::span(items).first(std::min(limit, items.size()));
  }

  void WriteKernels(size_t limit, bool with_all_callers) {
    const std::vector<WorkGroup> all = analysis::Kernels(profile_);
    const uint64_t all_ns = analysis::SumOf(all).covered_ns;
    const std::vector<WorkGroup> kernels = WorkRows(profile_, page_.view, all);
    Grid grid = with_all_callers
                    ? Grid({"share", "time ", "error", "launches ", "each"}, "kernel, and who launched it")
                    : Grid({"share", "time ", "launches "}, "kernel, and who launched it");
    const auto add = [&](const WorkFigures& figures, const ShortName& name) {
      const std::optional<uint64_t> ns = analysis::DeviceTime(figures);
      std::vector<std::string> cells = {ShareCell(ns.value_or(0), all_ns), TimeCell(figures),
                                        CountCell(figures)};
      if (with_all_callers) {
        cells.insert(cells.begin() + 2, ErrorCell(figures));
        cells.push_back(ns && figures.count > 0 ? FormatDuration(*ns / figures.count) : "");
      }
      grid.Add(cells, name, FailedTag(figures));
    };
    for (const WorkGroup& kernel : First(kernels, limit)) {
      const size_t callers = kernel.by_caller.size();
      if (with_all_callers) {
        add(kernel.figures, ShortName(kernel.name));
      } else {
        add(kernel.figures, Pair(ShortName(kernel.name), callers > 1 ? " mostly from " : " from ",
                                 ShortName::Of(profile_.functions[kernel.by_caller.front().caller]), 29));
        continue;
      }
      for (const WorkGroup& part : First(kernel.by_caller, limit)) {
        const ShortName caller =
            Pair(ShortName::OfText(""), "  from ", ShortName::Of(profile_.functions[part.caller]), 46);
        callers > 1 ? add(part.figures, caller) : grid.Add({"", "", "", "", ""}, caller);
      }
    }
    Section("Kernels, by their time on the device", grid, kernels.size(), limit);
  }

  void WriteCopies(size_t limit) {
    const std::vector<WorkGroup> copies = WorkRows(profile_, page_.view, analysis::CopiesByCaller(profile_));
    Grid grid({"time ", "error", "count ", "bytes"}, "kind, and who asked for it");
    for (const WorkGroup& copy : First(copies, limit)) {
      grid.Add({TimeCell(copy.figures), ErrorCell(copy.figures), CountCell(copy.figures),
                FormatBytes(copy.figures.bytes)},
               Pair(ShortName::OfText(WorkKindName(copy.kind)), ", by ",
                    ShortName::Of(profile_.functions[copy.caller]), 39),
               FailedTag(copy.figures));
    }
    Section("Copies, by their time on the device", grid, copies.size(), limit);
  }

  void WriteWaits(size_t limit) const {
    const std::vector<WorkGroup> waits = WorkRows(profile_, page_.view, analysis::WaitsByCaller(profile_));
    Grid grid({"waited", "calls"}, "function, and for what");
    for (const WorkGroup& wait : First(waits, limit)) {
      grid.Add({FormatDuration(wait.figures.waiting_ns), FormatCount(wait.figures.blocking)},
               Pair(ShortName::Of(profile_.functions[wait.caller]), " in ", ShortName(wait.name), 20));
    }
    Section("The host's measured waits for the device", grid, waits.size(), limit);
  }

  void WriteIdle(size_t limit) {
    uint64_t all_ns = 0;
    for (const analysis::DeviceIdle& idle : profile_.device_use.idle)
      analysis::AddSaturating(all_ns, idle.ns);
    const std::vector<analysis::DeviceIdle> rows = IdleRows(profile_, page_.view);
    Grid grid({"share", "time", "samples"}, "function");
    for (const analysis::DeviceIdle& idle : First(rows, limit)) {
      const ShortName name = ShortName::Of(profile_.functions[idle.function]);
      const bool stands_alone = idle.caller == idle.function || idle.caller == analysis::kUnknownCallers;
      grid.Add(
          {ShareCell(idle.ns, all_ns), FormatDuration(idle.ns), FormatCount(idle.samples)},
          stands_alone ? name : Pair(name, " under ", ShortName::Of(profile_.functions[idle.caller]), 26));
    }
    Section(analysis::LoadOf(profile_.device_use.devices).is_shared
                ? "What each process ran while it had no work on the device, sampled"
                : "What the host ran while the device was idle, sampled",
            grid, rows.size(), limit);
  }

  void WriteLegend() const {
    if (has_estimates_) page_.Paragraph("~ on a device: estimated from the part that was timed");
  }

  const TextPage& page_;
  const analysis::Profile& profile_;
  bool has_estimates_ = false;
};

}  // namespace

void WriteDevices(const TextPage& page) {
  if (page.profile.device_use.devices.empty()) return;
  page.view.gpu ? DeviceText(page).WriteAll() : DeviceText(page).WriteSummary();
}

}  // namespace flip::report
