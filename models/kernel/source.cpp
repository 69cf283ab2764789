// Includes are followed here and not by the compilers, so that all three see one text, and the digest covers it all.
#include "models/kernel/source.hpp"

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text/input_file.hpp"

#include <algorithm>

namespace replay::kernel_model {
namespace {

namespace fs = std::filesystem;

bool is_in_name(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '$' || letter < 0;
}

std::size_t after(std::string_view text, std::string_view end, std::size_t from) {
    const std::size_t found = text.find(end, from);
    return found == text.npos ? text.size() : found + end.size();
}

/// One that is not closed ends with its line, as an apostrophe under #if 0 does.
std::size_t end_of_quote(std::string_view text, std::size_t start) {
    std::size_t at = start + 1;
    while (at < text.size() && text[at] != text[start] && text[at] != '\n') at += text[at] == '\\' ? 2 : 1;
    return std::min(at < text.size() && text[at] == '\n' ? at : at + 1, text.size());
}

Token token_at(std::string_view text, std::size_t start) {
    const auto token = [&](Token::Kind kind, std::size_t end) { return Token{kind, text.substr(start, end - start)}; };
    if (text[start] == '"' || text[start] == '\'') return token(Token::Kind::literal, end_of_quote(text, start));
    if (!is_in_name(text[start])) return token(Token::Kind::sign, start + (text.substr(start, 2) == "::" ? 2 : 1));
    const bool is_number = text[start] >= '0' && text[start] <= '9';
    std::size_t end = start;
    while (end < text.size() && (is_in_name(text[end]) || (is_number && (text[end] == '.' || text[end] == '\''))))
        ++end;
    if (!is_number && text.substr(end - 1, 2) == "R\"" && end - start <= 3) {
        const std::size_t open = std::min(text.find('(', end), text.size());
        return token(Token::Kind::literal,
                     after(text, std::format("){}\"", text.substr(end + 1, open - end - 1)), open));
    }
    return token(is_number ? Token::Kind::literal : Token::Kind::name, end);
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool is_device_library(std::string_view header) {
    return starts_with_any(header,
                           {"cuda_fp", "cuda_bf16", "cuda_pipeline", "cooperative_groups", "mma.h", "cub/", "cuda/",
                            "curand_kernel", "cuComplex", "hip/hip_fp", "hip/hip_bf", "hip/hip_complex",
                            "hip/hip_cooperative", "hipcub/", "rocprim/", "hiprand", "rocrand", "rocwmma/"});
}

/// People write these in quotes too.
bool is_of_the_system(std::string_view header) {
    return starts_with_any(header, {"cuda", "hip/", "device_", "vector_", "math", "std", "sm_", "float.h", "assert.h",
                                    "string.h", "time.h", "limits.h", "cublas", "cufft", "curand", "mpi.h", "omp.h"});
}

class Gatherer {
public:
    Gatherer(std::span<const fs::path> include_dirs, const std::function<void(const fs::path&)>& on_read)
        : include_dirs_(include_dirs), on_read_(on_read) {}

    Source source;

    void add(const fs::path& path) {
        constexpr std::size_t most_bytes = std::size_t{64} << 20;
        if (source.text.size() > most_bytes) throw Error("{} makes a source of over 64 MiB", path.string());
        const std::size_t number = number_of(path);
        if (std::ranges::count(open_, number) > 0 || done_.contains(number)) return;
        const auto [name, text] = source.files[number];
        const std::vector<Token> tokens = tokens_of(text);
        const bool is_once = std::ranges::any_of(tokens, [&](const Token& token) { return is_pragma_once(token); });
        if (is_once && conditions_ == 0) done_.insert(number);
        if (is_once) source.text += std::format("#ifndef REPLAY_ONCE_{0}\n#define REPLAY_ONCE_{0}\n", number);

        open_.push_back(number);
        go_on_at(name, 1);
        const auto offset = [&](const Token& token) {
            return static_cast<std::size_t>(token.text.data() - text.data());
        };
        const auto line_at = [&](std::size_t at) { return 1 + std::ranges::count(text.substr(0, at), '\n'); };
        std::size_t copied = 0;
        for (auto token = tokens.begin(); token != tokens.end(); ++token) {
            if (!token->starts_directive || !token[1].in_directive) continue;
            if (token[1].text.starts_with("if")) ++conditions_;
            if (token[1] == "endif") --conditions_;
            const bool includes = token[1] == "include" && (token[2] == "<" || token[2].text.starts_with('"'));
            // A branch that is left out skips the #line directives in it too.
            const bool ends_branch = token[1] == "endif" || token[1].text.starts_with("el");
            if (!includes && !ends_branch && !is_pragma_once(*token)) continue;
            auto last = token;
            while (last[1].in_directive && !last[1].starts_directive) ++last;
            const std::size_t end = offset(*last) + last->text.size();
            source.text.append(text, copied, (ends_branch ? end : offset(*token)) - copied).push_back('\n');
            if (includes) {
                const std::size_t first = offset(token[2]) + 1;
                include(text.substr(first, std::max(end - 1, first) - first), token[2] != "<", path,
                        {name, static_cast<std::uint32_t>(line_at(first))});
            }
            go_on_at(name, line_at(copied = end));
        }
        source.text.append(text, copied).append(is_once ? "\n#endif\n" : "\n");
        open_.pop_back();
    }

private:
    static bool is_pragma_once(const Token& token) {
        return token.starts_directive && (&token)[1] == "pragma" && (&token)[2] == "once";
    }

    std::size_t number_of(const fs::path& path) {
        const auto [known, is_new] = numbers_.try_emplace(fs::weakly_canonical(path), source.files.size());
        if (!is_new) return known->second;
        if (on_read_) on_read_(path);
        std::string text;
        try {
            text = read_input_text(path, {"a kernel's source", 256 << 20});
        } catch (const Error&) {
            if (source.files.empty()) throw;
            // It may be included only on another system.
            text = "#error this file is unreadable, too large, or not UTF-8 text\n";
        }
        if (text.find('\n') == text.npos) std::ranges::replace(text, '\r', '\n');
        std::erase(text, '\r');
        source.files.push_back({.name = path.lexically_normal().string(), .text = std::move(text)});
        return known->second;
    }

    void go_on_at(const std::string& name, std::size_t line) {
        const SourceLine place{name, static_cast<std::uint32_t>(line)};
        source.text += line_directive(place);
        source.starts[source.text.size()] = place;
    }

    void include(const std::string& header, bool is_quoted, const fs::path& from, const SourceLine& place) {
        std::vector<fs::path> folders(include_dirs_.begin(), include_dirs_.end());
        if (is_quoted) folders.insert(folders.begin(), from.parent_path());
        for (const fs::path& folder : folders) {
            if (std::error_code missing; is_regular_file(folder / header, missing)) return add(folder / header);
        }
        source.is_hip = source.is_hip || header.starts_with("hip/");
        if (is_device_library(header)) {
            source.libraries.push_back({.header = header, .place = place});
            source.text +=
                std::format("#if defined(__CUDACC_RTC__) && __has_include(<{0}>)\n{1}#include <{0}>\n#endif\n", header,
                            line_directive(place));
        } else if (is_quoted && !is_of_the_system(header)) {
            source.text += std::format("{}#error \"{} was not found; add its folder to include_dirs\"\n",
                                       line_directive(place), header);
        }
    }

    std::span<const fs::path> include_dirs_;
    const std::function<void(const fs::path&)>& on_read_;
    std::map<fs::path, std::size_t> numbers_;
    std::vector<std::size_t> open_;
    std::set<std::size_t> done_; ///< They are included once, and have been under no condition.
    int conditions_ = 0;
};

} // namespace

std::vector<Token> tokens_of(std::string_view text) {
    std::vector<Token> tokens;
    bool starts_line = true;
    bool in_directive = false;
    for (std::size_t at = 0; at < text.size();) {
        const std::string_view two = text.substr(at, 2);
        if (two == "\\\n") {
            at += 2;
        } else if (two == "/*") {
            at = after(text, "*/", at + 2);
        } else if (two == "//") {
            while (at < text.size() && (text[at] != '\n' || text[at - 1] == '\\')) ++at;
        } else if (std::isspace(static_cast<unsigned char>(text[at])) != 0) {
            if (text[at++] != '\n') continue;
            starts_line = true;
            in_directive = false;
        } else {
            Token& token = tokens.emplace_back(token_at(text, at));
            token.starts_directive = starts_line && token == "#";
            token.in_directive = in_directive = in_directive || token.starts_directive;
            starts_line = false;
            at += token.text.size();
        }
    }
    // So that any token has some after it to look at.
    tokens.insert(tokens.end(), 3, Token{Token::Kind::sign, text.substr(text.size())});
    return tokens;
}

SourceLine Source::place_of(std::size_t offset) const {
    const auto& [start, place] = *std::prev(starts.upper_bound(offset));
    const auto further = std::ranges::count(std::string_view(text).substr(start, offset - start), '\n');
    return {place.file, place.line + static_cast<std::uint32_t>(further)};
}

std::string line_directive(const SourceLine& place) {
    std::string text = std::format("#line {} \"", place.line);
    for (const char letter : place.file) {
        if (letter == '"' || letter == '\\') text += '\\';
        text += letter >= 0 && letter < ' ' ? '?' : letter;
    }
    return text + "\"\n";
}

Source read_source(const fs::path& file, std::span<const fs::path> include_dirs,
                   const std::function<void(const fs::path&)>& on_read) {
    Gatherer gatherer(include_dirs, on_read);
    gatherer.source.is_hip = file.extension() == ".hip";
    gatherer.add(file);
    return std::move(gatherer.source);
}

} // namespace replay::kernel_model
