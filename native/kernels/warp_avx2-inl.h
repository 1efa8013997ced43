// The second pass of warping, on groups of eight pixels. `mix_groups` and `copy_groups` return how many pixels they
// did. Single loads stand in for the gather instructions, which are slow on many processors.

inline __m256i load_group(const void* values) { return _mm256_load_si256(static_cast<const __m256i*>(values)); }
inline void store_lanes(void* values, __m256i lanes) { _mm256_store_si256(static_cast<__m256i*>(values), lanes); }

inline __m256i load_broadcast(const uint8_t* at) {
  int32_t value;
  std::memcpy(&value, at, sizeof value);
  return _mm256_set1_epi32(value);
}

// Four bytes at each of eight offsets.
inline __m256i gather_words(const uint8_t* base, const int32_t* offsets) {
  const auto two = [&](int i) {
    return _mm256_blend_epi32(load_broadcast(base + offsets[i]), load_broadcast(base + offsets[i + 1]), 0xaa);
  };
  return _mm256_blend_epi32(_mm256_blend_epi32(two(0), two(2), 0xcc), _mm256_blend_epi32(two(4), two(6), 0xcc), 0xf0);
}

// One byte at each of eight offsets. Loads are what limits this, so each takes two offsets.
template <int kFirst = 0>
inline __m128i insert_bytes(__m128i bytes, const uint8_t* base, const int32_t* offsets) {
  uint64_t two;
  std::memcpy(&two, offsets + kFirst, sizeof two);
  bytes = _mm_insert_epi8(_mm_insert_epi8(bytes, base[uint32_t(two)], kFirst), base[two >> 32], kFirst + 1);
  if constexpr (kFirst < 6) return insert_bytes<kFirst + 2>(bytes, base, offsets);
  return bytes;
}

// Eight bytes at each of the offsets 0, 1, 4 and 5.
inline __m256i gather_four(const uint8_t* base, const int32_t* offsets) {
  const auto two = [&](int i) {
    const __m128 first = _mm_castsi128_ps(_mm_loadu_si64(base + offsets[i]));
    return _mm_loadh_pi(first, reinterpret_cast<const __m64*>(base + offsets[i + 1]));
  };
  return _mm256_castps_si256(_mm256_set_m128(two(4), two(0)));
}

// For each channel, the pixels at eight offsets in the low halves, and their right neighbours in the high halves.
// Two more bytes are read: before the pair if `kBack`, else after it.
template <int kChannels, bool kBack>
inline void gather_pairs(__m256i (&pairs)[kChannels], const uint8_t* base, const int32_t* offsets) {
  base -= kBack ? 2 : 0;
  const auto pick = [&](__m256i words, int left, int right) {
    const __m256i order = _mm256_set1_epi32(int32_t(0x80008000u | left | right << 16));
    const __m256i starts = _mm256_setr_epi32(0, 0x40004, 0x80008, 0xc000c, 0, 0x40004, 0x80008, 0xc000c);
    return _mm256_shuffle_epi8(words, _mm256_add_epi32(order, starts));
  };
  if constexpr (kChannels == 1) {
    pairs[0] = pick(gather_words(base, offsets), kBack ? 2 : 0, kBack ? 3 : 1);
  } else {
    // R R G G of two pixels and then their B B, in each half.
    const __m128i order =
        _mm_add_epi8(_mm_setr_epi8(0, 3, 1, 4, 8, 11, 9, 12, 2, 5, 2, 5, 10, 13, 10, 13), _mm_set1_epi8(kBack ? 2 : 0));
    const auto four = [&](int i) {
      return _mm256_shuffle_epi8(gather_four(base, offsets + i), _mm256_broadcastsi128_si256(order));
    };
    const __m256i first = four(0), second = four(2), red_green = _mm256_unpacklo_epi64(first, second);
    pairs[0] = pick(red_green, 0, 1);
    pairs[1] = pick(red_green, 2, 3);
    pairs[2] = pick(_mm256_unpackhi_epi64(first, second), 0, 1);
  }
}

