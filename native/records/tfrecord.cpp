// A record is a length, its checksum, a tf.train.Example and its checksum.

#include <optional>

#include "records/bytes.h"
#include "records/crc32c.h"
#include "records/format.h"
#include "runtime/sample_error.h"

namespace stoker::records {
namespace {

constexpr int64_t kHeader = 12, kFooter = 4;
constexpr size_t kSummarizedBytes = 256;
constexpr uint64_t kLongest = uint64_t{1} << 48;

bool is_followed_by_checksum(const char* data, size_t size) {
  return std::rotr(crc32c({data, size}), 15) + 0xa282ead8u == load<uint32_t>(data + size);
}

int64_t length_in(std::string_view header) {
  if (std::ssize(header) < kHeader) return kDamaged;
  const uint64_t length = load<uint64_t>(header.data());
  return length < kLongest && is_followed_by_checksum(header.data(), 8) ? length + kHeader + kFooter : kDamaged;
}

[[noreturn]] void fail_on_message() { throw SampleError("the record is not a tf.train.Example"); }

std::string_view take(std::string_view& bytes, uint64_t size) {
  if (size > bytes.size()) fail_on_message();
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = take(bytes, 1)[0];
    value |= uint64_t(byte & 127) << shift;
    if (byte < 128) return value;
  }
  fail_on_message();
}

enum Wire { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

// One field of a protocol buffer, with its value still encoded.
struct Entry {
  uint64_t number;
  int wire;
  std::string_view bytes;

  bool is_message(uint64_t wanted) const { return number == wanted && wire == kDelimited; }
};

std::optional<Entry> take_entry(std::string_view& message) {
  if (message.empty()) return std::nullopt;
  const uint64_t tag = take_varint(message);
  Entry entry{tag >> 3, int(tag & 7), message};
  if (entry.number == 0) fail_on_message();
  if (entry.wire == kVarint) {
    take_varint(message);
    entry.bytes.remove_suffix(message.size());
  } else if (entry.wire == kDelimited) {
    entry.bytes = take(message, take_varint(message));
  } else if (entry.wire == kFixed32 || entry.wire == kFixed64) {
    entry.bytes = take(message, entry.wire == kFixed32 ? 4 : 8);
  } else {
    fail_on_message();
  }
  return entry;
}

void append(Field& field, const void* data, size_t size) {
  field.decoded.insert(field.decoded.end(), static_cast<const char*>(data), static_cast<const char*>(data) + size);
  field.data = field.decoded.data();
  field.size = std::ssize(field.decoded);
}

void append_string(Field& field, std::string_view text) {
  const int64_t length = std::ssize(text);
  append(field, &length, sizeof length);
  append(field, text.data(), text.size());
}

// Numbers come packed or one to an entry, and look alike either way.
void add_values(const WantedFeature& wanted, Entry values, Field& field) {
  if (wanted.type == FeatureType::bytes) {
    if (values.wire != kDelimited) fail_on_message();
    if (field.size != Field::kMissing)
      throw SampleError("the feature '" + wanted.name + "' holds several strings, but only one can be read");
    field.data = values.bytes.data();
    field.size = std::ssize(values.bytes);
    return;
  }
  if (wanted.type == FeatureType::strings) {
    if (values.wire != kDelimited) fail_on_message();
    append_string(field, values.bytes);
  } else if (wanted.type == FeatureType::float32) {
    if ((values.wire != kDelimited && values.wire != kFixed32) || values.bytes.size() % 4) fail_on_message();
    append(field, values.bytes.data(), values.bytes.size());
  } else {
    if (values.wire != kDelimited && values.wire != kVarint) fail_on_message();
    field.size = std::ssize(field.decoded);
    while (!values.bytes.empty()) {
      const uint64_t value = take_varint(values.bytes);
      append(field, &value, sizeof value);
    }
  }
}

// Calls `visit` with the type and each entry of a feature's values.
template <typename Visit>
void visit_values(std::string_view feature, Visit visit) {
  constexpr FeatureType kTypeOfList[] = {FeatureType::bytes, FeatureType::float32, FeatureType::int64};
  while (auto list = take_entry(feature)) {
    if (list->wire != kDelimited || list->number > std::size(kTypeOfList)) continue;
    while (const auto values = take_entry(list->bytes)) {
      if (values->number == 1) visit(kTypeOfList[list->number - 1], *values);
    }
  }
}

void read_feature(const WantedFeature& wanted, std::string_view feature, Field& field) {
  constexpr const char* kTypeNames[] = {"int64", "string", "float32"};
  const FeatureType declared = wanted.type == FeatureType::strings ? FeatureType::bytes : wanted.type;
  field = {};  // of two features with one name, the last counts
  visit_values(feature, [&](FeatureType type, Entry values) {
    if (type != declared)
      throw SampleError("the feature '" + wanted.name + "' is declared as " + kTypeNames[int(declared)] +
                        ", but holds " + kTypeNames[int(type)]);
    add_values(wanted, values, field);
  });
}

void summarize_feature(std::string_view name, std::string_view feature, Field& field) {
  FeatureType found{};
  int64_t count = 0;
  std::string_view first;
  visit_values(feature, [&](FeatureType type, Entry values) {
    found = type;
    if (type == FeatureType::bytes) {
      if (count++ == 0) first = values.bytes.substr(0, kSummarizedBytes);
    } else {
      Field numbers;
      add_values({"", type}, values, numbers);
      count += numbers.size / (type == FeatureType::int64 ? 8 : 4);
    }
  });
  if (count == 0) return;
  append_string(field, name);
  append_string(field, std::to_string(int(found)) + " " + std::to_string(count));
  append_string(field, first);
}

class TFRecord : public Format {
 public:
  explicit TFRecord(std::vector<WantedFeature> wanted) : wanted_(std::move(wanted)) {}

  int fields() const override { return int(wanted_.size()); }
  int64_t alignment() const override { return 1; }
  int64_t measure(FileWindow& file, int64_t offset) const override { return length_in(file.at(offset, kHeader)); }

  void parse(std::span<char> record, std::span<Field> fields) const override {
    const int64_t length = length_in({record.data(), record.size()});
    if (length == kDamaged) fail_on_header();
    if (length != std::ssize(record)) fail_on_length(length, std::ssize(record));
    std::string_view example(record.data() + kHeader, length - kHeader - kFooter);
    if (!is_followed_by_checksum(example.data(), example.size()))
      throw SampleError("the record is damaged: its checksum is wrong");
    while (auto features = take_entry(example)) {
      if (features->number != 1) continue;
      if (features->wire != kDelimited) fail_on_message();
      while (const auto pair = take_entry(features->bytes)) {
        if (pair->is_message(1)) read_pair(pair->bytes, fields);
      }
    }
  }

 private:
  void read_pair(std::string_view pair, std::span<Field> fields) const {
    std::string_view name, feature;
    while (const auto entry = take_entry(pair)) {
      if (entry->is_message(1)) name = entry->bytes;
      if (entry->is_message(2)) feature = entry->bytes;
    }
    for (size_t i = 0; i < wanted_.size(); ++i) {
      if (wanted_[i].type == FeatureType::summary)
        summarize_feature(name, feature, fields[i]);
      else if (wanted_[i].name == name)
        read_feature(wanted_[i], feature, fields[i]);
    }
  }

  const std::vector<WantedFeature> wanted_;
};

}  // namespace

std::unique_ptr<Format> tfrecord_format(std::vector<WantedFeature> features) {
  return std::make_unique<TFRecord>(std::move(features));
}

}  // namespace stoker::records
