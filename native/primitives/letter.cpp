// Text, blended into an image glyph by glyph.

#include "primitives/canvas.h"

namespace stoker::primitives {
namespace {

struct Font {
  Parameter glyphs, coverage;
  int64_t line_height;
  STOKER_FIELDS(glyphs, coverage, line_height)
};

struct Glyph {
  int32_t code_point, offset, width, height, left, top, advance;
};

int32_t next_code_point(std::span<const uint8_t> text, size_t& at) {
  const size_t start = at;
  const int first = text[at++], more = first < 0x80 ? 0 : first < 0xE0 ? 1 : first < 0xF0 ? 2 : 3;
  bool valid = first < 0x80 || (first >= 0xC2 && first <= 0xF4);
  int32_t code_point = more ? first & (0x3F >> more) : first;
  for (int i = 0; i < more && valid; ++i) {
    valid = at < text.size() && text[at] >> 6 == 2;
    if (valid) code_point = code_point << 6 | (text[at++] & 0x3F);
  }
  if (!valid) throw SampleError("text must be UTF-8, but is not at byte " + std::to_string(start));
  return code_point;
}

void blend(char* pixels, const char* ink, DType dtype, const uint8_t* coverage, int64_t count, int64_t channels,
           std::vector<double>& wide) {
  if (dtype == DType::u8) {
    for (int64_t x = 0; x < count; ++x, pixels += channels)
      for (int64_t c = 0; coverage[x] && c < channels; ++c)
        pixels[c] = char((uint8_t(pixels[c]) * (255u - coverage[x]) + uint8_t(ink[c]) * coverage[x] + 127) / 255);
    return;
  }
  wide.resize(2 * channels);
  convert_run(wide.data() + channels, DType::f64, ink, dtype, channels);
  for (int64_t x = 0; x < count; ++x, pixels += channels * item_size(dtype)) {
    if (!coverage[x]) continue;
    convert_run(wide.data(), DType::f64, pixels, dtype, channels);
    for (int64_t c = 0; c < channels; ++c)
      wide[c] = (wide[c] * (255 - coverage[x]) + wide[channels + c] * coverage[x]) / 255;
    convert_run(pixels, dtype, wide.data(), DType::f64, channels);
  }
}

void stamp(const Canvas& canvas, const Glyph& glyph, std::span<const uint8_t> coverage, int64_t left, int64_t top,
           std::vector<double>& wide) {
  expect(glyph.offset >= 0 && glyph.width >= 0 && glyph.height >= 0 &&
             glyph.offset + int64_t(glyph.width) * glyph.height <= std::ssize(coverage),
         "a glyph inside the font");
  const DType dtype = canvas.image().dtype;
  const int64_t first = std::max<int64_t>(left, 0), count = std::min(left + glyph.width, canvas.width()) - first;
  for (int64_t y = std::max<int64_t>(top, 0); count > 0 && y < std::min(top + glyph.height, canvas.height()); ++y)
    for (int64_t plane = 0; plane < canvas.planes(); ++plane)
      blend(canvas.pixel(plane, y, first), canvas.ink_of(plane), dtype,
            &coverage[glyph.offset + (y - top) * glyph.width + first - left], count,
            canvas.pixel_bytes() / item_size(dtype), wide);
}

}  // namespace

STOKER_PRIMITIVE(letter, const View& source, const View& colors, const View& positions, const View& texts,
                 const Font& font, Parameter axes, std::optional<int> channel_axis) {
  expect(font.glyphs.dtype == DType::i32 && font.glyphs.size >= 7 && font.coverage.dtype == DType::u8, "a font");
  const int64_t line_height = nearest_pixel(double(font.line_height));
  const std::span glyphs(reinterpret_cast<const Glyph*>(font.glyphs.data), font.glyphs.size / 7);
  const std::span coverage(reinterpret_cast<const uint8_t*>(font.coverage.data), font.coverage.size);
  Canvas canvas(step, source, colors, channel_axis.value_or(-1), int(axes.integer(1)));

  const auto points = read_as<double>(step, positions, DType::f64);
  const auto bytes = read_as<uint8_t>(step, texts, DType::u8);
  expect(texts.ndim == 2 && (texts.shape[0] == 1 || texts.shape[0] * 2 == std::ssize(points)),
         "a text for each position");
  std::vector<double> wide;
  for (int64_t index = 0; index < std::ssize(points) / 2; ++index) {
    const auto text = bytes.subspan(texts.shape[0] == 1 ? 0 : index * texts.shape[1], texts.shape[1]);
    const int64_t margin = nearest_pixel(points[2 * index]);
    int64_t x = margin, y = nearest_pixel(points[2 * index + 1]);
    canvas.select_color(index);
    for (size_t at = 0; at < text.size() && text[at];) {
      const int32_t code_point = next_code_point(text, at);
      if (code_point == '\n') {
        x = margin, y += line_height;
        continue;
      }
      const auto found = std::ranges::lower_bound(glyphs, code_point, {}, &Glyph::code_point);
      const Glyph& glyph = found != glyphs.end() && found->code_point == code_point ? *found : glyphs.back();
      stamp(canvas, glyph, coverage, x + glyph.left, y + glyph.top, wide);
      x += glyph.advance;
    }
  }
}

}  // namespace stoker::primitives
