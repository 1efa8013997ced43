#pragma once

#include "codecs/codec.h"

namespace stoker::webp {

extern const codecs::Codec kCodec;

}  // namespace stoker::webp
