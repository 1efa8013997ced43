// A symbol's position depends on the length of the one before, so decoding one bit stream is bound by latency. The
// intervals between entry points are independent, so several cursors decode one each, interleaved.

#include "codecs/jpeg/window_decoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "codecs/jpeg/entropy_hook.h"

namespace stoker::jpeg {
namespace {

constexpr int kCursors = 4;
// Coefficients are decoded for a band of rows at a time, which stays in the cache.
constexpr uint32_t kBlocksInBand = 2048;
constexpr int kMaxMcuCoefficients = D_MAX_BLOCKS_IN_MCU * DCTSIZE2;

// A cursor's state is the block and the coefficient that it wrote last. End-of-block is treated as a run that
// overshoots the block with a value of zero. States past the block write to its last coefficient, as libjpeg does.
// Table lookups thus replace branches that could not be predicted.
constexpr int kStatesInBlock = DCTSIZE2 + Symbol::kEndOfBlock, kStart = D_MAX_BLOCKS_IN_MCU * kStatesInBlock;
// Follows an MCU's last block, so that one test finds both a long symbol and the end of the MCU.
const HuffmanTable kNoSymbols{};

// Where each coefficient lies in its block, in the order of the file: diagonals, in alternating directions.
constexpr auto kZigzag = [] {
  std::array<uint8_t, DCTSIZE2> positions{};
  for (int sum = 0, next = 0; sum < 2 * DCTSIZE - 1; ++sum) {
    for (int step = 0; step <= sum; ++step) {
      const int row = sum % 2 ? step : sum - step, column = sum - row;
      if (row < DCTSIZE && column < DCTSIZE) positions[next++] = uint8_t(row * DCTSIZE + column);
    }
  }
  return positions;
}();

class WindowDecoder {
 public:
  WindowDecoder(const McuWindow& window, Scan& scan, SeekTable seek_table, const Allocate& allocate);

  // libjpeg asks for every MCU in order, with zeroed blocks, or with none if it is skipping.
  void decode_mcu(JBLOCKROW* blocks) {
    if (blocks && column_ - window_.left < width_ && row_ >= window_.top && row_ < window_.bottom) {
      if (row_ >= band_bottom_) decode_band();
      const JCOEF* mcu = locate_mcu(row_, column_);
      for (int i = 0; i < scan_.blocks_in_mcu; ++i) std::memcpy(blocks[i], mcu + i * DCTSIZE2, sizeof(JBLOCK));
    }
    if (++column_ == scan_.mcus_per_row) column_ = 0, ++row_;
  }

 private:
  struct Cursor {
    uint64_t bit;
    JCOEF* output;
    uint32_t state, row, column, mcus_left, until_restart;
    uint16_t predictors[MAX_COMPS_IN_SCAN];
  };

  JCOEF* locate_mcu(uint32_t row, uint32_t column) const {
    return band_ + (size_t{row - band_top_} * width_ + column - window_.left) * mcu_size_;
  }
  void decode_band();
  bool start_interval(Cursor& cursor);
  void start_mcu(Cursor& cursor);
  bool finish_mcu(Cursor& cursor);
  bool decode_short_symbols(Cursor& cursor, const uint8_t* data);
  bool decode_slow_path(Cursor& cursor);
  template <int kCount>
  void run_cursors();

