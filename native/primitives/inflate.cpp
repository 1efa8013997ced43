#include <algorithm>
#include <cstring>

#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

constexpr int64_t kShortCopy = 16;
constexpr uint32_t kFrameMagic = 0x184D2204;

// An LZ4 block is a series of literal bytes, each followed by a repeat of earlier output, except the last.
class Lz4Block {
 public:
  Lz4Block(const uint8_t* sample, int64_t start, int64_t size)
      : sample_(sample), start_(start), at_(start), end_(start + size) {}

  void inflate(uint8_t* out, int64_t size) {
    int64_t done = 0;
    while (true) {
      const int token = byte();
      const int64_t literals = length(token >> 4);
      if (literals > end_ - at_) fail("it is cut short");
      if (literals > size - done) fail_with_excess(size);
      // A copy of fixed length is much faster, and what it writes too many is overwritten.
      if (literals <= kShortCopy && std::min(end_ - at_, size - done) >= kShortCopy)
        std::memcpy(out + done, sample_ + at_, kShortCopy);
      else
        std::memcpy(out + done, sample_ + at_, size_t(literals));
      at_ += literals;
      done += literals;
      if (at_ == end_) break;

      const int low = byte(), distance = low + 256 * byte();
      const int64_t repeated = length(token & 15) + 4;
      if (distance == 0 || distance > done) fail("it refers to data before its start");
      if (repeated > size - done) fail_with_excess(size);
      repeat(out + done, distance, repeated, size - done);
      done += repeated;
    }
    if (done < size)
      fail("it holds " + std::to_string(done) + " bytes, but shape and dtype need " + std::to_string(size));
  }

 private:
  static void repeat(uint8_t* out, int64_t distance, int64_t count, int64_t room) {
    const uint8_t* from = out - distance;
    if (count <= kShortCopy && std::min(distance, room) >= kShortCopy) {
      std::memcpy(out, from, kShortCopy);
      return;
    }
    // Where the repeat overlaps itself, the pattern doubles with each copy.
    for (const uint8_t* end = out + count; out < end;) {
      const int64_t part = std::min(end - out, out - from);
      std::memcpy(out, from, size_t(part));
      out += part;
    }
  }

  int byte() {
    if (at_ == end_) fail("it is cut short");
    return sample_[at_++];
  }

  int64_t length(int nibble) {
    int64_t total = nibble;
    for (int more = nibble == 15 ? 255 : 0; more == 255; total += more) more = byte();
    return total;
  }

  [[noreturn]] void fail_with_excess(int64_t size) const {
    fail("it holds more than the " + std::to_string(size) + " bytes of shape and dtype");
  }

  [[noreturn]] void fail(const std::string& cause) const {
    uint32_t magic = 0;
    if (end_ - start_ >= 4) std::memcpy(&magic, sample_ + start_, 4);
    throw SampleError("the LZ4 block at offset " + std::to_string(start_) + " cannot be read: " +
                      (magic == kFrameMagic ? "it is an LZ4 frame. Compress it as a bare block"
                                            : cause + " (at offset " + std::to_string(at_) + ")"));
  }

  const uint8_t* sample_;
  int64_t start_, at_, end_;
};

std::span<const int64_t> integers(Step& step, const View& input) {
  const View view = step.dense_as(input, DType::i64);
  return {reinterpret_cast<const int64_t*>(view.data), size_t(view.bytes()) / sizeof(int64_t)};
}

}  // namespace

STOKER_PRIMITIVE(inflate, const View& source, const View& offsets, const View& sizes) {
  const View input = step.dense(source);
  const auto starts = integers(step, offsets), lengths = integers(step, sizes);
  const size_t chunks = std::max({starts.size(), lengths.size(), size_t(1)});
  expect(starts.empty() || lengths.empty() || starts.size() == lengths.size(), "a size for each offset");
  const View& output = step.output();
  const int64_t available = input.bytes(), chunk_bytes = output.bytes() / int64_t(chunks);

  int64_t end = 0;
  for (size_t i = 0; i < chunks; ++i) {
    const int64_t start = starts.empty() ? end : starts[i], next = i + 1 < starts.size() ? starts[i + 1] : available;
    const bool starts_inside = start >= 0 && start <= available;
    const int64_t size = !lengths.empty() ? lengths[i] : starts_inside && next >= start ? next - start : -1;
    if (!starts_inside || size < 0 || size > available - start)
      throw SampleError("chunk " + std::to_string(i) + ", at offset " + std::to_string(start) +
                        ", does not lie inside the sample's " + std::to_string(available) +
                        " bytes: check chunk_offsets and chunk_sizes");
    Lz4Block(reinterpret_cast<const uint8_t*>(input.data), start, size)
        .inflate(reinterpret_cast<uint8_t*>(output.data) + int64_t(i) * chunk_bytes, chunk_bytes);
    end = start + size;
  }
}

}  // namespace stoker::primitives
