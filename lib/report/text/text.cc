#include "report/text/text.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <ostream>
#include <vector>

#include "analysis/ranks/balance.h"
#include "analysis/run/names/lookup.h"
#include "report/lines.h"
#include "report/text/page.h"
#include "report/text/table.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using analysis::FunctionId;
using analysis::NodeIndex;
using analysis::Profile;

class TextWriter {
 public:
  TextWriter(const Profile& profile, const View& view, const TextLayout& layout, analysis::Sources& sources,
             std::ostream& out)
      : profile_(profile),
        view_(view),
        layout_(layout),
        sources_(sources),
        out_(out),
        page_{profile, view, layout, TextTable(profile, sources, layout.columns), out} {}

  void Write() {
    WriteHeading(page_);
    if (view_.tree) WriteTree();
    if (view_.callers_of) WriteFunction(*view_.callers_of);
    if (view_.callees_of && view_.callees_of != view_.callers_of) WriteFunction(*view_.callees_of);
    if (view_.callers_of) WriteEdges("Callers", *view_.callers_of, CallerRows(profile_, view_));
    if (view_.callees_of) WriteEdges("Callees", *view_.callees_of, CalleeRows(profile_, view_));
    if (view_.lines != nullptr) WriteLines(page_, *view_.lines);
    if (view_.ranks) WriteRanks(page_);
    if (view_.mpi) WriteMpi(page_);
    const bool shows_all_functions = !view_.callers_of && !view_.callees_of && !view_.ranks && !view_.mpi &&
                                     !view_.gpu && view_.table == nullptr && view_.lines == nullptr;
    if (view_.gpu || (shows_all_functions && !view_.tree)) WriteDevices(page_);
    if (shows_all_functions && !view_.tree) WriteFlat();
    if (const std::string legend = page_.table.Legend(); !legend.empty()) out_ << '\n' << legend;
    if (shows_all_functions && !view_.tree) WriteOffCore(page_);
    if (shows_all_functions) WritePhases(page_);
    for (const analysis::Table& table : profile_.tables) {
      if (shows_all_functions || &table == view_.table) WriteServiceTable(page_, table);
    }
    WriteStacks(page_);
    WriteNotes();
    WriteNextCommand();
  }

 private:
  void Paragraph(const std::string& text) const { page_.Paragraph(text); }

  [[nodiscard]] std::string NameOf(FunctionId id, size_t margin) const {
    return ShortName::Of(profile_.functions[id]).Fit(layout_.columns - margin);
  }

  void WriteTable(const std::vector<TextRow>& rows, size_t hidden, TextTable::Share share,
                  const char* if_none) {
    if (!rows.empty()) page_.table.Write(rows, share, out_);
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
  static constexpr const char* kNothingRanWhileOn =
      "No function ran while recording was on. `flip ctl PID on` switches it on in a running program.";

  [[nodiscard]] const char* WhyNothingRan() const {
    if (profile_.scope.thread.value_or(0) > 0) return "This thread was not seen in any function.";
    return profile_.Leader().unrecorded.paused_ns > 0 ? kNothingRanWhileOn : kNothingRan;
  }

  void WriteFlat() {
    std::vector<TextRow> rows;
    for (const FunctionId id : FlatRows(profile_, view_))
      rows.push_back({id, &profile_.functions[id].figures});
    out_ << '\n';
    WriteFirstRows(std::move(rows), TextTable::Share::kOfSelf, WhyNothingRan());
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
    page_.table.Write(std::vector{TextRow{id, &profile_.functions[id].figures}}, TextTable::Share::kOfTotal,
                      out_);
  }

  void WriteEdges(const std::string& title, FunctionId id, const std::vector<analysis::Edge>& edges) {
    out_ << '\n' << title << " of " << NameOf(id, Width(title + " of :")) << ":\n";
    std::vector<TextRow> rows;
    rows.reserve(edges.size());
    for (const analysis::Edge& edge : edges)
      rows.push_back({edge.neighbour, &edge.figures, 0, title == "Callers" && edge.is_recursive});
    WriteFirstRows(std::move(rows), TextTable::Share::kOfTotal, "None was seen.");
    std::string clones;
    for (const FunctionId clone : analysis::ClonesOf(profile_, id))
      absl::StrAppend(&clones, clones.empty() ? "" : "; ", analysis::UniqueName(profile_, clone));
    if (!clones.empty())
      Paragraph("The compiler made several forms of it. These ran too, and are not included: " + clones);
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
    for (const std::string& note : NotesOnSources(view_, sources_)) lines.push_back("Note: " + note);
    if (!lines.empty()) out_ << '\n';
    for (const std::string& line : lines) Paragraph(line);
  }

  // The options of the report that is likely to be wanted after this one.
  [[nodiscard]] std::string NextView(FunctionId heaviest) const {
    if (view_.ranks && analysis::KnowsMpiTime(profile_)) return "--mpi";
    if (view_.tree) return "--callers " + ShellWord(analysis::UniqueName(profile_, heaviest));
    if (!profile_.device_use.devices.empty() && !view_.gpu) return "--gpu";
    if (profile_.job.ranks.size() < 2) return "--tree";
    if (!view_.ranks && !view_.mpi) return "--ranks";
    return absl::StrCat("--rank ", analysis::Slowest(analysis::FiguresByRank(profile_)).rank->number,
                        " --tree");
  }

  // Not wrapped, so that it can be pasted.
  void WriteNextCommand() {
    const std::string& path = layout_.profile_path;
    const std::string profile = ShellWord(path.starts_with('-') ? "./" + path : path);
    const std::vector<FunctionId> heaviest = FlatRows(profile_, View{});
    out_ << "\nNext: flip ";
    if (heaviest.empty() && profile_.scope.thread.value_or(0) > 0) {
      out_ << "report " << profile;
    } else if (heaviest.empty()) {
      out_ << "check " << ShellWord(profile_.Leader().command.front());
    } else if (view_.callers_of || view_.callees_of) {
      out_ << "select " << profile << " --target 5% --tool scorep -o scorep.filter";
    } else {
      out_ << "report " << profile;
      if (profile_.scope.rank) out_ << " --rank " << *profile_.scope.rank;
      if (profile_.scope.thread) out_ << " --thread " << *profile_.scope.thread;
      out_ << ' ' << NextView(heaviest.front());
    }
    out_ << '\n';
  }

  const Profile& profile_;
  const View& view_;
  const TextLayout& layout_;
  analysis::Sources& sources_;
  std::ostream& out_;
  TextPage page_;
};

}  // namespace

void WriteText(const Profile& profile, const View& view, const TextLayout& layout, analysis::Sources& sources,
               std::ostream& out) {
  TextWriter(profile, view, layout, sources, out).Write();
}

}  // namespace flip::report
