#include "bindings/codecs.h"

#include "codecs/seek_index.h"

namespace stoker::bindings {
namespace {

nb::dict to_dict(const ContentStore::Counts& counts) {
  nb::dict result;
  result["hits"] = counts.hits, result["misses"] = counts.misses;
  result["entries"] = counts.entries, result["bytes"] = counts.bytes;
  return result;
}

}  // namespace

void bind_codecs(nb::module_& module) {
  module.def("start_seek_index", [](uint64_t budget, const nb::bytes& folder) {
    jpeg::set_process_seek_index(budget, std::string(folder.c_str(), folder.size()));
  });
  module.def("seek_index_counts", [] {
    const jpeg::SeekIndex* index = jpeg::process_seek_index();
    return to_dict(index ? index->counts() : ContentStore::Counts{});
  });
}

}  // namespace stoker::bindings
