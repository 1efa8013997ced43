#pragma once

#include "bindings/arrays.h"
#include "runtime/file_read.h"

namespace stoker::bindings {

// Tells the ranges where Python has put the bytes of remote files.
inline std::vector<FileRange> with_fetched(std::vector<FileRange> ranges, nb::handle addresses) {
  if (addresses.is_none()) return ranges;
  BorrowedArrays arrays;
  const Column address_of = arrays.column(addresses, std::ssize(ranges));
  for (int64_t row = 0; row < std::ssize(ranges); ++row)
    ranges[row].fetched = reinterpret_cast<const char*>(address_of[row].integer());
  return ranges;
}

}  // namespace stoker::bindings
