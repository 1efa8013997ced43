#include "codecs/jpeg/scan.h"

#include <algorithm>

#include "codecs/jpeg/lane_codes.h"
#include "codecs/jpeg/leftovers.h"

namespace stoker::jpeg {
namespace {

// The longest MCU, and what a reader loads ahead.
constexpr size_t kPadding = D_MAX_BLOCKS_IN_MCU * DCTSIZE2 * kMaxSymbolBits / 8 + 32;
// Twice what a file with the shortest possible blocks has between two entry points. It bounds the decoder's memory.
constexpr uint64_t kMaxBlocksBetweenPoints = 1 << 14;
constexpr std::ptrdiff_t kSuspectRun = 12;

}  // namespace

bool Scan::supports(const jpeg_decompress_struct& info, size_t file_size) {
  return !info.arith_code && file_size < UINT32_MAX / 8;
}

Scan::Scan(const jpeg_decompress_struct& info, const Allocate& allocate)
    : mcus_per_row(info.MCUs_per_row),
      mcu_count(info.MCUs_per_row * info.MCU_rows_in_scan),
      restart_interval(info.restart_interval),
      blocks_in_mcu(info.blocks_in_MCU),
      components_(info.comps_in_scan),
      stuffed_(info.src->next_input_byte, info.src->bytes_in_buffer),
      data_(allocate(stuffed_.size() + kPadding)),
      restarts_(allocate_array<uint32_t>(allocate, std::min<size_t>(restart_count(), stuffed_.size()) + 1)) {
  const auto describe = [&](bool dc, int number) {
    const JHUFF_TBL& source = *(dc ? info.dc_huff_tbl_ptrs : info.ac_huff_tbl_ptrs)[number];
    return &(codes_[dc][number] = {source.bits, source.huffval, dc});
  };
  for (int i = 0; i < blocks_in_mcu; ++i) {
    const jpeg_component_info& component = *info.cur_comp_info[info.MCU_membership[i]];
    blocks[i] = {describe(true, component.dc_tbl_no), describe(false, component.ac_tbl_no), info.MCU_membership[i]};
  }
  if (kernels.decode_runs && stuffed_.size() <= LaneCodes::kMaxDataBytes)
    lane_codes = build_lane_codes(std::span(blocks, blocks_in_mcu), allocate);
}

const Scan::Tables* Scan::build_tables(const Allocate& allocate) {
  if (tables_[0].dc) return tables_;
  HuffmanTable* unused = allocate_array<HuffmanTable>(allocate, 2 * components_);
  for (int i = 0; i < blocks_in_mcu; ++i) {
    const auto build = [&](const HuffmanCodes* Block::* codes, const HuffmanTable* Tables::* table) {
      const auto first = std::ranges::find(blocks, blocks[i].*codes, codes) - blocks;
      if (first == i) unused->build(*(blocks[i].*codes));
      tables_[i].*table = first == i ? unused++ : tables_[first].*table;
    };
    build(&Block::dc, &Tables::dc), build(&Block::ac, &Tables::ac);
  }
  return tables_;
}

void Scan::unstuff(uint64_t bit) {
  const uint8_t *next = stuffed_.data() + stuffed_done_, *const end = stuffed_.data() + stuffed_.size();
  while (size_ <= bit / 8) {
    if (kernels.unstuff) {
      uint8_t* written = data_ + size_;
      kernels.unstuff(written, next, next + std::min<uint64_t>(end - next, bit / 8 - size_ + 128));
      size_ = written - data_;
    }
    const auto* mark = static_cast<const uint8_t*>(std::memchr(next, 0xFF, end - next));
    if (!mark) mark = end;
    size_ = std::copy(next, mark, data_ + size_) - data_;
    next = mark;
    // Any number of 0xFF may come before a marker.
    const uint8_t* code = std::find_if(mark, end, [](uint8_t byte) { return byte != 0xFF; });
    has_loose_markers_ |= code == end || code > mark + 1;
    if (code == end) break;
    if (*code == 0 && code == mark + 1) {
      data_[size_++] = 0xFF;
    } else if (*code == JPEG_RST0 + restarts_seen_ % 8 && restarts_seen_ < restart_count()) {
      restarts_[restarts_seen_++] = uint32_t(size_);
    } else {
      break;
    }
    next = code + 1;
  }
  stuffed_done_ = next - stuffed_.data();
  std::memset(data_ + size_, 0, kPadding);
}

bool Scan::has_regular_markers() const {
  FoundMarker marker = find_marker(stuffed_, stuffed_done_);
  if (marker.start != stuffed_done_) return false;
  // Some cameras end the last interval like the others.
  if (const size_t end = marker.end; marker.is_restart() && (marker = find_marker(stuffed_, end)).start != end)
    return false;
  return (marker.code == JPEG_EOI || marker.code == 0) && restarts_seen_ == restart_count();
}

bool Scan::has_zeroed_blocks(uint32_t end_bit) const {
  const size_t padding = size_ - (end_bit + 7) / 8;
  return has_zeroed_sector(stuffed_.first(std::min(stuffed_done_ - padding + 2, stuffed_.size())));
}

// This is part of what the Reader passes over in silence.
bool Scan::is_padding(uint32_t bit, uint32_t end_bit) const {
  if (bit > end_bit) return false;
  const uint8_t *const first = data_ + (bit + 7) / 8, *const end = data_ + end_bit / 8;
  if (first == end) return true;
  const bool is_short = end - first + std::count(first, end, 0xFF) <= kMaxAlignmentBytes;
  if (!is_short && !std::equal(first + 1, end, first)) return false;
  // Filler may have been decoded as blocks. In the file, a zero follows each 0xFF.
  const uint8_t filler = end[-1] == 0xFF ? 0 : end[-1];
  return std::any_of(first - std::min(first - data_, kSuspectRun), first, [&](uint8_t byte) { return byte != filler; });
}

uint32_t Scan::interval_of(SeekTable seek_table) {
  uint32_t interval;
  std::memcpy(&interval, seek_table.data(), sizeof interval);
  return interval;
}

bool Scan::fits(SeekTable seek_table) const {
  return seek_table.size() >= sizeof(uint32_t) && interval_of(seek_table) > 0 &&
         uint64_t{std::min(interval_of(seek_table), mcu_count)} * blocks_in_mcu <= kMaxBlocksBetweenPoints &&
         seek_table.size() / 2 * 2 == sizeof(uint32_t) + (mcu_count - 1) / interval_of(seek_table) * point_size();
}

EntryPoint Scan::entry_point(SeekTable seek_table, uint32_t number) const {
  EntryPoint point{};
  if (number > 0) std::memcpy(&point, seek_table.data() + sizeof(uint32_t) + (number - 1) * point_size(), point_size());
  return point;
}

}  // namespace stoker::jpeg
