#include "report/text.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>
#include <ostream>
#include <vector>

#include "analysis/names.h"
#include "base/text.h"
#include "report/fields.h"
#include "report/terminal.h"
#include "report/text_table.h"

namespace flip::report {
namespace {

using analysis::FunctionId;
using analysis::NodeIndex;
using analysis::Profile;

// Unless all rows are asked for.
constexpr size_t kShownStacks = 8;
constexpr size_t kShownOuterFrames = 4;
constexpr size_t kShownInnerFrames = 12;

class TextWriter {
 public:
  TextWriter(const Profile& profile, const View& view, const TextLayout& layout, analysis::Sources& sources,
             std::ostream& out)
      : profile_(profile),
        view_(view),
        layout_(layout),
        sources_(sources),
        out_(out),
        table_(profile, sources, layout.columns) {}

  void Write() {
    WriteSummary();
    if (view_.tree) WriteTree();
    if (view_.callers_of) WriteFunction(*view_.callers_of);
    if (view_.callees_of && view_.callees_of != view_.callers_of) WriteFunction(*view_.callees_of);
    if (view_.callers_of) WriteEdges("Callers", *view_.callers_of, CallerRows(profile_, view_));
    if (view_.callees_of) WriteEdges("Callees", *view_.callees_of, CalleeRows(profile_, view_));
    if (!view_.tree && !view_.callers_of && !view_.callees_of) WriteFlat();
    if (const std::string legend = table_.Legend(); !legend.empty()) out_ << '\n' << legend;
    WriteStacks();
    WriteNotes();
    WriteNextCommand();
  }

 private:
  void Paragraph(const std::string& text) { out_ << Wrap(Printable(text), layout_.columns); }

  [[nodiscard]] std::string NameOf(FunctionId id, size_t margin) const {
    return ShortName(profile_.functions[id].name).Fit(layout_.columns - margin);
  }

  void WriteSummary() {
    const analysis::Process& first = profile_.processes.front();
    out_ << Abbreviate(Printable("Profile of " + absl::StrJoin(first.command, " ")), layout_.columns) << '\n';
    const std::optional<double> overhead = profile_.overhead.Estimate();
    Paragraph(absl::StrCat(
        FormatDuration(profile_.wall_ns), " wall, ", Counted(profile_.threads, "thread", "threads"),
        profile_.processes.size() > 1
            ? absl::StrCat(" in ", FormatCount(profile_.processes.size()), " processes")
            : "",
        profile_.samples > 0 ? ", " + Counted(profile_.samples, "sample", "samples") : ""));
    Paragraph(absl::StrCat("Estimated overhead ", overhead ? FormatPercent(*overhead) : "unknown",
                           " (target ", first.target ? FormatPercent(*first.target) : "off", ")",
                           profile_.overhead.startup_ns > profile_.overhead.program_ns / 100
                               ? ", and " + FormatDuration(profile_.overhead.startup_ns) + " to start"
                               : ""));
    if (!profile_.complete()) Paragraph(DescribeIncomplete(profile_));
    // Less than this is the loader and libc starting up, in every run.
    if (profile_.unattributed_ns() > profile_.total_ns() / 1000) {
      const double share =
          static_cast<double>(profile_.unattributed_ns()) / static_cast<double>(profile_.total_ns());
      Paragraph(absl::StrCat(FormatDuration(profile_.unattributed_ns()), " (", FormatPercent(share),
                             ") was spent waiting or outside any function"));
    }
  }

  void WriteTable(const std::vector<TextRow>& rows, size_t hidden, TextTable::Share share,
                  const char* if_none) {
    if (!rows.empty()) table_.Write(rows, share, out_);
    if (hidden > 0) {
      Paragraph(absl::StrCat("… and ", FormatCount(hidden), " more; ",
                             layout_.threshold > 0 ? "--threshold 0 " : "", "--limit 0 shows all"));
    } else if (rows.empty()) {
      Paragraph(view_.match.empty() ? if_none : absl::StrCat("Nothing here matches '", view_.match, "'."));
    }
  }

