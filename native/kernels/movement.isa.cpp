// clang-format off
#include "kernels/movement.h"
#include "kernels/isa_begin.h"
#include "kernels/bytes-inl.h"
// clang-format on

using Chars = char __attribute__((vector_size(32), aligned(1), may_alias));

inline void copy_line(char* target, const char* source, int64_t target_ahead, int64_t source_ahead) {
  prefetch_ahead<64>(source, source_ahead), prefetch_ahead<64>(target, target_ahead);
  for (int v = 0; v < 2; ++v) ((Chars*)target)[v] = ((const Chars*)source)[v];
}

void copy_long_run(char* target, const char* source, int64_t bytes, int64_t target_ahead, int64_t source_ahead) {
  const auto copy_at = [&](int64_t at) { copy_line(target + at, source + at, target_ahead, source_ahead); };
  copy_at(0);
  for (int64_t at = 64 - uintptr_t(target) % 32; at + 64 < bytes; at += 64) copy_at(at);
  copy_at(bytes - 64);
}

void copy_in_parts(char* target, const char* source, int64_t bytes, int64_t period) {
  constexpr int64_t kParts = 4, kAhead = 2 * kCopyTurn;
  const int64_t head = std::min<int64_t>(bytes, -uintptr_t(target) % 64), turns = (bytes - head) / (kParts * kCopyTurn);
  // An odd number of turns keeps the parts from competing for the same sets of the cache.
  const int64_t part = turns ? ((turns - 1) | 1) * kCopyTurn : 0;
  std::memcpy(target, source, head);
  const auto for_each_turn = [&](auto visit) {
    for (int64_t first = head; first < head + part; first += kCopyTurn)
      for (int k = 0; k < kParts; ++k) visit(target + first + k * part, k);
  };
  if (part && period == kCopyTurn) {
    // All turns are alike. Loads would wait for earlier stores whose addresses end in the same bits.
    Chars held[kCopyTurn / 32];
    for (int v = 0; v < kCopyTurn / 32; ++v) held[v] = ((const Chars*)(source + head))[v];
    for_each_turn([&](char* turn, int) {
      prefetch_ahead<kCopyTurn>(turn, kAhead);
      for (int v = 0; v < kCopyTurn / 32; ++v) ((Chars*)turn)[v] = held[v];
    });
  } else if (part) {
    int64_t from[kParts];
    for (int k = 0; k < kParts; ++k) from[k] = (head + k * part) % period;
    for_each_turn([&](char* turn, int k) {
      for (int64_t at = 0; at < kCopyTurn; at += 64) copy_line(turn + at, source + from[k] + at, kAhead, kAhead);
      if ((from[k] += kCopyTurn) >= period) from[k] -= period;
    });
  }
  for (int64_t at = head + kParts * part; at < bytes; at += kCopyTurn)
    std::memcpy(target + at, source + at % period, std::min(kCopyTurn, bytes - at));
}

#if defined(STOKER_TARGET_AVX2)

inline void stream_line(char* target, const char* source) {
  for (int v = 0; v < 2; ++v) _mm256_stream_si256((__m256i*)target + v, _mm256_loadu_si256((const __m256i*)source + v));
}

void stream_run(char* target, const char* source, int64_t bytes) {
  int64_t at = std::min<int64_t>(bytes, -uintptr_t(target) % 64);
  if (at) std::memcpy(target, source, at);
  for (; at + 64 <= bytes; at += 64) stream_line(target + at, source + at);
  if (at < bytes) std::memcpy(target + at, source + at, bytes - at);
}

// Reads a list of runs as if they lay back to back.
struct RunReader {
  const ByteRun* run;
  int64_t at;

  void skip(int64_t bytes, const ByteRun* last) {
    for (at += bytes; at > run->size && run < last; ++run) at -= run->size;
  }

  void read(char* target, int64_t bytes) {
    while (bytes > 0) {
      if (at == run->size) ++run, at = 0;
      const int64_t count = std::min(bytes, run->size - at);
      std::memcpy(target, run->data + at, count);
      target += count, at += count, bytes -= count;
    }
  }

