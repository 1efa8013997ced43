// Finds nearest pixels from running sums. These are half a pixel ahead, so that their floors are the pixels.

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
// These two do as walk_groups does, but only whole groups. They return how many pixels that is.
inline int walk_vectors(int32_t* offsets, const BytePlane plane, SumGroup<8>& group, double right, double down,
                        int count) {
  const __m256d pitch = _mm256_set1_pd(plane.pitch), channels = _mm256_set1_pd(plane.channels);
  const __m256i last = _mm256_set1_epi32((plane.height - 1) * plane.pitch + (plane.width - 1) * plane.channels);
  // Adding 2^52 puts an offset in the low bits.
  const auto find = [&](__m256d x, __m256d y) {
    const __m256d across = _mm256_fmadd_pd(_mm256_floor_pd(x), channels, _mm256_set1_pd(0x1p52));
    return Floats(_mm256_fmadd_pd(_mm256_floor_pd(y), pitch, across));
  };
  // Pixels 0, 1, 4 and 5 share a vector, so that one shuffle brings all eight in order.
  const auto load_apart = [&](const double* at) { return _mm256_loadu2_m128d(at + 4, at); };
  __m256d x0 = load_apart(group.x), x1 = load_apart(group.x + 2), y0 = load_apart(group.y),
          y1 = load_apart(group.y + 2);
  int i = 0;
  for (; i + 8 <= count; i += 8) {
    const __m256i found = __m256i(_mm256_shuffle_ps(find(x0, y0), find(x1, y1), 0x88));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(offsets + i), _mm256_min_epu32(found, last));
    x0 += 8 * right, x1 += 8 * right, y0 += 8 * down, y1 += 8 * down;
  }
  const auto store_apart = [&](double* at, __m256d sums) { _mm256_storeu2_m128d(at + 4, at, sums); };
  store_apart(group.x, x0), store_apart(group.x + 2, x1), store_apart(group.y, y0), store_apart(group.y + 2, y1);
  return i;
}

inline int walk_vectors(int32_t* offsets, const BytePlane plane, SumGroup<2>& group, double right, double down,
                        int count) {
  const auto by_axis = [&](double x, double y) { return _mm256_setr_pd(x, x, y, y); };
  const __m256d step = by_axis(2 * right, 2 * down), last = by_axis(plane.width - 1, plane.height - 1);
  const __m128i strides = _mm_setr_epi32(plane.channels, plane.channels, plane.pitch, plane.pitch);
  __m256d sums = _mm256_loadu2_m128d(group.y, group.x);
  int i = 0;
  for (; i + 2 <= count; i += 2, sums += step) {
    const __m256d within = _mm256_min_pd(_mm256_max_pd(sums, _mm256_setzero_pd()), last);
    const __m128i parts = _mm_mullo_epi32(_mm256_cvttpd_epi32(within), strides);
    _mm_storeu_si64(offsets + i, _mm_add_epi32(parts, _mm_unpackhi_epi64(parts, parts)));
  }
  _mm256_storeu2_m128d(group.y, group.x, sums);
  return i;
}
#endif

template <int kSize>
inline void walk(int32_t* offsets, const BytePlane& plane, SumGroup<kSize> group, const RunningSums& sums, int count) {
  int done = 0;
#if defined(STOKER_TARGET_AVX2)
  done = walk_vectors(offsets, plane, group, sums.right, sums.down, count);
#endif
  walk_groups<kSize>(offsets + done, plane, group, sums.right, sums.down, count - done);
}

void find_summed_pixels(int32_t* offsets, const BytePlane& plane, const RunningSums& sums, int count) {
  const auto x_at = [&](int i) { return __builtin_fma(sums.right, sums.first + i, sums.x) + 0.5; };
  const auto y_at = [&](int i) { return __builtin_fma(sums.down, sums.first + i, sums.y) + 0.5; };
  const double x = x_at(0), y = y_at(0);
  if (!sums.is_inside) return walk(offsets, plane, SumGroup<2>{{x, x + sums.right}, {y, y + sums.down}}, sums, count);
  const SumGroup<2> pair{{x, x_at(1)}, {y, y_at(1)}};
  walk(offsets, plane, double_group(double_group(pair, sums), sums), sums, count);
}
