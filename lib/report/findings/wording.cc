#include "report/findings/wording.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "report/fields.h"
#include "report/findings/device_wording.h"
#include "report/text/terminal.h"
#include "report/trace/notes.h"
#include "report/trace/waits.h"

namespace flip::report {
namespace {

namespace findings = analysis::findings;
using analysis::Basis;
using phrase::Time;

class Wording {
 public:
  explicit Wording(const analysis::Profile& profile) : profile_(profile) {}

  void operator()(const findings::Heaviest& heaviest) {
    if (heaviest.functions.empty()) return Say("No time was recorded in any function.");
    const analysis::FunctionId first = heaviest.functions.front();
    Headline(OfAllTime(FiguresOf(first).self_ns), FiguresOf(first).self_time);
    Say("of the time is spent in ", phrase::Function{first});
    if (heaviest.first_is_clear) {
      Say(" itself, the heaviest function.");
    } else {
      Say(" itself. Within the error of sampling, ", phrase::Function{heaviest.functions[1]},
          " is as heavy.");
    }
    if (const size_t count = heaviest.functions.size(); count > 1)
      Say(absl::StrCat(" The ", count, " heaviest take "), OfAllTime(heaviest.self_ns), " together.");
  }

  void operator()(const findings::Imbalance& worst) {
    const Basis basis = FiguresOf(worst.function).self_time;
    const uint64_t excess_ns = worst.most_ns - worst.mean_ns;
    const double percent = 100 * static_cast<double>(excess_ns) / std::max<double>(worst.mean_ns, 1);
    Headline("+" + FormatCount(std::llround(percent)) + "%", basis);
    Say("The worst imbalance is in ", phrase::Function{worst.function}, absl::StrCat(": rank ", worst.rank));
    Say(" spends ", Time{worst.most_ns, basis}, " there, against a mean of ", Time{worst.mean_ns, basis});
    Say(". Evening it out would save at most ", Time{excess_ns, basis}, ".");
  }

  void operator()(const findings::MpiTime& mpi) {
    Headline(phrase::Share{mpi.share}, mpi.basis);
    Say("of the wall time is spent in MPI");
    if (!mpi.longest_call.empty()) Say(", the largest part in ", phrase::Code{Printable(mpi.longest_call)});
    Say(".");
    if (mpi.efficiency) Say(" The parallel efficiency is ", phrase::Share{*mpi.efficiency}, ".");
  }

  void operator()(const findings::MpiWaits& all) {
    const analysis::Wait& wait = all.largest.longest;
    const bool is_whole = WaitNotes(*all.waits).empty();
    Headline(Time{all.ns}, is_whole ? "measured" : "at least");
    Say("is spent by ranks waiting for each other. The largest part, ", Time{all.largest.ns});
    Say(", is “", WaitKindTitle(wait.kind), "” in ", all.waits->paths[wait.path]);
    Say(absl::StrCat(", where rank ", all.largest.cause_rank, " is the one most waited for."));
    if (!is_whole) Say(" The trace has ", phrase::Link{"limits", "waits"}, ".");
  }

  void operator()(const findings::OpenMpWaits& waits) {
    Headline(OfAllTime(waits.ns), waits.basis);
    Say("of the threads' time is spent waiting at OpenMP barriers or for work.");
  }

  void operator()(const findings::Unattributed& time) {
    Headline(OfAllTime(time.ns), "");
    Say("of the time is spent waiting or outside any function.");
  }

  void operator()(const findings::OwnOverhead& overhead) {
    if (!overhead.estimate) {
      Headline("n/a", "");
      return Say("FLIP's overhead is not known, as no CPU time of the program was recorded.");
    }
    Headline(phrase::Share{*overhead.estimate}, "estimated");
    words_.is_estimate = true;
    Say(overhead.is_of_wall_time ? "of the wall time is FLIP's overhead, as the program mostly waits. "
                                 : "is FLIP's overhead in CPU time. ");
    if (overhead.target == 0.0) {
      Say("At target 0 FLIP only counts and samples.");
    } else if (overhead.target) {
      words_.is_good = overhead.estimate <= overhead.target;
      Say("That is ", *words_.is_good ? "within" : "above", " the target of ",
          phrase::Percent{*overhead.target}, ".");
    } else {
      Say("No target was set.");
    }
    if (overhead.counting)
      Say(" Counting calls alone took ", phrase::Share{*overhead.counting}, ", and the counts stay exact.");
    if (overhead.startup_ns) Say(" Starting took another ", Time{*overhead.startup_ns}, ".");
  }

  void operator()(const findings::CallCount& all) {
    Headline(phrase::RoughCount{all.calls}, all.is_exact ? "counted" : "at least");
    Say("calls were made to ", Counted(all.functions, "function", "functions"), ". ");
    Say(phrase::Function{all.most_called}, " has the most, ", FiguresOf(all.most_called).calls, ".");
  }

  void operator()(const findings::Evidence& evidence) {
    if (evidence.sampled_share == 0) {
      Headline("100%", "");
      return Say("of the functions' time is measured; none rests on samples.");
    }
    Headline(phrase::Share{evidence.sampled_share}, "");
    Say("of the functions' time rests wholly or partly on samples, of which there ");
    Say(profile_.samples == 1 ? "is " : "are ", FormatCount(profile_.samples), ".");
    if (!evidence.has_enough_samples) Say(" A longer run would sharpen these figures.");
  }

  void operator()(const analysis::DeviceFinding& finding) { words_ = WordsOfDevices(finding); }

  Statement Take() { return std::move(words_); }

 private:
  [[nodiscard]] const analysis::Figures& FiguresOf(analysis::FunctionId id) const {
    return profile_.functions[id].figures;
  }

  [[nodiscard]] phrase::Share OfAllTime(uint64_t ns) const {
    return {static_cast<double>(ns), static_cast<double>(profile_.total_ns())};
  }

  void Headline(Phrase figure, const char* how) {
    words_.figure = std::move(figure);
    words_.how = how;
  }

  void Headline(Phrase figure, Basis basis) {
    Headline(std::move(figure), basis == Basis::kMixed ? "partly sampled" : BasisName(basis));
    words_.is_estimate = basis != Basis::kMeasured;
  }

  template <typename... Phrases>
  void Say(const Phrases&... phrases) {
    (words_.sentence.emplace_back(phrases), ...);
  }

  const analysis::Profile& profile_;
  Statement words_;
};

}  // namespace

Statement WordsOf(const analysis::Finding& finding, const analysis::Profile& profile) {
  Wording wording(profile);
  std::visit(wording, finding);
  return wording.Take();
}

}  // namespace flip::report
