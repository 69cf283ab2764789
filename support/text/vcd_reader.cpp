#include "support/text/vcd_reader.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <ranges>
#include <utility>
#include <zlib.h>

namespace replay {

namespace {

constexpr std::size_t chunk = std::size_t{1} << 18;
/// Blanks after the bytes in the buffer, which end a word and let it be read eight bytes at a time.
constexpr std::size_t padding = 8;
constexpr std::uint64_t low_bits = 0x0101010101010101;
static_assert(std::endian::native == std::endian::little);

template <typename Number>
bool parse_whole(std::string_view text, Number& value) {
    const auto read = std::from_chars(text.data(), text.data() + text.size(), value);
    return read.ec == std::errc() && read.ptr == text.data() + text.size();
}

/// Takes a last [BIT] or [LEFT:RIGHT] off the name. One that does not span the variable stays, as in mem[3].
void take_range(VcdVariable& variable) {
    const std::size_t open = variable.name.rfind('[');
    if (open == std::string::npos || open == 0 || !variable.name.ends_with(']')) return;
    const std::string_view text = std::string_view(variable.name).substr(open + 1, variable.name.size() - open - 2);
    std::int32_t left = 0;
    std::int32_t right = 0;
    if (!parse_whole(text.substr(0, text.find(':')), left) || !parse_whole(text.substr(text.find(':') + 1), right) ||
        std::abs(std::int64_t{left} - right) + 1 != variable.width)
        return;
    variable.range = {left, right};
    variable.name.resize(open);
}

bool is_blank(char letter) { return static_cast<unsigned char>(letter) <= ' '; }

std::uint64_t eight_at(const char* text) {
    std::uint64_t letters = 0;
    std::memcpy(&letters, text, sizeof letters);
    return letters;
}

/// The first blank from here on. The lowest byte that borrows in the subtraction is one.
const char* end_of_word(const char* text) {
    for (;; text += 8) {
        const std::uint64_t letters = eight_at(text);
        const std::uint64_t blanks = (letters - low_bits * (' ' + 1)) & ~letters & low_bits << 7;
        if (blanks != 0) return text + std::countr_zero(blanks) / 8;
    }
}

/// Up to seven bytes after the text are read too.
bool all_binary(std::string_view digits) {
    std::uint64_t others = 0;
    for (std::size_t at = 0; at < digits.size(); at += 8) {
        const std::size_t beyond = 8 - std::min<std::size_t>(8, digits.size() - at);
        others |= ((eight_at(&digits[at]) & ~low_bits) ^ low_bits * '0') << 8 * beyond;
    }
    return others == 0;
}

/// Nothing for a code that is too long, or is not of printable ASCII.
std::optional<std::size_t> number_of_code(std::string_view code) {
    if (code.size() > 3) return {};
    std::size_t number = 0;
    for (const char letter : std::views::reverse(code)) { // Writers count up in the first letter.
        if (letter < '!' || letter > '~') return {};
        number = number * ('~' - ' ' + 1) + static_cast<std::size_t>(letter - ' ');
    }
    return number;
}

// H and L are VHDL's weak levels.
bool is_one(char digit) { return digit == '1' || digit == 'H' || digit == 'h'; }
bool is_known(char digit) { return is_one(digit) || digit == '0' || digit == 'L' || digit == 'l'; }

} // namespace

Bits VcdChange::value(std::uint32_t width) const {
    std::vector<Word> words(words_for(width));
    std::vector<Word> known(words.size());
    unpack(words, known);
    return {width, words};
}

void VcdChange::unpack(std::span<Word> value, std::span<Word> known) const {
    const Word extension = is_binary || digits.empty() || is_known(digits[0]) ? ~Word{0} : 0;
    std::size_t left = digits.size();
    for (std::size_t word = 0; word < value.size(); ++word) {
        Word ones = 0;
        Word sure = extension;
        std::uint32_t bit = 0;
        // The product gathers the low bits of eight letters in its top byte, the first letter's the highest.
        for (; is_binary && left >= 8 && bit < word_bits; bit += 8)
            ones |= static_cast<Word>((eight_at(&digits[left -= 8]) & low_bits) * 0x8040201008040201 >> 56) << bit;
        for (; is_binary && left > 0 && bit < word_bits; ++bit) ones |= static_cast<Word>(digits[--left] & 1) << bit;
        for (; left > 0 && bit < word_bits; ++bit) {
            const char digit = digits[--left];
            ones |= static_cast<Word>(is_one(digit)) << bit;
            sure = (sure & ~(Word{1} << bit)) | static_cast<Word>(is_known(digit)) << bit;
        }
        value[word] = ones;
        known[word] = sure;
    }
}

VcdReader::VcdReader(const std::filesystem::path& path) : path_(path), file_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (!file_) throw Error("cannot read {}: {}", path.string(), std::strerror(errno));
    if (std::filesystem::is_directory(path)) throw Error("cannot read {}: it is a folder", path.string());
    gzbuffer(file_.get(), chunk / 4);
    if (refill() && buffer_.starts_with("\xEF\xBB\xBF")) position_ = 3;
    if (std::string_view(buffer_.data(), std::min<std::size_t>(end_, 64)).find('\0') != std::string_view::npos)
        fail("this is not the header of a VCD file");
    std::string scope;
    std::vector<std::size_t> outer_lengths;
    for (std::string keyword; !(keyword = read_word()).empty();) {
        if (!keyword.starts_with('$')) fail("this is not the header of a VCD file");
        if (keyword == "$var") {
            add_variable(scope);
        } else if (keyword == "$scope") {
            outer_lengths.push_back(scope.size());
            const std::string name = read_word() == "$end" ? "" : read_rest(true);
            scope.append(scope.empty() || name.empty() ? "" : ".").append(name);
            if (std::max(scope.size(), outer_lengths.size()) > vcd_limit::name)
                fail(std::format("the path of a scope is longer than the limit of {} bytes", vcd_limit::name));
        } else if (keyword == "$timescale") {
            timescale_ = read_rest(true);
        } else if (keyword == "$version") {
            for (std::string_view word = read_word(); word != "$end"; word = read_word()) {
                if (word.empty()) fail("a section has no $end");
                is_from_verilator_ |= word.starts_with("Verilated");
            }
        } else {
            read_rest(false);
        }
        if (keyword == "$enddefinitions") return;
        if (keyword == "$upscope" && !outer_lengths.empty()) {
            scope.resize(outer_lengths.back());
            outer_lengths.pop_back();
        }
    }
    fail("the file ends before $enddefinitions");
}

