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

// Four pixels of one channel at a time, each with its taps side by side. Returns where it stops.
const TapPair* blend_grey(float* upper, float* lower, const float* const* rows, const TapPair* taps,
                          const TapPair* end) {
  const float *top = rows[0], *bottom = rows[1], *third = rows[2], *fourth = rows[3];
  for (; end - taps >= 4; taps += 4, upper += 4, lower += 4) {
    const Quad shares{taps[0].share, taps[1].share, taps[2].share, taps[3].share};
    const auto mix = [&](const float* line) {
      // a0 a1 b0 b1 and c0 c1 d0 d1 -> a0 b0 c0 d0 and a1 b1 c1 d1
      const Quad ab = load_pairs(line + taps[0].first, line + taps[1].first);
      const Quad cd = load_pairs(line + taps[2].first, line + taps[3].first);
      return blend(every_other<0>(ab, cd), every_other<1>(ab, cd), shares);
    };
    const Quad above = mix(top), below = mix(bottom);
    __builtin_prefetch(third + taps->first), __builtin_prefetch(fourth + taps->first);
    store_quad(upper, above), store_quad(lower, below);
  }
  return taps;
}

// Likewise, with four channels of a pixel in a vector. A kChannels of 0 is any number.
template <int kChannels>
const TapPair* blend_colors(float* upper, float* lower, const float* const* rows, const TapPair* taps,
                            const TapPair* end, int64_t any_channels) {
  const float *top = rows[0], *bottom = rows[1], *third = rows[2], *fourth = rows[3];
  const int64_t channels = kChannels ? kChannels : any_channels;
  while (end - taps >= 4) {
    for (int64_t c = 0; c < channels; c += 4)
      __builtin_prefetch(third + taps->first + 4 * c), __builtin_prefetch(fourth + taps->first + 4 * c);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i, ++taps, upper += channels, lower += channels) {
      const int64_t first = taps->first, second = taps->second;
      const Quad share{taps->share, taps->share, taps->share, taps->share};
      for (int64_t c = 0; c < channels; c += 4) {
        store_quad(upper + c, blend(load_quad(top + first + c), load_quad(top + second + c), share));
        store_quad(lower + c, blend(load_quad(bottom + first + c), load_quad(bottom + second + c), share));
      }
    }
  }
  return taps;
}

void blend_by_taps(float* const* outputs, const float* const* rows, const RowTaps& row) {
  const int64_t channels = row.channels, last_safe = row.length - (channels + 3) / 4 * 4;
  const auto blend_singly = [&](const TapPair* taps, const TapPair* end) {
    for (int64_t at = (taps - row.taps) * channels; taps < end; ++taps, at += channels)
      for (int r = 0; r < 2; ++r)
        for (int64_t c = 0; c < channels; ++c)
          outputs[r][at + c] = blend(rows[r][taps->first + c], rows[r][taps->second + c], taps->share);
  };
  // Since the taps only rise or only fall, vectors suit all pixels between two that they suit.
  const auto suits = [&](const TapPair& taps) {
    return channels == 1 ? taps.second == taps.first + 1 : std::max(taps.first, taps.second) <= last_safe;
  };
  const TapPair *const row_end = row.taps + row.pixels, *start = row.taps;
  const TapPair* end = row_end - (channels > 1 && channels % 4);  // a vector's spare lanes go to the next pixel
  while (start < end && !suits(*start)) ++start;
  while (start < end && !suits(end[-1])) --end;
  blend_singly(row.taps, start);
  const int64_t at = (start - row.taps) * channels;
  float *upper = outputs[0] + at, *lower = outputs[1] + at;
  const auto colors = channels == 3 ? blend_colors<3> : channels == 4 ? blend_colors<4> : blend_colors<0>;
  blend_singly(
      channels == 1 ? blend_grey(upper, lower, rows, start, end) : colors(upper, lower, rows, start, end, channels),
      row_end);
}

bool fill_float_blocks(const FloatPlan& original) {
  const FloatPlan plan = original;  // which no store of bytes can change
  const int64_t count = plan.pixels * plan.channels;
  if (InstructionSet::STOKER_ISA != InstructionSet::avx2 || count < 8 || plan.length < 8) return false;
  const TapPair* taps = plan.taps;
  FloatBlock* block = plan.blocks;
  for (int64_t at = 0, c = 0; at < count; at += 8, ++block) {
    if (at > count - 8) taps = plan.taps + (count - 8) / plan.channels, c = (count - 8) % plan.channels;
    int64_t places[2][8];
    for (int i = 0; i < 8; ++i) {
      places[0][i] = taps->first + c, places[1][i] = taps->second + c, block->shares[i] = taps->share;
      if (++c == plan.channels) c = 0, ++taps;
    }
    for (int side = 0; side < 2; ++side) {
      int64_t from = plan.length - 8, beyond = 0;
      for (const int64_t place : places[side]) from = std::min(from, place);
      for (int i = 0; i < 8; ++i)
        beyond |= places[side][i] - from, block->order[side][i] = uint8_t(places[side][i] - from);
      if (beyond >= 8) return false;
      block->from[side] = from;
    }
  }
  return true;
}