// `order` brings each half's four pixels to its start.
template <int kChannels>
inline void store_group(uint8_t* output, __m256i bytes, __m128i order) {
  bytes = _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(order));
  if constexpr (kChannels == 1) {
    _mm_storeu_si64(output, _mm_unpacklo_epi32(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1)));
  } else {
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 7, 7));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(output), _mm256_castsi256_si128(bytes));
    _mm_storeu_si64(output + 16, _mm256_extracti128_si256(bytes, 1));
  }
}

// From a pixel in the low bytes of each 32-bit lane.
template <int kChannels>
inline void store_pixels(uint8_t* output, __m256i pixels) {
  if constexpr (kChannels == 4) return _mm256_storeu_si256(reinterpret_cast<__m256i*>(output), pixels);
  store_group<kChannels>(
      output, pixels,
      kChannels == 1 ? _mm_set1_epi32(0x0c080400) : _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0));
}

template <int kChannels>
inline __m256i fill_pixels(const BytePlane& plane) {
  uint32_t pixel = 0;
  for (int c = 0; c < kChannels && plane.fill; ++c) pixel |= uint32_t(plane.fill[c]) << 8 * c;
  return _mm256_set1_epi32(int32_t(pixel));
}

template <int kChannels, bool kFills>
inline int mix_groups(uint8_t* __restrict output, const BytePlane& plane, const Blocks& blocks, int count) {
  const __m256i filled = fill_pixels<kChannels>(plane);
  __m256i fill[kChannels];
  for (int c = 0; c < kChannels; ++c) fill[c] = _mm256_set1_epi32(kFills ? plane.fill[c] : 0);
  int i = 0;
  for (; i + 8 <= count; i += 8, output += 8 * kChannels) {
    const __m256i upper_weights = load_group(blocks.upper + i), lower_weights = load_group(blocks.lower + i);
    if (const __m256i any = _mm256_or_si256(upper_weights, lower_weights); kFills && _mm256_testz_si256(any, any)) {
      store_pixels<kChannels>(output, filled);
      continue;
    }
    // A row always follows the upper one and precedes the lower one, so the extra bytes are inside the plane.
    __m256i upper[kChannels], lower[kChannels], sums[kChannels];
    gather_pairs<kChannels, false>(upper, plane.pixels, blocks.offset + i);
    gather_pairs<kChannels, true>(lower, plane.pixels + plane.pitch, blocks.offset + i);
    for (int c = 0; c < kChannels; ++c) {
      __m256i sum =
          _mm256_add_epi32(_mm256_madd_epi16(upper[c], upper_weights), _mm256_madd_epi16(lower[c], lower_weights));
      if constexpr (kFills) sum = _mm256_add_epi32(sum, _mm256_madd_epi16(fill[c], load_group(blocks.outside + i)));
      sums[c] = _mm256_srli_epi32(sum, kWeightBits - 1);
    }
    // Averaging with zero drops the last bit, and rounds.
    const auto words = [&](__m256i a, __m256i b) {
      return _mm256_avg_epu16(_mm256_packs_epi32(a, b), _mm256_setzero_si256());
    };
    const __m256i last = words(sums[kChannels - 1], sums[kChannels - 1]);
    if constexpr (kChannels == 1) {
      store_group<1>(output, last, _mm_set1_epi32(0x06040200));
    } else {
      store_group<3>(output, _mm256_packus_epi16(words(sums[0], sums[1]), last),
                     _mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 0, 0, 0, 0));
    }
  }
  return i;
}

// As find_pixels<true>, with both coordinates of a pixel in one 32-bit lane.
void find_in_small_plane(int32_t* __restrict offsets, const BytePlane plane, const Positions& __restrict positions,
                         int count) {
  const __m256i strides = _mm256_set1_epi32(plane.pitch << 16 | plane.channels);
  const __m256i last = _mm256_set1_epi32((plane.height - 1) << 16 | (plane.width - 1));
  const __m256i pairs =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15));
  const auto find = [&](int i, auto convert) {
    return _mm256_shuffle_epi8(_mm256_packs_epi32(convert(load(positions.x + i)), convert(load(positions.y + i))),
                               pairs);
  };
  if (plane.fill) {
    for (int i = 0; i < count; i += 8) {
      const __m256i cell = find(i, [&](Floats position) { return _mm256_cvtps_epi32(position); });
      const __m256i inside = _mm256_cmpeq_epi32(_mm256_min_epu16(cell, last), cell);
      store_lanes(offsets + i, _mm256_madd_epi16(cell, strides) | ~inside);
    }
    return;
  }
  for (int i = 0; i < count; i += 8) {
    // What is too large for an integer would come out negative.
    const __m256i cell =
        find(i, [&](Floats position) { return _mm256_cvtps_epi32(_mm256_min_ps(broadcast(0x1p15f), position)); });
    const __m256i clamped = _mm256_min_epi16(_mm256_max_epi16(cell, _mm256_setzero_si256()), last);
    store_lanes(offsets + i, _mm256_madd_epi16(clamped, strides));
  }
}