  // The next 64 bytes, which are put together in `joint` if they lie in several runs.
  [[gnu::always_inline]] const char* read_line(char (&joint)[128]) {
    const int64_t left = run->size - at;
    if (left >= 64) [[likely]]
      return run->data + std::exchange(at, at + 64);
    if (run[0].size < 64 || run[1].size < 64) {
      RunReader copy = *this;  // so that this one can stay in registers
      copy.read(joint, 64);
      *this = copy;
      return joint;
    }
    using Line = char __attribute__((vector_size(32), aligned(1), may_alias));
    const Line *end = (const Line*)(run[0].data + run[0].size - 64), *start = (const Line*)run[1].data;
    for (int v = 0; v < 2; ++v) ((Line*)joint)[v] = end[v], ((Line*)joint)[2 + v] = start[v];
    ++run, at = 64 - left;
    return joint + 64 - left;
  }
};

// A core prefetches only so far ahead in one place, but follows several at once. So the target's parts take turns.
void stream_runs(char* target, const ByteRun* runs, int64_t count) {
  constexpr int64_t kParts = 4, kTurn = 512, kAhead = 1024;
  int64_t bytes = 0;
  for (int64_t i = 0; i < count; ++i) bytes += runs[i].size;
  const ByteRun* last = runs + count - 1;
  const int64_t head = std::min<int64_t>(bytes, -uintptr_t(target) % 64);
  const int64_t part = (bytes - head) / (kParts * kTurn) * kTurn;
  RunReader readers[kParts], prefetchers[kParts], next{runs, 0};
  next.read(target, head);
  for (int k = 0; k < kParts; ++k, next.skip(part, last)) {
    readers[k] = prefetchers[k] = next;
    prefetchers[k].skip(kAhead, last);
  }
  char joint[128];
  for (int64_t first = head; first < head + part; first += kTurn) {
    for (int k = 0; k < kParts; ++k) {
      RunReader reader = readers[k], prefetcher = prefetchers[k];
      char* turn = target + first + k * part;
      for (char* line = turn; line < turn + kTurn; line += 64) {
        prefetch_ahead<64>(prefetcher.run->data, prefetcher.at);
        prefetcher.skip(64, last);
        stream_line(line, reader.read_line(joint));
      }
      readers[k] = reader, prefetchers[k] = prefetcher;
    }
  }
  int64_t done = head + kParts * part;
  for (; done + 64 <= bytes; done += 64) stream_line(target + done, next.read_line(joint));
  next.read(target + done, bytes - done);
}

#else

void stream_run(char* target, const char* source, int64_t bytes) { std::memcpy(target, source, bytes); }

void stream_runs(char* target, const ByteRun* runs, int64_t count) {
  for (int64_t i = 0; i < count; target += runs[i++].size) std::memcpy(target, runs[i].data, runs[i].size);
}

#endif

#if defined(STOKER_TARGET_AVX2) || defined(STOKER_TARGET_NEON)
inline void copy_reordered(uint8_t* target, const uint8_t* source, const uint8_t (&order)[16]) {
#if defined(STOKER_TARGET_AVX2)
  const __m128i bytes = _mm_loadu_si128((const __m128i*)source);
  _mm_storeu_si128((__m128i*)target, _mm_shuffle_epi8(bytes, _mm_loadu_si128((const __m128i*)order)));
#else
  vst1q_u8(target, vqtbl1q_u8(vld1q_u8(source), vld1q_u8(order)));
#endif
}
#endif

// Calls `visit` with a function that copies an item of this size, and touches no other byte. Two moves of a constant
// size, which may overlap, take less time than a call of memcpy.
template <class Visit>
[[gnu::always_inline]] inline void with_item_copier(int64_t item, const Visit& visit) {
  const auto in_moves_of = [&]<int kMove>(std::integral_constant<int, kMove>) {
    if (item == kMove) return visit([](uint8_t* to, const uint8_t* from) { std::memcpy(to, from, kMove); });
    visit([last = item - kMove](uint8_t* to, const uint8_t* from) {
      std::memcpy(to, from, kMove), std::memcpy(to + last, from + last, kMove);
    });
  };
  if (item > 64 || item < 2) return visit([item](uint8_t* to, const uint8_t* from) { std::memcpy(to, from, item); });
  if (item >= 32) return in_moves_of(std::integral_constant<int, 32>());
  if (item >= 16) return in_moves_of(std::integral_constant<int, 16>());
  if (item >= 8) return in_moves_of(std::integral_constant<int, 8>());
  if (item >= 4) return in_moves_of(std::integral_constant<int, 4>());
  in_moves_of(std::integral_constant<int, 2>());
}

