#pragma once

#include "bindings/arrays.h"
#include "runtime/file_read.h"

namespace stoker::bindings {

// Points the ranges of remote files at the bytes that Python has downloaded.
inline std::vector<FileRange> attach_fetched(std::vector<FileRange> ranges, nb::handle addresses) {
  if (addresses.is_none()) return ranges;
  BorrowedArrays arrays;
  const Column address_of = arrays.column(addresses, std::ssize(ranges));
  for (int64_t row = 0; row < std::ssize(ranges); ++row)
    ranges[row].fetched = reinterpret_cast<const char*>(address_of[row].integer());
  return ranges;
}

}  // namespace stoker::bindings
