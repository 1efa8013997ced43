#pragma once

#include <bit>
#include <cstring>

namespace stoker::records {

static_assert(std::endian::native == std::endian::little, "the record formats are little-endian");

template <typename T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

}  // namespace stoker::records