  const McuWindow window_;
  const Scan& scan_;
  const SeekTable seek_table_;
  const uint32_t interval_, width_, mcu_size_, band_height_;
  JCOEF* const band_;
  uint32_t row_ = 0, column_ = 0;            // of the MCU that libjpeg asks for next
  uint32_t band_top_ = 0, band_bottom_ = 0;  // the rows in band_
  uint32_t first_unclaimed_ = 0;             // MCUs before it are decoded, in a cursor, or not wanted
  Cursor cursors_[kCursors];
  // By state: the table of the next symbol, the state after it if it has no run, and where the coefficient goes.
  const HuffmanTable* tables_[kStart + 1];
  uint32_t successors_[kStart + 1];
  uint16_t positions_[kStart];
  uint32_t masks_[HuffmanTable::kMaxShortSymbolBits + 1];
  JCOEF discarded_[kCursors][kMaxMcuCoefficients];  // for the MCUs between an entry point and the window
  JCOEF* get_scratch(const Cursor& cursor) { return discarded_[&cursor - cursors_]; }
};

WindowDecoder::WindowDecoder(const McuWindow& window, Scan& scan, SeekTable seek_table, const Allocate& allocate)
    : window_(window),
      scan_(scan),
      seek_table_(seek_table),
      interval_(Scan::interval_of(seek_table)),
      width_(window.right - window.left),
      mcu_size_(scan.blocks_in_mcu * DCTSIZE2),
      band_height_(std::min(kBlocksInBand / (width_ * scan.blocks_in_mcu) + 1, window.bottom - window.top)),
      band_(allocate_array<JCOEF>(allocate, size_t{band_height_} * width_ * mcu_size_)) {
  tables_[kStart] = scan.blocks[0].dc, successors_[kStart] = 0;
  for (int block = 0; block < scan.blocks_in_mcu; ++block) {
    const HuffmanTable* following = block + 1 < scan.blocks_in_mcu ? scan.blocks[block + 1].dc : &kNoSymbols;
    for (int i = 0, state = block * kStatesInBlock; i < kStatesInBlock; ++i, ++state) {
      const bool ends_block = i >= DCTSIZE2 - 1;
      tables_[state] = ends_block ? following : scan.blocks[block].ac;
      successors_[state] = ends_block ? (block + 1) * kStatesInBlock : state + 1;
      positions_[state] = uint16_t(block * DCTSIZE2 + kZigzag[std::min(i, DCTSIZE2 - 1)]);
    }
  }
  for (size_t length = 0; length < std::size(masks_); ++length) masks_[length] = (1 << length) - 1;
  const uint32_t last_interval = ((window.bottom - 1) * scan.mcus_per_row + window.right - 1) / interval_;
  const bool to_the_end = last_interval == (scan.mcu_count - 1) / interval_;
  scan.unstuff(to_the_end ? UINT64_MAX : scan.entry_point(seek_table, last_interval + 1).bit);
}

void WindowDecoder::start_mcu(Cursor& cursor) {
  const bool wanted = cursor.row >= band_top_ && cursor.column - window_.left < width_;
  cursor.output = wanted ? locate_mcu(cursor.row, cursor.column) : get_scratch(cursor);
  cursor.state = kStart;
  cursor.bit = std::min(cursor.bit, scan_.bit_count());  // only a wrong seek table leads past the end
}

// Gives the cursor the next interval that holds a wanted MCU, up to the last such MCU. False if the band has none left.
bool WindowDecoder::start_interval(Cursor& cursor) {
  const uint32_t across = scan_.mcus_per_row;
  uint32_t row = first_unclaimed_ / across, column = std::max(first_unclaimed_ % across, window_.left);
  if (column >= window_.right) ++row, column = window_.left;
  if (row >= band_bottom_) return false;

  const uint32_t number = (row * across + column) / interval_, first = number * interval_;
  first_unclaimed_ = uint32_t(std::min(uint64_t{first} + interval_, uint64_t{band_bottom_} * across));
  row = (first_unclaimed_ - 1) / across, column = std::min((first_unclaimed_ - 1) % across, window_.right - 1);
  if (column < window_.left) --row, column = window_.right - 1;

  const EntryPoint point = scan_.entry_point(seek_table_, number);
  cursor.bit = point.bit;
  std::ranges::copy(point.predictors, cursor.predictors);
  cursor.row = first / across, cursor.column = first % across;
  cursor.mcus_left = row * across + column + 1 - first;
  cursor.until_restart = scan_.restart_interval ? scan_.restart_interval - first % scan_.restart_interval : UINT32_MAX;
  start_mcu(cursor);
  return true;
}

// Moves on to the cursor's next MCU. False if there is none.
bool WindowDecoder::finish_mcu(Cursor& cursor) {
  for (int i = 0; i < scan_.blocks_in_mcu; ++i) {
    JCOEF& dc = cursor.output[i * DCTSIZE2];
    dc = JCOEF(cursor.predictors[scan_.blocks[i].component] += dc);
  }
  if (--cursor.mcus_left == 0) return start_interval(cursor);
  if (++cursor.column == scan_.mcus_per_row) cursor.column = 0, ++cursor.row;
  if (--cursor.until_restart == 0) {
    cursor.until_restart = scan_.restart_interval;
    cursor.bit = (cursor.bit + 7) / 8 * 8;
    std::ranges::fill(cursor.predictors, 0);
  }
  start_mcu(cursor);
  return true;
}

// Decodes as many short symbols as one load is sure to hold. False at a long symbol or the end of the MCU.
[[gnu::always_inline]] inline bool WindowDecoder::decode_short_symbols(Cursor& cursor, const uint8_t* data) {
  uint64_t bit = cursor.bit, bits = load_bits(data + bit / 8) << bit % 8;
  uint32_t state = cursor.state;
  JCOEF* const output = cursor.output;
  bool all_short = true;
#pragma GCC unroll 8
  for (int turn = 0; turn < (64 - 7) / HuffmanTable::kMaxShortSymbolBits; ++turn) {
    const Symbol& symbol = tables_[state]->read_short(bits);
    const uint32_t length = symbol.length;
    if (length == 0) [[unlikely]] {
      all_short = false;
      break;
    }
    bit += length;
    bits = std::rotl(bits, int(length));
    state = successors_[state] + symbol.run;
    output[positions_[state]] = JCOEF((bits & masks_[length]) + symbol.bias);
  }
  cursor.bit = bit, cursor.state = state;
  return all_short;
}

// Decodes a long symbol, or ends the MCU. False if the cursor has nothing more to do.
[[gnu::noinline]] bool WindowDecoder::decode_slow_path(Cursor& cursor) {
  if (tables_[cursor.state] == &kNoSymbols) return finish_mcu(cursor);
  const uint64_t bits = load_bits(scan_.data() + cursor.bit / 8) << cursor.bit % 8;
  const Symbol symbol = tables_[cursor.state]->read(bits);
  cursor.bit += symbol.length;
  cursor.state = successors_[cursor.state] + std::min(symbol.run, Symbol::kEndOfBlock);
  cursor.output[positions_[cursor.state]] = symbol.coefficient(bits);
  return true;
}

// Runs the first `kCount` cursors until the band is done.
template <int kCount>
void WindowDecoder::run_cursors() {
  const uint8_t* const data = scan_.data();
  int idle = 0;
  const auto advance = [&](int index) __attribute__((always_inline)) {
    if (decode_short_symbols(cursors_[index], data) || decode_slow_path(cursors_[index])) [[likely]]
      return true;
    idle = index;
    return false;
  };
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) __attribute__((always_inline)) {
    while ((advance(kIndex) && ...)) {
    }
  }(std::make_integer_sequence<int, kCount>());
  if constexpr (kCount > 1) {
    cursors_[idle] = cursors_[kCount - 1];
    run_cursors<kCount - 1>();
  }
}

void WindowDecoder::decode_band() {
  band_top_ = row_;
  band_bottom_ = std::min(row_ + band_height_, window_.bottom);
  first_unclaimed_ = band_top_ * scan_.mcus_per_row;
  std::fill(band_, locate_mcu(band_bottom_, window_.left), 0);
  int busy = 0;
  while (busy < kCursors && start_interval(cursors_[busy])) ++busy;
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    ((busy == kIndex + 1 ? run_cursors<kIndex + 1>() : void()), ...);
  }(std::make_integer_sequence<int, kCursors>());
}

}  // namespace

void install_window_decoder(const McuWindow& window, jpeg_decompress_struct& info, Scan& scan, SeekTable seek_table,
                            const Allocate& allocate) {
  Reader::of(&info).entropy_decoder =
      new (allocate_array<WindowDecoder>(allocate)) WindowDecoder(window, scan, seek_table, allocate);
  install_entropy_hook(info, [](j_decompress_ptr asking, JBLOCKROW* blocks) -> boolean {
    static_cast<WindowDecoder*>(Reader::of(asking).entropy_decoder)->decode_mcu(blocks);
    return TRUE;
  });
}

}  // namespace stoker::jpeg