template <int kChannels>
inline int copy_groups(uint8_t* __restrict output, const BytePlane& plane, const int32_t* offsets, int count) {
  const __m256i filled = fill_pixels<kChannels>(plane);
  // The last pixels are read as the end of the plane's last four bytes.
  const __m256i last = _mm256_set1_epi32((plane.height - 1) * plane.pitch + plane.width * kChannels - 4);
  int i = 0;
  for (; i + 8 <= count; i += 8, output += 8 * kChannels) {
    const __m256i wanted = load_group(offsets + i), readable = _mm256_min_epu32(wanted, last);
    if (kChannels == 1 && !_mm256_movemask_ps(_mm256_castsi256_ps(wanted))) [[likely]] {
      _mm_storeu_si64(output, insert_bytes(_mm_setzero_si128(), plane.pixels, offsets + i));
      continue;
    }
    if (kChannels > 1 && _mm256_movemask_epi8(_mm256_cmpeq_epi32(wanted, readable)) == -1) [[likely]] {
      store_pixels<kChannels>(output, gather_words(plane.pixels, offsets + i));
      continue;
    }
    if (_mm256_movemask_ps(_mm256_castsi256_ps(wanted)) == 0xff) {
      store_pixels<kChannels>(output, filled);
      continue;
    }
    alignas(32) int32_t starts[8];
    store_lanes(starts, readable);
    const __m256i shifts = _mm256_slli_epi32(_mm256_sub_epi32(wanted, readable), 3);
    const __m256i pixels = _mm256_srlv_epi32(gather_words(plane.pixels, starts), shifts);
    store_pixels<kChannels>(output, _mm256_blendv_epi8(pixels, filled, _mm256_srai_epi32(wanted, 31)));
  }
  return i;
}

// Mixes eight single floats linearly, with the weights laid out as mix_interior has them.
inline void mix_floats(float* output, const MixedPlane& plane, const int32_t* offsets, const float* across,
                       const float* down) {
  Floats sum = {};
  for (int j = 0; j < 2; ++j) {
    const auto* row = reinterpret_cast<const uint8_t*>(plane.pixels) + j * plane.pitch;
    const Floats first = Floats(gather_four(row, offsets)), second = Floats(gather_four(row, offsets + 2));
    sum += load(down + j * kWarpRun) * (load(across) * _mm256_shuffle_ps(first, second, 0x88) +
                                        load(across + kWarpRun) * _mm256_shuffle_ps(first, second, 0xdd));
  }
  store(output, sum);
}

// The same for single bytes, and four or eight taps on each axis.
template <int kTaps>
inline void mix_bytes(float* output, const MixedPlane& plane, const int32_t* offsets, const float* across,
                      const float* down) {
  Floats sum = {};
  for (int j = 0; j < kTaps; ++j) {
    const uint8_t* pixels = reinterpret_cast<const uint8_t*>(plane.pixels) + j * plane.pitch;
    Floats row = {};
    for (int first = 0; first < kTaps; first += 4) {
      const __m256i taps = gather_words(pixels + first, offsets);
      const auto weigh = [&](int k) {
        const __m256i tap = _mm256_srli_epi32(taps, 8 * k) & _mm256_set1_epi32(255);
        return load(across + (first + k) * kWarpRun) * _mm256_cvtepi32_ps(tap);
      };
      row = (first ? row + weigh(0) : weigh(0)) + weigh(1) + weigh(2) + weigh(3);
    }
    sum += load(down + j * kWarpRun) * row;
  }
  store(output, sum);
}
