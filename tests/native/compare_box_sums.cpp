// Compares the kernels for a box's mean of every supported instruction set with the portable ones.

#include "kernels/box_sums.h"
#include "row_comparison.h"

namespace {

using namespace stoker;

Results run_box_sums() {
  std::mt19937 random(1);
  Results results;
  const BoxSumKernels& kernel = box_sum_kernels();
  for (const int64_t count : {16, 17, 32, 47, 128, 301}) {
    const Rows<uint8_t> rows(random, 2, count);
    const Rows<uint16_t> runs(random, 5, count);
    std::vector<uint16_t> sums(count, 1000), output(count);
    kernel.slide(sums.data(), rows.starts[0], rows.starts[1], count);
    kernel.drop_bits(output.data(), sums.data(), 3, count);
    keep(results, sums), keep(results, output);
    for (const int taps : {1, 5}) {
      std::vector<uint8_t> means(count);
      kernel.add(output.data(), runs.starts.data(), taps, count);
      kernel.add_and_divide(means.data(), runs.starts.data(), taps, {112, 37283, 7}, count);
      keep(results, output), keep(results, means);
    }
  }
  return results;
}

constexpr Case kCases[] = {{"box sums", run_box_sums}};

}  // namespace

int main() { return compare(kCases); }
