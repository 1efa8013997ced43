#include "codecs/webp/webp.h"

namespace stoker::webp {

const codecs::Codec kCodec{codecs::Format::webp, [](std::span<const uint8_t>) { return false; }, nullptr, nullptr};

}  // namespace stoker::webp
