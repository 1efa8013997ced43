#pragma once

#include <csetjmp>
#include <cstdint>
#include <cstdio>  // jpeglib.h needs FILE
#include <span>

#include <jpeglib.h>

#include "codecs/jpeg/leftovers.h"
#include "runtime/sample_error.h"

namespace stoker::jpeg {

// A libjpeg decompressor over bytes in memory. It prints nothing, and fails where libjpeg would invent pixels,
// unless `allow_truncated` lets it invent those that the data ends before.
// Each file needs a new one, because libjpeg lets a file that lacks tables use those of the one before.
class Reader {
 public:
  explicit Reader(std::span<const uint8_t> bytes, bool allow_truncated = false);
  ~Reader() { jpeg_destroy_decompress(&info_); }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  // Reads the header, then calls `body` with the decompressor, turning libjpeg's failures into exceptions.
  // They arrive by longjmp, so no object with a destructor may be alive in `body` while it calls libjpeg.
  template <class Body>
  auto run(const Body& body) {
    if (setjmp(on_failure_)) throw_failure();
    open();
    return body(info_);
  }

  // For `body` to call once every scan is decoded: checks that the file ends as a whole one does.
  void check_end_of_file();
  // A sign of damage that has been seen so far, and that sound files can have too.
  const char* warning() const { return warning_; }
  // Whether nothing has been found amiss so far, not even what was passed over.
  bool is_sound() const { return !warning_ && !is_cut_short_; }

  template <class Info>
  static Reader& of(Info* info) {
    return *static_cast<Reader*>(info->client_data);
  }

  void* entropy_decoder = nullptr;  // for a replacement of libjpeg's to find its state

 private:
  void open();
  [[noreturn]] void throw_failure() const;
  [[noreturn]] void fail(const char* cause);
  void on_warning();
  void on_progress();
  bool accept_truncation();
  size_t count_skipped_bytes();
  void finish_interval();
  void resync_to_restart(int number);
  void finish_scan();
  void check_leftover(size_t start, size_t end);
  bool zeros_are_flat() const;
  void check_for_zeroed_sector();
  bool has_every_channel() const;
  size_t position() const;
  void move_to(size_t position);

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_source_mgr source_{};
  jpeg_progress_mgr progress_{};
  std::span<const uint8_t> bytes_;
  size_t header_size_ = 0;
  const bool allow_truncated_;
  bool ran_out_ = false;       // the file has ended without an end marker
  bool is_cut_short_ = false;  // blocks are missing, and have been filled in
  bool ran_out_in_last_row_ = false;
  bool is_counting_ = false;
  size_t skipped_bytes_ = 0;  // in this restart interval, as far as libjpeg has told
  int finished_scans_ = 0;
  Leftovers leftovers_;
  const char* warning_ = nullptr;
  const char* cause_ = nullptr;
  std::jmp_buf on_failure_;
};

bool has_zeroed_sector(std::span<const uint8_t> scan);

// Whether the scans read so far leave some coefficients of a progressive file short of full precision.
bool lacks_refinement(const jpeg_decompress_struct& info);

}  // namespace stoker::jpeg
