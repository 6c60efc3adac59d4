// The likely reason why a rule matches nothing, put as a remedy.
#pragma once

#include <string>

#include "base/filter/rules.h"

namespace flip::filter {

std::string AdviceOnFunctionRule(const Rule& rule, Dialect dialect);
std::string AdviceOnFileRule(const Rule& rule, Dialect dialect);

}  // namespace flip::filter
