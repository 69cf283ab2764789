#include "support/vcd_reader.hpp"

#include "support/bit_range.hpp"

#include <cerrno>
#include <charconv>
#include <cstring>

namespace replay {

namespace {

constexpr std::uint32_t max_width = 1U << 24;
constexpr std::size_t max_section_words = 1U << 20;

template <typename Number>
bool parse_whole(std::string_view text, Number& value) {
    const auto read = std::from_chars(text.data(), text.data() + text.size(), value);
    return read.ec == std::errc() && read.ptr == text.data() + text.size();
}

std::string_view unescaped(std::string_view name) { return name.substr(name.starts_with('\\') ? 1 : 0); }

} // namespace

Bits VcdChange::value(std::uint32_t width) const {
    Bits bits(width);
    for (std::uint32_t bit = 0; bit < width && bit < digits.size(); ++bit) {
        const char digit = digits[digits.size() - 1 - bit];
        if (digit == '1' || digit == 'H' || digit == 'h') bits.set_bit(bit, true); // H is VHDL's weak one.
    }
    return bits;
}

VcdReader::VcdReader(const std::filesystem::path& path) : path_(path) {
    if (std::filesystem::is_directory(path)) throw Error("cannot read {}: it is a folder", path.string());
    if (file_.open(path, std::ios::in | std::ios::binary) == nullptr)
        throw Error("cannot read {}: {}", path.string(), std::strerror(errno));
    std::string scope;
    std::vector<std::size_t> outer_lengths;
    while (read_token(token_)) {
        if (token_.starts_with("\xEF\xBB\xBF")) token_.erase(0, 3);
        if (token_.empty()) continue;
        if (!token_.starts_with('$')) fail("this is not the header of a VCD file");
        const std::vector<std::string> words = read_section();
        if (token_ == "$enddefinitions") return;
        if (token_ == "$var") add_variable(words, scope);
        if (token_ == "$timescale")
            for (const std::string& word : words) timescale_ += word;
        if (token_ == "$scope") {
            outer_lengths.push_back(scope.size());
            if (words.size() > 1) scope.append(scope.empty() ? "" : ".").append(unescaped(words[1]));
        }
        if (token_ == "$upscope" && !outer_lengths.empty()) {
            scope.resize(outer_lengths.back());
            outer_lengths.pop_back();
        }
    }
    fail("the file ends before $enddefinitions");
}

void VcdReader::fail(std::string_view cause) const { throw Error("{}:{}: {}", path_.string(), line_, cause); }

bool VcdReader::read_token(std::string& token) {
    token.clear();
    for (int letter = file_.sgetc(); letter != EOF; letter = file_.snextc()) {
        if (letter > ' ')
            token += static_cast<char>(letter);
        else if (!token.empty())
            break;
        else if (letter == '\n')
            ++line_;
        if (token.size() > max_width + 1) fail("a word is too long");
    }
    return !token.empty();
}

std::vector<std::string> VcdReader::read_section() {
    std::vector<std::string> words;
    for (std::string word; words.size() < max_section_words && read_token(word); words.push_back(word))
        if (word == "$end") return words;
    fail("a section has no $end");
}

void VcdReader::add_variable(const std::vector<std::string>& words, const std::string& scope) {
    VcdVariable variable{.scope = scope};
    if (words.size() < 4 || !parse_whole(words[1], variable.width) || variable.width > max_width)
        fail("a $var needs a type, a width, a code and a name");
    variable.code = codes_.try_emplace(words[2], codes_.size()).first->second;
    if (variable.width == 0 || words[0].starts_with("real") || words[0] == "string") return;
    for (std::size_t i = 3; i < words.size(); ++i) variable.name += unescaped(words[i]);
    // A last index that does not span the variable is part of its name, as in mem[3].
    if (const auto selected = split_bit_range(variable.name); selected && selected->width() == variable.width) {
        variable.range = {selected->left, selected->right};
        variable.name.resize(selected->name.size());
    }
    variables_.push_back(std::move(variable));
}

void VcdReader::read_time() {
    std::uint64_t time = 0;
    if (!parse_whole(std::string_view(token_).substr(1), time)) fail("a time must be a whole number");
    if (time < time_) fail("time goes backwards");
    time_ = time;
}

std::optional<VcdChange> VcdReader::next() {
    while (read_token(token_)) {
        const char kind = token_[0];
        if (kind == '#') read_time();
        if (token_ == "$comment") read_section();
        if (kind == '#' || kind == '$') continue;

        const bool is_vector = kind == 'b' || kind == 'B';
        const bool is_other = std::string_view("rRsS").find(kind) != std::string_view::npos;
        if (!is_vector && !is_other)
            code_.assign(token_, 1);
        else if (!read_token(code_))
            fail("the file ends within a change");
        const auto code = codes_.find(code_);
        if (code == codes_.end()) fail("a change has a code that no $var declares");
        if (is_other) continue;
        const std::string_view digits =
            is_vector ? std::string_view(token_).substr(1) : std::string_view(token_.data(), 1);
        if (digits.find_first_not_of("01xXzZuUwWlLhH-") != std::string_view::npos) fail("a value is not binary");
        return VcdChange{time_, code->second, digits};
    }
    return {};
}

} // namespace replay
