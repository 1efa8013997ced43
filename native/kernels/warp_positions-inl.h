// Finds a run's positions, and moves them to where they read.

void project(Positions& __restrict positions, const double* m, int64_t x, int64_t y, int count) {
  const auto first = [&](int row) {
    return float(m[3 * row] * double(x) + m[3 * row + 1] * double(y) + m[3 * row + 2]);
  };
  const float x0 = first(0), y0 = first(1), w0 = first(2), dx = float(m[0]), dy = float(m[3]), dw = float(m[6]);
  count = in_groups(count);
  if (dw == 0 && w0 == 1) {
    for (int i = 0; i < count; ++i) {
      positions.x[i] = x0 + dx * float(i);
      positions.y[i] = y0 + dy * float(i);
    }
    return;
  }
  for (int i = 0; i < count; ++i) {
    const float w = w0 + dw * float(i);
    positions.x[i] = (x0 + dx * float(i)) / w;
    positions.y[i] = (y0 + dy * float(i)) / w;
  }
}

void project_float32(Positions& __restrict positions, const double* matrix, int64_t x, int64_t y, int count) {
  float m[9];
  std::copy_n(matrix, 9, m);
  const auto fill = [&](int first, int end, auto coordinate) {
    if (m[6] == 0 && m[7] == 0 && m[8] == 1) {
      for (int i = first; i < end; ++i) positions.x[i] = coordinate(0, i), positions.y[i] = coordinate(3, i);
      return;
    }
    for (int i = first; i < end; ++i)
      positions.x[i] = coordinate(0, i) / coordinate(6, i), positions.y[i] = coordinate(3, i) / coordinate(6, i);
  };
  const float left = float(x), row = float(y);
  fill(0, count & ~15,
       [&](int at, int i) { return __builtin_fmaf(m[at], left + float(i), m[at + 1] * row + m[at + 2]); });
  fill(count & ~15, in_groups(count),
       [&](int at, int i) { return __builtin_fmaf(m[at], left + float(i), m[at + 1] * row) + m[at + 2]; });
}

void project_float64(Positions& __restrict positions, const double* m, int64_t x, int64_t y, int count, int grid) {
  const auto first = [&](int at) { return m[at] * double(x) + m[at + 1] * double(y) + m[at + 2]; };
  const double x0 = first(0), y0 = first(3), w0 = first(6), dx = m[0], dy = m[3], dw = m[6];
  const float spacing = 1 / float(grid);
  for (int i = 0; i < in_groups(count); ++i) {
    const double scale = grid / (w0 + dw * i);
    positions.x[i] = float(__builtin_rint((x0 + dx * i) * scale)) * spacing;
    positions.y[i] = float(__builtin_rint((y0 + dy * i) * scale)) * spacing;
  }
}

void shift_down_to_grid(float* __restrict positions, const float* terms, float shift, int grid, int count) {
  const float scale = float(grid), spacing = 1 / scale;
  for (int i = 0; i < in_groups(count); ++i) positions[i] = __builtin_floorf((terms[i] + shift) * scale) * spacing;
}

void round_to_grid(float* positions, int grid, int count) {
  const float scale = float(grid), spacing = 1 / scale;
  for (int i = 0; i < in_groups(count); ++i) positions[i] = __builtin_rintf(positions[i] * scale) * spacing;
}

void reflect(float* positions, float low, float high, int count) {
  const float period = 2 * (high - low), inverse = 1 / period;
  for (int i = 0; i < in_groups(count); ++i)
    positions[i] = low + std::fabs(positions[i] - low - period * __builtin_rintf((positions[i] - low) * inverse));
}

void wrap(float* positions, float period, int count) {
  const float inverse = 1 / period;
  for (int i = 0; i < in_groups(count); ++i) positions[i] -= period * __builtin_floorf((positions[i] + 0.5f) * inverse);
}