void VcdReader::fail(std::string_view cause) const { throw Error("{}:{}: {}", path_.string(), line_, cause); }

bool VcdReader::refill() {
    if (kept_ > 0) std::memmove(buffer_.data(), &buffer_[kept_], end_ - kept_);
    position_ -= kept_;
    end_ -= std::exchange(kept_, 0);
    if (end_ > vcd_limit::width + chunk) fail("a word is too long");
    if ((idle_bytes_ += chunk) > vcd_limit::idle)
        fail(std::format("this is not a VCD file: {} MiB of it hold no variable, time or change",
                         vcd_limit::idle >> 20));
    buffer_.resize(std::max(buffer_.size(), end_ + chunk + padding));
    const int count = gzread(file_.get(), &buffer_[end_], chunk);
    end_ += static_cast<std::size_t>(std::max(count, 0));
    std::memset(&buffer_[end_], ' ', padding);
    // The read that gives the last bytes tells of a cut, and the next may not.
    if (status_ == Z_OK) gzerror(file_.get(), &status_);
    if (count > 0) return true;
    if (status_ == Z_ERRNO) fail(std::strerror(errno));
    if (status_ != Z_OK) fail(status_ == Z_BUF_ERROR ? "the gzip data is cut short" : "the gzip data is damaged");
    return false;
}

std::string_view VcdReader::read_word(bool keep) {
    do {
        for (; position_ < end_ && is_blank(buffer_[position_]); ++position_)
            line_ += buffer_[position_] == '\n' ? 1 : 0;
        if (!keep) kept_ = position_;
    } while (position_ == end_ && refill());
    const std::size_t start = position_ - kept_;
    do {
        position_ = static_cast<std::size_t>(end_of_word(&buffer_[position_]) - buffer_.data());
    } while (position_ == end_ && refill());
    return {&buffer_[kept_ + start], position_ - kept_ - start};
}

