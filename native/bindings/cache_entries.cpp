// Each call serves a whole batch, since every wait for the GIL could cost more than a file.

#include "runtime/cache_entries.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/arrays.h"
#include "bindings/files.h"

namespace stoker::bindings {
namespace {

using ReadRequest = std::tuple<nb::bytes, int64_t, int64_t>;
using WriteRequest = std::tuple<nb::bytes, int64_t, std::string, double, int64_t, int64_t, size_t, bool>;

nb::list read_cache_entries(const std::vector<ReadRequest>& requests, double oldest_check) {
  constexpr int64_t kIdleTicks = 8, kMaxPooledBytes = 8 << 20;
  // Other threads reach a pool only under the GIL, so a fork never inherits its lock held.
  thread_local const auto pool = std::make_shared<BufferPool>(kIdleTicks);
  std::vector<std::string> paths;
  for (const auto& request : requests) paths.emplace_back(std::get<0>(request).c_str());
  std::vector<std::optional<cache_entries::Found>> found(requests.size());
  std::vector<Buffer> buffers(requests.size());
  {
    const nb::gil_scoped_release released;
    pool->tick();
    for (size_t i = 0; i < requests.size(); ++i) {
      const auto& [path, start, end] = requests[i];
      found[i] = cache_entries::read(paths[i], start, end, oldest_check, [&](int64_t size) {
        buffers[i] = size <= kMaxPooledBytes ? pool->acquire(std::max<int64_t>(size, 1))
                                             : Buffer(new char[size], std::default_delete<char[]>());
        return reinterpret_cast<uint8_t*>(buffers[i].get());
      });
    }
  }
  nb::list results;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (!found[i]) {
      results.append(nb::none());
      continue;
    }
    const auto& [object, last_use, bytes] = *found[i];
    const nb::object memory =
        bytes ? nb::cast(Memory{reinterpret_cast<char*>(bytes->data()), std::ssize(*bytes), buffers[i], {}})
              : nb::none();
    results.append(nb::make_tuple(memory, object.size, object.version, object.checked, last_use));
  }
  return results;
}

auto write_cache_entries(const std::vector<WriteRequest>& requests, double oldest_check) {
  std::vector<std::string> paths;
  for (const auto& request : requests) paths.emplace_back(std::get<0>(request).c_str());
  std::vector<std::tuple<int64_t, int64_t, int>> results;
  const nb::gil_scoped_release released;
  for (size_t i = 0; i < requests.size(); ++i) {
    const auto& [path, size, version, checked, start, address, length, may_grow] = requests[i];
    const std::span bytes(reinterpret_cast<const uint8_t*>(address), length);
    const auto written = cache_entries::write(paths[i], {size, version, checked}, start, bytes, oldest_check, may_grow);
    results.emplace_back(written.added, written.freed, written.error);
  }
  return results;
}

}  // namespace

void bind_cache_entries(nb::module_& module) {
  module.attr("CACHE_BLOCK_BYTES") = cache_entries::kBlockBytes;
  module.def("read_cache_entries", read_cache_entries);
  module.def("write_cache_entries", write_cache_entries);
}

}  // namespace stoker::bindings
