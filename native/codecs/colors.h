#pragma once

#include "codecs/codec.h"

namespace stoker::codecs {

// Gives a window of stored channels the request's colour. Alpha is dropped, and grey is BT.601's luma.
Pixels convert_color(const Pixels& pixels, const Request& request, const Allocate& allocate);

}  // namespace stoker::codecs
