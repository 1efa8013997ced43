// Each lane decodes a bit stream of its own, one look-up in a step and without a branch. A step is bound by latency, so
// several vectors take turns. Loops over them are unrolled, to give each its own registers.

constexpr int kVectors = kJpegLanes / kWidth;

// A lane's position, from its highest bit down: the block of the MCU (8 bits), the coefficients of it that are decoded
// (6), two zeros, and the bits that are used of the 64 loaded (16). So one addition moves it past a symbol. Blocks
// count on past the MCU's end until the next load.
constexpr int kBlockShift = 24, kCoefficientShift = 18;
constexpr uint32_t kInBlock = (1 << kBlockShift) - 1, kUsedBits = 0xFFFF, kCoefficients = kInBlock - kUsedBits;

// Turns the half of an entry that starts at this byte into a change of position.
template <int kByte>
constexpr Constant<uint8_t> kMove([](int i) { return i % 2 ? 128 : i % 16 / 4 * 4 + kByte + (i % 4 == 0); });

struct Codes {
  explicit Codes(const LaneCodes& codes)
      : entries(uintptr_t(codes.entries) - sizeof(LaneCodes::Entry) * (LaneCodes::kFirstKey - 128 * kFloatShift)),
        wrapped(Lanes(repeat_16_bytes(codes.wrapped))),
        dc_tables(Lanes(repeat_16_bytes(codes.dc_tables))),
        next_dc_tables(Lanes(repeat_16_bytes(codes.dc_tables + 1))),
        ac_tables(Lanes(repeat_16_bytes(codes.ac_tables))) {}

  // The byte for each lane's block, in its highest byte.
  static Lanes of_block(Lanes bytes, Lanes position) { return shuffle_bytes(bytes, Vector(position | kInBlock)); }

  uintptr_t entries;  // where key 0 would be
  Lanes wrapped, dc_tables, next_dc_tables, ac_tables;
};

// Lanes step on blindly when they pass their bound, and only `kept` stays behind.
struct Streams {
  Lanes bit;  // the next one, as of the last load
  Lanes position, kept, bound;
  Lanes high, low;  // the loaded bits, inverted, first bit highest
  Lanes entry;
  Stored keys;

  [[gnu::always_inline]] void prepare_load() { keys = bit >> 3; }

  [[gnu::always_inline]] void load(const uint8_t* data, const Codes& codes) {
    static constexpr Constant<uint8_t> kBigEndian([](int i) { return i % 16 ^ 3; });
    const Lanes used = bit & 7;
    gather_pairs(high, low, data, keys);
    low = ~shuffle_bytes(low, kBigEndian);
    high = shift_in(~shuffle_bytes(high, kBigEndian), low, used), low = shift_left(low, used);
    kept = position |= used;
    prepare_look_up(select(is_zero(position & kCoefficients), Codes::of_block(codes.dc_tables, position),
                           Codes::of_block(codes.ac_tables, position)));
  }

  [[gnu::always_inline]] void prepare_look_up(Lanes table) { keys = to_float(high | LaneCodes::kFloor) + table; }
  [[gnu::always_inline]] void look_up(const Codes& codes) { entry = gather_words(codes.entries, keys); }

  // Returns where the position is within the bound.
  [[gnu::always_inline]] Mask advance(Lanes move, Lanes length, const Codes& codes) {
    high = shift_in(high, low, length), low = shift_left(low, length);
    const Lanes reached = position + move, last = position | kInBlock;
    prepare_look_up(select(less(last, reached), Codes::of_block(codes.next_dc_tables, last),
                           Codes::of_block(codes.ac_tables, last)));
    // A run past the end of the block stops at its last coefficient, as in libjpeg.
    position = minimum_of_halves(reached, last + (kUsedBits + 1));
    const Mask within = halves_at_most(position, bound);
    kept = select(within, position, kept);
    return within;
  }

  // Goes back to the kept position. Returns the lanes that have not moved since the load.
  [[gnu::always_inline]] Mask settle(const Codes& codes) {
    const Lanes moved = (kept & kUsedBits) - (bit & 7);
    bit += moved;
    position = Codes::of_block(codes.wrapped, kept) | (kept & kCoefficients);
    return is_zero(moved);
  }
};

