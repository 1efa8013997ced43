// Each lane decodes a bit stream of its own, one symbol in a step and without a branch. A step is bound by the latency
// of its table lookup, so several vectors take turns. Loops over them are unrolled, to keep them in registers.

constexpr int kVectors = kJpegLanes / kWidth;
// Between two loads. A lane whose bits run out sooner waits.
constexpr int kSteps = 8;

struct Codes {
  explicit Codes(const LaneCodes& codes)
      : entries(uintptr_t(codes.entries) - sizeof(LaneCodes::Entry) * (LaneCodes::kFirstKey - 128 * kFloatShift)),
        wrapped(Lanes(repeat_16_bytes(codes.wrapped))),
        tables(Lanes(repeat_16_bytes(codes.tables))) {}

  uintptr_t entries;  // where key 0 would be
  Lanes wrapped, tables;
};

struct Streams {
  Lanes bit, limit;    // the next bit, and the end of those that are loaded
  Lanes high, low;     // the loaded bits, first bit highest
  Lanes state;         // in the highest byte
  Lanes table, entry;  // of the next symbol
  Lanes next;          // the first coefficient that is not decoded
  Mask going;

  [[gnu::always_inline]] void load(const uint8_t* data, const Codes& codes) {
    static constexpr Constant<uint8_t> kBigEndian([](int i) { return i % 16 ^ 3; });
    const Lanes byte = bit >> 3, used = bit & 7;
    const Lanes second = shuffle_bytes(gather<1>(uintptr_t(data + 4), byte), kBigEndian);
    high = shift_in(shuffle_bytes(gather<1>(uintptr_t(data), byte), kBigEndian), second, used);
    low = second << used;
    limit = (bit ^ used) + 64;
    table = shuffle_bytes(codes.tables, Vector(state));
    look_up(codes);
  }

  [[gnu::always_inline]] void look_up(const Codes& codes) {
    entry = gather<sizeof(LaneCodes::Entry)>(codes.entries, (to_float(~high | LaneCodes::kFloor) + table) >> 16);
  }

  // Moves past the symbols that were wholly loaded, and stops the other lanes. Returns where a block has ended.
  [[gnu::always_inline]] Mask advance(const Codes& codes) {
    static constexpr Constant<uint8_t> kSecondByte([](int i) { return i % 4 ? 128 : i % 16 + 1; });
    const Lanes length = entry & 31;
    going = at_most(going, bit + length, limit);
    bit = add_where(going, bit, length);
    high = shift_in(high, low, length);
    low <<= length;
    // A run past the end of the block writes to its last coefficient, as in libjpeg.
    const Lanes reached = next + shuffle_bytes(entry, kSecondByte), end = (next | 63) + 1;
    const Mask ended = at_most(going, end, reached);
    next = select(going, minimum(reached, end), next);
    const Lanes unwrapped = add_where(ended, state | each(1 << 24), each(1 << 24));
    table = shuffle_bytes(codes.tables, Vector(unwrapped));
    state = select(going, shuffle_bytes(codes.wrapped, Vector(unwrapped)), state);
    return ended;
  }
};

struct RunStreams : Streams {
  Lanes end;

  // Gives idle lanes the next runs.
  [[gnu::always_inline]] void claim(std::span<const BlockRun>& runs) {
    static constexpr Constant<uint32_t> kBits([](int i) { return 1 << i; });
    going = less(every_lane(), next, end);
    for (uint32_t idle = bits_of(going) ^ ((1 << kWidth) - 1); idle && !runs.empty(); idle &= idle - 1) {
      const Mask lane = at_most(every_lane(), Lanes(Vector(kBits)) ^ (idle & -idle), Lanes{});
      const BlockRun& run = runs.front();
      bit = select(lane, each(run.bit), bit), state = select(lane, each(run.state), state);
      next = select(lane, each(run.first), next), end = select(lane, each(run.end), end);
      going |= lane;
      runs = runs.subspan(1);
    }
  }