// Mirrors the start of a row, with as many items as fit into 15 bytes at a time. Returns how many it did.
// For three bytes: - e e e d d d c c c b b b a a a -> a a a b b b c c c d d d e e e -
// The spare bytes that are read and written belong to the items that follow.
template <int kItem>
int64_t mirror_by_shuffles([[maybe_unused]] uint8_t* target, [[maybe_unused]] const uint8_t* source,
                           [[maybe_unused]] int64_t width, [[maybe_unused]] intptr_t upcoming) {
  int64_t x = 0;
#if defined(STOKER_TARGET_AVX2) || defined(STOKER_TARGET_NEON)
  constexpr int kCount = 15 / kItem;
  static constexpr auto kOrder = [] {
    struct {
      uint8_t bytes[16];
    } order{};
    for (int i = 0; i < kCount * kItem; ++i) order.bytes[i] = uint8_t(16 - (i / kItem + 1) * kItem + i % kItem);
    return order;
  }();
  const auto shuffle = [&] {
    copy_reordered(target + kItem * x, source - kItem * x + kItem - 16, kOrder.bytes);
    x += kCount;
  };
  while (x + 4 * kCount < width) {
    __builtin_prefetch(reinterpret_cast<const void*>(upcoming + kItem * x));
    for (int i = 0; i < 4; ++i) shuffle();
  }
  while (x + kCount < width) shuffle();
#endif
  return x;
}

void reverse_rgb(uint8_t* target, const uint8_t* source, int64_t width) {
  int64_t x = 0;
#if defined(STOKER_TARGET_AVX2) || defined(STOKER_TARGET_NEON)
  static constexpr uint8_t kOrder[16] = {2, 1, 0, 5, 4, 3, 8, 7, 6, 11, 10, 9, 14, 13, 12};
#pragma GCC unroll 4
  for (; x + 5 < width; x += 5) copy_reordered(target + 3 * x, source + 3 * x, kOrder);
#endif
  for (; x < width; ++x)
    for (int c = 0; c < 3; ++c) target[3 * x + c] = source[3 * x + 2 - c];
}

void pack_rgb(uint8_t* target, const uint8_t* source, int64_t step, int64_t width) {
  int64_t x = 0;
#if defined(STOKER_TARGET_AVX2) || defined(STOKER_TARGET_NEON)
  // Four pixels at a time. The spare bytes that are read and written belong to the two that follow.
  static constexpr uint8_t kUp[16] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
  static constexpr uint8_t kDown[16] = {13, 14, 15, 9, 10, 11, 5, 6, 7, 1, 2, 3};
  const auto& order = step > 0 ? kUp : kDown;
  for (const int lowest = step > 0 ? 0 : -13; x + 6 <= width; x += 4)
    copy_reordered(target + 3 * x, source + step * x + lowest, order);
#endif
  for (; x < width; ++x) std::memcpy(target + 3 * x, source + step * x, 3);
}

// The compiler vectorizes these.

template <class T>
void mirror_typed(uint8_t* __restrict target, const uint8_t* __restrict source, int64_t width, intptr_t upcoming) {
  typedef T Item __attribute__((aligned(1), may_alias));
  constexpr int64_t kPart = 256 / sizeof(T), kVector = 32 / sizeof(T);
  const auto mirror = [&](int64_t start, int64_t count) {
    for (int64_t i = 0; i < count; ++i) ((Item*)target)[start + i] = ((const Item*)source)[-start - i];
  };
  if (width < kVector) return mirror(0, width);
  int64_t x = 0;
  for (; x + kPart <= width; x += kPart) {
    prefetch_ahead<256>(reinterpret_cast<const void*>(upcoming), x * sizeof(T)), prefetch_ahead<256>((Item*)target + x);
    mirror(x, kPart);
  }
  mirror(x, (width - x) / kVector * kVector);
  mirror(width - kVector, kVector);  // which overlaps the one before
}

