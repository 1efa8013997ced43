// Linear interpolation of bytes with 8-bit weights along the rows, so that all sums fit 16 bits.
//
// Positions are 16.16 fixed point. Pixels are centred on zero and mixed along the rows with weights that add up to 255.
// The two rows' weights, which are shares of 2^15, then bring the sum to 128 times the level. Beyond an edge, the edge
// pixel fades into the fill over one pixel.

constexpr int32_t kAcross = 255, kDown = 16448;  // kAcross * kDown is about 128 * 2^15

// The greatest position whose right or lower neighbour exists.
inline int32_t last_position(int32_t size) { return ((size - 1) << 16) - 1; }

#if !defined(STOKER_TARGET_AVX2)

inline int32_t take_share(int32_t value, int32_t share) { return (value * share + (1 << 14)) >> 15; }

template <int kChannels>
void mix_with_byte_weights(uint8_t* __restrict output, const BytePlane plane, const Positions& positions, int count) {
  int32_t offsets[kWarpRun], rights[kWarpRun], lowers[kWarpRun], fades[kWarpRun];
  for (int i = 0; i < count; ++i) {
    float covered = 1;
    const auto fix = [&](float position, int32_t size) {
      const float inside = clamp_float(position, 0, float(size - 1)), share = 1 - std::fabs(position - inside);
      covered *= share > 0 ? share : 0;
      return std::min(int32_t(__builtin_rintf(inside * 0x1p16f)), last_position(size));
    };
    const int32_t x = fix(positions.x[i], plane.width), y = fix(positions.y[i], plane.height);
    offsets[i] = (y >> 16) * plane.pitch + (x >> 16) * kChannels;
    rights[i] = take_share(kAcross, (x & 0xffff) >> 1);
    lowers[i] = take_share(kDown, (y & 0xffff) >> 1);
    fades[i] = int32_t((1 - covered) * 32767);
  }
  for (int i = 0; i < count; ++i) {
    for (int c = 0; c < kChannels; ++c) {
      const auto across = [&](const uint8_t* at) {
        return (at[0] - 128) * (kAcross - rights[i]) + (at[kChannels] - 128) * rights[i];
      };
      const uint8_t* upper = plane.pixels + offsets[i] + c;
      int32_t sum = take_share(across(upper), kDown - lowers[i]) + take_share(across(upper + plane.pitch), lowers[i]);
      if (plane.fill) sum += take_share((plane.fill[c] - 128) * 128 - sum, fades[i]);
      *output++ = uint8_t(take_share(sum, 256) + 128);
    }
  }
}

#else

// Each pixel's upper left tap; the weights of the right pixel (low half) and of the lower row; and the fill's share.
struct Cells {
  alignas(32) int32_t offset[kWarpRun], weights[kWarpRun], fade[kWarpRun];
  uint32_t fading = 0, filled = 0;  // a bit for each group that takes the fill in part, or as a whole
};

template <int kChannels>
inline void find_cells(Cells& __restrict cells, const BytePlane& plane, const Positions& positions, int count) {
  const __m256i strides = _mm256_set1_epi32(plane.pitch << 16 | kChannels);
  const __m256i last_cell = _mm256_set1_epi32((plane.height - 2) << 16 | (plane.width - 2));
  const auto to_fixed = [&](Floats position) { return _mm256_cvtps_epi32(position * 0x1p16f); };
  const auto to_cell = [&](__m256i x, __m256i y) { return _mm256_blend_epi16(_mm256_srli_epi32(x, 16), y, 0xaa); };
  uint32_t fading = 0, filled = 0;
  for (int i = 0; i < count; i += 8) {
    const Floats given_x = load(positions.x + i), given_y = load(positions.y + i);
    __m256i x = to_fixed(given_x), y = to_fixed(given_y), cell = to_cell(x, y);
    if (_mm256_movemask_epi8(_mm256_cmpeq_epi16(_mm256_min_epu16(cell, last_cell), cell)) != -1) {
      const auto clamp = [&](Floats position, int32_t size) {
        return _mm256_min_ps(_mm256_max_ps(position, broadcast(0)), broadcast(float(size - 1)));
      };
      const Floats inside_x = clamp(given_x, plane.width), inside_y = clamp(given_y, plane.height);
      if (plane.fill) {
        const auto share = [&](Floats beyond) {
          return _mm256_max_ps(1 - _mm256_andnot_ps(broadcast(-0.0f), beyond), broadcast(0));
        };
        const Floats covered = share(given_x - inside_x) * share(given_y - inside_y);
        if (_mm256_testz_si256(__m256i(covered), __m256i(covered))) {
          filled |= 1u << i / 8;
          continue;
        }
        fading |= 1u << i / 8;
        store_lanes(cells.fade + i, _mm256_cvttps_epi32((1 - covered) * 32767));
      }
      x = _mm256_min_epi32(to_fixed(inside_x), _mm256_set1_epi32(last_position(plane.width)));
      y = _mm256_min_epi32(to_fixed(inside_y), _mm256_set1_epi32(last_position(plane.height)));
      cell = to_cell(x, y);
    }
    const __m256i fractions = _mm256_srli_epi16(_mm256_blend_epi16(x, _mm256_slli_epi32(y, 16), 0xaa), 1);
    store_lanes(cells.offset + i, _mm256_madd_epi16(cell, strides));
    store_lanes(cells.weights + i, _mm256_mulhrs_epi16(fractions, _mm256_set1_epi32(kDown << 16 | kAcross)));
  }
  cells.fading = fading, cells.filled = filled;
}

constexpr uint64_t kEachWord = 0x0001000100010001, kEachByte = 0x0101010101010101;

