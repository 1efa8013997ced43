// Warps of several pixels at once, in AVX-512.

// A group of 16 pixels reads a few rows, and at most 64 bytes of each. Returns false if the steps are too long for
// that.
template <int kChannels>
bool walk_in_groups(uint8_t* output, const ExactPlane& plane, Walk walk, int64_t count) {
  const int64_t columns = (15 * std::abs(int64_t(walk.right)) >> 16) + 2;
  const int64_t rows = (15 * std::abs(int64_t(walk.down)) >> 16) + 2;
  if (columns * kChannels > 64 || rows > 18) return false;
  const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const __m512i rights = _mm512_mullo_epi32(lanes, _mm512_set1_epi32(walk.right));
  const __m512i downs = _mm512_mullo_epi32(lanes, _mm512_set1_epi32(walk.down));
  // For each byte of the output: the low byte of its pixel's lane, and its channel.
  const __m512i owners = make_order([](int i) { return i / kChannels * 4; });
  const __m512i channels = make_order([](int i) { return i % kChannels; });
  const uint8_t* const pixels = plane.pixels;
  const int64_t pitch = plane.pitch;
  for (int64_t x = walk.x, y = walk.y; count > 0; count -= 16, x += 16 * walk.right, y += 16 * walk.down) {
    const int64_t last = std::min<int64_t>(count, 16) - 1, end_x = x + last * walk.right, end_y = y + last * walk.down;
    const int64_t left = std::min(x, end_x) >> 16, top = std::min(y, end_y) >> 16, bottom = std::max(y, end_y) >> 16;
    const uint64_t used = first_lanes(((std::max(x, end_x) >> 16) + 1 - left) * kChannels);
    const auto offsets = [&](__m512i steps, int64_t start) {
      return _mm512_srli_epi32(_mm512_add_epi32(steps, _mm512_set1_epi32(int32_t(start))), 16);
    };
    const __m512i column = _mm512_mullo_epi16(offsets(rights, x - (left << 16)), _mm512_set1_epi32(kChannels));
    const __m512i order = _mm512_add_epi8(_mm512_permutexvar_epi8(owners, column), channels);
    const __m512i row = _mm512_permutexvar_epi8(owners, offsets(downs, y - (top << 16)));
    const uint8_t *line = pixels + top * pitch + left * kChannels, *last_line = line + (bottom - top) * pitch;
    __m512i found = _mm512_permutexvar_epi8(order, _mm512_maskz_loadu_epi8(used, line)), above = _mm512_setzero_si512();
    // The same number of rows for every group, so that the loop's end is predicted.
    for (int64_t r = 1; r < rows; ++r, above = _mm512_add_epi8(above, _mm512_set1_epi8(1))) {
      line = line == last_line ? line : line + pitch;
      found = _mm512_mask_permutexvar_epi8(found, _mm512_cmpgt_epi8_mask(row, above), order,
                                           _mm512_maskz_loadu_epi8(used, line));
    }
    store_bytes(output, found, (last + 1) * kChannels);
    output += (last + 1) * kChannels;
  }
  return true;
}

struct Eight {
  __m512d v;
};

// Does the eight pixels from `i` on, unless one of them is near an edge or outside.
template <int kChannels, int kTaps>
[[gnu::always_inline]] inline bool mix_group(uint8_t* output, const ExactPlane& plane, const Places& places, int i) {
  const auto places_of = [&](const int32_t* values) { return _mm256_load_si256((const __m256i*)(values + i)); };
  const auto within = [](__m256i values, int64_t last) {
    return _mm256_cmpgt_epi32_mask(values, _mm256_setzero_si256()) &
           _mm256_cmple_epi32_mask(values, _mm256_set1_epi32(int32_t(last)));
  };
  // Sixteen bytes are read from the pixel before.
  const __m256i columns = places_of(places.column);
  if ((within(columns, plane.width - (15 + kChannels) / kChannels + 1) &
       within(places_of(places.row), plane.height - 3)) != 255) {
    return false;
  }
  const uint8_t* starts[8];
  for (int k = 0; k < 8; ++k)
    starts[k] = plane.pixels + places.row[i + k] * plane.pitch + int64_t(places.column[i + k] - 1) * kChannels;
  const __m512d right = _mm512_load_pd(places.right + i), down = _mm512_load_pd(places.down + i);
  const bool mixes_across = _mm512_cmpneq_pd_mask(right, _mm512_setzero_pd());

  // Each pixel's four taps of channel 0, in one 32-bit lane.
  const __m512i taps = make_order([](int b) { return b / 4 % 8 * 16 + b % 4 * kChannels; });
  const auto mix_row = [&](int j, __m512d(&mixed)[kChannels]) __attribute__((always_inline)) {
    __m512i halves[2];
    for (int k = 0; k < 8; ++k) {
      const __m128i bytes = _mm_loadu_si128((const __m128i*)(starts[k] + j * plane.pitch));
      halves[k / 4] = k % 4 ? _mm512_mask_broadcast_i32x4(halves[k / 4], __mmask16(15 << k % 4 * 4), bytes)
                            : _mm512_broadcast_i32x4(bytes);
    }
#pragma GCC unroll 4
    for (int c = 0; c < kChannels; ++c) {
      const __m256i quads = _mm512_castsi512_si256(
          _mm512_permutex2var_epi8(halves[0], _mm512_add_epi8(taps, _mm512_set1_epi8(char(c))), halves[1]));
      // Along a row the polynomial's coefficients are whole numbers.
      const auto sum = [&](int first, int second, int third, int fourth) {
        const uint32_t factors = uint8_t(first) | uint8_t(second) << 8 | uint8_t(third) << 16 | uint32_t(fourth) << 24;
        return _mm512_cvtepi32_pd(_mm256_dpbusd_epi32(_mm256_setzero_si256(), quads, _mm256_set1_epi32(factors)));
      };
      mixed[c] = sum(0, 1, 0, 0);
      if (!mixes_across) continue;
      mixed[c] += kTaps == 2 ? sum(0, -1, 1, 0) * right
                             : right * (sum(-1, 0, 1, 0) + right * (sum(2, -2, 1, -1) + right * sum(-1, 1, -1, 1)));
    }
  };

  __m512d rows[4][kChannels];
  mix_row(0, rows[1]);
  if (_mm512_cmpneq_pd_mask(down, _mm512_setzero_pd())) {
    mix_row(1, rows[2]);
    if constexpr (kTaps == 4) mix_row(-1, rows[0]), mix_row(2, rows[3]);
    for (int c = 0; c < kChannels; ++c) rows[1][c] = blend<kTaps>(down, [&](int j) { return Eight{rows[j + 1][c]}; }).v;
  }
  const auto levels = [&](int c) { return _mm512_cvttpd_epi32(rows[1][std::min(c, kChannels - 1)]); };
  // Four bytes of each channel in each half.
  const __m256i bytes =
      _mm256_packus_epi16(_mm256_packs_epi32(levels(0), levels(1)), _mm256_packs_epi32(levels(2), levels(3)));
  const __m512i order =
      make_order([](int b) { return b / kChannels / 4 * 16 + b % kChannels * 4 + b / kChannels % 4; });
  _mm256_mask_storeu_epi8(output, __mmask32(first_lanes(8 * kChannels)),
                          _mm256_permutexvar_epi8(_mm512_castsi512_si256(order), bytes));
  return true;
}
