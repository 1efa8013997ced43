// Remembers, in the seek index, the files that were decoded to their end without a fault.
#pragma once

#include <cstdint>
#include <span>

#include "codecs/jpeg/seek_index.h"

namespace stoker::codecs {

// One file's entry, which has no seek table. Without an index no file is ever known, and a tiny one never is.
class SoundFile {
 public:
  explicit SoundFile(std::span<const uint8_t> file)
      : index_(file.size() >= kMinBytes ? jpeg::process_seek_index() : nullptr),
        key_(index_ ? fingerprint(file) : 0),
        is_known_(index_ && index_->find(key_)) {}

  bool is_known() const { return is_known_; }
  void remember() const {
    if (index_ && !is_known_) index_->insert(key_, {});
  }

 private:
  static constexpr size_t kMinBytes = 4096;

  jpeg::SeekIndex* const index_;
  const uint64_t key_;
  const bool is_known_;
};

}  // namespace stoker::codecs
