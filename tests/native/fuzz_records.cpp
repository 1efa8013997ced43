// Lists and parses record files. Damage is also done under the checksums, so that it reaches what they protect.

#include <algorithm>
#include <bit>

#include "fuzzing.h"
#include "records/crc32c.h"
#include "records/format.h"

using namespace stoker;
using namespace stoker::records;
using namespace fuzzing;
using std::string;

namespace {

class InMemory : public File {
 public:
  explicit InMemory(std::string_view bytes) : bytes_(bytes) { size_ = std::ssize(bytes); }

  void read(int64_t offset, int64_t length, void* destination) const override {
    require(offset >= 0 && length >= 0 && length <= size_ - offset, "reads stay inside the file");
    bytes_.copy(static_cast<char*>(destination), length, offset);
  }

 private:
  std::string_view bytes_;
};

string maybe_mutate(const string& bytes, bool damage, int odds) {
  return damage && one_in(odds) ? mutate(bytes) : bytes;
}

string varint(uint64_t value) { return value < 128 ? string(1, char(value)) : char(value | 128) + varint(value >> 7); }

string with_checksum(const string& bytes) { return bytes + number(std::rotr(crc32c(bytes), 15) + 0xa282ead8u, 4); }

string tfrecord(const string& contents, bool damage) {
  const auto field = [&](int tag, const string& sound) {
    const string body = maybe_mutate(sound, damage, 40);
    return varint(tag * 8 + 2) + varint(damage && one_in(200) ? extreme() : body.size()) + body;
  };
  const auto feature = [&](const char* name, int kind, const string& values) {
    return field(1, field(1, name) + field(2, field(kind, values)));
  };
  const string integers = one_in(2) ? field(1, varint(extreme()) + varint(bits())) : "\x08" + varint(extreme());
  const string floats = one_in(2) ? field(1, noise(4 * below(4))) : "\x0d" + noise(4);
  const string example = field(1, feature("b", 1, field(1, contents)) + feature("f", 2, floats) +
                                      feature("i", 3, integers) + feature("other", 1, "\x09" + noise(8)));
  return with_checksum(number(damage && one_in(30) ? extreme() : example.size(), 8)) + with_checksum(example);
}

string recordio(const string& contents, bool damage) {
  const int64_t labels = below(3);
  const string head = number(damage && one_in(10) ? extreme() : labels, 4) + noise(20 + 4 * labels);
  // The magic number between two parts is left out, so there it stands for a label or an identifier.
  std::vector<string> parts{head + contents};
  if (one_in(2)) parts = {head.substr(0, 8), head.substr(12) + contents};
  if (one_in(4)) parts = {head.substr(0, 8), "", head.substr(16) + contents};
  string record;
  for (size_t i = 0; i < parts.size(); ++i) {
    const string part = maybe_mutate(parts[i], damage, 10);
    const uint64_t flag = damage && one_in(30) ? below(8)
                          : parts.size() == 1  ? 0
                                               : 1 + (i > 0) + (i + 1 == parts.size());
    record += number(0xced7230a, 4) + number(flag << 29 | part.size(), 4) + part + string(-part.size() % 4, 0);
  }
  return record;
}

string tar_member(char type, const string& contents, bool damage) {
  char digits[24];
  std::snprintf(digits, sizeof digits, "%011zo", contents.size());
  string size = one_in(4) ? string("\x80\0\0\0", 4) + number(contents.size(), 8, true) : digits + string(1, 0);
  if (damage && one_in(20)) size = string("\x80\0\0\0", 4) + number(extreme(), 8, true);
  string header(512, 0);
  header.replace(0, 5, "a.jpg").replace(124, 12, maybe_mutate(size, damage, 20)).replace(257, 5, "ustar");
  if (one_in(2)) header.replace(345, 155, 155, 'p').replace(0, 100, 100, 'n');
  header[156] = damage && one_in(10) ? "01257xgLKS"[below(10)] : type;
  if (header[156] == 'S') header[482] = char(one_in(2));
  header = maybe_mutate(header, damage, 10);
  header.resize(512);
  unsigned sum = 0;
  for (const char byte : header.replace(148, 8, 8, ' ')) sum += uint8_t(byte);
  std::snprintf(digits, sizeof digits, "%06o", sum);
  return header.replace(148, 7, digits, 7) + contents + string(-contents.size() % 512, 0);
}

string tar(const string& contents, bool damage) {
  const string size = " size=" + std::to_string(contents.size()) + "\n";
  string pax = "20 path=dir/one.png\n" + (size.size() > 8 ? std::to_string(size.size() + 2) + size : "");
  if (damage && one_in(4)) pax += one_in(2) ? "18 linkpath=a.jpg\n" : "25 GNU.sparse.name=b.jpg\n";
  const string extension = one_in(2)   ? tar_member('x', maybe_mutate(pax, damage, 2), damage)
                           : one_in(2) ? tar_member('L', maybe_mutate("long/name.jpg", damage, 2), damage)
                                       : "";
  return extension + tar_member('0', contents, damage);
}

// Gives the first field.
string parse(const Format& format, std::string_view bytes) {
  const Exact record(bytes);
  std::vector<Field> fields(format.fields());
  format.parse({record.data(), record.size}, fields);
  std::vector<string> copies;
  for (const Field& field : fields) {
    require(field.size >= Field::kMissing, "no field has a negative size");
    copies.emplace_back(field.size > 0 ? string(field.data, field.size) : "");
  }
  return copies[0];
}

void fuzz_format(const char* name, const Format& format, string (*write)(const string&, bool), int end_mark = 0) {
  fuzz(name, [&](bool damage) {
    std::vector<string> written, parsed;
    string bytes;
    for (int count = 1 + int(below(3)); count > 0; --count)
      bytes += write(written.emplace_back(noise(below(one_in(20) ? 5000 : 40))), damage);
    bytes = maybe_mutate(bytes + string(end_mark, 0), damage, 3);
    if (damage && one_in(4)) {
      const size_t start = below(bytes.size() + 1);
      std::fill_n(bytes.begin() + start, below(bytes.size() - start + 1), 0);
    }
    const InMemory file(bytes);
    FileWindow window(file);

    // What a wrong index would ask for.
    format.list(window, one_in(2) ? int64_t(extreme() >> 1) : below(file.size() + 1), below(3));
    try {
      parse(format, std::string_view(bytes).substr(one_in(2) ? 0 : below(file.size() + 1), 1 + below(600)));
    } catch (const SampleError&) {
    }

    const Listing listing = format.list(window, 0, -1);
    require(std::ranges::is_sorted(listing.offsets), "records are listed in order");
    for (const Remark& remark : listing.remarks) {
      require(remark.offset >= 0 && remark.offset < file.size(), "a remark has a place");
      if (remark.kind == Remark::kZeros)
        require(bytes.substr(remark.offset, remark.length) == string(remark.length, 0), "zeros are zeros");
    }
    for (size_t i = 0; i < listing.offsets.size(); ++i) {
      const int64_t offset = listing.offsets[i], length = listing.lengths[i];
      require(offset >= 0 && offset <= file.size() && (length > 0 || length == kDamaged), "a record has a place");
      require((listing.digests[i] > 0) == (length > 0 && length <= file.size() - offset),
              "a whole record has a digest");
      if (listing.digests[i]) parsed.push_back(parse(format, std::string_view(bytes).substr(offset, length)));
    }
    if (parsed.size() < listing.offsets.size()) fail_on_header();
    require(damage || parsed == written, "a sound file gives what was written");
  });
}

}  // namespace

int main() {
  const auto examples = tfrecord_format({{"b", FeatureType::bytes},
                                         {"f", FeatureType::float32},
                                         {"i", FeatureType::int64},
                                         {"b", FeatureType::strings},
                                         {"", FeatureType::summary}});
  fuzz_format("TFRecord", *examples, tfrecord);
  fuzz_format("RecordIO", *recordio_format(), recordio);
  fuzz_format("tar", *tar_format(), tar, 1024);
}
