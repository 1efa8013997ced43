#include "codecs/png/inflater.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <new>

namespace stoker::png {

Inflater::Inflater(const Layout& layout, int64_t size, bool verifies, const codecs::Allocate& allocate)
    : state_(*new (allocate(sizeof(inflate_state))) inflate_state), rest_(layout.data_chunks) {
  isal_inflate_init(&state_);
  state_.crc_flag = verifies ? ISAL_ZLIB_NO_HDR_VER : ISAL_DEFLATE;
  int header = 0;
  for (int i = 0; i < 2; ++i, --state_.avail_in) {
    if (!find_input()) return;
    header = header << 8 | *state_.next_in++;
  }
  constexpr int kDeflate = 8, kNeedsDictionary = 0x20;
  const int history = 256 << (header >> 12);
  is_damaged_ = header % 31 || (header >> 8 & 15) != kDeflate || header & kNeedsDictionary || history > IGZIP_HIST_SIZE;
  has_short_history_ = history < std::min<int64_t>(size, IGZIP_HIST_SIZE);
}

bool Inflater::has_finished() const { return state_.block_state == ISAL_BLOCK_FINISH; }

bool Inflater::find_input() {
  while (!state_.avail_in) {
    const Chunk chunk = take_chunk(rest_);
    if (chunk.type.empty()) return false;
    if (chunk.type != "IDAT") continue;
    state_.next_in = const_cast<uint8_t*>(chunk.body.data()), state_.avail_in = uint32_t(chunk.body.size());
  }
  return true;
}

int64_t Inflater::read(uint8_t* target, int64_t count) {
  constexpr int64_t kMaxStep = 1 << 30;
  int64_t done = 0;
  while (done < count && !is_damaged_ && !has_finished()) {
    state_.next_out = target + done, state_.avail_out = uint32_t(std::min(count - done, kMaxStep));
    is_damaged_ = isal_inflate(&state_) != ISAL_DECOMP_OK;
    done = state_.next_out - target;
    if (state_.avail_out && !has_finished() && !find_input()) break;
  }
  return done;
}

Inflater::End Inflater::finish() {
  if (is_damaged_) return End::damaged;
  const uint8_t* chunk_end = state_.next_in + state_.avail_in;
  if (uint8_t surplus; read(&surplus, 1)) return End::unchecked;
  if (is_damaged_) return state_.next_in + state_.avail_in == chunk_end ? End::damaged : End::damaged_too_late;
  if (!has_finished()) return End::unchecked;
  return has_short_history_ || state_.read_in_length >= 8 || find_input() ? End::padded : End::exact;
}

}  // namespace stoker::png
