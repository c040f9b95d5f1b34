// The operator suite as a program of its own, for sanitizers, which do not mix well with Go's runtime.
//
//   polder_suite [--tf32] [PREFIX...]
#include <cstdio>
#include <vector>

#include "../suite.h"

int main(int argc, char** argv) try {
  const bool tf32 = argc > 1 && std::string(argv[1]) == "--tf32";
  std::vector<std::string> prefixes(argv + 1 + tf32, argv + argc);
  if (prefixes.empty()) prefixes.emplace_back();
  const std::unique_ptr<polder::Backend> backend(polder_backend_open(0, tf32));
  int cases = 0;
  for (const std::string& prefix : prefixes) {
    const polder::SuiteResult result = polder::run_operator_suite(*backend, 1, prefix);
    if (result.cases == 0) throw std::runtime_error("no case starts with \"" + prefix + "\"");
    if (!result.failures.empty()) throw std::runtime_error(result.failures);
    cases += result.cases;
  }
  std::printf("%d cases passed on %s\n", cases, backend->info().name);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
