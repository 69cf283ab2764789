#include "support/text/memory_file.hpp"

#include "support/error.hpp"
#include "support/text/input_file.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

namespace replay {
namespace {

/// 16 for any other letter.
Word digit_value(char letter) {
    if (letter >= '0' && letter <= '9') return static_cast<Word>(letter - '0');
    const int lower = letter | ' ';
    return lower >= 'a' && lower <= 'f' ? static_cast<Word>(lower - 'a' + 10) : 16;
}

bool is_z_digit(char letter) { return letter == 'z' || letter == 'Z' || letter == '?'; }
bool is_unknown_digit(char letter) { return letter == 'x' || letter == 'X' || is_z_digit(letter); }
bool is_white_space(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }
bool starts_line_comment(std::string_view text) { return text.starts_with("//") || text.starts_with('#'); }

/// The low bits of a word in which each digit stands for `bits_of` it.
template <typename BitsOf>
Bits gather(const MemoryWord& word, std::uint32_t width, BitsOf bits_of) {
    const auto step = static_cast<std::uint32_t>(word.radix);
    std::vector<Word> words(words_for(width));
    std::uint64_t at = 0;
    for (auto digit = word.digits.rbegin(); digit != word.digits.rend() && at < width; ++digit, at += step)
        words[at / word_bits] |= (bits_of(*digit) & low_mask(step)) << at % word_bits;
    return {width, words};
}

} // namespace

Bits MemoryWord::value(std::uint32_t width) const { return gather(*this, width, digit_value); }

Bits MemoryWord::unknown(std::uint32_t width) const {
    return gather(*this, width, [](char digit) { return is_unknown_digit(digit) ? ~Word{0} : 0; });
}

Bits MemoryWord::high_impedance(std::uint32_t width) const {
    return gather(*this, width, [](char digit) { return is_z_digit(digit) ? ~Word{0} : 0; });
}

bool MemoryWord::fits(std::uint32_t width) const {
    const auto top = std::ranges::find_if(digits, [](char digit) { return digit_value(digit) % 16 != 0; });
    if (top == digits.end()) return true;
    const auto below = static_cast<std::uint64_t>(digits.end() - top - 1);
    return below * static_cast<std::uint64_t>(radix) + std::bit_width(digit_value(*top)) <= width;
}

MemoryFileReader::MemoryFileReader(std::string_view text, std::string file, Radix radix)
    : rest_(text), place_{std::move(file), 1}, word_{.radix = radix} {}

void MemoryFileReader::skip_gap() {
    while (!rest_.empty()) {
        std::size_t length = 1;
        if (starts_line_comment(rest_)) {
            length = std::min(rest_.find_first_of("\r\n"), rest_.size());
        } else if (rest_.starts_with("/*")) {
            const std::size_t end = rest_.find("*/", 2);
            if (end == rest_.npos) throw Error("{}: this comment is not closed", place_);
            length = end + 2;
        } else if (!is_white_space(rest_[0]) && rest_[0] != '_') {
            return;
        }
        place_.line += static_cast<std::uint32_t>(std::ranges::count(rest_.substr(0, length), '\n'));
        rest_.remove_prefix(length);
    }
}

bool MemoryFileReader::next() {
    skip_gap();
    if (rest_.empty()) return false;
    const bool is_address = rest_[0] == '@';
    rest_.remove_prefix(is_address ? 1 : 0);
    const Word base = is_address || word_.radix == Radix::hexadecimal ? 16 : 2;
    std::string& digits = word_.digits;
    for (digits.clear(); !rest_.empty(); rest_.remove_prefix(1)) {
        const char letter = rest_[0];
        if (digit_value(letter) < base || (!is_address && is_unknown_digit(letter)))
            digits += letter;
        else if (is_white_space(letter) || letter == '@' || starts_line_comment(rest_) || rest_.starts_with("/*"))
            break;
        else if (letter != '_')
            throw Error("{}: this is not a {} number", place_, base == 2 ? "binary" : "hexadecimal");
    }
    address_.reset();
    if (is_address &&
        std::from_chars(digits.data(), digits.data() + digits.size(), address_.emplace(), 16).ec != std::errc())
        throw Error("{}: @ needs an address of at most 64 bits", place_);
    return true;
}

std::vector<std::string> load_memory_file(const std::filesystem::path& path, const MemoryLoad& load,
                                          const StoreWord& store) {
    return load_memory_text(read_input_text(path, {"a memory file"}), path.string(), load, store);
}

std::vector<std::string> load_memory_text(std::string_view text, const std::string& file, const MemoryLoad& load,
                                          const StoreWord& store) {
    const auto [low, high] = std::minmax(load.first, load.last);
    std::int64_t address = load.first;
    std::uint64_t word_in_row = 0;
    bool has_words = false;
    bool left_over = false;
    std::uint32_t first_too_wide = 0;
    for (MemoryFileReader reader(without_byte_order_mark(text), file, load.radix); reader.next();) {
        if (const std::optional<std::uint64_t> target = reader.address()) {
            address = static_cast<std::int64_t>(*target);
            if (address < 0 || address < low || address > high)
                throw Error("{}: @{} is not an address from @{:x} to @{:x}", reader.place(), reader.word().digits, low,
                            high);
            word_in_row = 0;
        } else if (address < low || address > high) {
            left_over = true;
        } else {
            if (first_too_wide == 0 && !reader.word().fits(load.width)) first_too_wide = reader.place().line;
            store(address, word_in_row, reader.word());
            has_words = true;
            word_in_row = (word_in_row + 1) % load.words_per_address;
            if (word_in_row == 0) address += load.first <= load.last ? 1 : -1;
        }
    }
    std::vector<std::string> warnings;
    if (!has_words) warnings.emplace_back("has no words");
    if (left_over) warnings.emplace_back("has more words than the memory; the rest are ignored");
    if (first_too_wide != 0)
        warnings.push_back(std::format("has words wider than the memory's {}-bit entries, first on line {}; their high "
                                       "bits are dropped",
                                       load.width, first_too_wide));
    return warnings;
}

} // namespace replay
