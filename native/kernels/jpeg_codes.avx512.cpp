// Each lane decodes a bit stream of its own, one symbol in a step and without a branch. A step is bound by the latency
// of its table lookup, so two vectors take turns.

// clang-format off
#include "kernels/jpeg.h"
#include "kernels/isa_begin.h"
// clang-format on

// Between two loads. A lane whose bits run out sooner waits.
constexpr int kSteps = 8;

inline __m512i each(uint32_t value) { return _mm512_set1_epi32(int(value)); }

void unstuff(uint8_t*& output, const uint8_t*& input, const uint8_t* end) {
  uint8_t* to = output;
  const uint8_t* from = input;
  uint64_t carry = 0;
  for (; end - from > 64; from += 64) {
    const __m512i bytes = _mm512_loadu_si512(from), following = _mm512_loadu_si512(from + 1);
    const uint64_t marks = _mm512_cmpeq_epi8_mask(bytes, each(~0u));
    if (_mm512_mask_test_epi8_mask(marks, following, following)) break;
    const uint64_t kept = ~(marks << 1 | carry);
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi8(kept, bytes));
    to += __builtin_popcountll(kept);
    carry = marks >> 63;
  }
  output = to, input = from + carry;
}

struct Codes {
  explicit Codes(const LaneCodes& codes)
      : entries(codes.entries),
        ac_states(_mm512_loadu_si512(codes.ac_states)),
        next_dc_states(_mm512_loadu_si512(codes.next_dc_states)) {}

  const void* entries;
  __m512i ac_states, next_dc_states;
};

struct Streams {
  __m512i bit, limit;      // the next bit, and the end of those that are loaded
  __m512i high, low;       // the loaded bits, first bit highest
  __m512i state, entry;    // the entry of the next symbol
  __m512i position, last;  // of the coefficient decoded last, and of the end of the block that the next is in
  __mmask16 going;

  [[gnu::always_inline]] void load(const uint8_t* data) {
    const __m512i big_endian =
        _mm512_broadcast_i32x4(_mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12));
    const __m512i byte = _mm512_srli_epi32(bit, 3), used = bit & each(7);
    const __m512i first = _mm512_shuffle_epi8(_mm512_i32gather_epi32(byte, data, 1), big_endian);
    const __m512i second = _mm512_shuffle_epi8(_mm512_i32gather_epi32(byte, data + 4, 1), big_endian);
    high = _mm512_shldv_epi32(first, second, used);
    low = _mm512_sllv_epi32(second, used);
    limit = _mm512_add_epi32(bit ^ used, each(64));
  }

  [[gnu::always_inline]] void look_up(const Codes& codes) {
    const __m512 key =
        _mm512_cvt_roundepu32_ps(~high | each(LaneCodes::kFloor), _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
    const __m512i index = _mm512_srli_epi32(_mm512_add_epi16(_mm512_castps_si512(key), state), 16);
    entry = _mm512_i32gather_epi32(index, codes.entries, 4);
  }

  // Moves past the symbols that were wholly loaded, and stops the other lanes. Returns where a block has ended.
  [[gnu::always_inline]] __mmask16 advance(const Codes& codes) {
    const __m512i second_byte = _mm512_broadcast_i32x4(_mm_setr_epi32(-255, -251, -247, -243));
    const __m512i next_bit = _mm512_add_epi32(bit, entry & each(31));
    going = _mm512_mask_cmple_epu32_mask(going, next_bit, limit);
    bit = _mm512_mask_mov_epi32(bit, going, next_bit);
    high = _mm512_shldv_epi32(high, low, entry);
    low = _mm512_shldv_epi32(low, _mm512_setzero_si512(), entry);
    // A run past the end of the block writes to its last coefficient, as in libjpeg.
    const __m512i reached = _mm512_add_epi32(position, _mm512_shuffle_epi8(entry, second_byte));
    const __mmask16 ended = _mm512_mask_cmpge_epi32_mask(going, reached, last);
    position = _mm512_mask_min_epi32(position, going, reached, last);
    last = _mm512_mask_add_epi32(last, ended, last, each(64));
    state = _mm512_mask_permutexvar_epi32(state, going, state, codes.ac_states);
    state = _mm512_mask_permutexvar_epi32(state, ended, state, codes.next_dc_states);
    return ended;
  }
};

