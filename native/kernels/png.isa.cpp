// A byte waits for its neighbours on the left and above. So each lane takes a row, one pixel behind the lane before:
//
//   lane 0   . . c b x        x is undone in this step,
//   lane 1   . c b x          b in the last step,
//   lane 2   c b x            and c in the one before.

// clang-format off
#include "kernels/png.h"
#include "kernels/isa_begin.h"
#include "kernels/bytes-inl.h"
// clang-format on

// shift_in gives first, bytes[0], bytes[1] and so on. average rounds down. store_lanes is the reverse of load_lanes.
#if defined(STOKER_TARGET_AVX2)

inline Bytes shift_in(uint8_t first, Bytes bytes) {
  const __m256i before = _mm256_inserti128_si256(_mm256_set1_epi8(first), _mm256_castsi256_si128(__m256i(bytes)), 1);
  return Bytes(_mm256_alignr_epi8(__m256i(bytes), before, 15));
}

inline Bytes average(Bytes a, Bytes b) { return Bytes(_mm256_avg_epu8(__m256i(a), __m256i(b))) - ((a ^ b) & 1); }

template <class Target>
inline void store_lanes(Bytes bytes, const Target& target) {
  _mm256_storeu2_m128i((__m128i*)target(1), (__m128i*)target(0), __m256i(bytes));
}

#else

inline Bytes shift_in(uint8_t first, Bytes bytes) {
  return __builtin_shufflevector(bytes, Bytes{}, 16, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14) | Bytes{first};
}

inline Bytes average(Bytes a, Bytes b) { return (a & b) + ((a ^ b) >> 1); }

template <class Target>
inline void store_lanes(Bytes bytes, const Target& target) {
  store_whole(target(0), bytes);
}

#endif

inline Bytes smaller(Bytes a, Bytes b) { return a < b ? a : b; }
inline Bytes larger(Bytes a, Bytes b) { return a < b ? b : a; }

// The neighbour nearest to left + above - corner, without leaving 8 bits. That is the corner only if it lies in the
// middle third between the two others, and else the one that is further from it.
inline Bytes predict_paeth(Bytes left, Bytes above, Bytes corner) {
  const Bytes low = smaller(left, above), high = larger(left, above);
  const Bytes to_low = larger(corner, low) - low, to_high = high - smaller(corner, high);
  const Bytes near = smaller(to_low, to_high), excess = larger(to_low, to_high) - near;
  return smaller(near, excess) == near ? (near == to_high ? low : high) : corner;
}

template <int kPixelBytes>
void unfilter(uint8_t* output, int64_t output_stride, const uint8_t* above, const FilteredRows& rows) {
  // Paeth's prediction is that of the simpler filters once the neighbours that they ignore are zero.
  Bytes filters = {}, lag;
  for (int lane = 0; lane < kWidth; ++lane) lag[lane] = uint8_t(lane * kPixelBytes);
  for (int lane = 0; lane < rows.count; ++lane) filters[lane] = rows.first[lane * rows.stride - 1];
  const auto averages = filters == uint8_t(kAverageFilter);
  const Bytes uses_both = Bytes(filters >= uint8_t(kAverageFilter));
  const Bytes uses_left = uses_both | Bytes(filters == uint8_t(kSubFilter));
  const Bytes uses_above = Bytes(filters >= uint8_t(kUpFilter));

  const uint8_t* const input = rows.first;
  const int64_t input_step = rows.stride - kPixelBytes, output_step = output_stride - kPixelBytes;
  const int64_t end = rows.size + (rows.count - 1) * kPixelBytes;
  Bytes lefts[kPixelBytes] = {}, corners[kPixelBytes] = {}, columns[16];
  for (int64_t at = 0; at < end; at += 16) {
    transpose_lanes(
        [&](int row) { return load_lanes([&](int half) { return input + (half * 16 + row) * input_step + at; }); },
        [&](int column, Bytes bytes) { columns[column] = bytes; });
    // Until its row starts, a lane gives the zeros that lie to the left of the image.
    if (at < kWidth * kPixelBytes) {
      for (int column = 0; column < 16; ++column) columns[column] &= Bytes(lag <= uint8_t(at + column));
    }
#pragma GCC unroll 16
    for (int column = 0; column < 16; ++column) {
      const Bytes left = lefts[0] & uses_left, upper = shift_in(above[at + column], lefts[0]) & uses_above;
      columns[column] += averages ? average(left, upper) : predict_paeth(left, upper, corners[0]);
#pragma GCC unroll 8
      for (int i = 1; i < kPixelBytes; ++i) lefts[i - 1] = lefts[i], corners[i - 1] = corners[i];
      lefts[kPixelBytes - 1] = columns[column], corners[kPixelBytes - 1] = upper & uses_both;
    }
    transpose_lanes([&](int column) { return columns[column]; },
                    [&](int row, Bytes bytes) {
                      store_lanes(bytes, [&](int half) { return output + (half * 16 + row) * output_step + at; });
                    });
  }
}

void unfilter_diagonally(uint8_t* output, int64_t output_stride, const uint8_t* above, const FilteredRows& rows) {
  constexpr decltype(&unfilter<1>) kByPixelBytes[] = {unfilter<1>, unfilter<2>, unfilter<3>, unfilter<4>,
                                                      nullptr,     unfilter<6>, nullptr,     unfilter<8>};
  kByPixelBytes[rows.pixel_bytes - 1](output, output_stride, above, rows);
}

STOKER_KERNEL_TABLE(PngKernels, png_kernels, kWidth, unfilter_diagonally);

#include "kernels/isa_end.h"
