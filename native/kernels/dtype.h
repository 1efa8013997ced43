#pragma once

#include <cstdint>

namespace stoker {

// Numbered as the Python DALIDataType.
enum class DType : uint8_t { u8, u16, u32, u64, i8, i16, i32, i64, f16, f32, f64, boolean };
constexpr int kDTypeCount = 12;

// Storage only: arithmetic is done in float.
struct Half {
  uint16_t bits;
};

constexpr int64_t item_size(DType dtype) {
  constexpr int sizes[kDTypeCount] = {1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 1};
  return sizes[static_cast<int>(dtype)];
}

// Calls `visitor` with a value of the C++ type of `dtype`.
template <class Visitor>
auto visit_type(DType dtype, Visitor visitor) {
  // clang-format off
  switch (dtype) {
    case DType::u8: return visitor(uint8_t{});
    case DType::u16: return visitor(uint16_t{});
    case DType::u32: return visitor(uint32_t{});
    case DType::u64: return visitor(uint64_t{});
    case DType::i8: return visitor(int8_t{});
    case DType::i16: return visitor(int16_t{});
    case DType::i32: return visitor(int32_t{});
    case DType::i64: return visitor(int64_t{});
    case DType::f16: return visitor(Half{});
    case DType::f32: return visitor(float{});
    case DType::f64: return visitor(double{});
    default: return visitor(bool{});
  }
  // clang-format on
}

}  // namespace stoker
