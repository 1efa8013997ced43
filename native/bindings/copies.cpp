// Copies NumPy's strided views with the kernels that programs use.

#include "bindings/copies.h"

#include <memory>
#include <optional>

#include "bindings/arrays.h"
#include "runtime/view.h"

namespace stoker::bindings {
namespace {

void copy_view(nb::handle target, nb::handle source) {
  constexpr int64_t kMinReleasedBytes = 1 << 14;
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

}  // namespace

void bind_copies(nb::module_& module) { module.def("copy_view", copy_view); }

}  // namespace stoker::bindings
