// Between kWidth interleaved pixels of three bytes, and a vector for each channel. It follows bytes-inl.h.
//
// A lane takes 16 pixels from three runs of 16 bytes. Of a channel, each position holds a byte in just one of them:
//
//   R G B R G B R G B R G B R G B R
//   G B R G B R G B R G B R G B R G
//   B R G B R G B R G B R G B R G B
//
// So two choices collect the channel, and one shuffle puts it in order.

#if defined(STOKER_TARGET_AVX2)
inline Bytes shuffle_lanes(Bytes bytes, Bytes order) {
  return Bytes(_mm256_shuffle_epi8(__m256i(bytes), __m256i(order)));
}
#elif defined(STOKER_TARGET_NEON)
inline Bytes shuffle_lanes(Bytes bytes, Bytes order) { return Bytes(vqtbl1q_u8(uint8x16_t(bytes), uint8x16_t(order))); }
#else
inline Bytes shuffle_lanes(Bytes bytes, Bytes order) {
  Bytes shuffled;
  for (int i = 0; i < 16; ++i) shuffled[i] = bytes[order[i]];
  return shuffled;
}
#endif

// Byte `i` of each lane is `function(i)`.
template <class Function, size_t... kIndices>
[[gnu::always_inline]] inline Bytes make_lanes(Function function, std::index_sequence<kIndices...>) {
  return Bytes{uint8_t(function(int(kIndices % 16)))...};
}

template <class Function>
[[gnu::always_inline]] inline Bytes make_lanes(Function function) {
  return make_lanes(function, std::make_index_sequence<kWidth>());
}

// Position `i` comes from `parts[(turn + direction * i) mod 3]`.
[[gnu::always_inline]] inline Bytes choose_by_thirds(const Bytes (&parts)[3], int turn, int direction) {
  const auto is_from = [=](int part) {
    return make_lanes([=](int i) { return (turn + direction * i + 18) % 3 == part; }) != 0;
  };
  return is_from(0) ? parts[0] : is_from(1) ? parts[1] : parts[2];
}

[[gnu::always_inline]] inline void load_channels(const uint8_t* pixels, Bytes (&channels)[3]) {
  Bytes runs[3];
#pragma GCC unroll 3
  for (int run = 0; run < 3; ++run) runs[run] = load_lanes([=](int lane) { return pixels + 48 * lane + 16 * run; });
#pragma GCC unroll 3
  for (int c = 0; c < 3; ++c)
    channels[c] = shuffle_lanes(choose_by_thirds(runs, c, -1), make_lanes([=](int i) { return (3 * i + c) % 16; }));
}

[[gnu::always_inline]] inline void store_channels(uint8_t* pixels, const Bytes (&channels)[3]) {
  Bytes spread[3];
#pragma GCC unroll 3
  for (int c = 0; c < 3; ++c)  // 11 is the inverse of 3, modulo 16
    spread[c] = shuffle_lanes(channels[c], make_lanes([=](int i) { return 11 * (i + 16 - c) % 16; }));
#pragma GCC unroll 3
  for (int run = 0; run < 3; ++run) {
    const Bytes bytes = choose_by_thirds(spread, run, 1);
#if defined(STOKER_TARGET_AVX2)
    _mm256_storeu2_m128i((__m128i*)(pixels + 48) + run, (__m128i*)pixels + run, __m256i(bytes));
#else
    store_whole(pixels + 16 * run, bytes);
#endif
  }
}