// Loads, and calls `step(streams, second)` for each vector in each turn. Turns come in pairs. A look-up starts two
// steps ahead of its use.
template <int kTurns, class Derived, int kCount, class Step>
[[gnu::always_inline]] inline void take_turns(Derived (&vectors)[kCount], const uint8_t* data, const Codes& codes,
                                              const Step& step) {
  constexpr int kAhead = std::min(2, kCount);
#pragma GCC unroll 4
  for (auto& streams : vectors) streams.load(data, codes);
#pragma GCC unroll 4
  for (int i = 0; i < kAhead; ++i) vectors[i].look_up(codes);
#pragma GCC unroll 1
  for (int left = kTurns / 2; left > 0; --left) {
#pragma GCC unroll 8
    for (int i = 0; i < 2 * kCount; ++i) {
      step(vectors[i % kCount], i >= kCount);
      if (i + kAhead < 2 * kCount || left > 1) vectors[(i + kAhead) % kCount].look_up(codes);
    }
  }
}

struct RunStreams : Streams {
  static constexpr int kTurns = 8;

  Lanes next, end;  // in coefficients, as of the last load
  Lanes origin;     // plus a position's coefficients, this gives the last that is decoded
  Scatter<int16_t> output;

  // Gives idle lanes the next runs. Returns the lanes that are busy then.
  [[gnu::always_inline]] uint32_t claim(std::span<const BlockRun>& runs) {
    static constexpr Constant<uint32_t> kBits([](int i) { return 1 << i; });
    uint32_t idle = bits_of(less(next, end)) ^ ((1 << kWidth) - 1);
    for (; idle && !runs.empty(); idle &= idle - 1, runs = runs.subspan(1)) {
      const Mask lane = is_zero(Lanes(Vector(kBits)) ^ (idle & -idle));
      const BlockRun& run = runs.front();
      bit = select(lane, each(run.bit), bit), position = select(lane, each(run.position), position);
      next = select(lane, each(run.first), next), end = select(lane, each(run.end), end);
    }
    return idle ^ ((1 << kWidth) - 1);
  }

  // Lists what is left of the runs.
  [[gnu::always_inline]] void give_back(BlockRun*& runs) const {
    const Lanes fields[] = {bit, next, end, position};
    for (uint32_t busy = bits_of(less(next, end)); busy; busy &= busy - 1) {
      const int i = std::countr_zero(busy);
      *runs++ = {fields[0][i], fields[1][i], fields[2][i], fields[3][i]};
    }
  }

  [[gnu::always_inline]] void resume(uint32_t bit_count) {
    bit = minimum(bit, each(bit_count));  // only a wrong seek table leads past the end
    prepare_load();
    origin = next - (position >> kCoefficientShift) - 1;
    bound = position + (minimum(end - next, each(64 * kTurns)) << kCoefficientShift) + 64;
  }

  [[gnu::always_inline]] void step(int16_t* coefficients, const Codes& codes) {
    output.write(coefficients);
    const Lanes length = entry >> 24, value = entry - shift_in(Lanes{}, high, length);
    const Mask within = advance(shuffle_bytes(entry, kMove<2>), length, codes);
    output.note(within, place(origin + (position >> kCoefficientShift)), value);
  }

  // An invalid code ends the run.
  [[gnu::always_inline]] void pause(const Codes& codes) {
    next = select(settle(codes), end, origin + (kept >> kCoefficientShift) + 1);
  }
};

