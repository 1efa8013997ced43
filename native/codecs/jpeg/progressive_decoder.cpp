#include "codecs/jpeg/progressive_decoder.h"

#include <algorithm>
#include <utility>

namespace stoker::jpeg {
namespace {

// Only the padding of its last byte may follow a scan or a restart interval.
bool ends_at(const BandCursor& cursor, uint32_t end_bit) {
  return (cursor.bit + 7) / 8 * 8 == end_bit && cursor.empty_blocks == 0;
}

}  // namespace

// Calls `visit` with each number of the cursors that an entry point has, and a value of the type that it is stored as.
template <class Visit>
void ProgressiveDecoder::visit_entry_point(const Visit& visit) {
  for (size_t i = 0; i < scans_.size(); ++i) {
    visit(cursors_[i].bit, uint32_t{});
    if (!scans_[i].is_dc()) {
      visit(cursors_[i].empty_blocks, uint16_t{});
    } else if (!scans_[i].refines) {
      for (int j = 0; j < scans_[i].component_count; ++j) visit(cursors_[i].predictors[j], int16_t{});
    }
  }
}

ProgressiveDecoder::ProgressiveDecoder(std::span<const uint8_t> file, const jpeg_decompress_struct& info,
                                       const McuWindow& window, const BlockLayout& layout, const Allocate& allocate)
    : window_(window),
      row_count_(info.MCU_rows_in_scan),
      mcu_size_(info.blocks_in_MCU * DCTSIZE2),
      scans_(read_scan_script(file, info, order_, allocate)),
      is_regular_(!scans_.empty()) {
  if (!is_regular_) return;
  for (int k = 0; k < DCTSIZE2; ++k) {
    order_.places[k] = layout[k];
    order_.bytes[layout[k]] = uint16_t((63 - k) / 8), order_.bits[layout[k]] = uint16_t(1 << (63 - k) % 8);
  }
  cursors_ = allocate_array<Cursor>(allocate, 2 * scans_.size());
  cursors_at_top_ = std::fill_n(cursors_, scans_.size(), Cursor{});
  visit_entry_point([&](auto&, auto stored) { point_size_ += sizeof stored; });

  const uint32_t width = window.right - window.left, block_count = info.MCUs_per_row * info.blocks_in_MCU;
  coefficients_ = {allocate_lines<JCOEF>(allocate, width * mcu_size_ + DCTSIZE2), width * mcu_size_};
  JCOEF* const spare = coefficients_.data() + coefficients_.size();
  std::fill_n(spare, DCTSIZE2, 0);
  mcus_ = allocate_array<const JCOEF*>(allocate, width);
  for (uint32_t x = 0; x < width; ++x) mcus_[x] = &coefficients_[x * mcu_size_];
  bitmaps_ = {allocate_array<uint64_t>(allocate, block_count), block_count};
  JCOEF** const blocks = allocate_array<JCOEF*>(allocate, block_count);
  std::fill_n(blocks, block_count, spare);
  for (int i = 0, block = 0; i < info.num_components; ++i) {
    const uint32_t across = info.comp_info[i].MCU_width, down = info.comp_info[i].MCU_height;
    const uint32_t first = block * info.MCUs_per_row, pitch = across * info.MCUs_per_row;
    components_[i] = {across, down, pitch, &bitmaps_[first], blocks + first};
    for (uint32_t j = 0; j < across * down; ++j, ++block) {
      JCOEF** const column = blocks + first + j / across * pitch + window.left * across + j % across;
      for (uint32_t x = 0; x < width; ++x) column[x * across] = &coefficients_[x * mcu_size_ + block * DCTSIZE2];
    }
  }
}

// `offset` is the first unit's, in the lines of its row of MCUs.
bool ProgressiveDecoder::decode_dc(const ProgressiveScan& scan, Cursor& cursor, uint32_t offset, uint32_t count) {
  using Symbol = ProgressiveCodes::Symbol;
  struct Slot {
    JCOEF* const* blocks;
    uint32_t step;
    const ProgressiveCodes* codes;
    int32_t* predictor;
  } slots[D_MAX_BLOCKS_IN_MCU];
  Slot* end = slots;
  for (int i = 0; i < scan.component_count; ++i) {
    const Component& part = components_[scan.components[i]];
    const uint32_t across = scan.component_count > 1 ? part.across : 1, down = scan.component_count > 1 ? part.down : 1;
    for (uint32_t y = 0; y < down; ++y) {
      for (uint32_t x = 0; x < across; ++x)
        *end++ = {part.blocks + y * part.pitch + offset * across + x, across, scan.codes[i], cursor.predictors + i};
    }
  }
  const Band band = scan.band;
  uint64_t bit = cursor.bit, ahead = read_bits_at(band.data, bit);
  for (uint32_t unit = 0; unit < count; ++unit) {
    if (scan.refines) {
      uint64_t word = read_bits_at(band.data, bit);
      for (const Slot* slot = slots; slot < end; ++slot, word *= 2)
        *slot->blocks[unit * slot->step] |= JCOEF(word >> 63 << band.shift);
      bit += end - slots;
    } else {
      for (const Slot* slot = slots; slot < end; ++slot) {
        const uint64_t word = read_bits_at(band.data, bit);
        Symbol symbol = slot->codes->read_short(ahead);
        if (symbol.run != 0) [[unlikely]] {
          if (symbol.run == Symbol::kLong) symbol = slot->codes->read_long(word);
          if (symbol.run != 0) return false;
        }
        ahead = word << symbol.length, bit += symbol.length;
        *slot->blocks[unit * slot->step] = JCOEF((*slot->predictor += symbol.number(word)) << band.shift);
      }
    }
    if (bit > band.end_bit) return false;
  }
  cursor.bit = uint32_t(bit);
  // libjpeg's predictors are wider than an entry point's, and it fails where they overflow.
  return std::ranges::all_of(cursor.predictors, [](int32_t value) { return value == int16_t(value); });
}

// One line of the scan's units, in stretches that end at restart markers and at the window's sides.
bool ProgressiveDecoder::decode_line(const ProgressiveScan& scan, Cursor& cursor, uint32_t line, bool keeps) {
  const Component& part = components_[scan.components[0]];
  const uint32_t offset = scan.component_count > 1 ? 0 : line % part.down * part.pitch;
  const uint32_t left = window_.left * part.across, right = keeps && !scan.is_dc() ? window_.right * part.across : 0;
  for (uint32_t x = 0, end; x < scan.units_across; x = end) {
    end = x >= right ? scan.units_across : std::min(x < left ? left : right, scan.units_across);
    if (const uint32_t interval = scan.restart_interval) {
      const uint32_t unit = line * scan.units_across + x, done = unit % interval;
      if (unit > 0 && done == 0) {
        const uint32_t marker = scan.restarts[unit / interval - 1];
        if (!ends_at(cursor, marker)) return false;
        cursor = {{marker, 0}, {}};
      }
      end = std::min(end, x + interval - done);
    }
    if (scan.is_dc()) {
      if (!decode_dc(scan, cursor, offset + x, end - x)) return false;
    } else {
      JCOEF* const* blocks = x >= left && x < right ? part.blocks + offset + x : nullptr;
      const auto decode = scan.refines ? kernels_.refine : kernels_.decode_first;
      if (!decode(scan.band, cursor, part.bitmaps + offset + x, blocks, end - x)) return false;
    }
  }
  return true;
}

void ProgressiveDecoder::advance(bool keeps) {
  if (!new_table_.empty() && row_ > 0 && row_ % interval_ == 0) {
    uint8_t* next = &new_table_[sizeof interval_ + (row_ / interval_ - 1) * point_size_];
    visit_entry_point([&]<class Stored>(auto number, Stored stored) {
      stored = Stored(number);
      std::memcpy(std::exchange(next, next + sizeof stored), &stored, sizeof stored);
    });
  }
  std::ranges::fill(bitmaps_, 0);
  if (keeps) std::ranges::fill(coefficients_, 0);
  for (size_t i = 0; i < scans_.size(); ++i) {
    const ProgressiveScan& scan = scans_[i];
    const uint32_t lines = scan.component_count > 1 ? 1 : components_[scan.components[0]].down;
    for (uint32_t line = row_ * lines; is_regular_ && line < std::min((row_ + 1) * lines, scan.units_down); ++line)
      is_regular_ = decode_line(scan, cursors_[i], line, keeps);
  }
  ++row_;
}

void ProgressiveDecoder::skip_to(uint32_t row) {
  while (is_regular_ && row_ < row) advance(false);
  std::copy_n(cursors_, scans_.size(), cursors_at_top_);
}

void ProgressiveDecoder::seek(SeekTable seek_table) {
  uint32_t interval = 0;
  if (seek_table.size() >= sizeof interval) std::memcpy(&interval, seek_table.data(), sizeof interval);
  is_regular_ = interval > 0 && seek_table.size() == sizeof interval + (row_count_ - 1) / interval * point_size_;
  if (is_regular_ && window_.top >= interval) {
    row_ = window_.top / interval * interval;
    const uint8_t* next = &seek_table[sizeof interval + (row_ / interval - 1) * point_size_];
    visit_entry_point([&](auto& number, auto stored) {
      std::memcpy(&stored, std::exchange(next, next + sizeof stored), sizeof stored);
      number = stored;
    });
    for (size_t i = 0; i < scans_.size(); ++i) is_regular_ &= cursors_[i].bit <= scans_[i].band.end_bit;
  }
  skip_to(window_.top);
}

void ProgressiveDecoder::start_first_pass(size_t max_table_bytes, const Allocate& allocate) {
  const size_t most_points = (max_table_bytes - sizeof interval_) / point_size_;
  interval_ = uint32_t((row_count_ + most_points) / (most_points + 1));
  const size_t size = sizeof interval_ + (row_count_ - 1) / interval_ * point_size_;
  new_table_ = {allocate(size), size};
  std::memcpy(new_table_.data(), &interval_, sizeof interval_);
  skip_to(window_.top);
}

const JCOEF* const* ProgressiveDecoder::decode_row() {
  advance(true);
  return mcus_;
}

void ProgressiveDecoder::rewind() {
  row_ = window_.top;
  std::copy_n(cursors_at_top_, scans_.size(), cursors_);
}

SeekTable ProgressiveDecoder::finish_first_pass() {
  skip_to(row_count_);
  for (size_t i = 0; i < scans_.size(); ++i) is_regular_ &= ends_at(cursors_[i], scans_[i].band.end_bit);
  return is_regular_ ? new_table_ : SeekTable();
}

}  // namespace stoker::jpeg
