// Decides which of libjpeg's warnings mean wrong pixels, and words its errors for users.

#include "codecs/jpeg/reader.h"

#include <algorithm>
#include <new>
#include <utility>

#include <jerror.h>

namespace stoker::jpeg {
namespace {

// Every scan is a pass over the whole image, and can cost the file as little as a dozen bytes. Encoders write about 10.
constexpr int kMaxScans = 500;
// Longer than libjpeg reads ahead, so that a run like this before the point where it stopped was decoded as pixels.
constexpr size_t kDecodedRun = 24;
// Blocks that were decoded from filler seldom end as near to the marker as this.
constexpr size_t kMaxShortPadding = 8;

constexpr JOCTET kEnd[] = {0xFF, JPEG_EOI};
constexpr char kTruncated[] = "truncated JPEG: the file ends before the image does";
constexpr char kLeftOver[] = "possibly damaged JPEG: compressed data is left over after its blocks";
constexpr char kEndsInFiller[] = "possibly damaged JPEG: its last blocks cannot be told from the padding after them";

bool all_equal(std::span<const uint8_t> bytes, uint8_t value) {
  return std::ranges::all_of(bytes, [=](uint8_t byte) { return byte == value; });
}

const char* describe(int code) {
  switch (code) {
    case JWRN_HIT_MARKER:
      return "damaged JPEG: its compressed data ends before the image does";
    case JWRN_HUFF_BAD_CODE:
    case JERR_BAD_DCT_COEF:
      return "damaged JPEG: its compressed data has an invalid code";
    case JWRN_MUST_RESYNC:
      return "damaged JPEG: a restart marker is missing or out of order";
    case JWRN_BOGUS_PROGRESSION:
    case JERR_BAD_PROGRESSION:
      return "damaged JPEG: a progressive scan is missing or out of order";
    case JERR_BAD_HUFF_TABLE:
    case JERR_NO_HUFF_TABLE:
    case JERR_DHT_INDEX:
      return "damaged JPEG: a Huffman table is missing or invalid";
    case JERR_NO_QUANT_TABLE:
    case JERR_DQT_INDEX:
      return "damaged JPEG: a quantization table is missing or invalid";
    case JERR_BAD_SAMPLING:
    case JERR_BAD_MCU_SIZE:
    case JERR_FRACT_SAMPLE_NOTIMPL:
      return "unsupported JPEG: unusual chroma subsampling";
    case JERR_NO_BACKING_STORE:  // the file claims more than libjpeg is allowed
      return "not enough memory to decode this JPEG";
    default:
      return "damaged JPEG: it has an invalid marker, header or code";
  }
}

}  // namespace

// jpeg_std_error is avoided on purpose: it refers to stderr in a way that keeps some builds of the static library
// out of a shared object.
Reader::Reader(std::span<const uint8_t> bytes, bool allow_truncated)
    : bytes_(bytes), allow_truncated_(allow_truncated) {
  info_.client_data = this;
  info_.err = &errors_;
  errors_.error_exit = [](j_common_ptr info) { of(info).fail(describe(info->err->msg_code)); };
  errors_.emit_message = [](j_common_ptr info, int level) {
    if (level < 0) return of(info).on_warning();
    if (info->err->msg_code == JTRC_RST) of(info).finish_interval();
  };
  errors_.output_message = errors_.reset_error_mgr = [](j_common_ptr) {};
  errors_.format_message = [](j_common_ptr, char* text) { *text = '\0'; };

  source_.next_input_byte = bytes.data();
  source_.bytes_in_buffer = bytes.size();
  source_.init_source = source_.term_source = [](j_decompress_ptr) {};
  source_.resync_to_restart = [](j_decompress_ptr info, int number) -> boolean {
    of(info).resync_to_restart(number);
    return TRUE;
  };
  // Supplies the end marker, which is all that some files lack. If more is missing, libjpeg goes on to complain.
  source_.fill_input_buffer = [](j_decompress_ptr info) -> boolean {
    Reader& reader = of(info);
    if (reader.ran_out_) reader.fail(kTruncated);
    reader.ran_out_ = true;
    reader.ran_out_in_last_row_ = info->input_iMCU_row + 1 >= info->total_iMCU_rows;
    info->src->next_input_byte = kEnd;
    info->src->bytes_in_buffer = sizeof kEnd;
    return TRUE;
  };
  source_.skip_input_data = [](j_decompress_ptr info, long count) {
    if (count <= 0) return;
    if (static_cast<size_t>(count) > info->src->bytes_in_buffer) of(info).fail(kTruncated);
    info->src->next_input_byte += count;
    info->src->bytes_in_buffer -= count;
  };

  progress_.progress_monitor = [](j_common_ptr info) { of(info).on_progress(); };
}

void Reader::open() {
  jpeg_create_decompress(&info_);
  info_.src = &source_;
  info_.progress = &progress_;
  jpeg_read_header(&info_, TRUE);
  header_size_ = position();
}

size_t Reader::position() const { return bytes_.size() - (ran_out_ ? 0 : source_.bytes_in_buffer); }

void Reader::move_to(size_t position) {
  source_.next_input_byte = bytes_.data() + position;
  source_.bytes_in_buffer = bytes_.size() - position;
  info_.unread_marker = 0;
}

void Reader::throw_failure() const {
  if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  throw SampleError(cause_);
}

void Reader::fail(const char* cause) {
  cause_ = ran_out_ && !allow_truncated_ ? kTruncated : cause;
  std::longjmp(on_failure_, 1);
}

// Whether the data has ended, and libjpeg may fill in the rest. Tools that repair such files append an end marker.
bool Reader::accept_truncation() {
  if (allow_truncated_ && (ran_out_ || info_.unread_marker == JPEG_EOI)) is_cut_short_ = true;
  return is_cut_short_;
}

void Reader::on_warning() {
  switch (errors_.msg_code) {
    case JWRN_ADOBE_XFORM:
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL:
      return;
    case JWRN_EXTRANEOUS_DATA:  // finish_scan() has seen what lies between scans
      if (info_.input_scan_number > finished_scans_) skipped_bytes_ += static_cast<unsigned>(errors_.msg_parm.i[0]);
      return;
    default:
      if (!is_counting_ && !accept_truncation()) fail(describe(errors_.msg_code));
  }
}

// libjpeg reads all the scans of a file with several at once, and calls this between any two steps.
void Reader::on_progress() {
  if (info_.input_scan_number > kMaxScans) fail("unsupported JPEG: more than 500 scans");
  const bool has_ended = info_.input_iMCU_row >= info_.total_iMCU_rows && info_.input_scan_number > finished_scans_;
  if (has_ended && jpeg_has_multiple_scans(&info_)) finish_scan();
}

// libjpeg tells of the unused bytes that it had read ahead only when it next searches for a marker, which may be many
// intervals later. So it is made to search a stand-in now.
size_t Reader::count_skipped_bytes() {
  constexpr int kInvalidMarker = 1;
  const jpeg_source_mgr source = source_;
  const int marker = std::exchange(info_.unread_marker, kInvalidMarker);
  source_.next_input_byte = kEnd, source_.bytes_in_buffer = sizeof kEnd;
  is_counting_ = true;
  jpeg_resync_to_restart(&info_, 0);
  is_counting_ = false;
  source_ = source, info_.unread_marker = marker;
  return std::exchange(skipped_bytes_, 0);
}

// libjpeg has just read the marker after a restart interval.
void Reader::finish_interval() {
  const size_t count = count_skipped_bytes();
  if (count == 0 || ran_out_) return;
  size_t end = position() - 2;
  while (end > header_size_ && bytes_[end - 1] == 0xFF) --end;
  check_leftover(end - std::min(count, end), end);
}

// Another marker stands where restart marker `number` should. If it is only part of the padding, the right one follows.
void Reader::resync_to_restart(int number) {
  if (accept_truncation()) return;
  finish_interval();
  FoundMarker marker{0, position(), info_.unread_marker};
  for (; marker.code != JPEG_RST0 + number; marker = find_marker(bytes_, marker.end)) {
    const bool is_ahead = marker.is_restart() && ((JPEG_RST0 + number - marker.code) & 7) > 2;
    if (is_ahead || marker.code == 0 || marker.code == kEndMarker || marker.code == kScanMarker)
      fail(describe(JWRN_MUST_RESYNC));
  }
  warning_ = kLeftOver;
  move_to(marker.end);
}

// Judges what follows a scan's last block, and leaves libjpeg at the next scan's tables, or at an end marker.
void Reader::finish_scan() {
  finished_scans_ = info_.input_scan_number;
  if (ran_out_) return;
  const size_t start = position() - (info_.unread_marker ? 2 : 0);
  const FoundMarker marker = find_marker(bytes_, start);
  check_leftover(start, marker.start);
  const bool is_complete = has_every_channel() && !lacks_refinement(info_);
  const Sequel sequel = find_sequel(bytes_, marker, is_complete, leftovers_);
  const bool is_scan = sequel.kind == Sequel::scan, is_wanted = is_scan && jpeg_has_multiple_scans(&info_);
  if (std::exchange(leftovers_, {}).look_like_data() || (is_scan && !is_wanted)) warning_ = kLeftOver;
  const bool ends_early = !is_complete && sequel.kind == Sequel::end_marker;
  // Zeros may stand where the other scans were.
  const auto gap = bytes_.first(sequel.last_marker).subspan(start);
  if (ends_early && gap.size() >= kDecodedRun && all_equal(gap.last(kDecodedRun), 0)) warning_ = kEndsInFiller;
  if (is_wanted || (ends_early && sequel.first_segment)) return move_to(sequel.first_segment);
  info_.unread_marker = JPEG_EOI;
  ran_out_ = sequel.kind == Sequel::end_of_file && !is_complete;
}

// Checks bytes between compressed data and a marker. At the end of a scan, the few that libjpeg had read ahead are not
// among them.
void Reader::check_leftover(size_t start, size_t end) {
  if (start == end) return;
  leftovers_.add(bytes_.subspan(start, end - start));
  if (leftovers_.look_like_data()) warning_ = kLeftOver;

  // An interrupted download into a preallocated file leaves zeros, which are valid codes.
  const uint8_t filler = bytes_[end - 1];
  if (!all_equal(bytes_.first(end).subspan(start - std::min(start, kDecodedRun)), filler)) return;
  const bool is_long = end - start > kMaxShortPadding, is_implausible = filler == 0 && !zeros_are_flat();
  if (is_long && is_implausible) fail("damaged JPEG: the end of its compressed data is zeroed");
  if (is_long || is_implausible) warning_ = kEndsInFiller;
}

// A long run of zeros is plausible only if the scan's all-zero code means end-of-block, so that it encodes flat blocks.
bool Reader::zeros_are_flat() const {
  if (info_.arith_code || (info_.progressive_mode && info_.Ss == 0)) return true;
  return std::all_of(info_.cur_comp_info, info_.cur_comp_info + info_.comps_in_scan,
                     [&](const jpeg_component_info* component) {
                       const int symbol = info_.ac_huff_tbl_ptrs[component->ac_tbl_no]->huffval[0];
                       return symbol == 0 || (info_.progressive_mode && symbol % 16 == 0 && symbol != 0xF0);
                     });
}

// A zeroed sector can decode to exactly as many blocks as it replaced, and libjpeg then notices nothing.
void Reader::check_for_zeroed_sector() {
  if (info_.restart_interval || zeros_are_flat()) return;
  if (has_zeroed_sector(bytes_.first(position()).subspan(header_size_)))
    fail("damaged JPEG: part of its compressed data is zeroed");
}

// A component gets its table when its first scan starts.
bool Reader::has_every_channel() const {
  return std::all_of(info_.comp_info, info_.comp_info + info_.num_components,
                     [](const jpeg_component_info& component) { return component.quant_table; });
}

void Reader::check_end_of_file() {
  if (!jpeg_has_multiple_scans(&info_)) check_for_zeroed_sector();
  if (info_.input_scan_number > finished_scans_ && !jpeg_input_complete(&info_)) finish_scan();
  if (!has_every_channel() && !accept_truncation()) fail("damaged JPEG: a colour channel is missing");
  // Without the end marker, nothing shows that no scan was to follow, or that arithmetic codes were complete.
  if (ran_out_ && (info_.arith_code || lacks_refinement(info_)) && !accept_truncation()) {
    if (lacks_refinement(info_) || !ran_out_in_last_row_) fail(kTruncated);
    warning_ = "possibly truncated JPEG: without an end marker, its last blocks may be incomplete";
  }
  // What is left over is then most likely all that remains of a scan.
  if (warning_ && !is_cut_short_ && lacks_refinement(info_)) fail(describe(JERR_BAD_PROGRESSION));
}

bool has_zeroed_sector(std::span<const uint8_t> scan) {
  constexpr size_t kHalfSector = 256;
  for (; scan.size() >= kHalfSector; scan = scan.subspan(kHalfSector)) {
    if (all_equal(scan.first(kHalfSector), 0)) return true;
  }
  return false;
}

bool lacks_refinement(const jpeg_decompress_struct& info) {
  if (!info.progressive_mode) return false;
  return std::any_of(info.coef_bits, info.coef_bits + info.num_components, [](const auto& missing_bits) {
    return std::ranges::any_of(missing_bits, [](int bits) { return bits != 0; });
  });
}

}  // namespace stoker::jpeg
