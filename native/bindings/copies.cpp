// Copies and pads NumPy's arrays with the kernels that programs use.

#include "bindings/copies.h"

#include <memory>
#include <optional>

#include "bindings/arrays.h"
#include "primitives/copy.h"
#include "runtime/view.h"

namespace stoker::bindings {
namespace {

constexpr int64_t kMinReleasedBytes = 1 << 14;

void copy_view(nb::handle target, nb::handle source) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(source.ptr(), &buffer, PyBUF_STRIDES)) throw nb::python_error();
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> borrowed(&buffer, PyBuffer_Release);
  BorrowedArrays arrays;
  const std::span<char> memory = arrays.writable(target);
  if (buffer.ndim >= kMaxAxes || buffer.len != std::ssize(memory))
    throw nb::value_error("a view needs fewer than eight axes, and a target of its size");
  // An element's bytes are the last axis.
  View view{static_cast<char*>(buffer.buf), DType::u8, buffer.ndim + 1};
  for (int axis = 0; axis < buffer.ndim; ++axis)
    view.shape[axis] = buffer.shape[axis], view.strides[axis] = buffer.strides[axis];
  view.shape[buffer.ndim] = buffer.itemsize, view.strides[buffer.ndim] = 1;
  std::optional<nb::gil_scoped_release> released;
  if (buffer.len >= kMinReleasedBytes) released.emplace();
  copy_elements(view.dense_at(memory.data()), view);
}

// An HW or HWC array, as HWC.
View view_image(BorrowedArrays& arrays, const nb::handle image, int64_t height, int64_t width) {
  const auto [row, pitch] = arrays.column(image, height);
  if (height < 1 || width < 1 || row.size % width) throw nb::value_error("an image needs rows of its width");
  View view = View{nullptr, row.dtype, 3, {height, width, row.size / width}}.dense_at(const_cast<char*>(row.data));
  view.strides[0] = pitch;
  return view;
}

void copy_window(nb::handle target, nb::handle source, int64_t source_height, int64_t source_width, int32_t top,
                 int32_t left, int32_t height, int32_t width, int border, nb::handle fill) {
  BorrowedArrays arrays;
  const View image = view_image(arrays, source, source_height, source_width);
  const std::span<char> memory = arrays.writable(target);
  Tensor result{View{nullptr, image.dtype, 3, {height, width, image.shape[2]}}.dense_at(memory.data()), {}};
  if (height < 1 || width < 1 || result.view.bytes() != std::ssize(memory))
    throw nb::value_error("a window needs a target of its size");
  const Parameter colors = arrays.column(fill, 1).first;
  const auto pool = std::make_shared<BufferPool>(1);
  Step step(result, *pool);
  const int64_t origin[] = {top, left, 0};
  std::optional<nb::gil_scoped_release> released;
  if (std::ssize(memory) >= kMinReleasedBytes) released.emplace();
  primitives::copy_window(step, image, origin, Border(border), colors, 2);
}

}  // namespace

void bind_copies(nb::module_& module) {
  module.def("copy_view", copy_view);
  module.def("copy_window", copy_window);
}

}  // namespace stoker::bindings
