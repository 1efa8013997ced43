// Finds nearest pixels from running sums.

// The sums of `kSize` pixels.
template <int kSize>
struct SumGroup {
  double x[kSize], y[kSize];
};

template <int kSize>
inline SumGroup<2 * kSize> double_group(const SumGroup<kSize>& group, const RunningSums& sums) {
  SumGroup<2 * kSize> wide;
  for (int k = 0; k < kSize; ++k) {
    wide.x[k] = group.x[k], wide.x[k + kSize] = group.x[k] + kSize * sums.right;
    wide.y[k] = group.y[k], wide.y[k + kSize] = group.y[k] + kSize * sums.down;
  }
  return wide;
}

// Not-a-number becomes 0.
inline int32_t floor_within(double sum, double last) {
  sum = sum > 0 ? sum : 0;
  return int32_t(sum < last ? sum : last);
}

// Walks the first `kSize` pixels of the group.
template <int kSize, int kHeld>
inline void walk_groups(int32_t* offsets, const BytePlane plane, SumGroup<kHeld> group, double right, double down,
                        int count) {
  for (; count >= kSize; count -= kSize, offsets += kSize) {
    for (int k = 0; k < kSize; ++k) {
      offsets[k] = floor_within(group.y[k], plane.height - 1) * plane.pitch +
                   floor_within(group.x[k], plane.width - 1) * plane.channels;
      group.x[k] += kSize * right, group.y[k] += kSize * down;
    }
  }
  if constexpr (kSize > 1) walk_groups<kSize / 2>(offsets, plane, group, right, down, count);
}

#if defined(STOKER_TARGET_AVX2)
// Both coordinates of a pixel share a 32-bit lane. Returns how many pixels it did.
inline int walk_in_small_plane(int32_t* offsets, const BytePlane plane, SumGroup<8>& group, double right, double down,
                               int count) {
  const __m256i strides = _mm256_set1_epi32(plane.pitch << 16 | plane.channels);
  const __m256i last = _mm256_set1_epi32((plane.height - 1) << 16 | (plane.width - 1));
  // Pixels 0, 1, 4 and 5 are in the first vector of each axis, so that `wholes` brings all eight in order.
  const auto load_apart = [&](const double* at) { return _mm256_loadu2_m128d(at + 4, at); };
  __m256d x0 = load_apart(group.x), x1 = load_apart(group.x + 2), y0 = load_apart(group.y),
          y1 = load_apart(group.y + 2);
  // Adding 2^52 to a whole number puts it in the low bits.
  const auto wholes = [&](__m256d first, __m256d second) {
    return __m256i(
        _mm256_shuffle_ps(Floats(_mm256_floor_pd(first) + 0x1p52), Floats(_mm256_floor_pd(second) + 0x1p52), 0x88));
  };
  int i = 0;
  for (; i + 8 <= count; i += 8) {
    const __m256i cell = _mm256_blend_epi16(wholes(x0, x1), _mm256_slli_epi32(wholes(y0, y1), 16), 0xaa);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(offsets + i),
                        _mm256_madd_epi16(_mm256_min_epu16(cell, last), strides));
    x0 += 8 * right, x1 += 8 * right, y0 += 8 * down, y1 += 8 * down;
  }
  const auto store_apart = [&](double* at, __m256d sums) { _mm256_storeu2_m128d(at + 4, at, sums); };
  store_apart(group.x, x0), store_apart(group.x + 2, x1), store_apart(group.y, y0), store_apart(group.y + 2, y1);
  return i;
}
#endif

void find_summed_pixels(int32_t* offsets, const BytePlane& plane, const RunningSums& sums, int count) {
  const SumGroup<2> pair{{sums.x[0], sums.x[1]}, {sums.y[0], sums.y[1]}};
  if (!sums.is_inside) return walk_groups<2>(offsets, plane, pair, sums.right, sums.down, count);
  SumGroup<8> group = double_group(double_group(pair, sums), sums);
  int done = 0;
#if defined(STOKER_TARGET_AVX2)
  if (plane.is_small()) done = walk_in_small_plane(offsets, plane, group, sums.right, sums.down, count);
#endif
  walk_groups<8>(offsets + done, plane, group, sums.right, sums.down, count - done);
}
