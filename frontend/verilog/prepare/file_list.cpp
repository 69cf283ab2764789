#include "frontend/verilog/prepare/file_list.hpp"

#include "support/error.hpp"
#include "support/text/list_words.hpp"

#include <algorithm>

namespace replay {
namespace {

namespace fs = std::filesystem;

void assign(std::map<std::string, std::string>& settings, const std::string& text) {
    const std::size_t equals = text.find('=');
    settings[text.substr(0, equals)] = equals == std::string::npos ? "1" : text.substr(equals + 1);
}

class ListReader {
public:
    explicit ListReader(Inputs& inputs) : inputs_(inputs), sources_(inputs.sources) {}

    /// Paths start from the current folder or else from the list's, and the other way round if `list_first`.
    void read(const fs::path& path, bool list_first) {
        const std::vector<ListWord> words = read_list_words(path);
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
