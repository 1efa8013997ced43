// Compares the fixed-point resampling of every supported instruction set with its definition.

#include <algorithm>

#include "kernels/byte_resample.h"
#include "row_comparison.h"

using namespace stoker;

namespace {

// They add up to one, and overshoot on both sides.
std::vector<int32_t> make_weights(std::mt19937& random, int64_t outputs, int64_t support) {
  std::vector<int32_t> weights(outputs * pad_support(support));
  const int32_t range = int32_t((1 << kFixedBits) / support);
  for (int64_t i = 0; i < outputs; ++i) {
    int32_t* own = &weights[i * pad_support(support)];
    own[0] = 1 << kFixedBits;
    for (int64_t k = 1; k < support; ++k) own[0] -= own[k] = int32_t(random() % range) - range / 4;
  }
  return weights;
}

template <class Get>
double sum_by_definition(const int32_t* weights, int64_t support, Get get) {
  int64_t sum = 1 << (kFixedBits - 1);
  for (int64_t k = 0; k < support; ++k) sum += int64_t(weights[k]) * get(k);
  return double(std::clamp<int64_t>(sum >> kFixedBits, 0, 255));
}

std::vector<int32_t> pack(std::vector<int32_t> weights) {
  byte_resample_kernels().pack_weights(weights.data(), int64_t(weights.size()));
  return weights;
}

int64_t wrong = 0;

Results down() {
  std::mt19937 random(0);
  Results results;
  for (const int64_t support : {1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 300}) {
    for (const int64_t length : {1, 15, 16, 33, 64, 150}) {
      const Rows<uint8_t> source(random, pad_support(support), length);
      const auto weights = make_weights(random, 1, support);
      std::vector<uint8_t> output(length);
      byte_resample_kernels().down(output.data(), source.starts.data(), pack(weights).data(), support, length);
      for (int64_t x = 0; x < length; ++x)
        wrong += output[x] != sum_by_definition(weights.data(), support, [&](int64_t k) { return source.rows[k][x]; });
      keep(results, output);
    }
  }
  return results;
}

Results across() {
  struct alignas(64) Line {
    uint8_t bytes[64];
  };
  std::mt19937 random(0);
  Results results;
  for (int round = 0; round < 150; ++round) {
    const int64_t channels = 1 + random() % 5, spacing = channels + random() % 2, count = 1 + random() % kBandRows;
    const int64_t support = 1 + random() % 12, width = support + random() % (round % 2 ? 9 : 150);
    const int64_t outputs = 1 + random() % (round % 3 ? 20 : 140);
    const Rows<uint8_t> source(random, count, (width - 1) * spacing + channels),
        target(random, count, outputs * channels);
    std::vector<int64_t> first(outputs);
    for (int64_t& pixel : first) pixel = random() % (width - support + 1);
    std::ranges::sort(first);
    if (round % 5 == 0) std::ranges::reverse(first);
    const auto weights = make_weights(random, outputs, support);
    std::vector<Line> work(work_for_across(width, spacing) / sizeof(Line));
    byte_resample_kernels().across(target.starts.data(), {source.starts.data(), count, width, channels, spacing},
                                   {first.data(), pack(weights).data(), outputs, support}, work[0].bytes);
    for (int64_t r = 0; r < count; ++r) {
      for (int64_t at = 0; at < outputs * channels; ++at) {
        const auto get = [&](int64_t k) {
          return source.rows[r][(first[at / channels] + k) * spacing + at % channels];
        };
        wrong += target.rows[r][at] != sum_by_definition(&weights[at / channels * pad_support(support)], support, get);
      }
      keep(results, target.rows[r]);
    }
  }
  return results;
}

Results weigh() {
  constexpr int64_t kOutputs = 37, kSupport = 9;
  Results results, centers(kOutputs), weights(kOutputs * kSupport), first(kOutputs), work(2 * kOutputs);
  for (int64_t i = 0; i < kOutputs; ++i) centers[i] = (double(i) + 0.5) * 1.4;
  for (int index = 0; index <= int(Curve::hamming); ++index) {
    const Stencils stencils{Curve(index), 1.4 * reach_of(Curve(index)), 0, 52, centers.data(), kOutputs, kSupport};
    byte_resample_kernels().weigh(weights.data(), first.data(), stencils, work.data());
    keep(results, weights), keep(results, first);
  }
  return results;
}

}  // namespace

int main() {
  const Case cases[] = {{"down", down}, {"across", across}, {"weigh", weigh}};
  const int status = compare(cases);
  std::printf("%lld sums differ from the definition\n", (long long)wrong);
  return status || wrong;
}