  // Lists what is left of the runs.
  [[gnu::always_inline]] void give_back(BlockRun*& runs) const {
    const Lanes fields[] = {bit, next, end, state};
    for (uint32_t busy = bits_of(going); busy; busy &= busy - 1) {
      const int i = std::countr_zero(busy);
      *runs++ = {fields[0][i], fields[1][i], fields[2][i], fields[3][i]};
    }
  }

  [[gnu::always_inline]] void step(int16_t* coefficients, const Codes& codes) {
    const Lanes value = shift_in(Lanes{}, high, entry & 31) + (entry >> 16);
    advance(codes);
    scatter(coefficients, going, place(next - 1), value);
    going = less(going, next, end);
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
    for (auto& streams : vectors) streams.claim(runs), busy += std::popcount(bits_of(streams.going));
    if (busy <= (kCount - 1) * kWidth) break;
    // Only a wrong seek table leads past the end.
#pragma GCC unroll 4
    for (auto& streams : vectors) streams.bit = minimum(streams.bit, each(bit_count)), streams.load(data, codes);
    for (int step = 1; step < kSteps; ++step) {
#pragma GCC unroll 4
      for (auto& streams : vectors) streams.step(coefficients, codes), streams.look_up(codes);
    }
#pragma GCC unroll 4
    for (auto& streams : vectors) streams.step(coefficients, codes);
  }
  if constexpr (kCount > 1) {
    BlockRun rest[kJpegLanes], *end = rest;
    for (const auto& streams : vectors) streams.give_back(end);
    decode_in_vectors<kCount - 1>(coefficients, lane_codes, data, bit_count, {rest, end});
  }
}

struct SearchStreams : Streams {
  Lanes end_bit, valid_from;
  Lanes slot, last_slot;
  Lanes block_start;
  Mask started;

  [[gnu::always_inline]] void resume(const uint8_t* data, const Codes& codes) {
    load(data, codes);
    limit = minimum(limit, end_bit);
    going = at_most(every_lane(), slot, last_slot);
  }

  [[gnu::always_inline]] void step(const Codes& codes) {
    const Mask ended = advance(codes);
    valid_from = select(less(going, Lanes{}, entry & LaneCodes::kInvalid), bit, valid_from);
    block_start = select(ended, bit, block_start);
    started |= ended;
  }

  // Due after every second step, as a block has two symbols or more.
  [[gnu::always_inline]] void note_starts(uint32_t* starts) {
    scatter(starts, started, slot, block_start);
    slot = add_where(started, slot, each(1));
    started = Mask{};
  }
};

void find_blocks(uint32_t* starts, const LaneCodes& lane_codes, const uint8_t* data, BlockSearches& searches) {
  const Codes codes(lane_codes);
  SearchStreams vectors[kVectors] = {};
#pragma GCC unroll 4
  for (auto& streams : vectors) {
    const auto first = (&streams - vectors) * kWidth;
    streams.block_start = streams.bit = Lanes(load_vector(searches.bits + first));
    streams.end_bit = Lanes(load_vector(searches.end_bits + first));
    streams.slot = Lanes(load_vector(searches.slots + first));
    streams.last_slot = streams.slot + searches.room - kSteps;
    streams.started = every_lane();
    streams.note_starts(starts);
  }
  for (uint32_t moved = 1; moved;) {
    moved = 0;
#pragma GCC unroll 4
    for (auto& streams : vectors) streams.resume(data, codes);
    for (int step = 0; step < kSteps; step += 2) {
#pragma GCC unroll 4
      for (auto& streams : vectors) streams.step(codes), streams.look_up(codes), moved |= bits_of(streams.going);
#pragma GCC unroll 4
      for (auto& streams : vectors) {
        streams.step(codes);
        if (step + 2 < kSteps) streams.look_up(codes);
        streams.note_starts(starts);
      }
    }
  }
#pragma GCC unroll 4
  for (auto& streams : vectors) {
    const auto first = (&streams - vectors) * kWidth;
    store_vector(searches.slots + first, Vector(streams.slot));
    store_vector(searches.valid_from + first, Vector(streams.valid_from));
  }
}
