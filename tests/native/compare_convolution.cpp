// Compares the convolution kernels of every supported instruction set with the portable ones.

#include "kernels/convolution.h"
#include "row_comparison.h"

namespace {

using namespace stoker;

constexpr int64_t kCounts[] = {1, 7, 8, 16, 17, 63, 64, 112, 301};

template <class T>
Results run_sum_weighted() {
  std::mt19937 random(1);
  Results results;
  const float weights[] = {0.3f, -0.7f, 1.1f, 0.01f, 0.4f};
  for (const int64_t count : kCounts) {
    const Rows<float> runs(random, 5, count);
    std::vector<T> output(count);
    convolution_kernels().sum_weighted(output.data(), sizeof(T) == 1 ? DType::u8 : DType::f32, runs.starts.data(),
                                       weights, 5, count);
    keep(results, output);
  }
  return results;
}

Results run_sum_grouped() {
  std::mt19937 random(3);
  Results results;
  const TapGroups sharpening = {{{8, -0.3f}, {1, 3.3f}}}, longest = {{{TapGroup::kMaxTaps, 1.f / 256}}};
  for (const int64_t count : kCounts)
    for (const TapGroups& groups : {sharpening, longest}) {
      const Rows<uint8_t> runs(random, TapGroup::kMaxTaps, count);
      std::vector<uint8_t> output(count);
      convolution_kernels().sum_grouped(output.data(), runs.starts.data(), groups, count);
      keep(results, output);
    }
  return results;
}

// A box of each radius, along three channels.
template <class Pixel, class Sum, SymmetricPasses<Pixel, Sum> ConvolutionKernels::* kPasses>
Results run_blur() {
  std::mt19937 random(2);
  Results results;
  const auto passes = convolution_kernels().*kPasses;
  for (const int64_t count : kCounts)
    for (int64_t radius = 0; radius < 14 && count >= kMinRun; ++radius) {
      std::vector<Sum> weights(radius + 1, Sum((std::is_integral_v<Sum> && radius ? 65536.0 : 1.0) / (2 * radius + 1)));
      if (std::is_integral_v<Sum>) weights[0] = Sum(weights[0] * radius);
      const Rows<Pixel> rows(random, kBandRows + 2 * radius, count + 6 * radius);
      const Rows<Sum> band(random, kBandRows, count + 6 * radius);
      passes.down(band.starts.data(), rows.starts.data(), {weights.data(), radius}, count + 6 * radius);
      for (const Sum* sums : band.starts) {
        std::vector<Pixel> output(count);
        passes.across(output.data(), sums + 3 * radius, 3, {weights.data(), radius}, count);
        keep(results, output);
      }
    }
  return results;
}

constexpr Case kCases[] = {
    {"sum_weighted to float", run_sum_weighted<float>, 1e-3},
    {"sum_weighted to bytes", run_sum_weighted<uint8_t>, 1},
    {"sum_grouped", run_sum_grouped, 1},
    {"symmetric floats", run_blur<float, float, &ConvolutionKernels::floats>, 1e-3},
    {"symmetric bytes", run_blur<uint8_t, int16_t, &ConvolutionKernels::bytes>},
};

}  // namespace

int main() { return compare(kCases); }
