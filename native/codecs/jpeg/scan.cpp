#include "codecs/jpeg/scan.h"

#include <algorithm>

namespace stoker::jpeg {
namespace {

// The longest MCU, and what a reader loads ahead.
constexpr size_t kPadding = D_MAX_BLOCKS_IN_MCU * DCTSIZE2 * kMaxSymbolBits / 8 + 32;
// Entry points that are closer than this cost more to start from than they save.
constexpr uint32_t kMinBlocksBetweenPoints = 24;

// Holds enough bits for a symbol at all times, so that looking one up need not wait for the refill.
class BitReader {
 public:
  explicit BitReader(const uint8_t* data, uint64_t byte) : data_(data), next_(data + byte) { skip(0); }

  uint64_t bits() const { return bits_; }
  uint64_t position() const { return 8 * uint64_t(next_ - data_) - count_; }
  void skip(int length) {
    bits_ |= load_bits(next_) >> count_;
    next_ += (63 - count_) >> 3;
    count_ = (count_ | 56) - length;
    bits_ <<= length;
  }

 private:
  const uint8_t *data_, *next_;
  uint64_t bits_ = 0, count_ = 0;
};

// False for an invalid code.
inline bool skip_block(BitReader& reader, const Scan::Block& block, const SkipTable& groups, uint16_t& predictor) {
  const Symbol dc = block.dc->read(reader.bits());
  if (dc.run == Symbol::kInvalid) return false;
  predictor += dc.coefficient(reader.bits());
  reader.skip(dc.length);
  for (int next = 1; next < DCTSIZE2;) {
    const SkipTable::Group& group = groups.read(reader.bits());
    if (next + group.lead < DCTSIZE2) [[likely]] {
      next += group.advance;
      reader.skip(group.length);
    } else {
      const Symbol symbol = block.ac->read(reader.bits());
      if (symbol.run == Symbol::kInvalid) return false;
      next += symbol.run + 1;
      reader.skip(symbol.length);
    }
  }
  return true;
}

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
  HuffmanTable* unused = allocate_array<HuffmanTable>(allocate, 2 * components_);
  const HuffmanTable* built[2][NUM_HUFF_TBLS] = {};
  const auto table = [&](bool dc, int number) {
    if (!built[dc][number]) {
      const JHUFF_TBL& source = *(dc ? info.dc_huff_tbl_ptrs : info.ac_huff_tbl_ptrs)[number];
      unused->build(source.bits, source.huffval, dc);
      built[dc][number] = unused++;
    }
    return built[dc][number];
  };
  for (int i = 0; i < blocks_in_mcu; ++i) {
    const jpeg_component_info& component = *info.cur_comp_info[info.MCU_membership[i]];
    blocks[i] = {table(true, component.dc_tbl_no), table(false, component.ac_tbl_no), info.MCU_membership[i]};
  }
}

void Scan::unstuff(uint64_t bit) {
  const uint8_t *next = stuffed_.data() + stuffed_done_, *const end = stuffed_.data() + stuffed_.size();
  while (size_ <= bit / 8) {
    const auto* mark = static_cast<const uint8_t*>(std::memchr(next, 0xFF, end - next));
    if (!mark || mark + 1 == end) break;
    std::memcpy(data_ + size_, next, mark + 1 - next);
    size_ += mark - next;
    next = mark;
    if (mark[1] == 0) {
      ++size_;
    } else if (mark[1] == JPEG_RST0 + restarts_seen_ % 8 && restarts_seen_ < restart_count()) {
      restarts_[restarts_seen_++] = uint32_t(size_);
    } else {
      break;
    }
    next += 2;
  }
  stuffed_done_ = next - stuffed_.data();
  std::memset(data_ + size_, 0, kPadding);
}

bool Scan::ends_regularly() const {
  const auto rest = stuffed_.subspan(stuffed_done_);
  return rest.size() >= 2 && rest[0] == 0xFF && rest[1] == JPEG_EOI && restarts_seen_ == restart_count() &&
         !has_zeroed_sector(stuffed_.first(stuffed_done_ + 2));
}

SeekTable Scan::build_seek_table(size_t room, const Allocate& allocate) {
  unstuff(UINT64_MAX);
  if (!ends_regularly()) return {};

  SkipTable* skip_tables = allocate_array<SkipTable>(allocate, components_);
  const SkipTable* groups[D_MAX_BLOCKS_IN_MCU];
  for (int i = 0; i < blocks_in_mcu; ++i) {
    const auto first = std::ranges::find(blocks, blocks[i].ac, &Block::ac) - blocks;
    if (first == i) skip_tables->build(*blocks[i].ac);
    groups[i] = first == i ? skip_tables++ : groups[first];
  }

  const size_t points = (room - sizeof(uint32_t)) / point_size() + 1;
  const auto interval =
      uint32_t(std::max<size_t>((mcu_count - 1) / points, kMinBlocksBetweenPoints / blocks_in_mcu) + 1);
  uint8_t *const seek_table = allocate(room), *written = seek_table + sizeof interval;
  std::memcpy(seek_table, &interval, sizeof interval);

  BitReader reader(data_, 0);
  EntryPoint state{};
  const auto has_reached = [&](size_t byte) { return (reader.position() + 7) / 8 == byte; };
  const uint32_t* restart = restarts_;
  for (uint32_t mcu = 0, next_point = interval, next_restart = restart_interval;;) {
    for (int i = 0; i < blocks_in_mcu; ++i) {
      if (!skip_block(reader, blocks[i], *groups[i], state.predictors[blocks[i].component])) return {};
    }
    if (reader.position() > bit_count()) return {};
    if (++mcu == mcu_count) return has_reached(size_) ? SeekTable(seek_table, written) : SeekTable();
    if (mcu == next_restart) {
      if (!has_reached(*restart)) return {};
      reader = BitReader(data_, *restart++);
      state = {};
      next_restart += restart_interval;
    }
    if (mcu == next_point) {
      state.bit = uint32_t(reader.position());
      std::memcpy(written, &state, point_size());
      written += point_size();
      next_point += interval;
    }
  }
}

uint32_t Scan::interval_of(SeekTable seek_table) {
  uint32_t interval;
  std::memcpy(&interval, seek_table.data(), sizeof interval);
  return interval;
}

bool Scan::fits(SeekTable seek_table) const {
  return seek_table.size() >= sizeof(uint32_t) && interval_of(seek_table) > 0 &&
         seek_table.size() == sizeof(uint32_t) + (mcu_count - 1) / interval_of(seek_table) * point_size();
}

EntryPoint Scan::entry_point(SeekTable seek_table, uint32_t number) const {
  EntryPoint point{};
  if (number > 0) std::memcpy(&point, seek_table.data() + sizeof(uint32_t) + (number - 1) * point_size(), point_size());
  return point;
}

}  // namespace stoker::jpeg