// A shuffle that is the same in both halves, from its two 64-bit words.
inline __m256i shuffle_by(__m256i bytes, uint64_t low, uint64_t high) {
  return _mm256_shuffle_epi8(bytes, _mm256_setr_epi64x(low, high, low, high));
}

// Mixes sixteen elements from pairs of bytes. `spread(lanes, word)` gives each element those two bytes of its pixel's
// 32-bit lane. The results are levels less 128, in 16 bits.
template <bool kFades>
inline __m256i mix_pairs(__m256i upper, __m256i lower, const Cells& cells, int i, __m256i fill, auto spread) {
  const __m256i weights = load_group(cells.weights + i), centre = _mm256_set1_epi8(-128);
  const __m256i across = spread(weights, 0x0000) ^ _mm256_set1_epi16(kAcross), down = spread(weights, 0x0302);
  __m256i sum = _mm256_add_epi16(_mm256_mulhrs_epi16(_mm256_maddubs_epi16(across, upper ^ centre),
                                                     _mm256_sub_epi16(_mm256_set1_epi16(kDown), down)),
                                 _mm256_mulhrs_epi16(_mm256_maddubs_epi16(across, lower ^ centre), down));
  if constexpr (kFades)
    sum = _mm256_add_epi16(
        sum, _mm256_mulhrs_epi16(_mm256_sub_epi16(fill, sum), spread(load_group(cells.fade + i), 0x0100)));
  return _mm256_mulhrs_epi16(sum, _mm256_set1_epi16(256));
}

// Eight pixels. A row follows the upper one and precedes the lower one, so the two extra bytes of each read exist.
template <int kChannels, bool kFades>
[[gnu::always_inline]] inline void mix_cells(uint8_t* output, const uint8_t* pixels, const uint8_t* next_row,
                                             const Cells& cells, int i, __m256i fill) {
  const int32_t* offsets = cells.offset + i;
  if constexpr (kChannels == 1) {
    // Only the low word of each lane counts.
    const __m256i levels = mix_pairs<kFades>(
        gather_words(pixels, offsets), _mm256_srli_epi32(gather_words(next_row - 2, offsets), 16), cells, i, fill,
        [&](__m256i lanes, uint64_t word) {
          return shuffle_by(lanes, word * kEachWord + 0x0404040400000000, word * kEachWord + 0x0c0c0c0c08080808);
        });
    store_pixels<1>(output, levels ^ _mm256_set1_epi8(-128));
  } else {
    // Pixels k and k + 1 in the low half, k + 4 and k + 5 in the high one, each as R R G G B B and a fourth pair.
    constexpr uint64_t kOrder = kChannels == 3 ? 0x0000050204010300 : 0x0703060205010400,
                       kBack = kChannels == 3 ? 2 : 0;
    const auto mix_four = [&](int k) {
      const auto gather = [&](const uint8_t* base, uint64_t order) {
        const auto two = [&](int at) {
          return _mm256_blend_epi32(load_broadcast<int64_t>(base + uint32_t(offsets[at])),
                                    load_broadcast<int64_t>(base + uint32_t(offsets[at + 1])), 0xcc);
        };
        return shuffle_by(_mm256_blend_epi32(two(k), two(k + 4), 0xf0), order, order + 8 * kEachByte);
      };
      return mix_pairs<kFades>(gather(pixels, kOrder), gather(next_row - kBack, kOrder + kBack * kEachByte), cells, i,
                               fill, [&](__m256i lanes, uint64_t word) {
                                 const uint64_t first = word * kEachWord + 4 * k * kEachByte;
                                 return shuffle_by(lanes, first, first + 4 * kEachByte);
                               });
    };
    store_pixels<kChannels>(output, _mm256_packs_epi16(mix_four(0), mix_four(2)) ^ _mm256_set1_epi8(-128));
  }
}

template <int kChannels>
void mix_with_byte_weights(uint8_t* __restrict output, const BytePlane plane, const Positions& positions, int count) {
  Cells cells;
  find_cells<kChannels>(cells, plane, positions, count);
  const __m256i filled = fill_pixels<kChannels>(plane);
  const __m256i fill =
      _mm256_slli_epi16(_mm256_cvtepi8_epi16(_mm256_castsi256_si128(filled ^ _mm256_set1_epi8(-128))), 7);
  const __m256i faded = kChannels == 1 ? _mm256_broadcastw_epi16(_mm256_castsi256_si128(fill)) : fill;
  const uint8_t *pixels = plane.pixels, *next_row = pixels + plane.pitch;
  const uint32_t special = cells.fading | cells.filled;
  const auto mix = [&](uint8_t* target, int i) __attribute__((always_inline)) {
    if (!(special >> i / 8 & 1)) [[likely]]
      return mix_cells<kChannels, false>(target, pixels, next_row, cells, i, faded);
    if (cells.filled >> i / 8 & 1) return store_pixels<kChannels>(target, filled);
    mix_cells<kChannels, true>(target, pixels, next_row, cells, i, faded);
  };
  int i = 0;
  for (; i + 8 <= count; i += 8) mix(output + i * kChannels, i);
  if (i == count) return;
  uint8_t last[8 * kChannels];
  mix(last, i);
  std::memcpy(output + i * kChannels, last, (count - i) * kChannels);
}

#endif

void sample_with_byte_weights(uint8_t* output, const BytePlane& plane, const Positions& positions, int count) {
  const auto mix = plane.channels == 3   ? mix_with_byte_weights<3>
                   : plane.channels == 1 ? mix_with_byte_weights<1>
                                         : mix_with_byte_weights<4>;
  mix(output, plane, positions, count);
}
