// Trace tables: how often each key was seen, over all instances. They are in no image and no digest. Counts add up,
// whether over lanes, intervals or shards, and the sum does not depend on the order.
#pragma once

#include "support/bits.hpp"

#include <map>
#include <optional>
#include <string_view>

namespace replay {

/// The table whose key is the number of a cover point.
inline constexpr std::string_view cover_table = "cover";

inline constexpr std::uint32_t max_key_bits = 4096;

struct TableColumn {
    std::string name;
    std::uint32_t width = 0;
    std::vector<std::string> labels; ///< The names of its lowest values. The others are shown as numbers.
};

/// What a table's keys mean. The first column is the most significant, so rows read in the order of their columns.
struct TableHeading {
    std::string name;
    std::vector<TableColumn> columns;

    std::uint64_t key_bits() const;
    std::uint32_t key_words() const { return static_cast<std::uint32_t>(words_for(key_bits())); }
};

/// Compares keys of one size as numbers, whose least significant word comes first.
bool key_less(std::span<const Word> a, std::span<const Word> b);

/// Rows in rising order of their keys, which are distinct. A row is its key and then its count, in two words, never 0.
class Table {
public:
    static constexpr std::uint32_t count_words = 2;

    explicit Table(std::uint32_t key_words, std::vector<Word> rows = {})
        : key_words_(key_words), words_(std::move(rows)) {}

    std::uint32_t key_words() const { return key_words_; }
    std::size_t size() const { return words_.size() / row_words(); }
    std::span<const Word> key(std::size_t row) const { return words().subspan(row * row_words(), key_words_); }
    std::uint64_t count(std::size_t row) const;
    std::span<const Word> words() const { return words_; }

    /// The key must be above all the others.
    void append(std::span<const Word> key, std::uint64_t count);

    bool operator==(const Table&) const = default;

private:
    std::size_t row_words() const { return std::size_t{key_words_} + count_words; }

    std::uint32_t key_words_;
    std::vector<Word> words_;
};

/// The tables that have any rows, by their number in the model.
using Tables = std::map<std::uint32_t, Table>;

/// Adds tables up. Each row is copied only a logarithmic number of times, however many parts there are.
class TableSum {
public:
    /// Both throw Error if a table's keys have another size than before.
    void add(std::uint32_t number, Table table);
    void add(Tables tables);
    /// The sum so far. It then starts again from nothing.
    Tables take();

private:
    std::map<std::uint32_t, std::vector<Table>> parts_; ///< Each over twice the size of the next.
};

/// For each table: its number, the words in a key, the number of rows in two words, and the rows.
std::vector<Word> encode_tables(const Tables& tables);
/// Nothing unless it is valid.
std::optional<Tables> decode_tables(std::span<const Word> words);

} // namespace replay
