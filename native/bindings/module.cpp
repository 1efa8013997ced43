// src/stoker/_native.pyi describes these functions.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cerrno>
#include <shared_mutex>
#include <system_error>
#include <utility>

#include "bindings/arrays.h"
#include "bindings/calls.h"
#include "bindings/codecs.h"
#include "bindings/copies.h"
#include "bindings/files.h"
#include "bindings/thrift.h"
#include "bindings/workers.h"
#include "kernels/kernels.h"
#include "kernels/philox.h"
#include "platform/memory.h"
#include "runtime/program.h"

namespace stoker::bindings {
namespace {

struct BoundProgram {
  explicit BoundProgram(const nb::list& constants) : program(arrays.columns(constants, 1)) {}

  BorrowedArrays arrays;
  Program program;
};

// Lets Python's threads run a job's deferred rows. They may outlive a job that is abandoned, and then do nothing.
class RowRunner {
 public:
  // Gives the function a runner, and returns or throws only when no thread is in one of the rows.
  static void lend(Job& job, nb::handle function) {
    const auto runner = std::make_shared<RowRunner>();
    runner->job_ = &job;
    try {
      function(runner);
    } catch (...) {
      runner->close();
      throw;
    }
    runner->close();
  }

  void run(int64_t row) {
    const nb::gil_scoped_release released;
    const std::shared_lock lock(running_);
    if (Job* job = job_) job->run_deferred_row(row);
  }

 private:
  void close() {
    job_ = nullptr;
    const nb::gil_scoped_release released;
    const std::lock_guard lock(running_);
  }

  std::atomic<Job*> job_;
  std::shared_mutex running_;
};

nb::tuple run_program(Workers& workers, const BoundProgram& bound, int64_t rows, nb::handle wanted,
                      const nb::list& columns, nb::handle priority, nb::handle poll, nb::handle allocate,
                      nb::handle counters, const std::vector<int64_t>& deferred, nb::handle run_deferred) {
  BorrowedArrays arrays;
  std::vector<nb::object> owners;
  const auto allocate_output = [&](int64_t size) {
    const nb::object& given = owners.emplace_back(allocate.is_none() ? nb::none() : allocate(owners.size(), size));
    if (given.is_none()) return workers.pool->acquire(size);
    const auto bytes = nb::cast<nb::ndarray<uint8_t, nb::ndim<1>, nb::c_contig>>(given, false);
    expect(int64_t(bytes.size()) >= size, "room for an output");
    return Buffer(Buffer(), reinterpret_cast<char*>(bytes.data()));
  };
  Launch launch(bound.program, rows, arrays.column(wanted, rows), arrays.columns(columns, rows), allocate_output);
  if (!counters.is_none()) {
    const auto array = nb::cast<nb::ndarray<int64_t, nb::ndim<1>, nb::c_contig>>(counters, false);
    launch.set_counters(array.data(), int64_t(array.size()));
  }
  for (const int64_t row : deferred) launch.defer(row);
  const nb::list failures = run_job(launch, workers, priority, poll, [&] {
    if (!deferred.empty()) RowRunner::lend(launch, run_deferred);
  });
  nb::list outputs;
  auto owner = owners.begin();
  for (const Launch::Output& output : launch.outputs) {
    Memory memory{output.memory.get(), output.offsets.back(), output.memory, std::move(*owner++)};
    outputs.append(nb::make_tuple(std::move(memory), to_bytes(output.shapes)));
  }
  return nb::make_tuple(outputs, failures, to_list(launch.warnings()));
}

bool run_sample(const BoundProgram& bound, const nb::list& values, const nb::list& slots, nb::handle output,
                nb::handle counters) {
  BorrowedArrays arrays;
  std::vector<Column> columns;
  columns.reserve(slots.size());
  for (const nb::handle slot : slots) columns.push_back(arrays.column(nb::object(values[nb::cast<size_t>(slot)]), 1));
  const std::span<char> memory = arrays.writable(output);
  bool fits = true;
  Launch launch(bound.program, 1, arrays.column(Py_True, 1), columns, [&](int64_t size) {
    fits &= size == std::ssize(memory);
    return Buffer(Buffer(), memory.data());
  });
  if (!fits || launch.outputs.size() != 1) return false;
  if (!counters.is_none()) {
    const std::span<char> bytes = arrays.writable(counters);
    launch.set_counters(reinterpret_cast<int64_t*>(bytes.data()), int64_t(bytes.size() / sizeof(int64_t)));
  }
  const nb::gil_scoped_release released;
  launch.run_on_this_thread(kPollInterval);
  return launch.failures().empty() && launch.warnings().empty();
}

// For arrays that Python fills. The GIL is held throughout, so a fork never inherits this pool's lock held.
Memory allocate(int64_t size) {
  constexpr int64_t kIdleTicks = 4096;  // allocations
  static const auto pool = std::make_shared<BufferPool>(kIdleTicks);
  pool->tick();
  const Buffer buffer = pool->acquire(std::max<int64_t>(size, 0));
  return {buffer.get(), size, buffer, {}};
}

Memory allocate_scratch(int64_t size) {
  const Buffer buffer = get_thread_scratch().acquire(std::max<int64_t>(size, 0));
  return {buffer.get(), size, buffer, {}};
}

Memory map_file(int descriptor, int64_t size) {
  const Buffer buffer(static_cast<char*>(platform::map_file(descriptor, size)),
                      [size](char* data) { platform::unmap(data, size); });
  return {buffer.get(), size, buffer, {}};
}

nb::bytes permute(uint64_t key, nb::handle indices, int64_t count) {
  BorrowedArrays arrays;
  std::vector<int64_t> result(nb::len(indices));
  const Column column = arrays.column(indices, std::ssize(result));
  for (int64_t row = 0; row < std::ssize(result); ++row) {
    result[row] = column[row].integer();
    if (result[row] < 0 || result[row] >= count) throw nb::index_error("an index is outside the permutation");
  }
  {
    const nb::gil_scoped_release released;
    for (int64_t& index : result) index = int64_t(permute_index(key, index, count));
  }
  return to_bytes(result);
}

nb::list to_list(const std::vector<Field>& fields) {
  nb::list result;
  for (const Field& field : fields) result.append(nb::make_tuple(field.name, field.kind, to_list(field.members)));
  return result;
}

void translate_system_error(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), error.what()).ptr());
  }
}

}  // namespace

