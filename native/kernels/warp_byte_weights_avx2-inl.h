// What warp_byte_weights-inl.h defines, on groups of eight pixels. Lambdas capture, since GCC would otherwise make them
// convertible to functions without AVX.

// Each pixel's upper left tap; the weights of the right pixel (low half) and of the lower row; and the fill's share.
struct Cells {
  alignas(32) int32_t offset[kWarpRun], weights[kWarpRun], fade[kWarpRun];
  uint32_t fading, filled;  // a bit for each group that takes the fill in part, or as a whole
};

// Gives the positions of one group after another.
inline auto start_reading(const Positions& positions) {
  return [&positions, i = 0](__m256i& x, __m256i& y) mutable {
    // What is too large for an integer would come out negative.
    x = _mm256_cvtps_epi32(_mm256_min_ps(broadcast(kFarthest), load(positions.x + i)) * 0x1p16f);
    y = _mm256_cvtps_epi32(_mm256_min_ps(broadcast(kFarthest), load(positions.y + i)) * 0x1p16f);
    i += 8;
  };
}

inline __m256i start_lanes(int32_t first, int32_t step) {
  const __m256i steps = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(step));
  return _mm256_add_epi32(_mm256_set1_epi32(first), _mm256_srai_epi32(steps, 3));
}

inline auto start_reading(const Line& line) {
  return [xs = start_lanes(line.x, line.right), ys = start_lanes(line.y, line.down),
          right = _mm256_set1_epi32(line.right), down = _mm256_set1_epi32(line.down)](__m256i& x, __m256i& y) mutable {
    x = xs, y = ys;
    xs = _mm256_add_epi32(xs, right), ys = _mm256_add_epi32(ys, down);
  };
}

inline __m256i to_cell(__m256i x, __m256i y) { return _mm256_blend_epi16(_mm256_srli_epi32(x, 16), y, 0xaa); }

inline __m256i clamp_position(__m256i position, __m256i last) {
  return _mm256_min_epi32(_mm256_max_epi32(position, _mm256_setzero_si256()), last);
}

inline Floats covered_share(__m256i position, __m256i clamped) {
  const Floats beyond = _mm256_andnot_ps(broadcast(-0.0f), _mm256_cvtepi32_ps(_mm256_sub_epi32(position, clamped)));
  return _mm256_max_ps(1 - beyond * 0x1p-16f, broadcast(0));
}

