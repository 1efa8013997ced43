// Thrift's compact protocol, in which Parquet describes itself, as Python's objects. src/stoker/_native.pyi has more.

#include "bindings/thrift.h"

#include <nanobind/ndarray.h>

#include <cstdint>
#include <span>

namespace stoker::bindings {
namespace {

namespace nb = nanobind;

enum Type { kStop, kTrue, kFalse, kByte, kI16, kI32, kI64, kDouble, kBinary, kList, kSet, kMap, kStruct, kUuid };
constexpr int kMaxDepth = 16, kLongList = 15;

class Parser {
 public:
  explicit Parser(std::span<const uint8_t> data) : rest_(data) {}

  size_t left() const { return rest_.size(); }

  nb::dict read_struct(int depth) {
    nb::dict fields;
    int16_t number = 0;
    while (const uint8_t head = read_byte()) {
      const int type = head & 15;
      number = int16_t(head >> 4 ? number + (head >> 4) : read_integer());
      fields[nb::int_(number)] = type == kTrue || type == kFalse ? nb::bool_(type == kTrue) : read_value(type, depth);
    }
    return fields;
  }

 private:
  void require(uint64_t bytes) const {
    if (bytes > rest_.size()) throw nb::index_error("it ends too soon");
  }

  void skip(uint64_t bytes) {
    require(bytes);
    rest_ = rest_.subspan(bytes);
  }

  uint8_t read_byte() {
    const uint8_t* byte = rest_.data();
    skip(1);
    return *byte;
  }

  uint64_t read_varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = read_byte();
      value |= uint64_t(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw nb::value_error("a number has no end");
  }

  int64_t read_integer() {
    const uint64_t zigzag = read_varint();
    return int64_t(zigzag >> 1) ^ -int64_t(zigzag & 1);
  }

  nb::list read_list(int depth) {
    const uint8_t head = read_byte();
    const uint64_t count = head >> 4 == kLongList ? read_varint() : head >> 4;
    require(count);
    nb::list items;
    for (uint64_t item = 0; item < count; ++item) items.append(read_value(head & 15, depth));
    return items;
  }

  nb::object read_value(int type, int depth) {
    if (depth == kMaxDepth) throw nb::value_error("it is nested too deeply");
    switch (type) {
      case kTrue:
      case kFalse:
      case kByte:
        return nb::int_(read_byte());
      case kI16:
      case kI32:
      case kI64:
        return nb::int_(read_integer());
      case kDouble:
      case kUuid:
        skip(type == kDouble ? 8 : 16);
        return nb::none();
      case kBinary: {
        const uint64_t length = read_varint();
        skip(length);
        return nb::bool_(length > 0);
      }
      case kList:
      case kSet:
        return read_list(depth + 1);
      case kStruct:
        return read_struct(depth + 1);
      default:  // Parquet has no maps
        throw nb::value_error("it has a field of no known type");
    }
  }

  std::span<const uint8_t> rest_;
};

nb::tuple read_thrift(nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu> data) {
  Parser parser({data.data(), data.size()});
  const nb::dict fields = parser.read_struct(0);
  return nb::make_tuple(fields, data.size() - parser.left());
}

}  // namespace

void bind_thrift(nb::module_& module) { module.def("read_thrift", read_thrift); }

}  // namespace stoker::bindings
