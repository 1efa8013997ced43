#pragma once

#include <stdexcept>

namespace stoker {

// One sample cannot be processed. The message is the cause alone: Python adds the file's name.
class SampleError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace stoker
