// Checks that every instruction set matches boxes with anchors exactly as the portable kernel does.
#include <cstdio>
#include <random>
#include <tuple>
#include <vector>

#include "kernels/anchors.h"

namespace {

auto claim_all(int64_t count) {
  std::mt19937 generator(1);
  // A coarse grid gives ties, and boxes without an area.
  const auto draw = [&] { return float(generator() % 12) / 23; };
  std::vector<float> planes(4 * count), best(count);
  std::vector<int32_t> owner(count);
  std::vector<int64_t> closest;
  for (int64_t i = 0; i < 2 * count; ++i) planes[i] = draw(), planes[2 * count + i] = planes[i] + draw();
  for (int number = 1; number <= 20; ++number) {
    const float left = draw(), top = draw(), box[4] = {left, top, left + draw(), top + draw()};
    closest.push_back(
        stoker::anchor_kernels().update_matches(best.data(), owner.data(), planes.data(), count, box, number));
  }
  return std::tuple(best, owner, closest);
}

}  // namespace

int main() {
  int failures = 0;
  for (const int64_t count : {1, 3, 8, 9, 255, 256, 257, 8732}) {
    stoker::select_kernels("portable");
    const auto expected = claim_all(count);
    for (const stoker::Kernels* kernels : stoker::supported_kernels()) {
      stoker::select_kernels(kernels->name);
      if (claim_all(count) == expected) continue;
      std::printf("update_matches differs on %s with %d anchors\n", kernels->name, int(count));
      ++failures;
    }
  }
  return failures != 0;
}
