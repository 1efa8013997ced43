#include "codecs/jpeg/first_pass.h"

#include <algorithm>

#include "codecs/jpeg/block_finder.h"

namespace stoker::jpeg {
namespace {

// Entry points that are closer than this cost more to start from than they save.
constexpr uint32_t kMinBlocksBetweenPoints = 24;
// Skip tables take as long to build as they save on this many blocks.
constexpr uint32_t kBlocksWorthSkipTables = 400;

// Holds enough bits for a symbol at all times, so that looking one up need not wait for the refill.
class BitReader {
 public:
  explicit BitReader(const uint8_t* data, uint64_t bit) : data_(data), next_(data + bit / 8) { skip(bit % 8); }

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
template <bool kInGroups>
inline bool skip_block(BitReader& reader, const Scan::Tables& tables, const SkipTable* groups, uint16_t& predictor) {
  const Symbol dc = tables.dc->read(reader.bits());
  if (dc.run == Symbol::kInvalid) return false;
  predictor += dc.coefficient(reader.bits());
  reader.skip(dc.length);
  for (int next = 1; next < DCTSIZE2;) {
    if constexpr (kInGroups) {
      const SkipTable::Group& group = groups->read(reader.bits());
      if (next + group.lead < DCTSIZE2) [[likely]] {
        next += group.advance;
        reader.skip(group.length);
        continue;
      }
    }
    const Symbol symbol = tables.ac->read(reader.bits());
    if (symbol.run == Symbol::kInvalid) return false;
    next += symbol.run + 1;
    reader.skip(symbol.length);
  }
  return true;
}

// Passes over one MCU after another. Of a block that the finder has found, only the DC needs reading.
class Walker {
 public:
  Walker(Scan& scan, const Allocate& allocate)
      : scan_(scan), allocate_(allocate), tables_(scan.build_tables(allocate)), finder_(scan, tables_, allocate) {
    if (!scan.lane_codes) build_skip_tables();
  }

  // False for an invalid code, or if the data ends first.
  bool skip_mcus(uint32_t count) {
    for (; count > 0; --count) {
      if (const uint32_t* starts = finder_.find_mcu(state.bit)) {
        for (int i = 0; i < scan_.blocks_in_mcu; ++i) {
          const uint64_t bits = load_bits(scan_.data(), starts[i]);
          state.predictors[scan_.blocks[i].component] += tables_[i].dc->read(bits).coefficient(bits);
        }
        state.bit = starts[scan_.blocks_in_mcu];
      } else if (!scan_.lane_codes) {
        return read_mcus<true>(count);
      } else {
        if (!groups_[0] && (blocks_read_ += scan_.blocks_in_mcu) > kBlocksWorthSkipTables) build_skip_tables();
        if (!(groups_[0] ? read_mcus<true>(1) : read_mcus<false>(1))) return false;
      }
    }
    return true;
  }

  EntryPoint state{};

 private:
  template <bool kInGroups>
  bool read_mcus(uint32_t count) {
    BitReader reader(scan_.data(), state.bit);
    for (; count > 0; --count) {
      for (int i = 0; i < scan_.blocks_in_mcu; ++i) {
        if (!skip_block<kInGroups>(reader, tables_[i], groups_[i], state.predictors[scan_.blocks[i].component]))
          return false;
      }
      if (reader.position() > scan_.bit_count()) return false;
    }
    state.bit = uint32_t(reader.position());
    return true;
  }

  void build_skip_tables() {
    SkipTable* unused = allocate_array<SkipTable>(allocate_, MAX_COMPS_IN_SCAN);
    for (int i = 0; i < scan_.blocks_in_mcu; ++i) {
      const auto first = std::ranges::find(tables_, tables_ + i, tables_[i].ac, &Scan::Tables::ac) - tables_;
      if (first == i) unused->build(*tables_[i].ac);
      groups_[i] = first == i ? unused++ : groups_[first];
    }
  }

  const Scan& scan_;
  const Allocate& allocate_;
  const Scan::Tables* const tables_;
  const SkipTable* groups_[D_MAX_BLOCKS_IN_MCU] = {};
  uint32_t blocks_read_ = 0;
  BlockFinder finder_;
};

}  // namespace

SeekTable build_seek_table(Scan& scan, size_t room, const Allocate& allocate) {
  scan.unstuff(UINT64_MAX);
  if (!scan.has_regular_markers()) return {};

  const size_t points = (room - sizeof(uint32_t)) / scan.point_size() + 1;
  const auto interval =
      uint32_t(std::max<size_t>((scan.mcu_count - 1) / points, kMinBlocksBetweenPoints / scan.blocks_in_mcu) + 1);
  uint8_t *const seek_table = allocate(room + 1), *written = seek_table + sizeof interval;
  std::memcpy(seek_table, &interval, sizeof interval);

  Walker walker(scan, allocate);
  uint32_t next_point = interval, next_restart = scan.restart_interval ? scan.restart_interval : UINT32_MAX;
  for (uint32_t mcu = 0, restarts = 0;;) {
    const uint32_t stop = std::min({next_point, next_restart, scan.mcu_count});
    if (!walker.skip_mcus(stop - mcu)) return {};
    mcu = stop;
    if (mcu == scan.mcu_count) break;
    if (mcu == next_restart) {
      const uint32_t restart = scan.restart_bit(++restarts);
      if (!scan.is_padding(walker.state.bit, restart)) return {};
      walker.state = {restart, {}};
      next_restart += scan.restart_interval;
    }
    if (mcu == next_point) {
      std::memcpy(written, &walker.state, scan.point_size());
      written += scan.point_size();
      next_point += interval;
    }
  }
  if (!scan.is_padding(walker.state.bit, uint32_t(scan.bit_count())) || scan.has_zeroed_blocks(walker.state.bit))
    return {};
  if (scan.has_loose_markers()) *written++ = 0;
  return {seek_table, written};
}

}  // namespace stoker::jpeg
