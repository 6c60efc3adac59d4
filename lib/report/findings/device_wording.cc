#include "report/findings/device_wording.h"

#include <absl/strings/str_cat.h>

#include "base/quantity.h"
#include "base/text.h"
#include "report/device_rows.h"
#include "report/text/table.h"

namespace flip::report {
namespace {

struct DeviceWording {
  static Statement Begin(Phrase figure, bool is_measured, std::vector<Phrase> sentence) {
    return {std::move(figure), is_measured ? "measured" : "estimated", !is_measured, {}, std::move(sentence)};
  }

  static void Say(Statement& words, std::initializer_list<Phrase> more) {
    words.sentence.insert(words.sentence.end(), more);
  }

  Statement operator()(const analysis::findings::DeviceBusy& busy) const {
    Statement words =
        Begin(phrase::Share{busy.load.share().value_or(0)}, busy.load.is_measured,
              {busy.devices == 1 ? "of the time the device is busy, from its first work to its last."
                                 : absl::StrCat("of the time the ", busy.devices,
                                                " devices are busy, from their first work to their last.")});
    if (busy.load.is_shared) words.how = "at most";
    if (busy.load.run_ns > busy.load.active_ns) {
      Say(words,
          {" That is ",
           phrase::Share{static_cast<double>(busy.load.busy_ns), static_cast<double>(busy.load.run_ns)},
           " of the whole run."});
    }
    if (!busy.while_idle) return words;
    // A process sees only its own work.
    const char* when = busy.load.is_shared ? " While a process has no work there, it"
                       : busy.devices == 1 ? " While it is idle, the host"
                                           : " While they are idle, the host";
    Say(words, {when, " is most often in ", phrase::Function{busy.while_idle->function}});
    if (busy.while_idle->caller != busy.while_idle->function &&
        busy.while_idle->caller != analysis::kUnknownCallers)
      Say(words, {", under ", phrase::Function{busy.while_idle->caller}});
    Say(words, {"."});
    return words;
  }

  Statement operator()(const analysis::findings::HeaviestKernel& heaviest) const {
    constexpr size_t kNameWidth = 56;
    const analysis::WorkGroup& kernel = heaviest.kernel;
    const phrase::Share share{static_cast<double>(analysis::DeviceTime(kernel.figures).value_or(0)),
                              static_cast<double>(heaviest.all_kernels_ns)};
    return Begin(share, heaviest.all_are_measured,
                 {"of the kernels' time is spent in ", phrase::Code{ShortName(kernel.name).Fit(kNameWidth)},
                  kernel.by_caller.size() > 1 ? ", mostly launched by " : ", launched by ",
                  phrase::Function{kernel.by_caller.front().caller}, "."});
  }

  Statement operator()(const analysis::findings::DeviceWaits& waits) const {
    return Begin(phrase::Time{waits.ns}, true,
                 {"is spent by the host waiting for the device. The largest part, ",
                  phrase::Time{waits.caller_ns}, ", is in ", phrase::Function{waits.caller}, "."});
  }

  Statement operator()(const analysis::findings::WaitAfterEachLaunch& habit) const {
    return {phrase::Share{static_cast<double>(habit.waits), static_cast<double>(habit.launches)},
            "counted",
            false,
            false,
            {"of the launches are each followed by a wait, most often in ", phrase::Function{habit.caller},
             ". So the device stands idle until the next arrives. Wait only where the host needs a result."}};
  }

  Statement operator()(const analysis::findings::CopiesOutweighKernels& moved) const {
    return Begin(phrase::Time{moved.copies.covered_ns}, analysis::IsMeasured(moved.copies),
                 {"is spent on copies, and only ", phrase::Time{moved.kernels_ns},
                  " on kernels. The largest part comes from ", phrase::Function{moved.caller},
                  ". Keep the data on the device for longer."});
  }

  Statement operator()(const analysis::findings::SharedDevices& shared) const {
    const analysis::Device& device = *shared.most_shared;
    return {FormatCount(shared.devices),
            "",
            false,
            {},
            {shared.devices == 1 ? "device is shared: " : "devices are shared: ", UsersOf(device),
             " use one ", Printable(device.model), " on ", Printable(device.host),
             ". A kernel's time there may include the turns of the others."}};
  }
};

}  // namespace

Statement WordsOfDevices(const analysis::DeviceFinding& finding) {
  return std::visit(DeviceWording(), finding);
}

}  // namespace flip::report
