// Conversions of single values. The vector code gives the same bits.

// Adding the float just below one half and truncating rounds halves away from zero, and nothing below a half up.
constexpr float kAlmostHalf = 0.49999997f;

inline float half_to_float(Half half) {
  const uint32_t sign = uint32_t(half.bits & 0x8000) << 16, magnitude = half.bits & 0x7fff;
  const uint32_t quiet = magnitude > 0x7c00 ? 0x400000 : 0;  // as the processors' conversions make any not-a-number
  // Scaling by 2^112 moves the exponent's bias from 15 to 127, for subnormals too.
  const uint32_t bits = magnitude >= 0x7c00 ? 0x7f800000 | quiet | magnitude << 13
                                            : std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude << 13) * 0x1p112f);
  return std::bit_cast<float>(sign | bits);
}

// Rounds to even. What is too large becomes infinite.
inline Half float_to_half(float value) {
  const auto sign = uint16_t(std::bit_cast<uint32_t>(value) >> 16 & 0x8000);
  if (value != value) return {uint16_t(sign | 0x7e00 | (std::bit_cast<uint32_t>(value) >> 13 & 0x3ff))};
  const float magnitude = std::min(std::fabs(value), 0x1p16f);  // which has the exponent of a half's infinity
  // Floats near 0.5 are spaced as subnormal halves are, so the addition does the rounding.
  if (magnitude < 0x1p-14f) return {uint16_t(sign | (std::bit_cast<uint32_t>(magnitude + 0.5f) & 0x7ff))};
  const uint32_t bits = std::bit_cast<uint32_t>(magnitude) - (112u << 23);
  return {uint16_t(sign | (bits + 0xfff + (bits >> 13 & 1)) >> 13)};
}

// Rounds half away from zero and clamps to the range of `To`. Not-a-number becomes the integer 0.
template <class To, class From>
inline To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, Half>) {
    return saturate<To>(half_to_float(value));
  } else if constexpr (std::is_same_v<To, Half>) {
    return float_to_half(float(value));
  } else if constexpr (std::is_same_v<To, bool> || std::is_same_v<From, bool> || std::is_floating_point_v<To>) {
    return To(value);
  } else if constexpr (std::is_integral_v<From>) {
    if (std::cmp_less(value, Limits::min())) return Limits::min();
    return std::cmp_greater(value, Limits::max()) ? Limits::max() : To(value);
  } else if constexpr (std::is_same_v<From, float> && sizeof(To) <= 2) {
    float clamped = value == value ? value : 0.0f;
    clamped = clamped > float(Limits::min()) ? clamped : float(Limits::min());
    clamped = clamped < float(Limits::max()) ? clamped : float(Limits::max());
    return To(int32_t(clamped + std::copysign(kAlmostHalf, clamped)));
  } else {
    const double rounded = std::round(double(value));
    if (rounded != rounded) return 0;
    if (rounded <= double(Limits::min())) return Limits::min();
    return rounded >= double(Limits::max()) ? Limits::max() : To(rounded);
  }
}
