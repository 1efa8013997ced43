// The loop of a planner's schedule. In Python, it would take longer than most of the calls that it makes.

#include <nanobind/nanobind.h>

#include <chrono>
#include <cstdint>
#include <exception>
#include <span>
#include <thread>
#include <vector>

#include "bindings/calls.h"

namespace stoker::bindings {
namespace {

nb::object call(nb::handle function, std::span<PyObject*> arguments) {
  try {
    return nb::steal(PyObject_Vectorcall(function.ptr(), arguments.data(), arguments.size(), nullptr));
  } catch (...) {
    if (std::current_exception()) throw;
    // Before 3.14, Python ends a daemon thread at exit by unwinding it, which crashes nanobind. Later ones wait too.
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

void run_calls(const nb::tuple& functions, const nb::bytes& encoded, const nb::list& values) {
  std::span code(static_cast<const int32_t*>(encoded.data()), encoded.size() / sizeof(int32_t));
  const auto take = [&](size_t limit) {
    if (code.empty() || size_t(code.front()) >= limit) throw nb::index_error("a schedule is malformed");
    const size_t number = code.front();
    return code = code.subspan(1), number;
  };
  const size_t slots = values.size();
  std::vector<PyObject*> arguments;
  for (const nb::handle function : functions) {
    // The references are borrowed: no function can reach the list.
    arguments.resize(take(code.size()));
    for (PyObject*& argument : arguments) argument = PyList_GET_ITEM(values.ptr(), take(slots));
    nb::object result = call(function, arguments);
    if (!result) throw nb::python_error();
    const bool is_several = take(2);
    if (const size_t slot = take(slots + is_several); !is_several) {
      PyList_SetItem(values.ptr(), slot, result.release().ptr());
    } else if (PyList_SetSlice(values.ptr(), slot, slot + nb::len(result), result.ptr())) {
      throw nb::python_error();
    }
  }
}

}  // namespace

void bind_calls(nb::module_& module) { module.def("run_calls", run_calls); }

}  // namespace stoker::bindings
