// clang-format off
#include "kernels/convolution.h"
#include "kernels/isa_begin.h"
// clang-format on

template <int kVectors, class T>
inline void store_vectors(T* output, const Floats (&sums)[kVectors]) {
#if defined(STOKER_TARGET_AVX2)
  if constexpr (std::is_same_v<T, uint8_t> && kVectors % 4 == 0) {
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    for (int v = 0; v < kVectors; v += 4) {
      const __m256i bytes = pack_bytes(sums[v], sums[v + 1], sums[v + 2], sums[v + 3]);
      _mm256_storeu_si256((__m256i*)(output + 8 * v), _mm256_permutevar8x32_epi32(bytes, order));
    }
    return;
  }
#endif
  for (int v = 0; v < kVectors; ++v) store(output + 8 * v, sums[v]);
}

template <int kVectors, class T>
inline void weigh_block(T* output, const float* const* runs, const float* weights, int64_t taps, int64_t at) {
  Floats sums[kVectors];
  for (Floats& sum : sums) sum = broadcast(0);
  for (int64_t k = 0; k < taps; ++k) {
    const Floats weight = broadcast(weights[k]);
    const float* run = runs[k] + at;
    for (int v = 0; v < kVectors; ++v) sums[v] = multiply_add(load(run + 8 * v), weight, sums[v]);
  }
  store_vectors(output + at, sums);
}

// The last block overlaps the one before it, so as not to pass the end.
template <class T>
void weigh_into(T* output, const float* const* runs, const float* weights, int64_t taps, int64_t count) {
  if (count >= 64) {
    for (int64_t at = 0; at < count; at += 64) weigh_block<8>(output, runs, weights, taps, std::min(at, count - 64));
  } else if (count >= 8) {
    for (int64_t at = 0; at < count; at += 8) weigh_block<1>(output, runs, weights, taps, std::min(at, count - 8));
  } else {
    for (int64_t at = 0; at < count; ++at) {
      float sum = 0;
      for (int64_t k = 0; k < taps; ++k) sum = multiply_add(runs[k][at], weights[k], sum);
      output[at] = saturate<T>(sum);
    }
  }
}

void weigh(void* output, DType dtype, const float* const* runs, const float* weights, int64_t taps, int64_t count) {
  if (dtype == DType::u8) return weigh_into(static_cast<uint8_t*>(output), runs, weights, taps, count);
  weigh_into(static_cast<float*>(output), runs, weights, taps, count);
}

STOKER_KERNEL_TABLE(ConvolutionKernels, convolution_kernels, weigh);

#include "kernels/isa_end.h"
