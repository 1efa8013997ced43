// Compares the expression kernels of every supported instruction set with the portable single operations.

#include <cstdio>
#include <cstring>
#include <random>

#include "kernels/expression.h"

using namespace stoker;
using Bytes = std::vector<char>;

int main() {
  using enum Operation;
  select_kernels("portable");
  const Kernels& plain = kernels();
  std::mt19937 generator(1);
  int failures = 0;
  for (const Kernels* set : supported_kernels()) {
    select_kernels(set->name);
    for (int type = 0; type < kDTypeCount; ++type) {
      for (const int count : {1, 7, 33, 64, 301}) {
        const DType dtype = DType(type);
        const int64_t item = item_size(dtype);
        const auto check = [&](bool holds, const char* kernel) {
          if (!holds) ++failures, std::printf("%s: %s differs for %d of type %d\n", set->name, kernel, count, type);
        };
        const auto numbers = [&](bool single) {
          std::vector<int32_t> values(single ? count + kMaxVectorBytes : count, int32_t(generator() % 999) + 1);
          for (size_t i = 0; i < values.size() && !single; ++i) values[i] = int32_t(generator() % 999) * 2 - 999;
          Bytes bytes(values.size() * item);
          plain.elementwise(convert_, DType::i32, dtype)(bytes.data(), values.data(), nullptr, values.size());
          return bytes;
        };
        const Bytes first = numbers(false);
        for (const auto operation :
             {add_, subtract_, multiply_, divide_, minimum_, maximum_, bit_and_, bit_or_, bit_xor_}) {
          const Chain chain = expression_kernels().chain(operation, dtype);
          for (int variant = 0; chain && variant < 4; ++variant) {
            const bool reversed = variant & 1, single = variant & 2;
            const Bytes second = numbers(single), third = numbers(false);
            const ChainStep chain_steps[] = {{operation, reversed, single, second.data()},
                                             {add_, false, false, third.data()}};
            Bytes got(first.size()), between(first.size()), expected(first.size());
            chain(got.data(), first.data(), chain_steps, 2, count);
            const char *left = (reversed ? second : first).data(), *right = (reversed ? first : second).data();
            plain.elementwise(operation, dtype, dtype)(between.data(), left, right, count);
            plain.elementwise(add_, dtype, dtype)(expected.data(), between.data(), third.data(), count);
            check(got == expected, "chain");
          }
        }
        for (const int times : {1, 2, 3, 4, 5, 70}) {
          Bytes got(first.size() * times), expected(got.size());
          expression_kernels().repeat_each(got.data(), first.data(), item, times, count);
          for (int i = 0; i < count * times; ++i) std::memcpy(&expected[i * item], &first[i / times * item], item);
          check(got == expected, "repeat_each");
        }
      }
    }
  }
  return failures != 0;
}
