// What a primitive sees while it processes one sample.
#pragma once

#include <atomic>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "runtime/buffers.h"
#include "runtime/sample_error.h"
#include "runtime/view.h"

namespace stoker {

[[noreturn, gnu::cold]] void fail_expectation(const char* what);

// The planner has checked what users can get wrong. These checks keep a mistake of its own from corrupting memory.
inline void expect(bool condition, const char* what) {
  if (!condition) fail_expectation(what);
}

// One sample's entry in a column: a number or several, of any type.
struct Parameter {
  const char* data;
  int64_t size;
  DType dtype;

  int64_t integer(int64_t index = 0) const { return read<int64_t>(index, DType::i64); }
  double real(int64_t index = 0) const { return read<double>(index, DType::f64); }
  // A single number stands for every index.
  double real_broadcast(int64_t index) const { return real(size == 1 ? 0 : index); }

 private:
  // Most columns have the type that is asked for, so only that case is inlined.
  template <class T>
  T read(int64_t index, DType own_type) const {
    expect(index >= 0 && index < size, "a longer parameter");
    return dtype == own_type ? reinterpret_cast<const T*>(data)[index] : convert<T>(data, dtype, index);
  }
  template <class T>
  static T convert(const char* data, DType dtype, int64_t index);
};

// A parameter for each row of a batch. A stride of zero gives all rows the same one.
struct Column {
  Parameter first;
  int64_t stride;

  Parameter operator[](int64_t row) const { return {first.data + row * stride, first.size, first.dtype}; }
};

struct Tensor {
  View view;
  Buffer memory;  // empty when someone else keeps the elements alive
};

// An instruction's arguments, flattened in the order of its primitive's signature.
struct Arguments {
  std::vector<int> inputs;      // tensor numbers
  std::vector<int> parameters;  // column numbers
  std::vector<int> lengths;     // of lists, and 0 or 1 for optional values
};

// Reads one sample's arguments in order. Only the code that STOKER_PRIMITIVE generates uses it.
class ArgumentReader {
 public:
  ArgumentReader(const Arguments& arguments, const Tensor* tensors, const Column* columns, int64_t row)
      : inputs_(arguments.inputs),
        parameters_(arguments.parameters),
        lengths_(arguments.lengths),
        tensors_(tensors),
        columns_(columns),
        row_(row) {}

  const Tensor& read_input() { return tensors_[pop(inputs_)]; }
  Parameter read_parameter() { return columns_[pop(parameters_)][row_]; }
  int read_length() { return pop(lengths_); }

 private:
  static int pop(std::span<const int>& numbers) {
    expect(!numbers.empty(), "another argument");
    return std::exchange(numbers, numbers.subspan(1)).front();
  }

  std::span<const int> inputs_, parameters_, lengths_;
  const Tensor* tensors_;
  const Column* columns_;
  int64_t row_;
};

// A primitive's result and scratch memory, for one sample.
class Step {
 public:
  Step(Tensor& result, BufferPool& pool, bool streams = false) : result_(result), streams_(streams), pool_(pool) {}

  ~Step() {
    if (streams()) std::atomic_thread_fence(std::memory_order_seq_cst);
  }

  // The result's type and shape, which is never empty. A primitive either fills output(), or calls alias().
  const View& expected() const { return result_.view; }
  const View& output();
  // Whether the result goes into a batch that is too large to stay in cache. streaming.h writes such results.
  bool streams() const { return streams_; }
  // Makes the result a view of an input, of scratch memory or of something that outlives the batch.
  void alias(const View& view, Buffer memory = {}) { result_ = {view, std::move(memory)}; }

  // The sample gets its result, but may be damaged. The text outlives the batch.
  void warn(const char* cause) { warning_ = cause; }
  const char* warning() const { return warning_; }

  // Memory that lasts for this step.
  template <class T>
  T* scratch(int64_t count) {
    return reinterpret_cast<T*>(scratch_.emplace_back(pool_.acquire(count * int64_t(sizeof(T)))).get());
  }
  const Buffer& latest_scratch() const { return scratch_.back(); }
  View scratch_like(const View& view) { return view.dense_at(scratch<char>(view.bytes())); }
  // The view itself if its axes from `first` on are dense, else a dense copy.
  View dense(const View& view, int first = 0);
  // A view of type `dtype` that is dense from axis `first` on, copied only if need be.
  View dense_as(const View& view, DType dtype, int first = 0);

 private:
  Tensor& result_;
  const bool streams_;
  BufferPool& pool_;
  std::vector<Buffer> scratch_;
  const char* warning_ = nullptr;
};

}  // namespace stoker
