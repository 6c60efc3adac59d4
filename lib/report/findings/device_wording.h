#pragma once

#include "analysis/findings/device_findings.h"
#include "report/findings/wording.h"

namespace flip::report {

Statement WordsOfDevices(const analysis::DeviceFinding& finding);

}  // namespace flip::report
