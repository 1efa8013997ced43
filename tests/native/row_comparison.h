// Runs kernels over rows of noise on every supported instruction set, and compares with the portable results.
#pragma once

#include <cmath>
#include <cstdio>
#include <random>
#include <span>
#include <vector>

#include "kernels/kernels.h"

namespace stoker {

using Results = std::vector<double>;

// Exactly as long as a kernel may touch, so that a sanitizer sees any more.
template <class T>
std::vector<T> noise(std::mt19937& random, int64_t count) {
  std::vector<T> values(count);
  for (T& value : values) value = std::is_integral_v<T> ? T(random()) : T(random() % 25600) / 100;
  return values;
}

template <class T>
struct Rows {
  std::vector<std::vector<T>> rows;
  std::vector<T*> starts;

  Rows(std::mt19937& random, int64_t count, int64_t length) {
    for (int64_t r = 0; r < count; ++r) starts.push_back(rows.emplace_back(noise<T>(random, length)).data());
  }
};

template <class T>
void keep(Results& results, const std::vector<T>& values) {
  results.insert(results.end(), values.begin(), values.end());
}

struct Case {
  const char* name;
  Results (*run)();
  double tolerance = 0;
};

// Returns the exit status.
inline int compare(std::span<const Case> cases) {
  int failures = 0;
  for (const Case& test : cases) {
    select_kernels("portable");
    const Results expected = test.run();
    for (const Kernels* set : supported_kernels()) {
      select_kernels(set->name);
      const Results got = test.run();
      int64_t wrong = 0;
      for (size_t i = 0; i < got.size(); ++i) wrong += !(std::fabs(got[i] - expected[i]) <= test.tolerance);
      std::printf("%s, %s: %lld of %zu differ\n", test.name, set->name, (long long)wrong, got.size());
      failures += wrong > 0;
    }
  }
  return failures > 0;
}

}  // namespace stoker
