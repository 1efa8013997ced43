// The parsers of a sample's own bytes: JPEG headers with EXIF, LZ4 blocks, and COCO's runs and outlines.

#include <algorithm>
#include <bit>
#include <deque>

#include "codecs/jpeg/jpeg.h"
#include "codecs/jpeg/ordinary_header.h"
#include "fuzzing.h"
#include "runtime/primitive.h"

using namespace stoker;
using namespace fuzzing;
using std::string;

namespace {

void jpeg_header(bool damage) {
  const auto segment = [&](char marker, const string& sound) {
    const string body = damage && one_in(4) ? mutate(sound) : sound;
    return string{'\xff', marker} + number(body.size() + 2, 2, true) + body;
  };
  const bool big = one_in(2);
  const int orientation = 1 + int(below(8)), height = 1 + int(below(65500)), width = 1 + int(below(65500));
  const auto entry = [&](int tag, int size, int value) {
    const string type = number(tag, 2, big) + number(size == 2 ? 3 : 4, 2, big) + number(1, 4, big);
    return type + number(value, size, big) + string(4 - size, 0);
  };
  const string exif = string("Exif\0\0", 6) + (big ? "MM" : "II") + number(42, 2, big) + number(8, 4, big) +
                      number(2, 2, big) + entry(0x100, 4, width) + entry(0x112, one_in(2) ? 2 : 4, orientation);
  const string frame = "\x08" + number(height, 2, true) + number(width, 2, true) + "\x03" + noise(9);
  string file = segment('\xe1', exif);
  file.insert(one_in(2) ? 0 : file.size(), segment(one_in(2) ? '\xc0' : '\xc2', frame));
  file = "\xff\xd8" + file + segment('\xdb', '\0' + noise(one_in(2) ? 64 : below(9))) + segment('\xda', "");

  const Exact bytes(damage && one_in(2) ? mutate(file) : file);
  const auto ordinary = jpeg::read_ordinary_header(bytes.text());
  require(!ordinary || ordinary->size <= bytes.size, "an ordinary header lies inside its file");
  const auto header = jpeg::read_header({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size});
  require(
      damage || (header && header->height == height && header->width == width && header->orientation == orientation),
      "a sound header gives what was written");
  require(!header || (header->height > 0 && header->width > 0 && header->orientation >= 1 && header->orientation <= 8),
          "a header describes an image");
}

struct Input {
  DType dtype;
  string bytes;
};

string run(const char* primitive, const std::vector<Input>& inputs, View result) {
  std::deque<Exact> memory;
  std::vector<Tensor> tensors;
  Arguments arguments;
  for (const auto& [dtype, bytes] : inputs) {
    const int64_t count = std::ssize(bytes) / item_size(dtype);
    char* data = memory.emplace_back(bytes.substr(0, count * item_size(dtype))).data();
    arguments.inputs.push_back(int(tensors.size()));
    tensors.push_back({View{nullptr, dtype, 1, {count}}.dense_at(data), {}});
  }
  const Exact output(string(result.bytes(), 0));
  Tensor target{result.dense_at(output.data()), {}};
  const auto pool = std::make_shared<BufferPool>(1);
  Step step(target, *pool);
  ArgumentReader reader(arguments, tensors.data(), nullptr, 0);
  find_primitive(primitive).run(step, reader);
  return string(output.text());
}

string lz4_length(int64_t length) {
  return length < 15 ? "" : string((length - 15) / 255, '\xff') + char((length - 15) % 255);
}

void lz4(bool damage) {
  string block, plain;
  for (bool last = false; !last;) {
    last = one_in(4);
    const string literals = noise(plain.empty() + below(one_in(10) ? 600 : 20));
    const int64_t size = std::ssize(literals), repeated = last ? 0 : below(one_in(10) ? 600 : 20);
    block += char(std::min<int64_t>(size, 15) << 4 | std::min<int64_t>(repeated, 15)) + lz4_length(size) + literals;
    plain += literals;
    if (last) break;
    const int64_t distance = 1 + below(std::min<int64_t>(std::ssize(plain), one_in(2) ? 20 : 65535));
    block += number(distance, 2) + lz4_length(repeated);
    for (int64_t i = 0; i < repeated + 4; ++i) plain += plain[plain.size() - distance];
  }
  string offsets, sizes;
  if (one_in(2)) {
    const auto word = [&](uint64_t sound) { return number(damage && one_in(8) ? extreme() : sound, 8); };
    if (one_in(2)) offsets = word(0) + word(block.size());
    if (offsets.empty() || one_in(2)) sizes = word(block.size()) + word(block.size());
    block += block;
    plain += plain;
  }
  const int64_t size = damage && one_in(8) ? 1 + below(2 * std::ssize(plain)) : std::ssize(plain);
  const string inflated =
      run("inflate", {{DType::u8, damage ? mutate(block) : block}, {DType::i64, offsets}, {DType::i64, sizes}},
          {nullptr, DType::u8, 1, {size}});
  require(damage || inflated == plain, "a sound block gives what was compressed");
}

void coco_mask(bool damage) {
  const int64_t height = 1 + below(20), width = 1 + below(20), label = 1 + below(90);
  string runs, vertices, painted(4 * height * width, 0);
  for (int64_t at = 0; at < height * width;) {
    const int64_t length = below(std::min<int64_t>(height * width - at, 30) + 1), value = runs.size() % 8 ? label : 0;
    runs += number(length, 4);
    for (int64_t end = at + length; at < end; ++at) painted[4 * (at % height * width + at / height)] = char(value);
  }
  for (int64_t count = damage ? 2 * below(8) : 0; count > 0; --count) {
    const float coordinate = one_in(10) ? float(extreme() % (uint64_t{1} << 41)) : float(below(300)) / 10;
    vertices += number(std::bit_cast<uint32_t>(one_in(8) ? -coordinate : coordinate), 4);
  }
  const auto part = [](size_t end) { return number(0, 8) + number(end, 4); };
  std::vector<Input> inputs{{DType::i32, number(label, 4)},
                            {DType::i32, part(vertices.size() / 8)},
                            {DType::f32, vertices},
                            {DType::i32, part(runs.size() / 4)},
                            {DType::u32, runs}};
  if (string& victim = inputs[below(5)].bytes; damage) victim = mutate(victim);
  const string mask = run("coco_mask", inputs, {nullptr, DType::i32, 3, {height, width, 1}});
  require(damage || mask == painted, "sound runs give their mask");
}

}  // namespace

int main() {
  fuzz("JPEG header", jpeg_header);
  fuzz("LZ4", lz4);
  fuzz("COCO mask", coco_mask);
}