NB_MODULE(_native, module) {
  // A daemon thread may hold a batch when the interpreter exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_system_error);

  static PyType_Slot memory_slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(Memory::expose)}, {0, nullptr}};
  nb::class_<Memory>(module, "Memory", nb::type_slots(memory_slots))
      .def("__init__", [](Memory* self, int64_t address, int64_t size, nb::object owner) {
        new (self) Memory{reinterpret_cast<char*>(address), size, {}, std::move(owner)};
      });

  nb::class_<BoundProgram>(module, "Program")
      .def(nb::init<const nb::list&>())
      .def("add",
           [](BoundProgram& self, const std::string& primitive, int dtype, std::vector<int> shape,
              std::vector<int> inputs, std::vector<int> parameters, std::vector<int> lengths,
              int guard) { self.program.add(primitive, DType(dtype), shape, {inputs, parameters, lengths}, guard); })
      .def("set_outputs", [](BoundProgram& self, std::vector<int> tensors) { self.program.set_outputs(tensors); });

  using namespace nb::literals;
  nb::class_<Workers> workers(module, "Workers");
  workers.def(nb::init<int>())
      .def("tick", [](Workers& self) { self.pool->tick(); })
      .def("run", run_program, "program"_a, "rows"_a, "wanted"_a, "columns"_a, "priority"_a.none(), "poll"_a,
           "allocate"_a.none() = nb::none(), "counters"_a.none() = nb::none(), "deferred"_a = nb::tuple(),
           "run_deferred"_a.none() = nb::none());
  nb::class_<RowRunner>(module, "RowRunner").def("__call__", &RowRunner::run);
  module.def("run_sample", run_sample, "program"_a, "values"_a, "slots"_a, "output"_a, "counters"_a.none());
  bind_calls(module);
  bind_copies(module);
  bind_codecs(module);
  bind_files(module, workers);
  bind_records(module, workers);
  bind_thrift(module);
  bind_video(module);
  bind_cache_entries(module);

  module.def("list_primitives", list_primitives);
  module.def("describe_primitive",
             [](const std::string& name) { return to_list(find_primitive(name).make_signature()); });
  module.def("allocate", allocate);
  module.def("allocate_scratch", allocate_scratch);
  module.def("map_file", map_file);
  module.def("address_of", [](nb::handle array) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDED_RO)) throw nb::python_error();
    const auto address = reinterpret_cast<int64_t>(buffer.buf);
    PyBuffer_Release(&buffer);
    return address;
  });
  module.def("take_errno", [] { return std::exchange(errno, 0); });
  module.def("work_clock", work_clock);
  module.def("derive_key", derive_key);
  module.def("permute", permute);
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const Kernels* supported : supported_kernels()) names.emplace_back(supported->name);
    return names;
  });
  module.def("instruction_set", [] { return kernels().name; });
  module.def("select_instruction_set", [](const std::string& name) { select_kernels(name); });
#define STOKER_NAME(name) #name,
  module.attr("OPERATIONS") = std::vector<std::string>{STOKER_OPERATIONS(STOKER_NAME)};
#undef STOKER_NAME
}

}  // namespace stoker::bindings
