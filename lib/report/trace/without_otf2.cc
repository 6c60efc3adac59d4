// Takes the place of otf2/ in a build that did not find the library.

#include "base/error.h"
#include "report/trace/export.h"

namespace flip::report {

std::vector<std::string> WriteOtf2(const std::string& /*path*/, const analysis::Profile& /*profile*/,
                                   analysis::Sources& /*sources*/, const std::string& /*directory*/) {
  throw Error(
      "this FLIP was built without OTF2; install version 3 of it (libotf2-trace-dev on Debian) and build "
      "FLIP again, or use --format perfetto");
}

}  // namespace flip::report
