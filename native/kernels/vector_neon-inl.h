// Eight floats in two NEON registers. vector_portable-inl.h defines what each function means.

struct Floats {
  float32x4_t low, high;
};

inline float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline Floats multiply_add(Floats a, Floats b, Floats c) {
  return {vfmaq_f32(c.low, a.low, b.low), vfmaq_f32(c.high, a.high, b.high)};
}
inline Floats broadcast(float value) { return {vdupq_n_f32(value), vdupq_n_f32(value)}; }

inline Floats reverse_lanes(Floats values) {
  // 0 1 2 3 -> 1 0 3 2 -> 3 2 1 0
  const float32x4_t low = vrev64q_f32(values.low), high = vrev64q_f32(values.high);
  return {vextq_f32(high, high, 2), vextq_f32(low, low, 2)};
}

inline Floats widen(uint8x8_t bytes) {
  const uint16x8_t words = vmovl_u8(bytes);
  return {vcvtq_f32_u32(vmovl_u16(vget_low_u16(words))), vcvtq_f32_u32(vmovl_high_u16(words))};
}

inline uint8x8_t narrow(Floats values) {
  return vqmovn_u16(vcombine_u16(vqmovn_u32(vcvtaq_u32_f32(values.low)), vqmovn_u32(vcvtaq_u32_f32(values.high))));
}

inline Floats load(const float* source) { return {vld1q_f32(source), vld1q_f32(source + 4)}; }
inline Floats load(const uint8_t* source) { return widen(vld1_u8(source)); }
inline Floats load(const Half* source) {
  const float16x8_t halves = vreinterpretq_f16_u16(vld1q_u16(&source->bits));
  return {vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)};
}

inline void store(float* target, Floats values) {
  vst1q_f32(target, values.low);
  vst1q_f32(target + 4, values.high);
}
inline void store(uint8_t* target, Floats values) { vst1_u8(target, narrow(values)); }

inline void store(Half* target, Floats values) {
  vst1q_u16(&target->bits, vreinterpretq_u16_f16(vcombine_f16(vcvt_f16_f32(values.low), vcvt_f16_f32(values.high))));
}

inline void load_rgb(const uint8_t* source, Floats (&channels)[3]) {
  const uint8x8x3_t bytes = vld3_u8(source);
  for (int c = 0; c < 3; ++c) channels[c] = widen(bytes.val[c]);
}

inline void store_rgb(uint8_t* target, const Floats (&channels)[3]) {
  vst3_u8(target, uint8x8x3_t{{narrow(channels[0]), narrow(channels[1]), narrow(channels[2])}});
}

inline void transpose(float32x4_t& a, float32x4_t& b, float32x4_t& c, float32x4_t& d) {
  // a0 c0 a1 c1 and b0 d0 b1 d1 -> a0 b0 c0 d0 and a1 b1 c1 d1
  const float32x4x2_t ac = vzipq_f32(a, c), bd = vzipq_f32(b, d);
  a = vzip1q_f32(ac.val[0], bd.val[0]);
  b = vzip2q_f32(ac.val[0], bd.val[0]);
  c = vzip1q_f32(ac.val[1], bd.val[1]);
  d = vzip2q_f32(ac.val[1], bd.val[1]);
}

inline void transpose(Floats (&rows)[8]) {
  for (int i = 0; i < 8; i += 4) {
    transpose(rows[i].low, rows[i + 1].low, rows[i + 2].low, rows[i + 3].low);
    transpose(rows[i].high, rows[i + 1].high, rows[i + 2].high, rows[i + 3].high);
  }
  for (int i = 0; i < 4; ++i) std::swap(rows[i].high, rows[i + 4].low);
}

inline void store_transposed(uint8_t* const* rows, int64_t column, const float* vectors) {
  // A de-interleaving load of four separates rows r and r + 4 from the others; unzipping then parts those two.
  uint8_t bytes[128];
  for (int i = 0; i < 16; ++i) store(bytes + 8 * i, load(vectors + 8 * i));
  const uint8x16x4_t left = vld4q_u8(bytes), right = vld4q_u8(bytes + 64);
  for (int r = 0; r < 4; ++r) {
    vst1q_u8(rows[r] + column, vuzp1q_u8(left.val[r], right.val[r]));
    vst1q_u8(rows[r + 4] + column, vuzp2q_u8(left.val[r], right.val[r]));
  }
}
