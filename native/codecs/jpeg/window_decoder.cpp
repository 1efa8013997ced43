// Each symbol's place depends on the one before, so a single stream leaves the processor waiting. The stretches between
// entry points are independent, and several lanes take a symbol each in turn.

#include "codecs/jpeg/window_decoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <new>

namespace stoker::jpeg {
namespace {

constexpr int kLanes = 4;
// Coefficients are decoded for a band of rows at a time, which stays in the cache.
constexpr uint32_t kBlocksInBand = 2048;
constexpr int kLongestUnit = D_MAX_BLOCKS_IN_MCU * DCTSIZE2;

// A lane's state says which coefficient of which block it wrote last. A run may overshoot the block, and the end of a
// block is such a run with a value of zero: those states write to the last place, as libjpeg does. So tables do the
// work of branches, which could not be predicted.
constexpr int kStatesInBlock = DCTSIZE2 + Symbol::kEndOfBlock, kStart = D_MAX_BLOCKS_IN_MCU * kStatesInBlock;
// Follows a unit's last block, so that one test finds both a long symbol and the end of the unit.
const HuffmanTable kNoSymbols{};

// Where each coefficient lies in its block, in the order of the file: diagonals, in alternating directions.
constexpr auto kZigzag = [] {
  std::array<uint8_t, DCTSIZE2> places{};
  for (int sum = 0, next = 0; sum < 2 * DCTSIZE - 1; ++sum) {
    for (int step = 0; step <= sum; ++step) {
      const int row = sum % 2 ? step : sum - step, column = sum - row;
      if (row < DCTSIZE && column < DCTSIZE) places[next++] = uint8_t(row * DCTSIZE + column);
    }
  }
  return places;
}();

// The start of libjpeg's jpeg_entropy_decoder, which is the same in every release. Its header is not always installed.
struct EntropyMethods {
  void (*start_pass)(j_decompress_ptr);
  boolean (*decode_mcu)(j_decompress_ptr, JBLOCKROW*);
};

class WindowDecoder {
 public:
  WindowDecoder(const UnitWindow& window, Scan& scan, Record record, const Allocate& allocate);

  // libjpeg asks for every unit in order, with zeroed blocks, or with none if it is skipping.
  void next_unit(JBLOCKROW* blocks) {
    if (blocks && column_ - window_.left < width_ && row_ >= window_.top && row_ < window_.bottom) {
      if (row_ >= band_bottom_) decode_band();
      const JCOEF* unit = place_of(row_, column_);
      for (int i = 0; i < scan_.blocks_in_unit; ++i) std::memcpy(blocks[i], unit + i * DCTSIZE2, sizeof(JBLOCK));
    }
    if (++column_ == scan_.units_across) column_ = 0, ++row_;
  }

 private:
  struct Lane {
    uint64_t bit;
    JCOEF* output;
    uint32_t state, row, column, units_left, until_restart;
    uint16_t predictors[MAX_COMPS_IN_SCAN];
  };

  JCOEF* place_of(uint32_t row, uint32_t column) const {
    return band_ + (size_t{row - band_top_} * width_ + column - window_.left) * unit_size_;
  }
  void decode_band();
  bool start_stretch(Lane& lane);
  void start_unit(Lane& lane);
  bool finish_unit(Lane& lane);
  bool take_short_symbols(Lane& lane, const uint8_t* data);
  bool take_anything(Lane& lane);
  template <int kCount>
  void run_lanes();

