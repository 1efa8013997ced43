// Compares each instruction set's movement kernels with their plain definitions.

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

#include "kernels/movement.h"

int main() {
  int failures = 0;
  for (const stoker::Kernels* set : stoker::supported_kernels()) {
    stoker::select_kernels(set->name);
    const stoker::MovementKernels& kernels = stoker::movement_kernels();
    for (int width = 1; width <= 80; ++width) {
      std::vector<uint8_t> pixels(3 * width), mirrored(pixels), planes(pixels), joined(pixels);
      std::iota(pixels.begin(), pixels.end(), 1);
      kernels.reverse_rgb(mirrored.data(), pixels.data(), width);
      kernels.split_planes(planes.data(), width, pixels.data(), width);
      kernels.join_planes(joined.data(), planes.data(), width, width);
      for (int i = 0; i < 3 * width; ++i)
        failures += mirrored[i / 3 * 3 + 2 - i % 3] != pixels[i] || planes[i % 3 * width + i / 3] != pixels[i] ||
                    joined[i] != pixels[i];
      std::vector<uint8_t> words(12 * width), word_planes(words), joined_words(words);
      for (size_t i = 0; i < words.size(); ++i) words[i] = uint8_t(i % 251);
      kernels.split_words(word_planes.data(), 4 * width, words.data(), width);
      kernels.join_words(joined_words.data(), word_planes.data(), 4 * width, width);
      for (int i = 0; i < 12 * width; ++i)
        failures += word_planes[(i / 4 % 3 * width + i / 12) * 4 + i % 4] != words[i] || joined_words[i] != words[i];
      for (int item = 1; item <= 66; ++item) {
        std::vector<uint8_t> row(width * item), reversed(row);
        for (size_t i = 0; i < row.size(); ++i) row[i] = uint8_t(i % 251);
        kernels.mirror_items(reversed.data(), &row[(width - 1) * item], item, width, 0);
        for (int i = 0; i < width * item; ++i) failures += reversed[i] != row[(width - 1 - i / item) * item + i % item];
      }
      std::vector<uint8_t> spaced(4 * width - 1);
      for (int i = 0; i < 3 * width; ++i) spaced[i / 3 * 4 + i % 3] = pixels[i];
      kernels.pack_rgb(joined.data(), spaced.data(), 4, width);
      kernels.pack_rgb(mirrored.data(), &spaced[4 * width - 4], -4, width);
      for (int i = 0; i < 3 * width; ++i)
        failures += joined[i] != pixels[i] || mirrored[3 * (width - 1 - i / 3) + i % 3] != pixels[i];
    }
    for (int item = 1; item <= 66; ++item) {
      const int pitch = 16 * item;
      std::vector<uint8_t> block(16 * pitch), turned(block);
      for (int i = 0; i < 16 * pitch; ++i) block[i] = uint8_t(i % 251);
      kernels.transpose_block(turned.data(), pitch, &block[15 * pitch], -pitch, item);
      for (int i = 0; i < 16 * pitch; ++i)
        failures += turned[i] != block[(15 - i % pitch / item) * pitch + i / pitch * item + i % item];
    }
    for (int bytes = stoker::kMinLongRun; bytes <= 300; ++bytes) {
      const int start = bytes % 37;
      std::vector<char> source(bytes), target(start + bytes + 64), expected(target);
      std::iota(source.begin(), source.end(), 1);
      std::copy(source.begin(), source.end(), &expected[start]);
      kernels.copy_long_run(&target[start], source.data(), bytes, 4096, -4096);
      failures += target != expected;
      std::fill(target.begin(), target.end(), 0);
      kernels.stream_run(&target[start], source.data(), start);
      kernels.stream_run(&target[2 * start], &source[start], bytes - start);
      failures += target != expected;
    }
    std::mt19937 generator(1);
    for (int trial = 0; trial < 300; ++trial) {
      const int64_t start = trial % 64, bytes = 1 + generator() % 9000, turn = stoker::kCopyTurn;
      const int64_t period = trial % 3 == 0 ? bytes : trial % 3 == 1 ? turn : turn + generator() % 800;
      std::vector<char> source(trial % 3 ? period + turn : bytes), target(start + bytes + 64), expected(target);
      for (int64_t i = 0; i < std::ssize(source); ++i) source[i] = i < period ? char(generator()) : source[i - period];
      for (int64_t i = 0; i < bytes; ++i) expected[start + i] = source[i % period];
      kernels.copy_in_parts(&target[start], source.data(), bytes, period);
      failures += target != expected;
    }
    for (int trial = 0; trial < 300; ++trial) {
      // Each run has memory of its own, so that the sanitizers see a read beyond it.
      std::vector<std::vector<char>> pieces(1 + generator() % 40);
      std::vector<stoker::ByteRun> runs;
      const int start = trial % 64;
      std::vector<char> expected(start);
      for (std::vector<char>& piece : pieces) {
        piece.resize(1 + generator() % (trial % 3 == 0 ? 70 : trial % 3 == 1 ? 300 : 3000));
        for (char& byte : piece) byte = char(generator());
        runs.push_back({piece.data(), std::ssize(piece)});
        expected.insert(expected.end(), piece.begin(), piece.end());
      }
      expected.resize(expected.size() + 64);
      std::vector<char> target(expected.size());
      kernels.stream_runs(&target[start], runs.data(), std::ssize(runs));
      failures += target != expected;
    }
    std::printf("movement on %s: %d differences\n", set->name, failures);
  }
  return failures != 0;
}
