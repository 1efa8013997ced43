// MXNet's RecordIO. A record is written in parts, split wherever it holds the magic number itself.

#include "records/bytes.h"
#include "records/format.h"
#include "runtime/sample_error.h"

namespace stoker::records {
namespace {

constexpr uint32_t kMagic = 0xced7230a;
constexpr int64_t kPartHeader = 8;
// A count of labels, the label if that is 0, and two identifiers.
constexpr int64_t kImageHeader = 24;

enum ContinuationFlag { kWhole, kFirst, kMiddle, kLast };

// Visits the start and size of each part, and returns the record's length or kDamaged.
template <typename Bytes, typename Visit>
int64_t walk(Bytes& bytes, int64_t start, Visit visit) {
  int64_t offset = start;
  for (bool ended = false; !ended;) {
    const std::string_view header = bytes.at(offset, kPartHeader);
    if (header.empty() || load<uint32_t>(header.data()) != kMagic) return kDamaged;
    const uint32_t word = load<uint32_t>(header.data() + 4), flag = word >> 29;
    const int64_t size = word & 0x1fffffff, next = offset + kPartHeader + (size + 3) / 4 * 4;
    if (flag > kLast || (offset == start) != (flag <= kFirst) || next > bytes.size()) return kDamaged;
    visit(offset + kPartHeader, size);
    ended = flag == kWhole || flag == kLast;
    offset = next;
  }
  // There is no checksum. A length is checked by what follows the record.
  const std::string_view following = bytes.at(offset, 4);
  return following.empty() || load<uint32_t>(following.data()) == kMagic ? offset - start : kDamaged;
}

struct InMemory {
  std::string_view bytes;

  int64_t size() const { return std::ssize(bytes); }
  std::string_view at(int64_t offset, int64_t length) const {
    return length > size() - offset ? std::string_view() : bytes.substr(offset, length);
  }
};

class RecordIO : public Format {
 public:
  int fields() const override { return 2; }
  int64_t alignment() const override { return 4; }
  bool has_exact_lengths() const override { return false; }
  int64_t measure(FileWindow& file, int64_t offset) const override {
    return walk(file, offset, [](int64_t, int64_t) {});
  }
  int64_t trim(std::string_view room) const override {
    const InMemory bytes{room};
    const int64_t length = walk(bytes, 0, [](int64_t, int64_t) {});
    return length == kDamaged ? bytes.size() : length;
  }

  void parse(std::span<char> record, std::span<Field> fields) const override {
    const InMemory bytes{{record.data(), record.size()}};
    int64_t end = 0;
    const auto join = [&](int64_t start, int64_t size) {
      if (start == kPartHeader) {
        end = start + size;
        return;
      }
      std::memcpy(record.data() + end, &kMagic, sizeof kMagic);
      std::memmove(record.data() + end + sizeof kMagic, record.data() + start, size);
      end += sizeof kMagic + size;
    };
    if (walk(bytes, 0, join) == kDamaged) fail_on_header();

    const char* header = record.data() + kPartHeader;
    const int64_t room = end - kPartHeader - kImageHeader;
    const int64_t labels = room < 0 ? 0 : load<uint32_t>(header) * int64_t{sizeof(float)};
    if (labels > room) throw SampleError("the record is too short for an image's header and its labels");
    fields[0] = {header + kImageHeader + labels, room - labels, {}};
    fields[1] = labels ? Field{header + kImageHeader, labels, {}} : Field{header + 4, sizeof(float), {}};
  }
};

}  // namespace

std::unique_ptr<Format> recordio_format() { return std::make_unique<RecordIO>(); }

}  // namespace stoker::records
