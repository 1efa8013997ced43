// The float kernels of linear_resample.h. No product is fused with a sum, so all instruction sets agree.

using Quad = float __attribute__((vector_size(16)));

inline Quad load_quad(const float* source) {
  Quad quad;
  std::memcpy(&quad, source, sizeof(quad));
  return quad;
}
inline void store_quad(float* target, Quad quad) { std::memcpy(target, &quad, sizeof(quad)); }

inline Quad load_pairs(const float* first, const float* second) {
  using Words = uint64_t __attribute__((vector_size(16)));
  uint64_t low, high;
  std::memcpy(&low, first, 8), std::memcpy(&high, second, 8);
  return Quad(Words{low, high});
}

template <int kStart>
inline Quad every_other(Quad low, Quad high) {
#if defined(__clang__)
  return __builtin_shufflevector(low, high, kStart, kStart + 2, kStart + 4, kStart + 6);
#else
  using Lanes = int32_t __attribute__((vector_size(16)));
  return __builtin_shuffle(low, high, Lanes{kStart, kStart + 2, kStart + 4, kStart + 6});
#endif
}

template <class T, class Share>
inline T blend(T first, T second, Share share) {
  return first * (1 - share) + second * share;
}

// Four pixels of one channel at a time, while each one's taps are side by side. Returns how many it has done, which
// is less than `count`.
[[gnu::noinline]] int64_t blend_quads(float* upper, float* lower, const float* const* rows, const TapPair* taps,
                                      int64_t count) {
  const float *top = rows[0], *bottom = rows[1], *third = rows[2], *fourth = rows[3];
  int64_t x = 0;
  for (; x + 4 < count && taps[0].second == taps[0].first + 1 && taps[3].second == taps[3].first + 1;
       x += 4, taps += 4) {
    const Quad shares{taps[0].share, taps[1].share, taps[2].share, taps[3].share};
    const auto mix = [&](const float* line) {
      // a0 a1 b0 b1 and c0 c1 d0 d1 -> a0 b0 c0 d0 and a1 b1 c1 d1
      const Quad ab = load_pairs(line + taps[0].first, line + taps[1].first);
      const Quad cd = load_pairs(line + taps[2].first, line + taps[3].first);
      return blend(every_other<0>(ab, cd), every_other<1>(ab, cd), shares);
    };
    const Quad above = mix(top), below = mix(bottom);
    __builtin_prefetch(third + taps->first), __builtin_prefetch(fourth + taps->first);
    store_quad(upper + x, above), store_quad(lower + x, below);
  }
  return x;
}

// A vector has four channels of a pixel. A kChannels of 0 is any number.
template <int kChannels>
void floats_across_with(float* upper, float* lower, const float* const* rows, const RowTaps row) {
  const float *top = rows[0], *bottom = rows[1], *third = rows[2], *fourth = rows[3];
  const int64_t channels = kChannels ? kChannels : row.channels, last_safe = row.length - (channels + 3) / 4 * 4;
  for (const TapPair *taps = row.taps, *end = taps + row.pixels; taps < end;
       ++taps, upper += channels, lower += channels) {
    if (kChannels == 1 && taps->second == taps->first + 1) {
      const int64_t done = blend_quads(upper, lower, rows, taps, end - taps);
      taps += done, upper += done, lower += done;
    }
    const auto [first, second, weight, share] = *taps;
    __builtin_prefetch(third + first), __builtin_prefetch(fourth + first);
    if (kChannels != 1 && std::max(first, second) <= last_safe) [[likely]] {
      for (int64_t c = 0; c < channels; c += 4) {
        store_quad(upper + c, blend(load_quad(top + first + c), load_quad(top + second + c), share));
        store_quad(lower + c, blend(load_quad(bottom + first + c), load_quad(bottom + second + c), share));
      }
      continue;
    }
    for (int64_t c = 0; c < channels; ++c) {
      upper[c] = blend(top[first + c], top[second + c], share);
      lower[c] = blend(bottom[first + c], bottom[second + c], share);
    }
  }
}

void floats_across(float* const* outputs, const float* const* rows, const RowTaps& row) {
  if (row.halves)
    return halve_rows(outputs, rows, row, [](const float* pair) { return blend(pair[0], pair[1], 0.5f); });
  const auto run = row.channels == 1   ? floats_across_with<1>
                   : row.channels == 3 ? floats_across_with<3>
                                       : floats_across_with<0>;
  run(outputs[0], outputs[1], rows, row);
}

void floats_down(float* __restrict output, const float* first, const float* second, float share, int64_t count) {
#pragma GCC unroll 2
  for (int64_t i = 0; i < count; ++i) output[i] = blend(first[i], second[i], share);
}
