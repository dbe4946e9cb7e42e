#include "core/format/ubjson.h"

#include "support.h"

namespace histboost {
namespace {

std::string big_endian(int64_t number) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(static_cast<uint64_t>(number) >> shift);
  return bytes;
}

std::string rewritten(const std::string& bytes) { return format::write_ubjson(format::read_ubjson(bytes)); }

TEST(Ubjson, IntegersThatADoubleHoldsAreWrittenBackAsTheyCame) {
  for (const int64_t number : {(int64_t{1} << 53) - 1, 1 - (int64_t{1} << 53), int64_t{-1}}) {
    for (const std::string& head : {std::string("L"), "[$L#L" + big_endian(1)}) {
      EXPECT_EQ(rewritten(head + big_endian(number)), head + big_endian(number));
    }
  }
}

// As a double, the largest would round up to 2^63, which its type cannot hold.
TEST(Ubjson, TheLargest64BitIntegersKeepTheirDigitsAsText) {
  for (const int64_t number : {INT64_MAX, INT64_MAX - 511, INT64_MIN, (int64_t{1} << 53) + 1}) {
    const std::string digits = std::to_string(number);
    const std::string text = "SL" + big_endian(digits.size()) + digits;
    EXPECT_EQ(rewritten("L" + big_endian(number)), text);
    EXPECT_EQ(rewritten("[$L#L" + big_endian(1) + big_endian(number)), "[#L" + big_endian(1) + text);
  }
}

}  // namespace
}  // namespace histboost