void mirror_items(uint8_t* target, const uint8_t* source, int64_t item, int64_t width, intptr_t upcoming) {
  int64_t done = 0;
  // clang-format off
  switch (item) {
    case 1: return mirror_typed<uint8_t>(target, source, width, upcoming);
    case 2: return mirror_typed<uint16_t>(target, source, width, upcoming);
    case 4: return mirror_typed<uint32_t>(target, source, width, upcoming);
    case 8: return mirror_typed<uint64_t>(target, source, width, upcoming);
    case 3: done = mirror_by_shuffles<3>(target, source, width, upcoming); break;
    case 5: done = mirror_by_shuffles<5>(target, source, width, upcoming); break;
    case 6: done = mirror_by_shuffles<6>(target, source, width, upcoming); break;
    case 7: done = mirror_by_shuffles<7>(target, source, width, upcoming); break;
    case 12: done = mirror_by_shuffles<12>(target, source, width, upcoming); break;
  }
  // clang-format on
  with_item_copier(item, [=](const auto copy) {
    int64_t at = done * item;
    for (; at + 4 * item <= width * item; at += 4 * item) {
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming + at));
      for (int i = 0; i < 4; ++i) copy(target + at + i * item, source - at - i * item);
    }
    for (; at < width * item; at += item) copy(target + at, source - at);
  });
}

template <class T>
void split_planes(uint8_t* planes, int64_t stride, const uint8_t* __restrict pixels, int64_t width) {
  typedef T Item __attribute__((aligned(1), may_alias));
  Item* __restrict red = (Item*)planes;
  Item* __restrict green = (Item*)(planes + stride);
  Item* __restrict blue = (Item*)(planes + 2 * stride);
  const Item* items = (const Item*)pixels;
  for (int64_t x = 0; x < width; ++x) red[x] = items[3 * x], green[x] = items[3 * x + 1], blue[x] = items[3 * x + 2];
}

template <class T>
void join_planes(uint8_t* __restrict pixels, const uint8_t* planes, int64_t stride, int64_t width) {
  typedef T Item __attribute__((aligned(1), may_alias));
  for (int64_t x = 0; x < width; ++x)
    for (int c = 0; c < 3; ++c) ((Item*)pixels)[3 * x + c] = ((const Item*)(planes + c * stride))[x];
}

#if defined(STOKER_TARGET_AVX2)

inline __m256i load_two_rows(const uint8_t* low, int64_t distance) {
  return _mm256_loadu2_m128i((const __m128i*)(low + distance), (const __m128i*)low);
}

// Rows i and i + 8 share a vector, and each lane is transposed as 8 x 8 items.
void transpose_halfwords(uint8_t* target, int64_t target_pitch, const uint8_t* source, int64_t source_pitch) {
  for (int left = 0; left < 16; left += 8) {
    __m256i rows[8], mixed[8];
    for (int i = 0; i < 8; ++i) rows[i] = load_two_rows(source + i * source_pitch + 2 * left, 8 * source_pitch);
#pragma GCC unroll 3
    for (int round = 0; round < 3; ++round) {
      for (int i = 0; i < 4; ++i) {
        mixed[2 * i] = _mm256_unpacklo_epi16(rows[i], rows[i + 4]);
        mixed[2 * i + 1] = _mm256_unpackhi_epi16(rows[i], rows[i + 4]);
      }
      for (int i = 0; i < 8; ++i) rows[i] = mixed[i];
    }
    for (int j = 0; j < 8; ++j) _mm256_storeu_si256((__m256i*)(target + (left + j) * target_pitch), rows[j]);
  }
}

