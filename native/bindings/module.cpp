// src/stoker/_native.pyi describes these functions.

#include <nanobind/nanobind.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "bindings/arrays.h"
#include "codecs/jpeg.h"
#include "kernels/kernels.h"
#include "primitives/philox.h"
#include "runtime/file_read.h"
#include "runtime/program.h"

namespace stoker::bindings {
namespace {

// How long Ctrl-C, or closing the pipeline, can go unnoticed.
constexpr std::chrono::milliseconds kPollInterval{50};
constexpr int64_t kBatchPatience = 8;

// One pipeline's threads and memory.
struct Workers {
  explicit Workers(int count) : threads(count ? std::make_unique<ThreadPool>(count) : nullptr) {}
  ~Workers() {
    // A forked child has none of the threads to join.
    if (getpid() != process) (void)threads.release();
  }

  std::unique_ptr<ThreadPool> threads;
  std::shared_ptr<BufferPool> pool = std::make_shared<BufferPool>(kBatchPatience);
  const pid_t process = getpid();
};

// Runs a job to its end without the GIL, and returns its failures. `poll` raises to abandon it.
nb::list finish(Job& job, Workers& workers, nb::handle priority, nb::handle poll) {
  if (priority.is_none() || !workers.threads) {
    const nb::gil_scoped_release released;
    job.run_on_this_thread();
  } else {
    ThreadPool& threads = *workers.threads;
    const auto wait = [&] {
      const nb::gil_scoped_release released;
      return threads.wait(job, kPollInterval);
    };
    threads.submit(job, nb::cast<int64_t>(priority));
    try {
      while (!wait()) poll();
    } catch (...) {
      threads.withdraw(job);
      throw;
    }
  }
  nb::list failures;
  for (const auto& [row, step, cause] : job.failures()) {
    // A user's operator may write any bytes.
    const nb::object text = nb::steal(PyUnicode_DecodeUTF8(cause.data(), std::ssize(cause), "backslashreplace"));
    failures.append(nb::make_tuple(row, step, text));
  }
  return failures;
}

struct BoundProgram {
  explicit BoundProgram(const nb::list& constants) : program(arrays.columns(constants, 1)) {}

  BorrowedArrays arrays;
  Program program;
};

nb::tuple run_program(Workers& workers, const BoundProgram& bound, int64_t rows, nb::handle wanted,
                      const nb::list& columns, nb::handle priority, nb::handle poll) {
  BorrowedArrays arrays;
  Launch launch(bound.program, rows, arrays.column(wanted, rows), arrays.columns(columns, rows), *workers.pool);
  const nb::list failures = finish(launch, workers, priority, poll);
  nb::list outputs;
  for (const Launch::Output& output : launch.outputs)
    outputs.append(
        nb::make_tuple(Memory{output.memory.get(), output.offsets.back(), output.memory, {}}, to_bytes(output.shapes)));
  return nb::make_tuple(outputs, failures);
}

// For arrays that Python fills. The GIL is held throughout, so a fork never inherits this pool locked by a taker.
Memory allocate(int64_t size) {
  constexpr int64_t kPatience = 4096;  // allocations
  static const auto pool = std::make_shared<BufferPool>(kPatience);
  pool->tick();
  const Buffer buffer = pool->take(std::max<int64_t>(size, 0));
  return {buffer.get(), size, buffer, {}};
}

struct FileContents {
  std::vector<Buffer> buffers;
};

nb::tuple read_files(Workers& workers, const nb::bytes& root, nb::handle names, nb::handle starts, nb::handle ends,
                     nb::handle priority, nb::handle poll) {
  BorrowedArrays arrays;
  const int64_t rows = nb::len(starts), total = nb::len(names);
  const char* text = arrays.column(names, total).first.data;
  const Column start_of = arrays.column(starts, rows), end_of = arrays.column(ends, rows);
  std::vector<std::string> paths;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t start = start_of[row].integer(), end = end_of[row].integer();
    expect(0 <= start && start <= end && end <= total, "a name inside the index");
    const std::string name(text + start, end - start);
    paths.push_back(name.starts_with('/') ? name : std::string(root.c_str(), root.size()) + name);
  }
  FileRead job(std::move(paths), workers.pool);
  const nb::list failures = finish(job, workers, priority, poll);
  std::vector<int64_t> addresses;
  for (const Buffer& buffer : job.contents) addresses.push_back(reinterpret_cast<int64_t>(buffer.get()));
  return nb::make_tuple(FileContents{std::move(job.contents)}, to_bytes(addresses), to_bytes(job.sizes), failures);
}

nb::tuple read_jpeg_headers(nb::handle addresses, nb::handle sizes) {
  BorrowedArrays arrays;
  const int64_t rows = nb::len(addresses);
  const Column address_of = arrays.column(addresses, rows), size_of = arrays.column(sizes, rows);
  std::vector<int64_t> headers;
  nb::list failures;
  for (int64_t row = 0; row < rows; ++row) {
    jpeg::Header header{};
    try {
      const auto* bytes = reinterpret_cast<const uint8_t*>(address_of[row].integer());
      header = jpeg::read_header({bytes, size_t(size_of[row].integer())}).value_or(header);
    } catch (const SampleError& error) {
      failures.append(nb::make_tuple(row, error.what()));
    }
    headers.insert(headers.end(), {header.height, header.width, header.channels, header.orientation});
  }
  return nb::make_tuple(to_bytes(headers), failures);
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
    for (int64_t& index : result) index = int64_t(permuted(key, index, count));
  }
  return to_bytes(result);
}

}  // namespace

NB_MODULE(_native, module) {
  // A daemon thread may hold a batch when the interpreter exits.
  nb::set_leak_warnings(false);

  static PyType_Slot memory_slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(Memory::expose)}, {0, nullptr}};
  nb::class_<Memory>(module, "Memory", nb::type_slots(memory_slots))
      .def("__init__", [](Memory* self, int64_t address, int64_t size, nb::object owner) {
        new (self) Memory{reinterpret_cast<char*>(address), size, {}, std::move(owner)};
      });
  nb::class_<FileContents>(module, "FileContents");

  nb::class_<BoundProgram>(module, "Program")
      .def(nb::init<const nb::list&>())
      .def("add", [](BoundProgram& self, const std::string& primitive, int dtype, std::vector<int> shape,
                     std::vector<int> inputs, std::vector<int> parameters,
                     int guard) { self.program.add(primitive, DType(dtype), shape, inputs, parameters, guard); })
      .def("set_outputs", [](BoundProgram& self, std::vector<int> tensors) { self.program.set_outputs(tensors); });

  using namespace nb::literals;
  nb::class_<Workers>(module, "Workers")
      .def(nb::init<int>())
      .def("tick", [](Workers& self) { self.pool->tick(); })
      .def("run", run_program, "program"_a, "rows"_a, "wanted"_a, "columns"_a, "priority"_a.none(), "poll"_a)
      .def("read_files", read_files, "root"_a, "names"_a, "starts"_a, "ends"_a, "priority"_a.none(), "poll"_a);

  module.def("allocate", allocate);
  module.def("address_of", [](nb::handle array) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDED_RO)) throw nb::python_error();
    const auto address = reinterpret_cast<int64_t>(buffer.buf);
    PyBuffer_Release(&buffer);
    return address;
  });
  module.def("read_jpeg_headers", read_jpeg_headers);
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
