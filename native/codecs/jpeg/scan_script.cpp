#include "codecs/jpeg/scan_script.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace stoker::jpeg {
namespace {

using Bytes = std::span<const uint8_t>;
using Kind = ProgressiveCodes::Kind;

constexpr uint8_t kSequentialFrame = 0xC1, kProgressiveFrame = 0xC2, kHuffmanTables = 0xC4, kStartOfScan = 0xDA,
                  kRestartInterval = 0xDD;
// Encoders write about 10. A scan for each coefficient of each component makes 256.
constexpr size_t kMaxScans = 256;
constexpr int kMaxShift = 13, kMaxCodeBits = ProgressiveCodes::kMaxCodeBits;

struct Segment {
  uint8_t marker;  // 0 if there is none
  Bytes contents;
};

// Takes it off the front of `rest`.
Segment take_segment(Bytes& rest) {
  while (rest.size() >= 2 && rest[0] == 0xFF && rest[1] == 0xFF) rest = rest.subspan(1);
  if (rest.size() < 2 || rest[0] != 0xFF || rest[1] < 0xC0) return {};
  const uint8_t marker = rest[1];
  if (marker >= JPEG_RST0 && marker <= JPEG_EOI) return {marker == JPEG_EOI ? marker : uint8_t{0}, {}};
  const size_t length = rest.size() < 4 ? 0 : rest[2] << 8 | rest[3];
  if (length < 2 || length > rest.size() - 2) return {};
  return {marker, std::exchange(rest, rest.subspan(2 + length)).subspan(4, length - 2)};
}

// The contents of the first such segment, if it is no later than the first scan's header.
Bytes find_segment(Bytes file, uint8_t marker) {
  for (Bytes rest = file.subspan(std::min<size_t>(file.size(), 2));;) {
    const Segment segment = take_segment(rest);
    if (segment.marker == marker) return segment.contents;
    if (segment.marker == 0 || segment.marker == JPEG_EOI || segment.marker == kStartOfScan) return {};
  }
}

// `table` has the count of codes of each length, then their values. False if libjpeg refuses it.
bool build_codes(ProgressiveCodes& codes, Bytes table, Kind kind, int shift) {
  constexpr int kLookahead = ProgressiveCodes::kLookahead;
  const Bytes values = table.subspan(kMaxCodeBits);
  if (kind == Kind::dc && std::ranges::any_of(values, [](uint8_t size) { return size > 15; })) return false;
  codes.values = values.data();
  codes.kind = kind;
  // A coefficient that overflowed could be zero to libjpeg, and not in its bitmap.
  codes.max_size = kind == Kind::refinement ? 1 : std::min(kMaxMagnitudeBits, 15 - shift);
  ProgressiveCodes::Symbol* next = codes.shorts;
  uint32_t code = 0, index = 0;
  for (int length = 1; length <= kMaxCodeBits; ++length, code *= 2) {
    codes.to_index[length] = index - code;
    codes.end[length] = code + table[length - 1];
    if (codes.end[length] >= 1u << length) return false;
    for (; length < kLookahead && code < codes.end[length]; ++code) {
      for (const bool positive : {false, true})
        next = std::fill_n(next, 1 << (kLookahead - length - 1), codes.make_symbol(code, length, positive));
    }
    code = codes.end[length];
    index += table[length - 1];
  }
  std::fill(next, std::end(codes.shorts), ProgressiveCodes::Symbol{0, ProgressiveCodes::Symbol::kLong, 0});
  return true;
}

class ScriptReader {
 public:
  ScriptReader(Bytes file, const jpeg_decompress_struct& info, const CoefficientOrder& order, const Allocate& allocate)
      : info_(info),
        order_(order),
        allocate_(allocate),
        rest_(file.subspan(2)),
        data_(allocate(file.size() + Band::kPadding)) {
    for (auto& bits : missing_bits_) std::ranges::fill(bits, kUnseen);
  }

