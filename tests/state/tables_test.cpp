#include "state/image/tables.hpp"
#include "support/error.hpp"

#include <catch2/catch_test_macros.hpp>
#include <random>

using namespace replay;

TEST_CASE("parts of tables add up to the same rows however they are cut") {
    std::mt19937_64 random(1);
    std::map<std::uint64_t, std::uint64_t> whole;
    const auto table_of = [](const std::map<std::uint64_t, std::uint64_t>& counts) {
        Table table(2);
        for (const auto& [key, count] : counts)
            table.append(std::vector{static_cast<Word>(key), static_cast<Word>(key >> word_bits)}, count);
        return table;
    };
    TableSum sum;
    for (int part = 0; part < 200; ++part) {
        std::map<std::uint64_t, std::uint64_t> counts;
        for (std::uint64_t rows = random() % (part % 10 == 0 ? 300 : 8); rows > 0; --rows)
            counts[random() & 0x8000'000f'8000'000f] = 1 + (random() >> 31);
        for (const auto& [key, count] : counts) whole[key] += count;
        sum.add(5, table_of(counts));
    }
    CHECK(sum.take() == Tables{{5, table_of(whole)}});
    CHECK(sum.take().empty());

    sum.add(5, table_of(whole));
    CHECK_THROWS_AS(sum.add(5, Table(1, {7, 1, 0})), Error);
}

TEST_CASE("stored tables come back, unless they are not valid") {
    const Tables tables{{0, Table(1, {3, 9, 0, 4, 0, 1})}, {7, Table(2, {1, 2, 3, 4})}};
    const std::vector<Word> words{0, 1, 2, 0, 3, 9, 0, 4, 0, 1, 7, 2, 1, 0, 1, 2, 3, 4};
    CHECK(encode_tables(tables) == words);
    CHECK(decode_tables(words) == tables);

    for (std::size_t size = 1; size < words.size(); ++size)
        CHECK(decode_tables(std::span(words).first(size)).has_value() == (size == 10));
    // Keys of no words, too many rows, a count of 0, a key twice, and a table twice.
    for (const auto& [place, value] : {std::pair<std::size_t, Word>(1, 0), {3, ~Word{0}}, {5, 0}, {7, 3}, {10, 0}}) {
        std::vector<Word> changed = words;
        changed[place] = value;
        CHECK(!decode_tables(changed));
    }
}
