// NumPy arrays in and out, through the buffer protocol: it is several times cheaper a call than DLPack.
#pragma once

#include <nanobind/nanobind.h>

#include <cstring>
#include <deque>
#include <vector>

#include "runtime/step.h"

namespace stoker::bindings {

namespace nb = nanobind;

// Keeps arrays alive and in place while native code reads them. It is made and destroyed under the GIL.
class BorrowedArrays {
 public:
  BorrowedArrays() = default;
  BorrowedArrays(const BorrowedArrays&) = delete;
  ~BorrowedArrays() {
    for (Py_buffer& buffer : buffers_) PyBuffer_Release(&buffer);
  }

  // The array's first axis has `rows` entries, or one for all of them. A Python number stands for all rows too.
  Column column(nb::handle array, int64_t rows) {
    if (PyFloat_Check(array.ptr())) return keep(PyFloat_AS_DOUBLE(array.ptr()), DType::f64);
    if (PyBool_Check(array.ptr())) return keep(array.is(Py_True), DType::boolean);
    if (PyLong_Check(array.ptr())) {
      const int64_t number = PyLong_AsLongLong(array.ptr());
      if (number == -1 && PyErr_Occurred()) throw nb::python_error();
      return keep(number, DType::i64);
    }
    Py_buffer buffer;
    if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_RECORDS_RO)) throw nb::python_error();
    buffers_.push_back(buffer);
    if (buffer.ndim == 0 || (buffer.shape[0] != 1 && buffer.shape[0] != rows))
      throw nb::value_error("a column needs one entry for each row");
    int64_t size = 1;
    for (int axis = buffer.ndim - 1; axis > 0; size *= buffer.shape[axis--]) {
      if (buffer.len && buffer.shape[axis] != 1 && buffer.strides[axis] != size * buffer.itemsize)
        return column(array.attr("copy")(), rows);
    }
    return {{static_cast<char*>(buffer.buf), size, dtype_of(buffer)}, buffer.shape[0] == 1 ? 0 : buffer.strides[0]};
  }

  std::vector<Column> columns(const nb::list& arrays, int64_t rows) {
    std::vector<Column> result;
    result.reserve(arrays.size());
    for (nb::handle array : arrays) result.push_back(column(array, rows));
    return result;
  }

  std::span<char> writable(nb::handle array) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_WRITABLE)) throw nb::python_error();
    buffers_.push_back(buffer);
    return {static_cast<char*>(buffer.buf), size_t(buffer.len)};
  }

 private:
  template <class T>
  Column keep(T number, DType dtype) {
    return {{reinterpret_cast<char*>(new (&numbers_.emplace_back()) T(number)), 1, dtype}, 0};
  }

  static DType dtype_of(const Py_buffer& buffer) {
    const char code = buffer.format[1] ? ' ' : buffer.format[0];
    const int log_size = buffer.itemsize == 8 ? 3 : int(buffer.itemsize) / 2;
    if (code == '?') return DType::boolean;
    if (std::strchr("BHILQ", code)) return DType(int(DType::u8) + log_size);
    if (std::strchr("bhilq", code)) return DType(int(DType::i8) + log_size);
    if (std::strchr("efd", code)) return DType(int(DType::f16) + log_size - 1);
    throw nb::type_error("a column must hold numbers in the machine's byte order");
  }

  std::deque<Py_buffer> buffers_;
  std::deque<int64_t> numbers_;
};

// Writable bytes that NumPy can wrap. `buffer` or `owner` keeps them alive.
struct Memory {
  char* data;
  int64_t size;
  Buffer buffer;
  nb::object owner;

  static int expose(PyObject* self, Py_buffer* view, int flags) {
    static char nothing;
    const Memory* memory = nb::inst_ptr<Memory>(self);
    return PyBuffer_FillInfo(view, self, memory->data ? memory->data : &nothing, memory->size, 0, flags);
  }
};

inline nb::bytes to_bytes(const std::vector<int64_t>& numbers) {
  return nb::bytes(numbers.data(), numbers.size() * sizeof(int64_t));
}

}  // namespace stoker::bindings