/// The words up to $end, joined, and without the backslashes that start escaped names.
std::string VcdReader::read_rest(bool wanted) {
    std::string text;
    for (std::string_view word = read_word(); word != "$end"; word = read_word()) {
        if (word.empty()) fail("a section has no $end");
        if (wanted) text += word.substr(word.starts_with('\\') ? 1 : 0);
        if (text.size() > vcd_limit::name)
            fail(std::format("a name is longer than the limit of {} bytes", vcd_limit::name));
    }
    return text;
}

void VcdReader::add_variable(const std::string& scope) {
    const std::string type(read_word());
    VcdVariable variable{.scope = scope, .is_parameter = type == "parameter"};
    const bool has_width = parse_whole(read_word(), variable.width);
    // A code may be any word, even $end.
    const std::string code(read_word());
    if (has_width) variable.name = read_rest(true);
    if (variable.name.empty() || variable.name.starts_with("$var") || code.size() > vcd_limit::name)
        fail("a $var needs a type, a width, a code and a name");
    if (variable.width > vcd_limit::width) fail(std::format("a $var has over {} bits", vcd_limit::width));
    idle_bytes_ = 0;
    header_bytes_ += 2 * sizeof variable + scope.size() + variable.name.size() + code.size();
    if (header_bytes_ > vcd_limit::header) fail("the header needs more than the limit of 2 GiB of memory");

    variable.code = codes_.try_emplace(code, codes_.size()).first->second;
    if (const auto number = number_of_code(code)) {
        short_codes_.resize(std::max(short_codes_.size(), *number + 1));
        short_codes_[*number] = variable.code + 1;
    }
    if (variable.width == 0 || type.starts_with("real") || type == "string") return;
    take_range(variable);
    variables_.push_back(std::move(variable));
}

std::uint32_t VcdReader::find_code(std::string_view text) const {
    const std::optional<std::size_t> number = number_of_code(text);
    if (number && *number < short_codes_.size() && short_codes_[*number] != 0) return short_codes_[*number] - 1;
    if (text.empty()) fail("the file ends within a change");
    const auto found = codes_.find(std::string(text));
    if (found == codes_.end()) fail("a change has a code that no $var declares");
    return found->second;
}

void VcdReader::read_command(std::string_view word) {
    if (word[0] == '#') {
        std::uint64_t time = 0;
        if (!parse_whole(word.substr(1), time)) fail("a time must be a whole number");
        if (time < time_) fail("time goes backwards");
        time_ = time;
        idle_bytes_ = 0;
        if (!start_) start_ = time;
    } else if (word == "$dumpoff" || word == "$dumpon") {
        pauses_ += word == "$dumpoff" && !paused_ ? 1 : 0;
        paused_ = word == "$dumpoff";
    } else if (word == "$comment") {
        read_rest(false);
    }
}

std::optional<VcdChange> VcdReader::next() {
    for (std::string_view word = read_word(); !word.empty(); word = read_word()) {
        if (word[0] == '#' || word[0] == '$') {
            read_command(word);
            continue;
        }
        const int kind = word[0] | ('a' ^ 'A');
        const bool is_scalar = kind != 'b' && kind != 'r' && kind != 's';
        const std::uint32_t code = find_code(is_scalar && word.size() > 1 ? word.substr(1) : read_word(true));
        idle_bytes_ = 0;
        if (!is_scalar && kind != 'b') continue;
        const std::string_view digits(&buffer_[kept_ + (is_scalar ? 0 : 1)], is_scalar ? 1 : word.size() - 1);
        const bool is_binary = all_binary(digits);
        if (!is_binary && digits.find_first_not_of("01xXzZuUwWlLhH-") != std::string_view::npos)
            fail("a value is not binary");
        return VcdChange{time_, code, is_binary, digits};
    }
    return {};
}

} // namespace replay