  const UnitWindow window_;
  const Scan& scan_;
  const Record record_;
  const uint32_t interval_, width_, unit_size_, band_height_;
  JCOEF* const band_;
  uint32_t row_ = 0, column_ = 0;            // of the unit that libjpeg asks for next
  uint32_t band_top_ = 0, band_bottom_ = 0;  // the rows in band_
  uint32_t first_unclaimed_ = 0;             // units before it are decoded, in a lane, or not wanted
  Lane lanes_[kLanes];
  // By state: the table of the next symbol, the state after it if it has no run, and where the coefficient goes.
  const HuffmanTable* tables_[kStart + 1];
  uint32_t successors_[kStart + 1];
  uint16_t places_[kStart];
  uint32_t masks_[HuffmanTable::kLongestShortSymbol + 1];
  JCOEF discarded_[kLanes][kLongestUnit];  // for the units between an entry point and the window
  JCOEF* spare_of(const Lane& lane) { return discarded_[&lane - lanes_]; }
};

WindowDecoder::WindowDecoder(const UnitWindow& window, Scan& scan, Record record, const Allocate& allocate)
    : window_(window),
      scan_(scan),
      record_(record),
      interval_(Scan::interval_of(record)),
      width_(window.right - window.left),
      unit_size_(scan.blocks_in_unit * DCTSIZE2),
      band_height_(std::min(kBlocksInBand / (width_ * scan.blocks_in_unit) + 1, window.bottom - window.top)),
      band_(allocated<JCOEF>(allocate, size_t{band_height_} * width_ * unit_size_)) {
  tables_[kStart] = scan.blocks[0].dc, successors_[kStart] = 0;
  for (int block = 0; block < scan.blocks_in_unit; ++block) {
    const HuffmanTable* following = block + 1 < scan.blocks_in_unit ? scan.blocks[block + 1].dc : &kNoSymbols;
    for (int i = 0, state = block * kStatesInBlock; i < kStatesInBlock; ++i, ++state) {
      const bool ends_block = i >= DCTSIZE2 - 1;
      tables_[state] = ends_block ? following : scan.blocks[block].ac;
      successors_[state] = ends_block ? (block + 1) * kStatesInBlock : state + 1;
      places_[state] = uint16_t(block * DCTSIZE2 + kZigzag[std::min(i, DCTSIZE2 - 1)]);
    }
  }
  for (size_t length = 0; length < std::size(masks_); ++length) masks_[length] = (1 << length) - 1;
  const uint32_t last_stretch = ((window.bottom - 1) * scan.units_across + window.right - 1) / interval_;
  const bool to_the_end = last_stretch == (scan.unit_count - 1) / interval_;
  scan.unstuff(to_the_end ? UINT64_MAX : scan.entry_point(record, last_stretch + 1).bit);
}

void WindowDecoder::start_unit(Lane& lane) {
  const bool wanted = lane.row >= band_top_ && lane.column - window_.left < width_;
  lane.output = wanted ? place_of(lane.row, lane.column) : spare_of(lane);
  lane.state = kStart;
  lane.bit = std::min(lane.bit, scan_.bit_count());  // only a wrong record leads past the end
}

// Gives the lane the next stretch that holds a wanted unit, up to the last such unit. False if the band has none left.
bool WindowDecoder::start_stretch(Lane& lane) {
  const uint32_t across = scan_.units_across;
  uint32_t row = first_unclaimed_ / across, column = std::max(first_unclaimed_ % across, window_.left);
  if (column >= window_.right) ++row, column = window_.left;
  if (row >= band_bottom_) return false;

  const uint32_t number = (row * across + column) / interval_, first = number * interval_;
  first_unclaimed_ = uint32_t(std::min(uint64_t{first} + interval_, uint64_t{band_bottom_} * across));
  row = (first_unclaimed_ - 1) / across, column = std::min((first_unclaimed_ - 1) % across, window_.right - 1);
  if (column < window_.left) --row, column = window_.right - 1;

  const EntryPoint point = scan_.entry_point(record_, number);
  lane.bit = point.bit;
  std::ranges::copy(point.predictors, lane.predictors);
  lane.row = first / across, lane.column = first % across;
  lane.units_left = row * across + column + 1 - first;
  lane.until_restart = scan_.restart_interval ? scan_.restart_interval - first % scan_.restart_interval : UINT32_MAX;
  start_unit(lane);
  return true;
}

// Moves on to the lane's next unit. False if there is none.
bool WindowDecoder::finish_unit(Lane& lane) {
  for (int i = 0; i < scan_.blocks_in_unit; ++i) {
    JCOEF& dc = lane.output[i * DCTSIZE2];
    dc = JCOEF(lane.predictors[scan_.blocks[i].component] += dc);
  }
  if (--lane.units_left == 0) return start_stretch(lane);
  if (++lane.column == scan_.units_across) lane.column = 0, ++lane.row;
  if (--lane.until_restart == 0) {
    lane.until_restart = scan_.restart_interval;
    lane.bit = (lane.bit + 7) / 8 * 8;
    std::ranges::fill(lane.predictors, 0);
  }
  start_unit(lane);
  return true;
}

// Takes the short symbols that one load is sure to hold. False if it meets something else.
[[gnu::always_inline]] inline bool WindowDecoder::take_short_symbols(Lane& lane, const uint8_t* data) {
  uint64_t bit = lane.bit, bits = load_bits(data + bit / 8) << bit % 8;
  uint32_t state = lane.state;
  JCOEF* const output = lane.output;
  bool all_short = true;
#pragma GCC unroll 8
  for (int turn = 0; turn < (64 - 7) / HuffmanTable::kLongestShortSymbol; ++turn) {
    const Symbol& symbol = tables_[state]->read_short(bits);
    const uint32_t length = symbol.length;
    if (length == 0) [[unlikely]] {
      all_short = false;
      break;
    }
    bit += length;
    bits = std::rotl(bits, int(length));
    state = successors_[state] + symbol.run;
    output[places_[state]] = JCOEF((bits & masks_[length]) + symbol.bias);
  }
  lane.bit = bit, lane.state = state;
  return all_short;
}

// Takes a long symbol, or ends the unit. False if the lane has nothing more to do.
[[gnu::noinline]] bool WindowDecoder::take_anything(Lane& lane) {
  if (tables_[lane.state] == &kNoSymbols) return finish_unit(lane);
  const uint64_t bits = load_bits(scan_.data() + lane.bit / 8) << lane.bit % 8;
  const Symbol symbol = tables_[lane.state]->read(bits);
  lane.bit += symbol.length;
  lane.state = successors_[lane.state] + std::min(symbol.run, Symbol::kEndOfBlock);
  lane.output[places_[lane.state]] = symbol.coefficient(bits);
  return true;
}

// Runs the first `kCount` lanes until the band is done.
template <int kCount>
void WindowDecoder::run_lanes() {
  const uint8_t* const data = scan_.data();
  int idle = 0;
  const auto carries_on = [&](int index) __attribute__((always_inline)) {
    if (take_short_symbols(lanes_[index], data) || take_anything(lanes_[index])) [[likely]]
      return true;
    idle = index;
    return false;
  };
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) __attribute__((always_inline)) {
    while ((carries_on(kIndex) && ...)) {
    }
  }(std::make_integer_sequence<int, kCount>());
  if constexpr (kCount > 1) {
    lanes_[idle] = lanes_[kCount - 1];
    run_lanes<kCount - 1>();
  }
}

void WindowDecoder::decode_band() {
  band_top_ = row_;
  band_bottom_ = std::min(row_ + band_height_, window_.bottom);
  first_unclaimed_ = band_top_ * scan_.units_across;
  std::fill(band_, place_of(band_bottom_, window_.left), 0);
  int busy = 0;
  while (busy < kLanes && start_stretch(lanes_[busy])) ++busy;
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    ((busy == kIndex + 1 ? run_lanes<kIndex + 1>() : void()), ...);
  }(std::make_integer_sequence<int, kLanes>());
}

}  // namespace

void decode_only(const UnitWindow& window, jpeg_decompress_struct& info, Scan& scan, Record record,
                 const Allocate& allocate) {
  Reader::of(&info).entropy_decoder =
      new (allocated<WindowDecoder>(allocate)) WindowDecoder(window, scan, record, allocate);
  reinterpret_cast<EntropyMethods*>(info.entropy)->decode_mcu = [](j_decompress_ptr asking,
                                                                   JBLOCKROW* blocks) -> boolean {
    static_cast<WindowDecoder*>(Reader::of(asking).entropy_decoder)->next_unit(blocks);
    return TRUE;
  };
}

}  // namespace stoker::jpeg