  std::span<const ProgressiveScan> read() {
    ProgressiveScan* const scans = allocate_array<ProgressiveScan>(allocate_, kMaxScans);
    for (size_t count = 0;;) {
      const auto [marker, contents] = take_segment(rest_);
      if (marker == JPEG_EOI) {
        std::fill_n(data_, Band::kPadding, 0);
        return {scans, is_complete() ? count : 0};
      } else if (marker == kHuffmanTables) {
        if (!read_tables(contents)) return {};
      } else if (marker == kRestartInterval && contents.size() == 2) {
        restart_interval_ = contents[0] << 8 | contents[1];
      } else if (marker == kStartOfScan && count < kMaxScans) {
        ProgressiveScan& scan = scans[count++] = {};
        if (!read_header(scan, contents) || !advance_precision(scan) || !unstuff(scan)) return {};
      } else if (marker == 0 || (count > 0 && marker != JPEG_COM)) {
        // libjpeg has read the other segments before the first scan, in the sequential header.
        return {};
      }
    }
  }

 private:
  static constexpr int8_t kUnseen = -1;

  bool read_tables(Bytes segment) {
    while (segment.size() > kMaxCodeBits) {
      const int is_ac = segment[0] >> 4, number = segment[0] & 15;
      const size_t count = std::accumulate(segment.begin() + 1, segment.begin() + 1 + kMaxCodeBits, size_t{0});
      if (is_ac > 1 || number >= NUM_HUFF_TBLS || count > 256 || 1 + kMaxCodeBits + count > segment.size())
        return false;
      tables_[is_ac][number] = segment.subspan(1, kMaxCodeBits + count);
      segment = segment.subspan(1 + kMaxCodeBits + count);
    }
    return segment.empty();
  }

  bool read_header(ProgressiveScan& scan, Bytes segment) {
    const int count = segment.empty() ? 0 : segment[0];
    if (count < 1 || count > info_.num_components || std::ssize(segment) != 4 + 2 * count) return false;
    const Bytes band = segment.last(3);
    const int first = band[0], last = band[1], old_shift = band[2] >> 4, shift = band[2] & 15;
    if (first == 0 ? last != 0 : count > 1 || first > last || last >= DCTSIZE2) return false;
    if (shift > kMaxShift || (old_shift > 0 && old_shift != shift + 1)) return false;
    scan.refines = old_shift > 0;
    scan.component_count = count;
    const Kind kind = first == 0 ? Kind::dc : scan.refines ? Kind::refinement : Kind::first_ac;
    const ProgressiveCodes* built[NUM_HUFF_TBLS] = {};
    for (int i = 0; i < count; ++i) {
      const std::span parts(info_.comp_info, info_.num_components);
      const auto part = std::ranges::find(parts, segment[1 + 2 * i], &jpeg_component_info::component_id);
      scan.components[i] = int(part - parts.begin());
      if (part == parts.end() || (i > 0 && scan.components[i] <= scan.components[i - 1])) return false;
      scan.units_across = count > 1 ? info_.MCUs_per_row : part->width_in_blocks;
      scan.units_down = count > 1 ? info_.MCU_rows_in_scan : part->height_in_blocks;
      if (first == 0 && scan.refines) continue;  // it has bare bits
      const int number = first == 0 ? segment[2 + 2 * i] >> 4 : segment[2 + 2 * i] & 15;
      if (number >= NUM_HUFF_TBLS || tables_[first > 0][number].empty()) return false;
      if (!built[number]) {
        ProgressiveCodes* codes = allocate_array<ProgressiveCodes>(allocate_);
        if (!build_codes(*codes, tables_[first > 0][number], kind, shift)) return false;
        built[number] = codes;
      }
      scan.codes[i] = built[number];
    }
    scan.band = {scan.codes[0], &order_, data_, 0, first, last, shift};
    scan.restart_interval = restart_interval_;
    return true;
  }

  // False unless the scan continues where earlier ones left each of its coefficients.
  bool advance_precision(const ProgressiveScan& scan) {
    const Band& band = scan.band;
    for (const int component : std::span(scan.components, scan.component_count)) {
      int8_t* const bits = missing_bits_[component];
      if (!scan.is_dc() && bits[0] == kUnseen) return false;
      for (int k = band.first; k <= band.last; ++k) {
        if (std::exchange(bits[k], int8_t(band.shift)) != (scan.refines ? band.shift + 1 : kUnseen)) return false;
      }
    }
    return true;
  }

