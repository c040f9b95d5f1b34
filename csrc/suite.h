// The operator suite: every operation of a back end against a plain float64 version.
#pragma once

#include <string>

#include "backend.h"

namespace polder {

struct SuiteResult {
  int cases = 0;
  std::string failures;  // one line for each case that failed
};

// Runs the cases whose names start with `prefix`. A case's name starts with that of its operation.
SuiteResult run_operator_suite(Backend&, int threads, const std::string& prefix = "");

}  // namespace polder
