// Element-wise operations, as plain loops that the compiler vectorizes. Integer arithmetic wraps.

template <class T>
constexpr bool kIsFloat = std::is_floating_point_v<T>;
template <class T>
constexpr bool kIsInteger = std::is_integral_v<T> && !std::is_same_v<T, bool>;

// Wide and unsigned, so that neither promotion to int nor overflow is undefined.
template <class T>
using Wrapping = std::conditional_t<kIsFloat<T>, T, std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>;

template <class T>
T integer_power(T base, T exponent) {
  if constexpr (std::is_signed_v<T>) {
    if (exponent < 0) return base == 1 ? 1 : base == -1 ? (exponent & 1 ? -1 : 1) : 0;
  }
  Wrapping<T> result = 1, square = base;
  for (; exponent; exponent >>= 1, square *= square)
    if (exponent & 1) result *= square;
  return T(result);
}

// Returns nothing where the operation is not defined for the type.
template <Operation op, class T>
inline auto apply(T a, T b) {
  using enum Operation;
  using W = Wrapping<T>;
  constexpr W kBits = 8 * sizeof(T);
  // clang-format off
  if constexpr (op == add_) return T(W(a) + W(b));
  else if constexpr (op == subtract_) return T(W(a) - W(b));
  else if constexpr (op == multiply_ && std::is_same_v<T, bool>) return T(a & b);
  else if constexpr (op == multiply_) return T(W(a) * W(b));
  else if constexpr (op == minimum_) return b < a ? b : a;
  else if constexpr (op == maximum_) return a < b ? b : a;
  else if constexpr (op == equal_) return a == b;
  else if constexpr (op == not_equal_) return a != b;
  else if constexpr (op == less_) return a < b;
  else if constexpr (op == less_equal_) return a <= b;
  else if constexpr (kIsFloat<T>) {
    if constexpr (op == divide_) return a / b;
    else if constexpr (op == remainder_) return std::fmod(a, b);
    else if constexpr (op == power_) return std::pow(a, b);
    else if constexpr (op == atan2_) return std::atan2(a, b);
    else if constexpr (op == negate_) return -a;
    else if constexpr (op == absolute_) return std::fabs(a);
#define STOKER_FUNCTION(name) else if constexpr (op == name##_) return std::name(a);
    STOKER_FLOAT_FUNCTIONS(STOKER_FUNCTION)
#undef STOKER_FUNCTION
  }
  else if constexpr (op == bit_and_) return T(a & b);
  else if constexpr (op == bit_or_) return T(a | b);
  else if constexpr (op == bit_xor_) return T(a ^ b);
  else if constexpr (kIsInteger<T>) {
    // The most negative value divided by -1 traps.
    [[maybe_unused]] const bool by_minus_one = std::is_signed_v<T> && b == T(-1);
    if constexpr (op == divide_) return T(by_minus_one ? 0 - W(a) : W(a / b));
    else if constexpr (op == remainder_) return T(by_minus_one ? 0 : a % b);
    else if constexpr (op == power_) return integer_power(a, b);
    else if constexpr (op == shift_left_) return T(W(b) < kBits ? W(a) << b : 0);
    else if constexpr (op == shift_right_) return T(W(b) < kBits ? a >> b : a >> (kBits - 1) >> 1);
    else if constexpr (op == negate_) return T(0 - W(a));
    else if constexpr (op == absolute_) return T(std::cmp_less(a, 0) ? 0 - W(a) : W(a));
  }
  // clang-format on
}

template <Operation op, class T>
bool operation_loop(void* output, const void* left, const void* right, int64_t count) {
  auto* __restrict result = static_cast<decltype(apply<op>(T{}, T{}))*>(output);
  const T *a = static_cast<const T*>(left), *b = static_cast<const T*>(right);
  if constexpr (kIsInteger<T> && (op == Operation::divide_ || op == Operation::remainder_)) {
    for (int64_t i = 0; i < count; ++i)
      if (b[i] == 0) return false;
  }
  for (int64_t i = 0; i < count; ++i) result[i] = apply<op>(a[i], b[i]);
  return true;
}

// The lowest power's coefficient comes first. Nothing is fused, so that all instruction sets agree.
template <size_t kCount>
inline float sum_powers(float x, const float (&coefficients)[kCount]) {
  float sum = coefficients[kCount - 1];
  for (size_t k = kCount - 1; k-- > 0;) sum = sum * x + coefficients[k];
  return sum;
}

