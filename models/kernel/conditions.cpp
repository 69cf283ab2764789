#include "models/kernel/conditions.hpp"

#include "models/kernel/syntax.hpp"

#include <algorithm>

namespace replay {

std::string_view kernel_model_source(std::string_view file_name);

namespace kernel_model {
namespace {

/// Whether a compiler, a toolkit's header or our own preamble may define it.
bool may_be_predefined(std::string_view macro) {
    static const Names ours = [] {
        Names all{"linux", "unix", "true"};
        for (const char* file : {"standard.inc", "gpu.inc"}) {
            for (const Token& token : tokens_of(kernel_model_source(file))) all.insert(token.text);
        }
        return all;
    }();
    const auto starts = [&](std::initializer_list<std::string_view> list) {
        return std::ranges::any_of(list, [&](std::string_view start) { return macro.starts_with(start); });
    };
    if (starts({"_WIN", "__WIN", "_MSC_", "_MSVC", "_M_", "__MINGW", "__CYGWIN", "__APPLE__", "__MACH__", "__ANDROID",
                "__FreeBSD__", "__INTEL_", "__PGI", "_OPENMP", "_OPENACC", "__OPENCL", "__SYCL"}))
        return false;
    return ours.contains(macro) || starts({"_", "REPLAY_", "CU", "HIP", "ROC", "NV", "CCCL", "THRUST", "hip"});
}

/// The first pair of this sign outside brackets, or the end.
std::size_t find_operator(std::span<const Token> tokens, std::string_view sign) {
    int depth = 0;
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
        depth += tokens[i] == "(" ? 1 : tokens[i] == ")" ? -1 : 0;
        if (depth == 0 && tokens[i] == sign && tokens[i + 1] == sign) return i;
    }
    return tokens.size();
}

bool is_bracketed(std::span<const Token> tokens) {
    int depth = 0;
    for (const Token& token : tokens) {
        depth += token == "(" ? 1 : token == ")" ? -1 : 0;
        if (depth <= 0) return token == ")" && &token == &tokens.back() && tokens.size() > 1;
    }
    return false;
}

} // namespace

Conditions::Conditions(const Source& source) {
    for (const auto& [macro, value] : source.defines) mentioned_.insert(macro);
}

Conditions::Truth Conditions::is_defined(std::string_view macro) const {
    return mentioned_.contains(macro) || may_be_predefined(macro) ? std::nullopt : Truth(false);
}

Conditions::Truth Conditions::truth_of(std::span<const Token> tokens) const {
    constexpr std::size_t most_tokens = 200; // It recurses.
    if (tokens.empty() || tokens.size() > most_tokens || std::ranges::count(tokens, "?", &Token::text) > 0)
        return std::nullopt;
    for (const bool is_or : {true, false}) {
        const std::size_t at = find_operator(tokens, is_or ? "|" : "&");
        if (at == tokens.size()) continue;
        const Truth left = truth_of(tokens.first(at));
        const Truth right = truth_of(tokens.subspan(at + 2));
        return left == is_or || right == is_or ? Truth(is_or) : left && right ? Truth(!is_or) : std::nullopt;
    }
    if (is_bracketed(tokens)) return truth_of(tokens.subspan(1, tokens.size() - 2));
    // Any other operator makes what follows unknown, so it does not matter that "!" binds more tightly.
    if (tokens[0] == "!") {
        const Truth inner = truth_of(tokens.subspan(1));
        return inner ? Truth(!*inner) : std::nullopt;
    }
    if (tokens[0] == "defined" && (tokens.size() == 2 || (tokens.size() == 4 && tokens[1] == "(")))
        return is_defined(tokens[tokens.size() / 2].text);
    if (tokens.size() != 1) return std::nullopt;
    if (tokens[0].kind == Token::Kind::name) return is_defined(tokens[0].text);
    return is_among(tokens[0], {"0", "1"}) ? Truth(tokens[0] == "1") : std::nullopt;
}

void Conditions::read(std::span<const Token> directive) {
    if (directive.empty()) return;
    const std::string_view word = directive[0].text;
    if (word == "define" && directive.size() > 1 && !is_skipped()) mentioned_.insert(directive[1].text);
    if (word == "endif" && is_open()) open_.pop_back();
    if (word.starts_with("if")) open_.emplace_back();
    if (!is_open() || !(word.starts_with("if") || word.starts_with("el"))) return;

    Truth truth = word == "else" ? true : word.ends_with("if") ? truth_of(directive.subspan(1)) : std::nullopt;
    if (word.ends_with("def") && directive.size() > 1 && is_defined(directive[1].text)) truth = word.ends_with("ndef");
    Condition& condition = open_.back();
    condition = {.is_skipped = condition.is_settled || truth == false,
                 .is_settled = condition.is_settled || truth == true};
}

bool Conditions::is_skipped() const { return std::ranges::any_of(open_, &Condition::is_skipped); }

} // namespace kernel_model
} // namespace replay
