// Compares the reductions of every supported instruction set with the portable ones, bit for bit.

#include <cstdio>
#include <random>
#include <type_traits>

#include "kernels/reduce.h"

using namespace stoker;

namespace {

constexpr int64_t kBlocks = 2;
std::mt19937_64 generator(1);

template <class T>
int differences(DType dtype, Reduction reduction, int64_t length, int64_t channels) {
  std::vector<T> source(kBlocks * length * channels);
  for (T& value : source) value = std::is_integral_v<T> ? T(generator()) : T(int(generator() % 2000) - 1000) / T(7);
  std::vector<double> centers(kBlocks * channels);
  for (double& center : centers) center = double(generator() % 1000) / 8;

  const auto totals = [&](const char* instruction_set) {
    select_kernels(instruction_set);
    const Reducer reducer = reduce_kernels().reducer(reduction, dtype);
    std::vector<char> result(kBlocks * channels * item_size(reducer.total));
    reducer.start(result.data(), kBlocks * channels);
    reducer.fold(result.data(), (const char*)source.data(), centers.data(), kBlocks, length, channels);
    return result;
  };
  int count = 0;
  for (const Kernels* set : supported_kernels()) {
    if (totals(set->name) == totals("portable")) continue;
    std::printf("reduction %d of type %d differs in %s, for %d x %d\n", int(reduction), int(dtype), set->name,
                int(length), int(channels));
    ++count;
  }
  return count;
}

}  // namespace

int main() {
  int failures = 0;
  for (int type = 0; type < kDTypeCount; ++type) {
    visit_type(DType(type), [&]<class T>(T) {
      if constexpr (!std::is_same_v<T, Half> && !std::is_same_v<T, bool>)
        for (Reduction reduction : {Reduction::sum, Reduction::squares, Reduction::minimum, Reduction::maximum})
          for (int64_t length : {1, 3, 47, 300, 1031, 30011})
            for (int64_t channels : {1, 3, 4, 5, 401})
              if (length * channels < 200000) failures += differences<T>(DType(type), reduction, length, channels);
    });
  }
  return failures > 0;
}
