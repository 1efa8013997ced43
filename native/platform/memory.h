// Zeroed pages straight from the operating system. Both mapping functions throw std::bad_alloc.
#pragma once

#include <cstddef>

namespace stoker::platform {

void* map_private(size_t size, bool prefer_huge_pages);
// Shared with processes that are forked later. A page takes memory only once it is written.
void* map_shared(size_t size);
void unmap(void* memory, size_t size);

}  // namespace stoker::platform