// Goes on with fewer vectors once they can hold all that is left.
template <int kCount>
void decode_in_vectors(int16_t* coefficients, const LaneCodes& lane_codes, const uint8_t* data, uint32_t bit_count,
                       std::span<const BlockRun> runs) {
  const Codes codes(lane_codes);
  RunStreams vectors[kCount] = {};
  for (;;) {
    int busy = 0;
#pragma GCC unroll 4
    for (auto& streams : vectors) busy += std::popcount(streams.claim(runs)), streams.resume(bit_count);
    if (busy <= (kCount - 1) * kWidth) break;
    take_turns<RunStreams::kTurns>(vectors, data, codes, [&](RunStreams& streams, bool) __attribute__((always_inline)) {
      streams.step(coefficients, codes);
    });
#pragma GCC unroll 4
    for (auto& streams : vectors) streams.pause(codes);
  }
  BlockRun rest[kJpegLanes], *end = rest;
#pragma GCC unroll 4
  for (const auto& streams : vectors) streams.output.write(coefficients), streams.give_back(end);
  if constexpr (kCount > 1) decode_in_vectors<kCount - 1>(coefficients, lane_codes, data, bit_count, {rest, end});
}

struct SearchStreams : Streams {
  static constexpr int kTurns = 6;

  Lanes end_bit, valid_from;
  Lanes slot, last_slot;  // where the next start of a block is noted, as of the last load
  Lanes origin;           // plus a position's block, this gives the slot for its end
  Lanes block;            // the last position in the block in which two steps have begun
  Scatter<uint32_t> output;

  [[gnu::always_inline]] void resume() {
    prepare_load();
    origin = slot - (position >> kBlockShift);
    bound = select(less(last_slot, slot), Lanes{}, minimum(end_bit - (bit & ~7), each(64)) | ~kUsedBits);
  }

  // A block has two look-ups or more, so at most one ends in two steps. A lane in which none does, or which is past its
  // bound, notes a wrong start, in a slot that is not counted yet.
  [[gnu::always_inline]] void step(uint32_t* starts, bool second, const Codes& codes) {
    const Lanes before = position;
    const Mask near_end = less((before | kInBlock) - (LaneCodes::kMaxLead << kCoefficientShift), before);
    const Lanes move = shuffle_bytes(entry, Vector(select(near_end, Lanes(Vector(kMove<2>)), Lanes(Vector(kMove<0>)))));
    advance(move, move & kUsedBits, codes);
    if (second) {
      const Lanes start = select(less(block, before), before, position);
      output.note(every_lane(), origin + (block >> kBlockShift), (bit & ~7) + (start & kUsedBits));
    } else {
      output.write(starts);
      block = before | kInBlock;
    }
  }

  // A lane that has not moved is at its end, or at an invalid code, which it passes over. Returns the others.
  [[gnu::always_inline]] uint32_t pause(const Codes& codes) {
    const Mask stuck = settle(codes), invalid = stuck & less(bit + 32, end_bit) & less(Lanes{}, bound & kUsedBits);
    slot = origin + (kept >> kBlockShift);
    bit = select(invalid, bit + 8, bit), valid_from = select(invalid, bit, valid_from);
    return bits_of(Mask(~stuck | invalid));
  }
};

void find_blocks(uint32_t* starts, const LaneCodes& lane_codes, const uint8_t* data, BlockSearches& searches) {
  const Codes codes(lane_codes);
  SearchStreams vectors[kVectors] = {};
#pragma GCC unroll 4
  for (auto& streams : vectors) {
    const auto first = (&streams - vectors) * kWidth;
    streams.bit = Lanes(load_vector(searches.bits + first));
    streams.end_bit = Lanes(load_vector(searches.end_bits + first));
    streams.slot = Lanes(load_vector(searches.slots + first)) + 1;
    streams.last_slot = streams.slot + searches.room - 2 * SearchStreams::kTurns;
    streams.output.note(every_lane(), streams.slot - 1, streams.bit);
  }
  for (uint32_t moved = 1; moved;) {
#pragma GCC unroll 4
    for (auto& streams : vectors) streams.resume();
    take_turns<SearchStreams::kTurns>(vectors, data, codes,
                                      [&](SearchStreams& streams, bool second)
                                          __attribute__((always_inline)) { streams.step(starts, second, codes); });
    moved = 0;
#pragma GCC unroll 4
    for (auto& streams : vectors) moved |= streams.pause(codes);
  }
#pragma GCC unroll 4
  for (auto& streams : vectors) {
    const auto first = (&streams - vectors) * kWidth;
    store_vector(searches.slots + first, Vector(streams.slot));
    store_vector(searches.valid_from + first, Vector(streams.valid_from));
  }
}
