#include "suite.h"

#include "suite_rig.h"

namespace polder {

void suite::Cases::add(const std::string& name, const Ints& shape, Body body) {
  std::string full = name;
  for (int number : shape) full += " " + std::to_string(number);
  list.push_back({full, std::move(body)});
}

SuiteResult run_operator_suite(Backend& backend, int threads, const std::string& prefix) {
  suite::Cases cases;
  suite::add_row_cases(cases);
  suite::add_dense_cases(cases);
  suite::add_knn_cases(cases);
  suite::add_edge_cases(cases);

  suite::Device device{backend,
                       {backend.open_stream(threads), backend.open_stream(threads == 1 ? 3 : 1)},
                       backend.info().tf32 ? suite::kTf32Bound : suite::kFloatBound};
  SuiteResult result;
  for (const auto& [name, body] : cases.list) {
    if (name.compare(0, prefix.size(), prefix) != 0) continue;
    result.cases++;
    try {
      suite::Random random;
      body(device, random);
    } catch (const std::exception& failure) {
      result.failures += name + ": " + failure.what() + "\n";
    }
  }
  return result;
}

}  // namespace polder
