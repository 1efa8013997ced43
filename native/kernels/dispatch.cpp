#include <atomic>
#include <stdexcept>
#include <string>

#include "kernels/kernels.h"
#include "platform/cpu.h"

namespace stoker {

// clang-format off
namespace portable { extern const Kernels kernels_table; }
namespace avx2 { extern const Kernels kernels_table; }
namespace avx512 { const Kernels& kernels_table(); }
namespace neon { extern const Kernels kernels_table; }
// clang-format on

namespace {
std::atomic<const Kernels*> selected{nullptr};
}

const std::vector<const Kernels*>& supported_kernels() {
  static const std::vector<const Kernels*> supported = [] {
    std::vector<const Kernels*> found;
#if defined(__x86_64__)
    if (platform::has_avx512()) found.push_back(&avx512::kernels_table());
    if (platform::has_avx2()) found.push_back(&avx2::kernels_table);
#elif defined(__aarch64__)
    found.push_back(&neon::kernels_table);
#endif
    found.push_back(&portable::kernels_table);
    return found;
  }();
  return supported;
}

const Kernels& kernels() {
  const Kernels* chosen = selected.load(std::memory_order_relaxed);
  return chosen ? *chosen : *supported_kernels().front();
}

void select_kernels(std::string_view name) {
  std::string names;
  for (const Kernels* candidate : supported_kernels()) {
    if (name == candidate->name) return selected.store(candidate);
    names += std::string(names.empty() ? "" : ", ") + candidate->name;
  }
  throw std::invalid_argument("this processor runs the instruction sets " + names + ", not " + std::string(name));
}

}  // namespace stoker