// Rows i and i + 4 share a vector. In each lane, four pixels are spread to words, transposed, and packed again.
void transpose_rgb(uint8_t* target, int64_t target_pitch, const uint8_t* source, int64_t source_pitch) {
  const __m256i spread = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11, 0));
  const __m256i pack = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0));
  const __m256i join = _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0);
#pragma GCC unroll 4
  for (int left = 0; left < 16; left += 4) {
    const int early = left == 12 ? 4 : 0;  // so that the last load ends with the block
    const __m256i order = _mm256_add_epi8(spread, _mm256_set1_epi8(char(early)));
#pragma GCC unroll 2
    for (int top = 0; top < 16; top += 8) {
      __m256i rows[4];
      for (int i = 0; i < 4; ++i) {
        const uint8_t* row = source + (top + i) * source_pitch + 3 * left - early;
        rows[i] = _mm256_shuffle_epi8(load_two_rows(row, 4 * source_pitch), order);
      }
      const __m256i ab01 = _mm256_unpacklo_epi32(rows[0], rows[1]), ab23 = _mm256_unpackhi_epi32(rows[0], rows[1]);
      const __m256i cd01 = _mm256_unpacklo_epi32(rows[2], rows[3]), cd23 = _mm256_unpackhi_epi32(rows[2], rows[3]);
      const __m256i columns[4] = {_mm256_unpacklo_epi64(ab01, cd01), _mm256_unpackhi_epi64(ab01, cd01),
                                  _mm256_unpacklo_epi64(ab23, cd23), _mm256_unpackhi_epi64(ab23, cd23)};
      for (int j = 0; j < 4; ++j) {
        const __m256i pixels = _mm256_permutevar8x32_epi32(_mm256_shuffle_epi8(columns[j], pack), join);
        uint8_t* row = target + (left + j) * target_pitch + 3 * top;
        if (top == 0) {
          _mm256_storeu_si256((__m256i*)row, pixels);  // the second half overwrites the spare bytes
        } else {
          _mm_storeu_si128((__m128i*)row, _mm256_castsi256_si128(pixels));
          _mm_storel_epi64((__m128i*)(row + 16), _mm256_extracti128_si256(pixels, 1));
        }
      }
    }
  }
}

#endif

void transpose_block(uint8_t* target, int64_t target_pitch, const uint8_t* source, int64_t source_pitch, int64_t item) {
  if (item == 1) {
    // Every lane holds the same.
    return transpose_lanes([&](int i) { return load_lanes([&](int) { return source + i * source_pitch; }); },
                           [&](int j, Bytes bytes) { std::memcpy(target + j * target_pitch, &bytes, 16); });
  }
#if defined(STOKER_TARGET_AVX2)
  if (item == 2) return transpose_halfwords(target, target_pitch, source, source_pitch);
  if (item == 3) return transpose_rgb(target, target_pitch, source, source_pitch);
#endif
#if !defined(STOKER_TARGET_PORTABLE)
  if (item == 4) {
    for (int left = 0; left < 16; left += 8) {
      for (int top = 0; top < 16; top += 8) {
        Floats block[8];
        for (int i = 0; i < 8; ++i) block[i] = load((const float*)(source + (top + i) * source_pitch) + left);
        transpose(block);
        for (int j = 0; j < 8; ++j) store((float*)(target + (left + j) * target_pitch) + top, block[j]);
      }
    }
    return;
  }
#endif
  with_item_copier(item, [=](const auto copy) {
    // Four rows at a time stay in the first-level cache, whatever their pitch.
    for (int left = 0; left < 16; left += 4) {
      for (int i = 0; i < 16; ++i) {
#pragma GCC unroll 4
        for (int j = left; j < left + 4; ++j)
          copy(target + j * target_pitch + i * item, source + i * source_pitch + j * item);
      }
    }
  });
}

STOKER_KERNEL_TABLE(MovementKernels, movement_kernels, copy_long_run, copy_in_parts, stream_run, stream_runs,
                    mirror_items, reverse_rgb, pack_rgb, split_planes<uint8_t>, join_planes<uint8_t>,
                    split_planes<uint32_t>, join_planes<uint32_t>, transpose_block);

#include "kernels/isa_end.h"