template <class Source>
void find_cells(Cells& __restrict cells, const BytePlane& plane, const Source& source, int count) {
  const __m256i strides = _mm256_set1_epi32(plane.pitch << 16 | plane.channels);
  const __m256i last_x = _mm256_set1_epi32(last_position(plane.width)),
                last_y = _mm256_set1_epi32(last_position(plane.height)), last_cell = to_cell(last_x, last_y);
  const bool fills = plane.fill;
  uint32_t fading = 0, filled = 0;
  auto read = start_reading(source);
  for (int64_t i = 0; i < count; i += 8) {
    __m256i x, y;
    read(x, y);
    __m256i cell = to_cell(x, y);
    if (_mm256_movemask_epi8(_mm256_cmpeq_epi16(_mm256_min_epu16(cell, last_cell), cell)) != -1) [[unlikely]] {
      const __m256i inside_x = clamp_position(x, last_x), inside_y = clamp_position(y, last_y);
      if (fills) {
        const Floats covered = covered_share(x, inside_x) * covered_share(y, inside_y);
        if (_mm256_testz_si256(__m256i(covered), __m256i(covered))) {
          filled |= 1u << i / 8;
          continue;
        }
        fading |= 1u << i / 8;
        store_lanes(cells.fade + i, _mm256_cvttps_epi32((1 - covered) * 32767));
      }
      x = inside_x, y = inside_y, cell = to_cell(x, y);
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

// The compiler must not see the value, or it builds the vector anew wherever it lacks a register.
inline __m256i each_word(int word) {
  __m256i words = _mm256_set1_epi16(int16_t(word));
  asm("" : "+x"(words));
  return words;
}

// Mixes sixteen elements from pairs of bytes. `spread(lanes, word)` gives each element those two bytes of its pixel's
// 32-bit lane. The results are levels less 128, in 16 bits.
template <bool kFades>
inline __m256i mix_pairs(__m256i upper, __m256i lower, const Cells& cells, int64_t i, __m256i fill, auto spread) {
  const __m256i weights = load_group(cells.weights + i), centre = each_word(0x8080);
  const __m256i across = spread(weights, 0x0000) ^ each_word(kAcross), down = spread(weights, 0x0302);
  upper = _mm256_mulhrs_epi16(_mm256_maddubs_epi16(across, upper ^ centre), _mm256_sub_epi16(each_word(kDown), down));
  __m256i sum = _mm256_add_epi16(upper, _mm256_mulhrs_epi16(_mm256_maddubs_epi16(across, lower ^ centre), down));
  if constexpr (kFades) {
    const __m256i fade = spread(load_group(cells.fade + i), 0x0100);
    sum = _mm256_add_epi16(sum, _mm256_mulhrs_epi16(_mm256_sub_epi16(fill, sum), fade));
  }
  return _mm256_mulhrs_epi16(sum, each_word(256));
}

// A group, with a pixel in each 32-bit lane. A row follows the upper one and precedes the lower one, so the two extra
// bytes of each read exist.
template <int kChannels, bool kFades>
[[gnu::always_inline]] inline __m256i mix_cells(const uint8_t* pixels, const uint8_t* next_row, const Cells& cells,
                                                int64_t i, __m256i fill) {
  const int32_t* offsets = cells.offset + i;
  if constexpr (kChannels == 1) {
    const auto spread = [&](__m256i lanes, uint64_t word) {
      return shuffle_by(lanes, word * kEachWord + 0x0404040400000000, word * kEachWord + 0x0c0c0c0c08080808);
    };
    const __m256i upper = gather_words(pixels, offsets), lower = gather_words(next_row - 2, offsets);
    return mix_pairs<kFades>(upper, _mm256_srli_epi32(lower, 16), cells, i, fill, spread) ^ each_word(0x8080);
  } else {
    // Pixels k and k + 1 in the low half, k + 4 and k + 5 in the high one, each as R R G G B B and a fourth pair.
    constexpr uint64_t kOrder = kChannels == 3 ? 0x0000050204010300 : 0x0703060205010400,
                       kBack = kChannels == 3 ? 2 : 0;
    const auto mix_four = [&](int k) {
      const auto gather = [&](const uint8_t* base, uint64_t order) {
        return shuffle_by(gather_four(base, offsets + k), order, order + 8 * kEachByte);
      };
      const auto spread = [&](__m256i lanes, uint64_t word) {
        const uint64_t first = word * kEachWord + 4 * k * kEachByte;
        return shuffle_by(lanes, first, first + 4 * kEachByte);
      };
      const __m256i upper = gather(pixels, kOrder), lower = gather(next_row - kBack, kOrder + kBack * kEachByte);
      return mix_pairs<kFades>(upper, lower, cells, i, fill, spread);
    };
    return _mm256_packs_epi16(mix_four(0), mix_four(2)) ^ each_word(0x8080);
  }
}

// As store_pixels, but it may spoil the next two pixels.
template <int kChannels>
inline void store_loosely(uint8_t* output, __m256i pixels) {
  if constexpr (kChannels != 3) return store_pixels<kChannels>(output, pixels);
  pixels = shuffle_by(pixels, 0x0908060504020100, 0x0e0d0c0a);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(output), _mm256_castsi256_si128(pixels));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(output + 12), _mm256_extracti128_si256(pixels, 1));
}

template <int kChannels>
void mix_run(uint8_t* __restrict output, const BytePlane& plane, const Cells& __restrict cells, int count) {
  const __m256i filled = fill_pixels<kChannels>(plane);
  const __m128i centred = _mm256_castsi256_si128(filled ^ each_word(0x8080));
  const __m256i fill =
      _mm256_slli_epi16(_mm256_cvtepi8_epi16(kChannels == 1 ? _mm_broadcastb_epi8(centred) : centred), 7);
  const uint8_t *pixels = plane.pixels, *next_row = pixels + plane.pitch;
  const uint64_t special = cells.fading | cells.filled;
  const int64_t loose_end = (count - 2) & ~7;
  for (int64_t i = 0; i < count; i += 8) {
    const int64_t end = std::min<int64_t>(i + 8 * std::countr_zero(special >> i / 8), loose_end);
    for (; i < end; i += 8)
      store_loosely<kChannels>(output + i * kChannels, mix_cells<kChannels, false>(pixels, next_row, cells, i, fill));
    const __m256i group = cells.filled >> i / 8 & 1   ? filled
                          : cells.fading >> i / 8 & 1 ? mix_cells<kChannels, true>(pixels, next_row, cells, i, fill)
                                                      : mix_cells<kChannels, false>(pixels, next_row, cells, i, fill);
    if (i + 8 <= count) {
      store_pixels<kChannels>(output + i * kChannels, group);
    } else {
      uint8_t last[8 * kChannels];
      store_pixels<kChannels>(last, group);
      std::memcpy(output + i * kChannels, last, (count - i) * kChannels);
    }
  }
}

template <int kChannels, class Source>
void mix_with_byte_weights(uint8_t* output, const BytePlane& plane, const Source& source, int count) {
  Cells cells;
  find_cells(cells, plane, source, count);
  mix_run<kChannels>(output, plane, cells, count);
}
