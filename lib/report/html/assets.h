// The files that pages carry. assets.cmake lists them.
#pragma once

#include <string_view>

namespace flip::report::html {

extern const std::string_view kStyle;
extern const std::string_view kCommonScript;
extern const std::string_view kFlameScript;
extern const std::string_view kReportScript;
extern const std::string_view kChartLibrary;
extern const std::string_view kChartLicense;

}  // namespace flip::report::html
