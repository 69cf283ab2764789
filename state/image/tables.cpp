#include "state/image/tables.hpp"

#include "state/image/image.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

namespace replay {
namespace {

constexpr std::size_t header_words = 4;

void append64(std::vector<Word>& words, std::uint64_t value) {
    words.push_back(static_cast<Word>(value));
    words.push_back(static_cast<Word>(value >> word_bits));
}

Table merged(const Table& a, const Table& b) {
    Table sum(a.key_words());
    for (std::size_t i = 0, k = 0; i < a.size() || k < b.size();) {
        const bool from_a = k == b.size() || (i < a.size() && !key_less(b.key(k), a.key(i)));
        const bool from_b = i == a.size() || (k < b.size() && !key_less(a.key(i), b.key(k)));
        const std::span<const Word> key = from_a ? a.key(i) : b.key(k);
        sum.append(key, (from_a ? a.count(i++) : 0) + (from_b ? b.count(k++) : 0));
    }
    return sum;
}

void merge_last_two(std::vector<Table>& parts) {
    const Table last = std::move(parts.back());
    parts.pop_back();
    parts.back() = merged(parts.back(), last);
}

bool is_canonical(const Table& table) {
    for (std::size_t row = 0; row < table.size(); ++row) {
        if (table.count(row) == 0 || (row > 0 && !key_less(table.key(row - 1), table.key(row)))) return false;
    }
    return table.size() > 0;
}

} // namespace

std::uint64_t TableHeading::key_bits() const {
    std::uint64_t bits = 0;
    for (const TableColumn& column : columns) bits += column.width;
    return bits;
}

bool key_less(std::span<const Word> a, std::span<const Word> b) {
    for (std::size_t i = a.size(); i-- > 0;) {
        if (a[i] != b[i]) return a[i] < b[i];
    }
    return false;
}

std::uint64_t Table::count(std::size_t row) const { return read64(words_, row * row_words() + key_words_); }

void Table::append(std::span<const Word> key, std::uint64_t count) {
    assert(key.size() == key_words_);
    words_.insert(words_.end(), key.begin(), key.end());
    append64(words_, count);
}

void TableSum::add(std::uint32_t number, Table table) {
    if (table.words().empty()) return;
    std::vector<Table>& parts = parts_[number];
    if (!parts.empty() && parts.back().key_words() != table.key_words())
        throw Error("table {} has keys of two sizes, so its counts cannot be added up", number);
    parts.push_back(std::move(table));
    while (parts.size() > 1 && parts[parts.size() - 2].size() <= 2 * parts.back().size()) merge_last_two(parts);
}

void TableSum::add(Tables tables) {
    for (auto& [number, table] : tables) add(number, std::move(table));
}

Tables TableSum::take() {
    Tables tables;
    for (auto& [number, parts] : std::exchange(parts_, {})) {
        while (parts.size() > 1) merge_last_two(parts);
        tables.emplace(number, std::move(parts.back()));
    }
    return tables;
}

std::vector<Word> encode_tables(const Tables& tables) {
    std::vector<Word> words;
    for (const auto& [number, table] : tables) {
        words.push_back(number);
        words.push_back(table.key_words());
        append64(words, table.size());
        words.insert(words.end(), table.words().begin(), table.words().end());
    }
    return words;
}

std::optional<Tables> decode_tables(std::span<const Word> words) {
    Tables tables;
    while (!words.empty()) {
        if (words.size() < header_words) return std::nullopt;
        const Word number = words[0];
        const Word key_words = words[1];
        const std::uint64_t rows = read64(words, 2);
        const std::size_t row_words = std::size_t{key_words} + Table::count_words;
        words = words.subspan(header_words);
        if (key_words == 0 || rows > words.size() / row_words) return std::nullopt;
        const std::span<const Word> content = words.first(rows * row_words);
        Table table(key_words, {content.begin(), content.end()});
        if (!is_canonical(table) || !tables.emplace(number, std::move(table)).second) return std::nullopt;
        words = words.subspan(content.size());
    }
    return tables;
}

} // namespace replay
