#include "support/bits.hpp"

#include <catch2/catch_test_macros.hpp>
#include <random>

namespace replay {

TEST_CASE("copy_bits moves any range and leaves the rest") {
    std::mt19937 random(1);
    const auto bit = [](const std::vector<Word>& words, std::size_t i) { return words[i / 32] >> i % 32 & 1U; };
    for (int trial = 0; trial < 500; ++trial) {
        std::vector<Word> from(4);
        std::vector<Word> before(4);
        for (std::size_t i = 0; i < 4; ++i) {
            from[i] = static_cast<Word>(random());
            before[i] = static_cast<Word>(random());
        }
        const std::size_t count = random() % 129;
        const std::size_t source = random() % (129 - count);
        const std::size_t target = random() % (129 - count);
        std::vector<Word> after = before;
        copy_bits(after, target, from, source, count);
        std::size_t right = 0;
        for (std::size_t i = 0; i < 128; ++i) {
            const bool copied = i >= target && i < target + count;
            right += bit(after, i) == (copied ? bit(from, source + i - target) : bit(before, i)) ? 1 : 0;
        }
        REQUIRE(right == 128);
    }
}

TEST_CASE("a value has no bits above its width") {
    CHECK(Bits(5, 0xff).hex() == "0x1f");
    CHECK(Bits(33, UINT64_MAX).hex() == "0x1ffffffff");
    CHECK(Bits::ones(65).slice(30, 6) == Bits(6, 63));
    CHECK(Bits(70, 1).hex() == "0x000000000000000001");
}

} // namespace replay
