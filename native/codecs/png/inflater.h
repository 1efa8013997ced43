// The zlib stream that runs through a PNG's data chunks.
#pragma once

#include "codecs/codec.h"
#include "codecs/png/chunks.h"

struct inflate_state;

namespace stoker::png {

class Inflater {
 public:
  enum class End {
    exact,             // the stream matches its checksum, and nothing follows it
    padded,            // it matches, but other bytes follow, or its header declares less history than it may use
    unchecked,         // there is more in the stream, or its checksum is missing
    damaged,           // its codes are invalid, or it does not match its checksum
    damaged_too_late,  // the same, but in a further chunk, where other decoders do not look
  };

  // `size` is how many bytes the stream should give. Only a stream that `verifies` can be finished.
  Inflater(const Layout& layout, int64_t size, bool verifies, const codecs::Allocate& allocate);

  // Returns how many bytes there were: fewer than `count` only if the stream ends, or is damaged.
  int64_t read(uint8_t* target, int64_t count);
  bool is_damaged() const { return is_damaged_; }

  // How the stream goes on after what has been read.
  End finish();

 private:
  bool find_input();
  bool has_finished() const;

  inflate_state& state_;
  Bytes rest_;
  bool is_damaged_ = false, has_short_history_ = false;
};

}  // namespace stoker::png
