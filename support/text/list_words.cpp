#include "support/text/list_words.hpp"

#include "support/error.hpp"
#include "support/text/input_file.hpp"

#include <algorithm>
#include <sstream>

namespace replay {
namespace {

class Splitter {
public:
    explicit Splitter(const std::filesystem::path& path)
        : bytes_(read_input_text(path, {"a file list", 64 << 20})), rest_(bytes_), place_{path.string(), 1} {}

    std::vector<ListWord> words() {
        std::vector<ListWord> all;
        while (!rest_.empty()) {
            if (at_space())
                skip(1);
            else if (rest_.starts_with("//") || rest_.starts_with('#'))
                skip(rest_.find_first_of("\r\n"));
            else if (rest_.starts_with("/*"))
                skip(std::min(rest_.find("*/", 2), rest_.size()) + 2);
            else
                all.push_back({word(), place_});
        }
        return all;
    }

private:
    bool at_space() const {
        return std::isspace(static_cast<unsigned char>(rest_[0])) != 0 || rest_.starts_with("\\\n") ||
               rest_.starts_with("\\\r");
    }

    std::string_view skip(std::size_t count) {
        const std::string_view skipped = rest_.substr(0, count);
        place_.line += static_cast<std::uint32_t>(std::ranges::count(skipped, '\n'));
        rest_.remove_prefix(skipped.size());
        return skipped;
    }

    std::string word() {
        std::string text;
        bool quoted = false;
        while (!rest_.empty() && rest_[0] != '\n' && (quoted || !at_space())) {
            const char letter = skip(1)[0];
            // The quotes of NAME="text" belong to the value.
            const bool in_value = text.find('=') != std::string::npos && text.find_first_of("+-") == 0;
            if (letter == '"') quoted = !quoted;
            if (letter == '$')
                text += variable();
            else if (letter == '\\' && (rest_.starts_with(' ') || rest_.starts_with('"')))
                text += skip(1);
            else if (letter != '"' || (in_value && (quoted || text.find('"') != std::string::npos)))
                text += letter;
        }
        if (quoted) throw Error("{}: a quote is not closed", place_.text());
        return text;
    }

    std::string variable() {
        const bool bracketed = rest_.starts_with('{') || rest_.starts_with('(');
        if (bracketed) skip(1);
        const auto end = std::ranges::find_if(rest_, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
        const std::string name(skip(static_cast<std::size_t>(end - rest_.begin())));
        if (bracketed) skip(1);
        const char* value = std::getenv(name.c_str());
        if (value == nullptr) throw Error("{}: the environment variable '{}' is not set", place_.text(), name);
        return value;
    }

    std::string bytes_;
    std::string_view rest_;
    SourceLine place_;
};

} // namespace

std::vector<ListWord> read_list_words(const std::filesystem::path& list) { return Splitter(list).words(); }

std::vector<std::string> plus_values(const std::string& word) {
    std::vector<std::string> values;
    std::istringstream stream(word.substr(word.find('+', 1) + 1));
    for (std::string value; std::getline(stream, value, '+');)
        if (!value.empty()) values.push_back(value);
    return values;
}

} // namespace replay
