// A Log against a plain vector, at sizes that go to the scratch file.
#include "state/file/catalog.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <random>

namespace replay::test {
namespace {

/// Large ones, so that few fill a piece.
Assignment bulky(std::uint64_t cycle, Word tag) {
    return {.cycle = {cycle}, .element = "mem", .entries = 8192, .width = 32, .values = std::vector<Word>(8192, tag)};
}

} // namespace

TEST_CASE("a long log sorts, seeks and joins as a vector does") {
    std::mt19937 random(1);
    std::vector<Assignment> expected;
    Log<Assignment> log;
    for (const int length : {150, 3, 70, 1, 200}) {
        Log<Assignment> part;
        std::uint64_t cycle = random() % 40;
        for (int i = 0; i < length; ++i) {
            cycle += random() % 8 == 0 ? random() % 5 : 0;
            part.push_back(expected.emplace_back(bulky(cycle, static_cast<Word>(expected.size()))));
        }
        log.append(part);
    }
    const auto same = [](const auto& a, const auto& b) { return std::ranges::equal(a, b); };
    REQUIRE(same(log, expected));
    const auto last_run =
        std::ranges::is_sorted_until(std::views::reverse(expected), std::greater(), &Assignment::cycle);
    CHECK(std::cmp_equal(log.in_order_from(), last_run.base() - expected.begin()));

    log.sort();
    std::ranges::stable_sort(expected, {}, &Assignment::cycle);
    REQUIRE(same(log, expected));
    for (Cycle cycle; cycle <= expected.back().cycle + 1; cycle = cycle + 1) {
        const auto due = std::ranges::equal_range(expected, cycle, {}, &Assignment::cycle);
        REQUIRE(same(log.at(cycle), due));
        REQUIRE(std::cmp_equal(log.count_before(cycle), due.begin() - expected.begin()));
        REQUIRE(log.next_after(cycle) == (due.end() == expected.end() ? never : due.end()->cycle));
        REQUIRE(log.horizon(cycle) > cycle);
    }
    CHECK(log.horizon({}) < expected.back().cycle);
}

} // namespace replay::test
