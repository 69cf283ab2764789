// A file list is words separated by white space, with "quotes", //, /* */ and # comments, and $VAR, ${VAR} and $(VAR).
#include "frontend/verilog/prepare/file_list.hpp"

#include "support/error.hpp"
#include "support/text/input_file.hpp"

#include <algorithm>
#include <sstream>

namespace replay {
namespace {

namespace fs = std::filesystem;

struct ListWord {
    std::string text;
    SourceLine place;
};

class Splitter {
public:
    explicit Splitter(const fs::path& path)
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

/// The values of "+option+a+b".
std::vector<std::string> plus_values(const std::string& word) {
    std::vector<std::string> values;
    std::istringstream stream(word.substr(word.find('+', 1) + 1));
    for (std::string value; std::getline(stream, value, '+');)
        if (!value.empty()) values.push_back(value);
    return values;
}

void assign(std::map<std::string, std::string>& settings, const std::string& text) {
    const std::size_t equals = text.find('=');
    settings[text.substr(0, equals)] = equals == std::string::npos ? "1" : text.substr(equals + 1);
}

class ListReader {
public:
    explicit ListReader(Inputs& inputs) : inputs_(inputs), sources_(inputs.sources) {}

    /// Paths start from the current folder or else from the list's, and the other way round if `list_first`.
    void read(const fs::path& path, bool list_first) {
        const std::vector<ListWord> words = Splitter(path).words();
        for (const OpenList& list : open_)
            if (equivalent(list.path, path)) throw Error("{}: the file list includes itself", path.string());
        inputs_.lists_read.push_back(path.string());
        open_.push_back({path, list_first});
        for (auto word = words.begin(); word != words.end(); ++word) {
            const auto value = [&, option = word] {
                if (++word == words.end()) throw Error("{}: {} needs a value", option->place.text(), option->text);
                return word->text;
            };
            entry(*word, value);
        }
        open_.pop_back();
    }

private:
    struct OpenList {
        fs::path path;
        bool first = false;
    };

    fs::path locate(const fs::path& path) const {
        const fs::path beside = (open_.back().path.parent_path() / path);
        return exists(beside) && (open_.back().first || !exists(path)) ? beside : path;
    }

    fs::path file(const std::string& name, const SourceLine& place) const {
        fs::path path = locate(name);
        if (!exists(path)) throw Error("{}: there is no file '{}'", place.text(), name);
        return path;
    }

    void entry(const ListWord& word, const std::function<std::string()>& next) {
        const std::string& text = word.text;
        const auto attached = [&] { return text.size() > 2 ? text.substr(2) : next(); };
        if (text == "-f" || text == "-F")
            read(file(next(), word.place), text == "-F");
        else if (text == "-v")
            inputs_.library_files.push_back(file(next(), word.place));
        else if (text == "-y")
            sources_.library_dirs.push_back(locate(next()));
        else if (text == "-incdir")
            sources_.include_dirs.push_back(locate(next()));
        else if (text.starts_with("-I"))
            sources_.include_dirs.push_back(locate(attached()));
        else if (text.starts_with("-D"))
            assign(sources_.defines, attached());
        else if (text.starts_with("-G"))
            assign(sources_.parameters, attached());
        else if (text == "--no-assert")
            assign(sources_.defines, no_assert_macro);
        else if (text == "-top" || text == "--top" || text == "--top-module" || text == "-timescale" ||
                 text == "--timescale")
            ignore(text + " " + next(), word.place);
        else if (text.starts_with('+'))
            plus_option(word);
        else if (text.starts_with('-'))
            ignore(text, word.place);
        else
            sources_.files.push_back(file(text, word.place));
    }

    void plus_option(const ListWord& word) {
        for (const std::string& value : plus_values(word.text)) {
            if (word.text.starts_with("+incdir+"))
                sources_.include_dirs.push_back(locate(value));
            else if (word.text.starts_with("+define+"))
                assign(sources_.defines, value);
            else if (word.text.starts_with("+libext+"))
                inputs_.library_extensions.push_back(value);
            else
                return ignore(word.text, word.place);
        }
    }

    void ignore(const std::string& option, const SourceLine& place) {
        inputs_.warnings.push_back(std::format("{}: the option '{}' is ignored", place.text(), option));
    }

    Inputs& inputs_;
    Sources& sources_;
    std::vector<OpenList> open_;
};

} // namespace

Inputs read_file_lists(const Sources& sources) {
    Inputs inputs{.sources = sources};
    inputs.sources.files.clear();
    for (const fs::path& list : sources.file_lists) ListReader(inputs).read(list, false);
    inputs.sources.files.insert(inputs.sources.files.end(), sources.files.begin(), sources.files.end());
    std::ranges::copy_if(inputs.sources.files, std::back_inserter(inputs.lists_read), is_c_source);
    std::erase_if(inputs.sources.files, is_c_source);
    for (const auto& [name, value] : sources.defines) inputs.sources.defines[name] = value;
    for (const auto& [name, value] : sources.parameters) inputs.sources.parameters[name] = value;
    return inputs;
}

} // namespace replay