  void WriteFirstRows(std::vector<TextRow> rows, TextTable::Share share, const char* if_none) {
    const size_t all = rows.size();
    rows.resize(std::min(all, layout_.limit.value_or(all)));
    WriteTable(rows, all - rows.size(), share, if_none);
  }

  static constexpr const char* kNothingRan =
      "No function was recorded. `flip check PROGRAM` shows its sleds, and what a filter leaves of them.";

  void WriteFlat() {
    std::vector<TextRow> rows;
    for (const FunctionId id : FlatRows(profile_, view_))
      rows.push_back({id, &profile_.functions[id].figures});
    out_ << '\n';
    WriteFirstRows(std::move(rows), TextTable::Share::kOfSelf, kNothingRan);
  }

  // Keeps the heaviest nodes. A parent has no less time and a lower index than its child, so it stays too.
  void PruneTree(std::vector<NodeIndex>& nodes) const {
    const double least_ns = layout_.threshold * static_cast<double>(profile_.total_ns());
    std::erase_if(nodes, [&](NodeIndex i) {
      return static_cast<double>(profile_.nodes[i].figures.total_ns) < least_ns;
    });
    if (!layout_.limit || nodes.size() <= *layout_.limit) return;
    const auto rank = [&](NodeIndex i) { return std::pair(~profile_.nodes[i].figures.total_ns, i); };
    std::vector<NodeIndex> ranked = nodes;
    const auto first_hidden = ranked.begin() + static_cast<ptrdiff_t>(*layout_.limit);
    std::ranges::nth_element(ranked, first_hidden, {}, rank);
    // The way to the heaviest match stays, however long it is.
    NodeIndex match = analysis::kRootNode;
    for (const NodeIndex i : nodes) {
      if (!view_.match.empty() && (match == analysis::kRootNode || rank(i) < rank(match)) &&
          analysis::Matches(profile_.functions[profile_.nodes[i].function], view_.match)) {
        match = i;
      }
    }
    std::erase_if(nodes, [&](NodeIndex i) {
      const bool leads_to_match = i <= match && match < profile_.nodes[i].end;
      return !leads_to_match && rank(i) >= rank(*first_hidden);
    });
  }

  void WriteTree() {
    std::vector<NodeIndex> nodes = TreeRows(profile_, view_);
    const size_t all = nodes.size();
    PruneTree(nodes);
    std::vector<TextRow> rows;
    rows.reserve(nodes.size());
    for (const NodeIndex index : nodes) {
      const analysis::Node& node = profile_.nodes[index];
      rows.push_back({node.function, &node.figures, static_cast<uint16_t>(node.depth - 1), node.recursive});
    }
    out_ << '\n';
    WriteTable(rows, all - rows.size(), TextTable::Share::kOfTotal, "No call was timed or sampled.");
  }

  void WriteFunction(FunctionId id) {
    out_ << '\n';
    table_.Write(std::vector{TextRow{id, &profile_.functions[id].figures}}, TextTable::Share::kOfTotal, out_);
  }

  void WriteEdges(const std::string& title, FunctionId id, const std::vector<analysis::Edge>& edges) {
    out_ << '\n' << title << " of " << NameOf(id, Width(title + " of :")) << ":\n";
    std::vector<TextRow> rows;
    rows.reserve(edges.size());
    for (const analysis::Edge& edge : edges) rows.push_back({edge.neighbour, &edge.figures});
    WriteFirstRows(std::move(rows), TextTable::Share::kOfTotal, "None was seen.");
  }

  [[nodiscard]] std::string DescribeFrames(const std::vector<FunctionId>& frames) const {
    if (frames.empty()) return "  (stack not known)\n";
    const size_t shown = kShownOuterFrames + kShownInnerFrames;
    const size_t skipped = layout_.limit && frames.size() > shown + 1 ? frames.size() - shown : 0;
    std::string text;
    for (size_t i = 0; i < frames.size(); ++i) {
      if (i == kShownOuterFrames && skipped > 0) {
        absl::StrAppend(&text, "  … ", FormatCount(skipped), " frames\n");
        i += skipped;
      }
      absl::StrAppend(&text, "  ", NameOf(frames[i], 2), "\n");
    }
    return text;
  }