// 2^(b log2 a) by polynomials, for a positive normal `a` and a result well within float's range. Otherwise it is NaN.
inline float estimate_power(float a, float b) {
  constexpr uint32_t kRootOfHalf = 0x3f3504f3;
  constexpr float kRounder = 0x1.8p23f;  // adding it leaves the nearest whole number in the lowest bits
  const uint32_t bits = __builtin_bit_cast(uint32_t, a) - kRootOfHalf;
  const float t = __builtin_bit_cast(float, (bits & 0x7fffff) + kRootOfHalf) - 1;
  const float log =
      b * (float(int32_t(bits) >> 23) + t * sum_powers(t, {1.4426966f, -0.7213602f, 0.4806131f, -0.35952446f,
                                                           0.29611957f, -0.26796386f, 0.16818659f}));
  const float shifted = log + kRounder, rest = log - (shifted - kRounder);
  const float factor = 1 + rest * sum_powers(rest, {0.6931471f, 0.2402235f, 0.05550518f, 0.009666368f, 0.0013337515f});
  const uint32_t power = __builtin_bit_cast(uint32_t, factor) + (__builtin_bit_cast(uint32_t, shifted) << 23);
  const bool is_plain = (a >= 0x1p-126f) & (a < 0x1p127f) & (__builtin_fabsf(log) < 125);
  return is_plain ? __builtin_bit_cast(float, power) : __builtin_nanf("");
}

// Like power, for float32 only, and within a few millionths for pixels' levels and exponents.
bool quick_power_loop(void* output, const void* left, const void* right, int64_t count) {
  float* __restrict result = static_cast<float*>(output);
  const float *a = static_cast<const float*>(left), *b = static_cast<const float*>(right);
  int32_t has_gaps = 0;
  for (int64_t i = 0; i < count; ++i) {
    const float estimate = estimate_power(a[i], b[i]), power = (a[i] == 0) & (b[i] > 0) ? 0 : estimate;
    result[i] = power, has_gaps |= power != power;
  }
  for (int64_t i = 0; has_gaps && i < count; ++i)
    if (result[i] != result[i]) result[i] = std::pow(a[i], b[i]);
  return true;
}

template <class T>
constexpr bool kHasVectorForm = std::is_same_v<T, uint8_t> || std::is_same_v<T, float> || std::is_same_v<T, Half>;

template <class To, class From>
inline void convert_32(To* result, const From* values) {
#if defined(STOKER_TARGET_AVX2)
  if constexpr (std::is_same_v<To, uint8_t>) {
    const __m256i bytes = pack_bytes(load(values), load(values + 8), load(values + 16), load(values + 24));
    return _mm256_storeu_si256((__m256i*)result,
                               _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }
#endif
  for (int v = 0; v < 32; v += 8) store(result + v, load(values + v));
}

template <class To, class From, bool wraps>
bool conversion_loop(void* output, const void* input, const void*, int64_t count) {
  To* __restrict result = static_cast<To*>(output);
  const From* values = static_cast<const From*>(input);
  int64_t i = 0;
  if constexpr (kHasVectorForm<To> && kHasVectorForm<From> && !std::is_same_v<To, From>) {
    for (; i + 64 <= count; i += 64) {
      prefetch_ahead<64 * sizeof(From)>(values + i), prefetch_ahead<64 * sizeof(To)>(result + i);
      for (int v = 0; v < 64; v += 32) convert_32(result + i + v, values + i + v);
    }
    for (; i + 8 <= count; i += 8) store(result + i, load(values + i));
  }
  for (; i < count; ++i) {
    if constexpr (wraps) {
      result[i] = To(values[i]);
    } else {
      result[i] = saturate<To>(values[i]);
    }
  }
  return true;
}

template <class From>
struct FindConversion {
  bool wraps;

  template <class To>
  Elementwise operator()(To) const {
    if constexpr (kIsInteger<To> && kIsInteger<From>) {
      if (wraps) return conversion_loop<To, From, true>;
    }
    return conversion_loop<To, From, false>;
  }
};

struct FindOperation {
  Operation operation;
  DType result;

  template <Operation op, class T>
  Elementwise find() const {
    if constexpr (op == Operation::convert_ || op == Operation::saturate_) {
      // The compiler does not vectorize a loop over bool, whose bytes are 0 or 1 too.
      using From = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
      return visit_type(result, FindConversion<From>{op == Operation::convert_});
    } else if constexpr (op == Operation::quick_power_) {
      return std::is_same_v<T, float> ? quick_power_loop : nullptr;
    } else if constexpr (std::is_same_v<T, Half>) {
      return nullptr;
    } else if constexpr (std::is_void_v<decltype(apply<op>(T{}, T{}))>) {
      return nullptr;
    } else {
      return operation_loop<op, T>;
    }
  }

  template <class T>
  Elementwise operator()(T) const {
    switch (operation) {
#define STOKER_CASE(name)  \
  case Operation::name##_: \
    return find<Operation::name##_, T>();
      STOKER_OPERATIONS(STOKER_CASE)
#undef STOKER_CASE
    }
    return nullptr;
  }
};

Elementwise find_elementwise(Operation operation, DType operand, DType result) {
  return visit_type(operand, FindOperation{operation, result});
}
