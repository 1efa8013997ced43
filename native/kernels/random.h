// Random numbers in bulk.
#pragma once

#include "kernels/kernels.h"
#include "kernels/philox.h"

namespace stoker {

struct RandomKernels {
  // The four Philox words of each of `blocks` counters, whose first word counts up from that of `counter`.
  void (*words)(uint32_t* output, uint64_t key, RandomWords counter, int64_t blocks);

  // The top 24 bits of each word, as a fraction.
  void (*uniform)(float* output, const uint32_t* words, int64_t count);

  // Box and Muller's transform: each pair of words gives a radius and an angle, and so two standard normal numbers.
  void (*normal)(float* output, const uint32_t* words, int64_t pairs);

  // The same with one word for each pair, and shorter polynomials. Integers are rounded towards zero, and within 2^14.
  void (*quick_normal)(float* output, const uint32_t* words, float mean, float stddev, int64_t pairs);
  void (*quick_whole_normal)(int16_t* output, const uint32_t* words, float mean, float stddev, int64_t pairs);

  // Poisson counts: by inversion of `uniforms` for small rates, and of `normals` for large ones. A rate that is not
  // positive gives 0.
  void (*poisson)(float* output, const float* rates, const float* uniforms, const float* normals, int64_t count);
};

STOKER_DECLARE_KERNELS(RandomKernels, random_kernels)

}  // namespace stoker
