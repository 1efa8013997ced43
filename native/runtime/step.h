// What a primitive sees while it processes one sample.
#pragma once

#include <atomic>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "runtime/buffers.h"
#include "runtime/sample_error.h"
#include "runtime/view.h"

namespace stoker {

// The planner has checked what users can get wrong. These checks keep a mistake of its own from corrupting memory.
inline void expect(bool condition, const char* what) {
  if (!condition) throw SampleError(std::string("internal error, please report it: expected ") + what);
}

// One sample's entry in a column: a number or several, of any type.
struct Parameter {
  const char* data;
  int64_t size;
  DType dtype;

  template <class T>
  T as(int64_t index) const {
    expect(index >= 0 && index < size, "a longer parameter");
    return visit_type(dtype, [&]<class Stored>(Stored) -> T {
      if constexpr (std::is_same_v<Stored, Half>) {
        throw SampleError("a parameter cannot be float16");
      } else {
        const Stored value = reinterpret_cast<const Stored*>(data)[index];
        if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Stored>)
          if (!(std::fabs(value) < 0x1p62)) throw SampleError("a size or position is not a finite number");
        return T(value);
      }
    });
  }
  int64_t integer(int64_t index = 0) const { return as<int64_t>(index); }
  double real(int64_t index = 0) const { return as<double>(index); }
  // A single number stands for every index.
  double real_broadcast(int64_t index) const { return real(size == 1 ? 0 : index); }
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

class Step {
 public:
  Step(std::span<const Tensor> tensors, std::span<const int> inputs, std::span<const Column> columns,
       std::span<const int> parameters, int64_t row, Tensor& result, BufferPool& pool)
      : tensors_(tensors),
        inputs_(inputs),
        columns_(columns),
        parameters_(parameters),
        row_(row),
        result_(result),
        pool_(pool) {}

  ~Step() {
    if (streams()) std::atomic_thread_fence(std::memory_order_seq_cst);
  }

  int input_count() const { return int(inputs_.size()); }
  const View& input(int index = 0) const { return tensors_[inputs_[index]].view; }

  // Parameters are read in the order in which the back end lists them.
  bool has_parameter() const { return next_parameter_ < parameters_.size(); }
  Parameter parameter() {
    expect(has_parameter(), "another parameter");
    return columns_[parameters_[next_parameter_++]][row_];
  }
  int64_t integer() { return parameter().integer(); }
  double real() { return parameter().real(); }

  // The result's type and shape, which is never empty. A primitive either fills output(), or calls alias().
  const View& expected() const { return result_.view; }
  const View& output();
  // Whether the result goes into the batch, and is too large to stay in cache: then it is best written by stream_run.
  bool streams() const { return is_batch_output_ && result_.view.bytes() >= int64_t{4} << 20; }
  // Makes the result a view of an input, of scratch memory or of something that outlives the batch.
  void alias(const View& view, Buffer memory = {}) { result_ = {view, std::move(memory)}; }
  const Buffer& input_memory(int index = 0) const { return tensors_[inputs_[index]].memory; }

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
  std::span<const Tensor> tensors_;
  std::span<const int> inputs_;
  std::span<const Column> columns_;
  std::span<const int> parameters_;
  size_t next_parameter_ = 0;
  int64_t row_;
  Tensor& result_;
  const bool is_batch_output_ = result_.view.data;
  BufferPool& pool_;
  std::vector<Buffer> scratch_;
};

using Primitive = void (*)(Step& step);

// Returns true, so that it can initialize a static.
bool register_primitive(const char* name, Primitive primitive);
Primitive find_primitive(const std::string& name);

// Starts a primitive's definition. The Python class of the same name, under stoker._graph, describes its arguments.
#define STOKER_PRIMITIVE(name)                                                     \
  static void name##_primitive(Step& step);                                        \
  static const bool name##_is_known = register_primitive(#name, name##_primitive); \
  static void name##_primitive(Step& step)

}  // namespace stoker
