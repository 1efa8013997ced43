// What AVX-512 kernels share, beyond AVX2's eight floats.

#include "kernels/vector_avx2-inl.h"

// The mask of the first `count` lanes, for a count of 0 to 255.
inline uint64_t first_lanes(int64_t count) { return _bzhi_u64(~uint64_t(0), unsigned(count)); }

// These two touch only `count` bytes, of at most 64.
inline __m512i load_bytes(const void* source, int64_t count) {
  return _mm512_maskz_loadu_epi8(first_lanes(count), source);
}
inline void store_bytes(void* target, __m512i bytes, int64_t count) {
  _mm512_mask_storeu_epi8(target, first_lanes(count), bytes);
}
