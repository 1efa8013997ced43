// Compares the linear resampling of every supported instruction set with its definition.

#include <algorithm>

#include "kernels/linear_resample.h"
#include "row_comparison.h"

using namespace stoker;

namespace {

int64_t wrong = 0;

// Shrinks or enlarges, forwards or mirrored, with weights that include both extremes.
std::vector<TapPair> make_taps(std::mt19937& random, int64_t width, int64_t spacing, int64_t outputs, int unit) {
  std::vector<TapPair> taps(outputs);
  const bool mirrored = random() % 3 == 0;
  const auto place = [&](int64_t x) { return (mirrored ? width - 1 - x : x) * spacing; };
  for (int64_t i = 0; i < outputs; ++i) {
    const int64_t x = i * width / outputs;
    const int weight = random() % 4 ? random() % unit : random() % 2 * unit;
    taps[i] = {place(x), place(std::min(x + 1, width - 1)), weight, float(weight) / float(unit)};
  }
  return taps;
}

// `resample` runs the kernel, and `define` gives one result from its two taps.
template <class T, class Between>
Results across(WeightBits bits, const auto& resample, const auto& define) {
  std::mt19937 random(0);
  Results results;
  for (int round = 0; round < 300; ++round) {
    const int64_t channels = 1 + random() % (round % 3 ? 4 : 18), spacing = channels + (round % 7 == 1);
    const int64_t outputs = 1 + random() % 70, width = 1 + random() % (round % 2 ? 9 : 200);
    const std::vector<TapPair> taps = make_taps(random, width, spacing, outputs, 1 << int(bits));
    const RowTaps row{taps.data(), outputs, channels, (width - 1) * spacing + channels};
    const Rows<T> source(random, 4, row.length);
    const Rows<Between> target(random, 2, outputs * channels + std::is_integral_v<T> * kRowSlack);
    resample(target.starts.data(), source.starts.data(), row);
    for (int r = 0; r < 2; ++r) {
      for (int64_t at = 0; at < outputs * channels; ++at) {
        const TapPair& pair = taps[at / channels];
        const T* pixels = source.starts[r] + at % channels;
        wrong += target.rows[r][at] != define(pixels[pair.first], pixels[pair.second], pair);
        results.push_back(target.rows[r][at]);
      }
    }
  }
  return results;
}

template <WeightBits kBits>
Results bytes_across() {
  const auto resample = [](uint16_t* const* outputs, const uint8_t* const* rows, const RowTaps& row) {
    BytePlan plan{row, kBits, linear_resample_kernels().choose_run(row), nullptr};
    std::vector<PairBlock> blocks(plan.count_blocks());
    plan.blocks = blocks.data();
    if (plan.run) linear_resample_kernels().fill_blocks(plan);
    linear_resample_kernels().bytes_across(outputs, rows, plan);
  };
  return across<uint8_t, uint16_t>(kBits, resample, [](int a, int b, const TapPair& pair) {
    return (a * ((1 << int(kBits)) - pair.weight) + b * pair.weight) >> (kBits == WeightBits::eleven ? 4 : 0);
  });
}

Results floats_across() {
  const auto resample = [](float* const* outputs, const float* const* rows, const RowTaps& row) {
    FloatPlan plan{row, nullptr};
    std::vector<FloatBlock> blocks(plan.count_blocks());
    plan.blocks = blocks.data();
    if (!linear_resample_kernels().fill_float_blocks(plan)) plan.blocks = nullptr;
    linear_resample_kernels().floats_across(outputs, rows, plan);
  };
  return across<float, float>(WeightBits::eleven, resample, [](float a, float b, const TapPair& pair) {
    return a * (1 - pair.share) + b * pair.share;
  });
}

template <WeightBits kBits>
Results bytes_down() {
  constexpr int kUnit = 1 << int(kBits), kLargest = 255 << (kBits == WeightBits::eleven ? 7 : 8);
  std::mt19937 random(0);
  Results results;
  for (const int64_t count : {1, 15, 31, 32, 33, 64, 150}) {
    for (const int weight : {0, 1, kUnit / 3, kUnit / 2, kUnit}) {
      std::vector<uint16_t> first(count), second(count);
      for (int64_t i = 0; i < count; ++i)
        first[i] = uint16_t(i % 5 ? random() % kLargest : kLargest),
        second[i] = uint16_t(i % 3 ? random() % kLargest : kLargest);
      std::vector<uint8_t> output(count);
      linear_resample_kernels().bytes_down(output.data(), first.data(), second.data(), weight, kBits, count);
      for (int64_t i = 0; i < count; ++i) {
        const int a = first[i] * (kUnit - weight), b = second[i] * weight;
        wrong += output[i] != (kBits == WeightBits::eleven ? ((a >> 16) + (b >> 16) + 2) >> 2 : (a + b + 0x8000) >> 16);
      }
      keep(results, output);
    }
  }
  return results;
}

float average(float first, float second) { return first * 0.5f + second * 0.5f; }

Results floats_down() {
  std::mt19937 random(0);
  Results results;
  for (int64_t count = 1; count < 70; ++count) {
    const Rows<float> source(random, 2, count);
    std::vector<float> output(count);
    linear_resample_kernels().floats_down(output.data(), source.starts[0], source.starts[1], 0.3f, count);
    for (int64_t i = 0; i < count; ++i) wrong += output[i] != source.rows[0][i] * (1 - 0.3f) + source.rows[1][i] * 0.3f;
    keep(results, output);
  }
  return results;
}

template <class T>
Results halving() {
  constexpr bool kBytes = std::is_same_v<T, uint8_t>;
  std::mt19937 random(0);
  Results results;
  for (int64_t channels = 1; channels <= (kBytes ? 1 : 9); ++channels) {
    for (int64_t pixels = 1; pixels < 70; ++pixels) {
      const Rows<T> source(random, 2, 2 * pixels * channels);
      const T *top = source.starts[0], *bottom = source.starts[1];
      std::vector<T> output(pixels * channels);
      if constexpr (kBytes) {
        linear_resample_kernels().halve_bytes(output.data(), top, bottom, pixels);
      } else {
        linear_resample_kernels().halve_floats(output.data(), top, bottom, pixels, channels);
      }
      for (int64_t at = 0; at < pixels * channels; ++at) {
        const int64_t left = 2 * at - at % channels, right = left + channels;
        const float mean = average(average(top[left], bottom[left]), average(top[right], bottom[right]));
        wrong += output[at] != (kBytes ? T(mean + 0.5f) : T(mean));
      }
      keep(results, output);
    }
  }
  return results;
}

}  // namespace

int main() {
  using enum WeightBits;
  const Case cases[] = {{"bytes across", bytes_across<eleven>},  {"exact bytes across", bytes_across<eight>},
                        {"floats across", floats_across},        {"bytes down", bytes_down<eleven>},
                        {"exact bytes down", bytes_down<eight>}, {"floats down", floats_down},
                        {"halving bytes", halving<uint8_t>},     {"halving floats", halving<float>}};
  const int status = compare(cases);
  std::printf("%lld results differ from the definition\n", (long long)wrong);
  return status || wrong;
}