// Field `kField` of the first `count` structs, in the lanes of `lanes`.
template <int kField, class Struct>
inline __m512i expand_field(__m512i others, __mmask16 lanes, const Struct* structs) {
  const __m512i numbers = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const __m512i offsets = _mm512_mullo_epi32(_mm512_maskz_expand_epi32(lanes, numbers), each(sizeof(Struct)));
  return _mm512_mask_i32gather_epi32(others, lanes, offsets, reinterpret_cast<const uint32_t*>(structs) + kField, 1);
}

struct RunStreams : Streams {
  __m512i end;

  [[gnu::always_inline]] void wake() { going = _mm512_cmplt_epi32_mask(last, end); }

  // Moves the other's runs into idle lanes, of which there must be enough.
  [[gnu::always_inline]] void take_over(const RunStreams& other) {
    const auto move = [&](__m512i& to, const __m512i& from) __attribute__((always_inline)) {
      to = _mm512_mask_expand_epi32(to, ~going, _mm512_maskz_compress_epi32(other.going, from));
    };
    const __m512i own_state = state;
    move(bit, other.bit), move(state, other.state), move(position, other.position), move(last, other.last),
        move(end, other.end);
    wake();
    state = _mm512_mask_mov_epi32(own_state, going, state);  // an idle lane still looks its symbols up
  }

  // Gives idle lanes the next runs.
  [[gnu::always_inline]] void claim(const BlockRun*& runs, const BlockRun* runs_end, const LaneCodes& codes) {
    wake();
    if (going == 0xFFFF || runs == runs_end) return;
    const auto wanted = uint32_t(std::min<int64_t>(runs_end - runs, 16));
    const auto lanes = __mmask16(_pdep_u32((1u << wanted) - 1, ~going & 0xFFFF));
    bit = expand_field<0>(bit, lanes, runs);
    position = _mm512_mask_sub_epi32(position, lanes, expand_field<1>(position, lanes, runs), each(1));
    end = expand_field<2>(end, lanes, runs);
    last = _mm512_mask_add_epi32(last, lanes, position, each(64));
    state = _mm512_mask_mov_epi32(state, lanes, each(codes.first_state));
    going |= lanes;
    runs += __builtin_popcount(lanes);
  }

  [[gnu::always_inline]] void step(int16_t* coefficients, const Codes& codes) {
    const __m512i bits = _mm512_shldv_epi32(_mm512_setzero_si512(), high, entry);
    const __m512i value = _mm512_maskz_add_epi16(0x55555555, bits, _mm512_srli_epi32(entry, 16));
    advance(codes);
    // There is no scatter of 16 bits. The upper half clears the next coefficient, which is yet to be decoded.
    _mm512_mask_i32scatter_epi32(coefficients, going, position, value, 2);
    going = _mm512_mask_cmplt_epi32_mask(going, last, end);
  }
};

template <class... Vectors>
[[gnu::always_inline]] inline void decode_round(int16_t* coefficients, const Codes& codes, const uint8_t* data,
                                                uint32_t bit_count, Vectors&... vectors) {
  // Only a wrong seek table leads past the end.
  ((vectors.bit = _mm512_min_epu32(vectors.bit, each(bit_count)), vectors.load(data)), ...);
  (vectors.look_up(codes), ...);
#pragma GCC unroll 16
  for (int step = 1; step < kSteps; ++step) ((vectors.step(coefficients, codes), vectors.look_up(codes)), ...);
  (vectors.step(coefficients, codes), ...);
}

