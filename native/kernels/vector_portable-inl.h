// Eight floats in plain C++. This header also defines what the other vector headers' functions mean.

struct Floats {
  float lane[8];
};

template <class Function>
inline Floats by_lane(Function function) {
  Floats result;
  for (int i = 0; i < 8; ++i) result.lane[i] = function(i);
  return result;
}

// Fused or not, the scalar and the vector form of one instruction set agree.
inline float multiply_add(float a, float b, float c) { return a * b + c; }
inline Floats multiply_add(Floats a, Floats b, Floats c) {
  return by_lane([&](int i) { return multiply_add(a.lane[i], b.lane[i], c.lane[i]); });
}

inline Floats broadcast(float value) {
  return by_lane([&](int) { return value; });
}
inline Floats reverse_lanes(Floats values) {
  return by_lane([&](int i) { return values.lane[7 - i]; });
}

template <class T>
inline Floats load(const T* source) {
  return by_lane([&](int i) { return saturate<float>(source[i]); });
}

template <class T>
inline void store(T* target, Floats values) {
  for (int i = 0; i < 8; ++i) target[i] = saturate<T>(values.lane[i]);
}

// Eight pixels of three interleaved channels.
inline void load_rgb(const uint8_t* source, Floats (&channels)[3]) {
  for (int c = 0; c < 3; ++c) channels[c] = by_lane([&](int i) { return float(source[3 * i + c]); });
}

inline void store_rgb(uint8_t* target, const Floats (&channels)[3]) {
  for (int i = 0; i < 24; ++i) target[i] = saturate<uint8_t>(channels[i % 3].lane[i / 3]);
}

// Lane j of vector i becomes lane i of vector j.
inline void transpose(Floats (&rows)[8]) {
  for (int i = 0; i < 8; ++i)
    for (int j = 0; j < i; ++j) std::swap(rows[i].lane[j], rows[j].lane[i]);
}

// Sixteen vectors of eight floats: lane r of vector i goes to rows[r][column + i].
inline void store_transposed(uint8_t* const* rows, int64_t column, const float* vectors) {
  for (int r = 0; r < 8; ++r)
    for (int i = 0; i < 16; ++i) rows[r][column + i] = saturate<uint8_t>(vectors[8 * i + r]);
}
