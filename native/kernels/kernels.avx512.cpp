// Conversions between bytes and floats, and maps of three channels. The results are those of the AVX2 kernels.

// clang-format off
#include "kernels/kernels.h"

namespace stoker::avx2 { extern const Kernels kernels_table; }

#include "kernels/isa_begin.h"
// clang-format on

constexpr const Kernels& kNarrow = avx2::kernels_table;

bool bytes_to_floats(void* output, const void* input, const void*, int64_t count) {
  auto* floats = static_cast<float*>(output);
  const auto* bytes = static_cast<const uint8_t*>(input);
  int64_t i = 0;
  for (; i + 64 <= count; i += 64) {
    prefetch_ahead<64>(bytes + i), prefetch_ahead<256>(floats + i);
    for (int v = 0; v < 64; v += 16)
      _mm512_storeu_ps(floats + i + v,
                       _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i*)(bytes + i + v)))));
  }
  for (; i < count; i += 16) {
    const auto lanes = __mmask16(first_lanes(count - i));
    _mm512_mask_storeu_ps(floats + i, lanes,
                          _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(lanes, bytes + i))));
  }
  return true;
}

bool floats_to_bytes(void* output, const void* input, const void*, int64_t count) {
  auto* bytes = static_cast<uint8_t*>(output);
  const auto* floats = static_cast<const float*>(input);
  int64_t i = 0;
  for (; i + 64 <= count; i += 64) {
    prefetch_ahead<256>(floats + i), prefetch_ahead<64>(bytes + i);
    const auto part = [&](int v) { return round_for_bytes(_mm512_loadu_ps(floats + i + 16 * v)); };
    _mm512_storeu_si512(bytes + i, join_bytes(part(0), part(1), part(2), part(3)));
  }
  for (; i < count; i += 16) {
    const auto lanes = __mmask16(first_lanes(count - i));
    const __m512i levels = round_for_bytes(_mm512_maskz_loadu_ps(lanes, floats + i));
    _mm_mask_storeu_epi8(bytes + i, lanes, _mm512_castsi512_si128(join_bytes(levels, levels, levels, levels)));
  }
  return true;
}

Elementwise find_elementwise(Operation operation, DType operand, DType result) {
  if (operation == Operation::convert_ || operation == Operation::saturate_) {
    if (operand == DType::u8 && result == DType::f32) return bytes_to_floats;
    if (operand == DType::f32 && result == DType::u8) return floats_to_bytes;
  }
  return kNarrow.elementwise(operation, operand, result);
}

void split_row(float* const* planes, const uint8_t* pixels, bool mirrored, const float* scale, const float* bias,
               int64_t width) {
  if (width < 16) return kNarrow.split_rgb(planes, pixels, mirrored, scale, bias, width);
  float* const rows[3] = {planes[0], planes[1], planes[2]};
  const __m512i red =
      mirrored ? make_order([](int i) { return 45 - i / 4 * 3; }) : make_order([](int i) { return i / 4 * 3; });
  __m512 scales[3], biases[3];
  for (int c = 0; c < 3; ++c) scales[c] = _mm512_set1_ps(scale[c]), biases[c] = _mm512_set1_ps(bias[c]);
  for (int64_t next = 0; next < width; next += 16) {
    const int64_t x = std::min(next, width - 16);
    const __m512i bytes = load_bytes(mirrored ? pixels - 3 * (x + 15) : pixels + 3 * x, 48);
    for (int c = 0; c < 3; ++c) {
      prefetch_ahead<64>(rows[c] + x);
      const __m512 levels = pick_floats(bytes, _mm512_add_epi32(red, _mm512_set1_epi32(c)));
      _mm512_storeu_ps(rows[c] + x, _mm512_fmadd_ps(levels, scales[c], biases[c]));
    }
  }
}

// With `kMixes` of 1 and `kOutputs` of 3, the three rows are equal, as they are for grey.
template <int kMixes, int kOutputs>
void mix_run(uint8_t* output, const uint8_t* input, const float* matrix, int64_t count) {
  __m512 weights[kMixes][4];
  // With a half in the offset, truncating rounds.
  for (int i = 0; i < 4 * kMixes; ++i) weights[i / 4][i % 4] = _mm512_set1_ps(matrix[i] + (i % 4 == 3 ? 0.5f : 0.0f));
  const auto mix = [&](__m512i bytes) {
    __m512 channels[3];
    __m512i levels[kMixes];
    split_rgb(bytes, channels);
    for (int row = 0; row < kMixes; ++row) {
      __m512 sum = weights[row][3];
      for (int c = 0; c < 3; ++c) sum = _mm512_fmadd_ps(channels[c], weights[row][c], sum);
      levels[row] = _mm512_cvttps_epi32(sum);
    }
    if constexpr (kOutputs == 1) return join_bytes(levels[0], levels[0], levels[0], levels[0]);
    return join_rgb(levels[0], levels[kMixes / 2], levels[kMixes - 1]);
  };
  // What a store writes beyond its pixels, the next one overwrites.
  for (; count >= 22; count -= 16, input += 48, output += 16 * kOutputs) {
    prefetch_ahead<48>(input), prefetch_ahead<16 * kOutputs>(output);
    const __m512i bytes = mix(_mm512_loadu_si512(input));
    if (kOutputs == 1) _mm_storeu_si128((__m128i*)output, _mm512_castsi512_si128(bytes));
    if (kOutputs == 3) _mm512_storeu_si512(output, bytes);
  }
  for (; count > 0; count -= 16, input += 48, output += 16 * kOutputs) {
    const int64_t pixels = std::min<int64_t>(count, 16);
    store_bytes(output, mix(load_bytes(input, 3 * pixels)), kOutputs * pixels);
  }
}

void mix_rgb(uint8_t* output, const uint8_t* input, const float* matrix, int outputs, int64_t count) {
  // Packing does all the clamping only if the sums fit 32 bits.
  if (!std::all_of(matrix, matrix + 4 * outputs, [](float weight) { return std::fabs(weight) < 0x1p20f; }))
    return kNarrow.mix_rgb(output, input, matrix, outputs, count);
  if (outputs == 1) return mix_run<1, 1>(output, input, matrix, count);
  (std::equal(matrix, matrix + 8, matrix + 4) ? mix_run<1, 3> : mix_run<3, 3>)(output, input, matrix, count);
}

STOKER_OVERRIDE_KERNELS(Kernels, kernels, table.instruction_set = InstructionSet::avx512, table.name = STOKER_ISA_NAME,
                        table.elementwise = find_elementwise, table.split_rgb = split_row, table.mix_rgb = mix_rgb)

#include "kernels/isa_end.h"