  // Threads in the same place are shown once.
  void WriteStacks() {
    struct Group {
      uint32_t pid;
      const analysis::Stack* stack;
      uint64_t others = 0;
    };
    std::vector<Group> groups;
    std::map<std::vector<FunctionId>, size_t> group_indices;
    for (const analysis::Process& process : profile_.processes) {
      for (const analysis::Stack& stack : process.stacks) {
        const auto [entry, is_new] = group_indices.try_emplace(stack.frames, groups.size());
        if (is_new) {
          groups.push_back({process.pid, &stack});
        } else {
          ++groups[entry->second].others;
        }
      }
    }
    const size_t shown = layout_.limit ? std::min(groups.size(), kShownStacks) : groups.size();
    for (const Group& group : std::span(groups).first(shown)) {
      out_ << '\n';
      Paragraph(absl::StrCat("Stack of thread ", group.stack->tid, " in process ", group.pid,
                             group.others > 0 ? " and of " + Counted(group.others, "other", "others") : "",
                             ", outermost first:"));
      out_ << DescribeFrames(group.stack->frames);
    }
    if (shown < groups.size()) {
      Paragraph(absl::StrCat("… and ", Counted(groups.size() - shown, "more stack", "more stacks"),
                             "; --limit 0 shows all"));
    }
  }

  void WriteNotes() {
    std::vector<std::string> lines;
    lines.reserve(profile_.warnings.size());
    for (const analysis::Warning& warning : profile_.warnings) {
      lines.push_back(
          absl::StrCat("Warning: ", warning.message,
                       warning.occurrences > 1 ? " (" + FormatCount(warning.occurrences) + " times)" : ""));
    }
    if (profile_.lost_events > 0) {
      lines.push_back(absl::StrCat("Warning: ", Counted(profile_.lost_events, "call was", "calls were"),
                                   " counted but not timed, as the recorder was busy or full"));
    }
    for (const std::string& note : sources_.Notes()) lines.push_back("Note: " + note);
    if (!lines.empty()) out_ << '\n';
    for (const std::string& line : lines) Paragraph(line);
  }

  // Not wrapped, so that it can be pasted.
  void WriteNextCommand() {
    const std::string& path = layout_.profile_path;
    const std::string profile = ShellWord(path.starts_with('-') ? "./" + path : path);
    const std::vector<FunctionId> heaviest = FlatRows(profile_, View{});
    out_ << "\nNext: flip ";
    if (heaviest.empty()) {
      out_ << "check " << ShellWord(profile_.processes.front().command.front());
    } else if (view_.callers_of || view_.callees_of) {
      out_ << "select " << profile << " --target 5% --tool scorep -o scorep.filter";
    } else if (view_.tree) {
      out_ << "report " << profile << " --callers "
           << ShellWord(analysis::UniqueName(profile_, heaviest.front()));
    } else {
      out_ << "report " << profile << " --tree";
    }
    out_ << '\n';
  }

  const Profile& profile_;
  const View& view_;
  const TextLayout& layout_;
  analysis::Sources& sources_;
  std::ostream& out_;
  TextTable table_;
};

}  // namespace

void WriteText(const Profile& profile, const View& view, const TextLayout& layout, analysis::Sources& sources,
               std::ostream& out) {
  TextWriter(profile, view, layout, sources, out).Write();
}

std::string DescribeIncomplete(const Profile& profile) {
  const analysis::Process* process = profile.Unfinished();
  if (process == nullptr) return profile.complete() ? "" : "The profile is incomplete: ranks are missing";
  const uint64_t others = std::ranges::count(profile.processes, false, &analysis::Process::complete) - 1;
  return absl::StrCat(
      "The profile is incomplete: process ", process->pid,
      process->ending == format::Ending::kSignal
          ? " was ended by " + EndingName(*process) + " after "
          : " is still running or was killed; its last snapshot was taken after ",
      FormatDuration(process->wall_ns),
      others > 0 ? ", and " + Counted(others, "other", "others") + " did not finish either" : "");
}

}  // namespace flip::report
