// Decides which of libjpeg's warnings mean wrong pixels, and words its errors for users.

#include "codecs/jpeg/reader.h"

#include <algorithm>

#include <jerror.h>

namespace stoker::jpeg {
namespace {

// Every scan is a pass over the whole image, and can cost the file as little as a dozen bytes. Encoders write about 10.
constexpr int kMaxScans = 500;
// Some encoders flush a word of junk after a scan. More than that is data that the decoder should have needed.
constexpr size_t kMaxStrayBytes = 8;
// Longer than libjpeg reads ahead, so that a run like this before the point where it stopped was decoded as pixels.
constexpr size_t kZeroedRun = 24;

constexpr char kTruncated[] = "truncated JPEG: the file ends before the image does";

bool all_zero(std::span<const uint8_t> bytes) {
  return std::ranges::all_of(bytes, [](uint8_t byte) { return byte == 0; });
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
    case JERR_OUT_OF_MEMORY:
    case JERR_NO_BACKING_STORE:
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
    if (level < 0) of(info).on_warning();
  };
  errors_.output_message = errors_.reset_error_mgr = [](j_common_ptr) {};
  errors_.format_message = [](j_common_ptr, char* text) { *text = '\0'; };

  source_.next_input_byte = bytes.data();
  source_.bytes_in_buffer = bytes.size();
  source_.init_source = source_.term_source = [](j_decompress_ptr) {};
  source_.resync_to_restart = jpeg_resync_to_restart;
  // Supplies the end marker, which is all that some files lack. If more is missing, libjpeg goes on to complain.
  source_.fill_input_buffer = [](j_decompress_ptr info) -> boolean {
    static constexpr JOCTET kEnd[] = {0xFF, JPEG_EOI};
    Reader& reader = of(info);
    if (reader.ran_out_) reader.fail(kTruncated);
    reader.ran_out_ = true;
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

  progress_.progress_monitor = [](j_common_ptr info) {
    Reader& reader = of(info);
    if (reader.info_.input_scan_number > kMaxScans) reader.fail("unsupported JPEG: more than 500 scans");
  };
}

void Reader::open() {
  jpeg_create_decompress(&info_);
  info_.src = &source_;
  info_.progress = &progress_;
  jpeg_read_header(&info_, TRUE);
  header_size_ = bytes_read().size();
}

std::span<const uint8_t> Reader::bytes_read() const {
  return ran_out_ ? bytes_ : bytes_.first(bytes_.size() - source_.bytes_in_buffer);
}

void Reader::fail(const char* cause) {
  cause_ = ran_out_ ? kTruncated : cause;
  std::longjmp(on_failure_, 1);
}

void Reader::on_warning() {
  switch (errors_.msg_code) {
    case JWRN_ADOBE_XFORM:
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL:
      return;
    case JWRN_EXTRANEOUS_DATA:
      if (info_.input_scan_number > 0) check_leftover(static_cast<unsigned>(errors_.msg_parm.i[0]));
      return;
    default:
      fail(describe(errors_.msg_code));
  }
}

// Checks the `count` bytes that libjpeg has just skipped between compressed data and a marker. Huffman codes
// resynchronize after damage, so often the only sign is that the blocks are complete before the data ends.
void Reader::check_leftover(size_t count) {
  const auto passed = bytes_read();
  const auto leftover = passed.last(std::min(count, passed.size()));
  size_t stray = 0;  // padding repeats one value
  for (size_t i = 1; i < leftover.size(); ++i) stray += leftover[i] != leftover[i - 1];
  if (stray > kMaxStrayBytes) fail("damaged JPEG: compressed data is left over after the image");

  // An interrupted download into a preallocated file leaves zeros, which are valid codes.
  if (all_zero(passed.last(std::min(count + kZeroedRun, passed.size())))) {
    fail("damaged JPEG: the end of its compressed data is zeroed");
  }
}

// A zeroed sector can decode to exactly as many blocks as it replaced, and libjpeg then notices nothing. A long run of
// zeros is plausible only if the file's all-zero code means end-of-block, so that the run encodes flat blocks.
// Files with several scans are read to their end at once, and do not come here.
void Reader::check_for_zeroed_sector() {
  if (info_.arith_code || info_.restart_interval) return;
  const bool zeros_are_flat = std::all_of(info_.cur_comp_info, info_.cur_comp_info + info_.comps_in_scan,
                                          [&](const jpeg_component_info* component) {
                                            return info_.ac_huff_tbl_ptrs[component->ac_tbl_no]->huffval[0] == 0;
                                          });
  if (!zeros_are_flat && has_zeroed_sector(bytes_read().subspan(header_size_))) {
    fail("damaged JPEG: part of its compressed data is zeroed");
  }
}

void Reader::check_end_of_file() {
  if (!jpeg_input_complete(&info_)) check_for_zeroed_sector();
  while (!jpeg_input_complete(&info_)) jpeg_consume_input(&info_);
  for (int i = 0; i < info_.num_components; ++i) {
    // A component gets its table when its first scan starts.
    if (!info_.comp_info[i].quant_table) fail("damaged JPEG: a colour channel is missing");
  }
  // Without the end marker, nothing shows that no scan was to follow, or that arithmetic codes were complete.
  if (ran_out_ && (info_.arith_code || lacks_refinement(info_))) fail(kTruncated);
}

bool has_zeroed_sector(std::span<const uint8_t> scan) {
  constexpr size_t kHalfSector = 256;
  for (; scan.size() >= kHalfSector; scan = scan.subspan(kHalfSector)) {
    if (all_zero(scan.first(kHalfSector))) return true;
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
