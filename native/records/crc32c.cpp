#include "records/crc32c.h"

#include <array>

#include "kernels/kernels.h"
#include "platform/cpu.h"
#include "records/bytes.h"

namespace stoker::records {
namespace {

constexpr uint32_t kPolynomial = 0x82f63b78;
constexpr size_t kStripe = 1024;  // bytes

constexpr uint32_t after_zero_byte(uint32_t state) {
  for (int bit = 0; bit < 8; ++bit) state = (state >> 1) ^ (state & 1 ? kPolynomial : 0);
  return state;
}

// Advances a state past some zero bytes. That is linear, so a table for each byte of the state does it.
class Advance {
 public:
  explicit Advance(size_t zeros) {
    for (int bit = 0; bit < 32; ++bit) {
      uint32_t state = 1u << bit;
      for (size_t i = 0; i < zeros; ++i) state = after_zero_byte(state);
      auto& table = tables_[bit / 8];
      for (int lower = 0; lower < 1 << bit % 8; ++lower) table[lower + (1 << bit % 8)] = table[lower] ^ state;
    }
  }

  uint32_t operator()(uint32_t state) const {
    return tables_[0][state & 255] ^ tables_[1][state >> 8 & 255] ^ tables_[2][state >> 16 & 255] ^
           tables_[3][state >> 24];
  }

 private:
  std::array<std::array<uint32_t, 256>, 4> tables_{};
};

const Advance past_one(1), past_four(4), past_eight(8), past_stripe(kStripe);

uint64_t add_by_table(uint64_t state, uint64_t word) {
  return past_eight(uint32_t(state ^ word)) ^ past_four(uint32_t(word >> 32));
}

// In assembly, because the intrinsics need compiler options that not every processor of the family supports.
#if defined(__x86_64__)
uint64_t add_by_instruction(uint64_t state, uint64_t word) {
  asm volatile("crc32q %1, %0" : "+r"(state) : "r"(word));
  return state;
}
#elif defined(__aarch64__) && defined(__linux__)
uint64_t add_by_instruction(uint64_t state, uint64_t word) {
  asm volatile(".arch_extension crc\ncrc32cx %w0, %w0, %x1" : "+r"(state) : "r"(word));
  return state;
}
#else
constexpr auto add_by_instruction = add_by_table;
#endif

template <auto add>
uint32_t checksum(std::string_view bytes) {
  uint64_t state = 0xffffffff;
  // Three stripes at once hide the latency of a step.
  for (; bytes.size() >= 3 * kStripe; bytes.remove_prefix(3 * kStripe)) {
    uint64_t second = 0, third = 0;
    for (const char* at = bytes.data(); at < bytes.data() + kStripe; at += 8) {
      state = add(state, load<uint64_t>(at));
      second = add(second, load<uint64_t>(at + kStripe));
      third = add(third, load<uint64_t>(at + 2 * kStripe));
    }
    state = past_stripe(past_stripe(uint32_t(state)) ^ uint32_t(second)) ^ third;
  }
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) state = add(state, load<uint64_t>(bytes.data()));
  for (const char byte : bytes) state = past_one(uint32_t(state) ^ uint8_t(byte));
  return ~uint32_t(state);
}

}  // namespace

uint32_t crc32c(std::string_view bytes) {
  const bool accelerated = platform::has_crc32c() && std::string_view(kernels().name) != "portable";
  return accelerated ? checksum<add_by_instruction>(bytes) : checksum<add_by_table>(bytes);
}

}  // namespace stoker::records