  bool is_complete() const {
    return std::all_of(missing_bits_, missing_bits_ + info_.num_components,
                       [](const auto& bits) { return std::ranges::count(bits, 0) == DCTSIZE2; });
  }

  // Copies the scan's data, up to the first marker that is not the next restart.
  bool unstuff(ProgressiveScan& scan) {
    const uint32_t units = scan.units_across * scan.units_down;
    const uint32_t restart_count = restart_interval_ ? (units - 1) / restart_interval_ : 0;
    if (restart_count > rest_.size() / 2) return false;
    uint32_t* const restarts = restart_count ? allocate_array<uint32_t>(allocate_, restart_count) : nullptr;
    for (uint32_t seen = 0;;) {
      const auto* mark = static_cast<const uint8_t*>(std::memchr(rest_.data(), 0xFF, rest_.size()));
      if (!mark || mark == &rest_.back()) return false;
      const size_t length = mark - rest_.data();
      std::memcpy(data_, rest_.data(), length + 1);
      data_ += length;
      const auto bit = uint32_t(8 * (data_ - scan.band.data));
      if (mark[1] == 0) {
        ++data_;
      } else if (seen < restart_count && mark[1] == JPEG_RST0 + seen % 8) {
        restarts[seen++] = bit;
      } else {
        rest_ = rest_.subspan(length);
        scan.band.end_bit = bit, scan.restarts = restarts;
        // Every block has some bit in a DC scan.
        return seen == restart_count && (!scan.is_dc() || bit >= units);
      }
      rest_ = rest_.subspan(length + 2);
    }
  }

  const jpeg_decompress_struct& info_;
  const CoefficientOrder& order_;
  const Allocate& allocate_;
  Bytes rest_;
  uint8_t* data_;  // where the next scan's goes
  Bytes tables_[2][NUM_HUFF_TBLS];
  uint32_t restart_interval_ = 0;
  int8_t missing_bits_[MAX_COMPS_IN_SCAN][DCTSIZE2];
};

}  // namespace

bool is_progressive(Bytes file) { return !find_segment(file, kProgressiveFrame).empty(); }

Bytes make_sequential_header(Bytes file, const Allocate& allocate) {
  const Bytes frame = find_segment(file, kProgressiveFrame), first_scan = find_segment(file, kStartOfScan);
  const size_t count = frame.size() < 6 ? 0 : frame[5];
  if (first_scan.empty() || (count != 1 && count != 3 && count != 4) || frame.size() != 6 + 3 * count) return {};
  // libjpeg insists on tables, which it will not use. Each has one code.
  constexpr uint8_t kTables[4 + 2 * 18] = {
      0xFF, kHuffmanTables, 0, 2 + 2 * 18, 0x00, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x10, 1};
  const Bytes kept = file.first(first_scan.data() - 4 - file.data());
  uint8_t* const header = allocate(kept.size() + sizeof kTables + 8 + 2 * count);
  uint8_t* end = std::ranges::copy(kTables, std::ranges::copy(kept, header).out).out;
  header[frame.data() - 3 - file.data()] = kSequentialFrame;
  const auto append = [&](auto... bytes) { ((*end++ = uint8_t(bytes)), ...); };
  append(0xFF, kStartOfScan, 0, 6 + 2 * count, count);
  for (size_t i = 0; i < count; ++i) append(frame[6 + 3 * i], 0);
  append(0, DCTSIZE2 - 1, 0);
  return {header, end};
}

std::span<const ProgressiveScan> read_scan_script(Bytes file, const jpeg_decompress_struct& info,
                                                  const CoefficientOrder& order, const Allocate& allocate) {
  if (file.size() >= UINT32_MAX / 8 - Band::kPadding) return {};
  return ScriptReader(file, info, order, allocate).read();
}

}  // namespace stoker::jpeg
