#include "codecs/png/filters.h"

#include <cstring>

#include "kernels/png.h"

namespace stoker::png {
namespace {

using Run = uint8_t __attribute__((vector_size(16)));
using Bytes = uint8_t __attribute__((vector_size(8)));
using Pixel = int16_t __attribute__((vector_size(16)));

template <class T>
T load(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// The neighbour nearest to left + above - corner. Comparing with the two others' bounds spares the three distances.
template <class T>
T predict_paeth(T left, T above, T corner) {
  const T bound = corner * 3 - above - left, low = left < above ? left : above, high = left < above ? above : left;
  return bound <= low ? high : high <= bound ? low : corner;
}

// Each pixel waits for the one on its left, so only its own bytes share a vector.
template <int kBytes, class Predict>
void add_predictions(uint8_t* row, const uint8_t* above, int64_t size, Predict predict) {
  const auto read = [](const uint8_t* bytes) {
    if constexpr (kBytes == 1) {
      return int(*bytes);
    } else {
      return Pixel(
          __builtin_shufflevector(load<Run>(bytes), Run{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
    }
  };
  decltype(read(row)) left{}, corner{};
  for (int64_t at = 0; at < size; at += kBytes) {
    const auto upper = read(above + at);
    left = (read(row + at) + predict(left, upper, corner)) & 255, corner = upper;
    if constexpr (kBytes == 1) {
      row[at] = uint8_t(left);
    } else {
      const Bytes bytes = __builtin_convertvector(left, Bytes);
      std::memcpy(row + at, &bytes, kBytes);
    }
  }
}

template <int kBytes>
void unfilter_pixels(int filter, uint8_t* row, const uint8_t* above, int64_t size) {
  const auto add = [&](auto predict) { add_predictions<kBytes>(row, above, size, predict); };
  if (filter == kSubFilter) add([](auto left, auto, auto) { return left; });
  if (filter == kAverageFilter) add([](auto left, auto upper, auto) { return (left + upper) >> 1; });
  if (filter == kPaethFilter)
    add([](auto left, auto upper, auto corner) { return predict_paeth(left, upper, corner); });
}

void add_above(uint8_t* row, const uint8_t* above, int64_t size) {
  int64_t at = 0;
  for (; at + int64_t(sizeof(Run)) <= size; at += sizeof(Run)) {
    const Run sum = load<Run>(row + at) + load<Run>(above + at);
    std::memcpy(row + at, &sum, sizeof sum);
  }
  for (; at < size; ++at) row[at] += above[at];
}

}  // namespace

void unfilter(int filter, uint8_t* row, const uint8_t* above, int64_t size, int pixel_bytes) {
  constexpr decltype(&unfilter_pixels<1>) kByPixelBytes[] = {unfilter_pixels<1>,
                                                             unfilter_pixels<2>,
                                                             unfilter_pixels<3>,
                                                             unfilter_pixels<4>,
                                                             nullptr,
                                                             unfilter_pixels<6>,
                                                             nullptr,
                                                             unfilter_pixels<8>};
  if (filter == kUpFilter) return add_above(row, above, size);
  if (filter != kNoFilter) kByPixelBytes[pixel_bytes - 1](filter, row, above, size);
}

}  // namespace stoker::png
