// Tables of bytes in AVX2, which has no permutation of that many.

// A shuffle reads a sixteenth of the table, and gives zero for a negative index. So if each part holds its difference
// from the part before, and the index falls by 16 a part, the differences add up to the entry.
class ShuffledTable {
 public:
  explicit ShuffledTable(const uint8_t* table) {
    for (int i = 0; i < 16; ++i) parts_[i] = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i*)table + i));
    for (int i = 15; i > 0; --i)
      if (i != 8) parts_[i] = _mm256_xor_si256(parts_[i], parts_[i - 1]);
  }

  [[gnu::always_inline]] Bytes operator()(Bytes bytes) const {
    __m256i index = __m256i(bytes & 127), low = _mm256_setzero_si256(), high = low;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i, index = _mm256_sub_epi8(index, _mm256_set1_epi8(16))) {
      low = _mm256_xor_si256(low, _mm256_shuffle_epi8(parts_[i], index));
      high = _mm256_xor_si256(high, _mm256_shuffle_epi8(parts_[i + 8], index));
    }
    return Bytes(_mm256_blendv_epi8(low, high, __m256i(bytes)));
  }

 private:
  __m256i parts_[16];
};

// `level * slope + offset`, rounded down and clamped. Tables for brightness and contrast are such lines, and computing
// one takes less than half the instructions of looking it up.
struct Line {
  float slope, offset;

  [[gnu::always_inline]] Bytes operator()(Bytes bytes) const {
    __m256i quarters[4];
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      const Bytes order = make_lanes([=](int i) { return i % 4 ? 128 : 4 * k + i / 4; });
      const Floats levels = _mm256_cvtepi32_ps(__m256i(shuffle_lanes(bytes, order)));
      quarters[k] = _mm256_cvttps_epi32(multiply_add(levels, broadcast(slope), broadcast(offset)));
    }
    return Bytes(_mm256_packus_epi16(_mm256_packs_epi32(quarters[0], quarters[1]),
                                     _mm256_packs_epi32(quarters[2], quarters[3])));
  }

  bool gives(const uint8_t* table) const {
    uint8_t levels[kLevels];
    std::iota(levels, levels + kLevels, uint8_t(0));
    for (int at = 0; at < kLevels; at += kWidth) store_whole(levels + at, (*this)(load_whole(levels + at)));
    return std::memcmp(levels, table, kLevels) == 0;
  }
};

// For a given slope, each entry bounds the offset from below and from above, unless it is clamped. If the tightest two
// bounds conflict, they bound the slope instead.
std::optional<Line> fit_line(const uint8_t* table) {
  constexpr int kMaxTries = 12;
  double least = -kLevels, greatest = kLevels;
  for (int tries = 0; tries < kMaxTries && least < greatest; ++tries) {
    const double slope = tries ? (least + greatest) / 2 : (table[160] - table[96]) / 64.0;
    double low = -1e6, high = 1e6;
    int low_at = 0, high_at = 0;
    for (int level = 0; level < kLevels; ++level) {
      const double offset = table[level] - slope * level;
      if (offset > low && table[level] > 0) low = offset, low_at = level;
      if (offset < high && table[level] < 255) high = offset, high_at = level;
    }
    if (low < high + 1) {
      const Line line = {float(slope), float((low + high + 1) / 2)};
      return line.gives(table) ? std::optional(line) : std::nullopt;
    }
    (high_at > low_at ? greatest : least) = double(table[high_at] + 1 - table[low_at]) / (high_at - low_at);
  }
  return std::nullopt;
}

template <class Map>
int64_t map_bytes(uint8_t* output, const uint8_t* input, const Map map, int64_t count) {
  int64_t x = 0;
  for (; x + kWidth <= count; x += kWidth) {
    prefetch_ahead<kWidth>(input + x), prefetch_ahead<kWidth>(output + x);
    store_whole(output + x, map(load_whole(input + x)));
  }
  return x;
}

int64_t look_up_rgb(uint8_t* output, const uint8_t* input, const uint8_t* tables, int64_t pixels) {
  const ShuffledTable red(tables), green(tables + kLevels), blue(tables + 2 * kLevels);
  int64_t x = 0;
  for (; x + kWidth <= pixels; x += kWidth) {
    Bytes rgb[3];
    load_channels(input + 3 * x, rgb);
    store_channels(output + 3 * x, {red(rgb[0]), green(rgb[1]), blue(rgb[2])});
  }
  return x;
}

template <int kChannels>
int64_t look_up_vectors(uint8_t* output, const uint8_t* input, const uint8_t* tables, int64_t pixels) {
  constexpr int64_t kMinWorthFitting = 1 << 15;
  if (pixels < kWidth) return 0;
  if (kChannels != 1) return kChannels == 3 ? look_up_rgb(output, input, tables, pixels) : 0;
  if (const auto line = pixels >= kMinWorthFitting ? fit_line(tables) : std::nullopt)
    return map_bytes(output, input, *line, pixels);
  return map_bytes(output, input, ShuffledTable(tables), pixels);
}