#if defined(STOKER_TARGET_AVX2)
void blend_by_blocks(float* upper, float* lower, const float* const* rows, const FloatBlock* block, int64_t count) {
  const float *top = rows[0], *bottom = rows[1], *third = rows[2], *fourth = rows[3];
  const auto widen = [&](const uint8_t* bytes) { return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i*)bytes)); };
  const auto blend_block = [&](int64_t at) {
    const __m256i first = widen(block->order[0]), second = widen(block->order[1]);
    const auto mix = [&](const float* row) {
      return blend(_mm256_permutevar8x32_ps(_mm256_loadu_ps(row + block->from[0]), first),
                   _mm256_permutevar8x32_ps(_mm256_loadu_ps(row + block->from[1]), second),
                   _mm256_load_ps(block->shares));
    };
    const __m256 above = mix(top), below = mix(bottom);
    __builtin_prefetch(third + block->from[0]), __builtin_prefetch(fourth + block->from[0]);
    _mm256_storeu_ps(upper + at, above), _mm256_storeu_ps(lower + at, below);
  };
  for (int64_t at = 0; at < count - 8; at += 8, ++block) blend_block(at);
  blend_block(count - 8);
}
#endif

void floats_across(float* const* outputs, const float* const* rows, const FloatPlan& plan) {
#if defined(STOKER_TARGET_AVX2)
  if (plan.blocks) return blend_by_blocks(outputs[0], outputs[1], rows, plan.blocks, plan.pixels * plan.channels);
#endif
  blend_by_taps(outputs, rows, plan);
}

void floats_down(float* __restrict output, const float* first, const float* second, float share, int64_t count) {
  constexpr int64_t kPart = 32;
  int64_t at = 0;
  for (; at + kPart <= count; at += kPart) {
    prefetch_ahead<kPart * sizeof(float)>(output + at);
    for (int64_t i = 0; i < kPart; ++i) output[at + i] = blend(first[at + i], second[at + i], share);
  }
  for (; at < count; ++at) output[at] = blend(first[at], second[at], share);
}

template <class T>
inline T average_square(T a, T b, T c, T d) {
  return blend(blend(a, c, 0.5f), blend(b, d, 0.5f), 0.5f);
}

// A kChannels of 0 is any number.
template <int kChannels>
void halve_floats_with(float* __restrict output, const float* top, const float* bottom, int64_t pixels,
                       int64_t any_channels) {
  const int64_t channels = kChannels ? kChannels : any_channels;
  int64_t at = 0;
  for (; kChannels == 1 && at + 4 <= pixels; at += 4) {
    const Quad left = blend(load_quad(top + 2 * at), load_quad(bottom + 2 * at), 0.5f);
    const Quad right = blend(load_quad(top + 2 * at + 4), load_quad(bottom + 2 * at + 4), 0.5f);
    store_quad(output + at, blend(every_other<0>(left, right), every_other<1>(left, right), 0.5f));
  }
  // What a vector has to spare belongs to the next pixel, so the row's end is done singly.
  for (; kChannels != 1 && at + channels + 3 <= pixels * channels; at += channels) {
    for (int64_t c = 0; c < channels; c += 4) {
      const float *above = top + 2 * at + c, *below = bottom + 2 * at + c;
      store_quad(output + at + c, average_square(load_quad(above), load_quad(above + channels), load_quad(below),
                                                 load_quad(below + channels)));
    }
  }
  for (; at < pixels * channels; at += channels)
    for (int64_t c = 0, from = 2 * at; c < channels; ++c, ++from)
      output[at + c] = average_square(top[from], top[from + channels], bottom[from], bottom[from + channels]);
}

void halve_floats(float* output, const float* top, const float* bottom, int64_t pixels, int64_t channels) {
  const auto halve = channels == 1 ? halve_floats_with<1> : channels == 3 ? halve_floats_with<3> : halve_floats_with<0>;
  halve(output, top, bottom, pixels, channels);
}
