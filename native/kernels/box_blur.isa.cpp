// clang-format off
#include "kernels/box_blur.h"
#include "kernels/isa_begin.h"
// clang-format on

constexpr int64_t kChunk = 1024;

// Multiplies by halves of the weights, because 16-bit lanes are twice as many and their products much cheaper.
struct Halves {
  uint16_t inner_high, inner_low, outer_high, outer_low;

  // (inner * weights.inner + outer * weights.outer + 2^23) >> 24
  uint8_t mix(uint16_t inner, uint16_t outer) const {
    const auto high = [](uint16_t a, uint16_t b) { return uint16_t(uint32_t(a) * b >> 16); };
    const auto low = [](uint16_t a, uint16_t b) { return uint16_t(uint32_t(a) * b); };
    const uint16_t first = low(inner, inner_low), carry = uint16_t(first + low(outer, outer_low)) < first;
    const uint16_t whole = low(inner, inner_high) + low(outer, outer_high);
    return uint8_t(uint16_t(whole + high(inner, inner_low) + high(outer, outer_low) + carry + 128) >> 8);
  }
};

template <int kInner>
void average_few(uint8_t* __restrict output, const uint8_t* const* runs, const Halves halves, int64_t length) {
  const uint8_t* from[kInner + 2];
  std::copy_n(runs, kInner + 2, from);
  for (int64_t i = 0; i < length; ++i) {
    uint16_t inner = 0;
    for (int k = 1; k <= kInner; ++k) inner += from[k][i];
    output[i] = halves.mix(inner, from[0][i] + from[kInner + 1][i]);
  }
}

// Inlined, the compiler would jam it into the loop over the runs, and no longer vectorize it.
[[gnu::noinline]] void add_runs(uint16_t* __restrict sums, const uint8_t* first, const uint8_t* second, int64_t size) {
  for (int64_t i = 0; i < size; ++i) sums[i] += first[i] + second[i];
}

void average_many(uint8_t* __restrict output, const uint8_t* const* runs, int count, const Halves halves,
                  int64_t length) {
  for (int64_t start = 0; start < length; start += kChunk) {
    const int64_t size = std::min(kChunk, length - start);
    uint16_t inner[kChunk];
    std::copy_n(runs[1] + start, size, inner);
    for (int k = 2; k < count; k += 2) add_runs(inner, runs[k] + start, runs[k + 1] + start, size);
    const uint8_t *before = runs[0] + start, *after = runs[count + 1] + start;
    for (int64_t i = 0; i < size; ++i) output[start + i] = halves.mix(inner[i], before[i] + after[i]);
  }
}

void average(uint8_t* output, const uint8_t* const* runs, BoxWeights weights, int64_t length) {
  // Read back from memory, or the compiler sees through the halves and multiplies in 32 bits.
  const volatile uint16_t parts[] = {uint16_t(weights.inner >> 16), uint16_t(weights.inner),
                                     uint16_t(weights.outer >> 16), uint16_t(weights.outer)};
  const Halves halves{parts[0], parts[1], parts[2], parts[3]};
  if (weights.radius == 0) return average_few<1>(output, runs, halves, length);
  if (weights.radius == 1) return average_few<3>(output, runs, halves, length);
  average_many(output, runs, 2 * weights.radius + 1, halves, length);
}

STOKER_KERNEL_TABLE(BoxBlurKernels, box_blur_kernels, average);

#include "kernels/isa_end.h"