void decode_runs(int16_t* coefficients, const LaneCodes& lane_codes, const uint8_t* data, uint32_t bit_count,
                 const BlockRun* runs, int64_t count) {
  const Codes codes(lane_codes);
  const BlockRun* const runs_end = runs + count;
  RunStreams a{}, b{};
  a.state = b.state = each(lane_codes.first_state);
  for (;;) {
    a.claim(runs, runs_end, lane_codes), b.claim(runs, runs_end, lane_codes);
    if (__builtin_popcount(a.going) + __builtin_popcount(b.going) <= 16) break;
    decode_round(coefficients, codes, data, bit_count, a, b);
  }
  for (a.take_over(b); a.going; a.wake()) decode_round(coefficients, codes, data, bit_count, a);
}

struct SearchStreams : Streams {
  __m512i end_bit, valid_from;
  __m512i first_slot, slot;
  __m512i block_start;
  __mmask16 started;

  [[gnu::always_inline]] SearchStreams(const BlockSearch* searches, uint32_t first, uint32_t room, uint32_t first_state)
      : Streams{}, valid_from{}, started(0xFFFF) {
    const __m512i numbers = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    block_start = bit = expand_field<0>(bit, 0xFFFF, searches + first);
    end_bit = expand_field<1>(bit, 0xFFFF, searches + first);
    slot = first_slot = _mm512_mullo_epi32(_mm512_add_epi32(numbers, each(first)), each(room));
    state = each(first_state);
    last = each(64);
  }

  [[gnu::always_inline]] void resume(const uint8_t* data, uint32_t room) {
    load(data);
    limit = _mm512_min_epu32(limit, end_bit);
    going = _mm512_cmple_epu32_mask(_mm512_sub_epi32(slot, first_slot), each(room - kSteps));
  }

  [[gnu::always_inline]] void step(const Codes& codes) {
    const __mmask16 ended = advance(codes);
    const __mmask16 invalid = _mm512_mask_test_epi32_mask(going, entry, each(LaneCodes::kInvalid));
    valid_from = _mm512_mask_mov_epi32(valid_from, invalid, bit);
    block_start = _mm512_mask_mov_epi32(block_start, ended, bit);
    started |= ended;
  }

  // Due after every second step, as a block has two symbols or more.
  [[gnu::always_inline]] void note_starts(uint32_t* starts) {
    _mm512_mask_i32scatter_epi32(starts, started, slot, block_start, 4);
    slot = _mm512_mask_add_epi32(slot, started, slot, each(1));
    started = 0;
  }

  void report(BlockSearch* searches) const {
    const auto counts = __v16su(_mm512_sub_epi32(slot, first_slot)), valid = __v16su(valid_from);
    for (int i = 0; i < 16; ++i) searches[i].count = counts[i], searches[i].valid_from = valid[i];
  }
};

void find_blocks(uint32_t* starts, uint32_t room, const LaneCodes& lane_codes, const uint8_t* data,
                 BlockSearch* searches) {
  const Codes codes(lane_codes);
  SearchStreams a(searches, 0, room, lane_codes.first_state), b(searches, 16, room, lane_codes.first_state);
  a.note_starts(starts), b.note_starts(starts);
  for (bool moved = true; moved;) {
    const __m512i a_before = a.bit, b_before = b.bit;
    a.resume(data, room), b.resume(data, room);
    a.look_up(codes), b.look_up(codes);
#pragma GCC unroll 16
    for (int step = 1; step <= kSteps; ++step) {
      a.step(codes);
      if (step < kSteps) a.look_up(codes);
      b.step(codes);
      if (step < kSteps) b.look_up(codes);
      if (step % 2 == 0) a.note_starts(starts), b.note_starts(starts);
    }
    moved = _mm512_cmpneq_epi32_mask(a.bit, a_before) | _mm512_cmpneq_epi32_mask(b.bit, b_before);
  }
  a.report(searches), b.report(searches + 16);
}

STOKER_KERNEL_TABLE(JpegCodeKernels, jpeg_code_kernels, unstuff, decode_runs, find_blocks);

#include "kernels/isa_end.h"
