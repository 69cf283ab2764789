#include "models/kernel/habits.hpp"

#include "models/kernel/device/interface.hpp"
#include "models/kernel/phases.hpp"

namespace replay::kernel_model {
namespace {

// These stand among the words of any code that has such a loop.
constexpr std::string_view waiting_loop = "a loop that may wait for a value";
constexpr std::string_view atomic_loop = "a loop that may wait for an atomic's result";
// And this among those of a macro that pastes names together.
constexpr std::string_view any_name = "any name at all";
// This among those of code that may declare a reference, or of a macro with arguments.
constexpr std::string_view binding = "a reference";
// And this in place of __shared__, in a kernel whose use of its own shared memory is known to be harmless.
constexpr std::string_view own_shared = "a kernel's own shared memory";

/// Whether the condition of a `while` or a `for` is like `i < n`, and so waits for nothing in memory.
bool counts(std::span<const Token> condition) {
    const auto has = [&](std::initializer_list<std::string_view> signs) {
        return std::ranges::any_of(condition, [&](const Token& token) { return is_among(token, signs); });
    };
    return has({"<", ">"}) && !has({"[", "(", "-"}) && condition.front() != "*";
}

/// Whether a loop's condition has an atomic, other than one that takes the next number of a queue of work.
bool polls(std::span<const Token> condition) {
    const bool passes_zero = std::ranges::adjacent_find(condition, [](const Token& first, const Token& second) {
                                 return first == "," && second.text.starts_with('0');
                             }) != condition.end();
    return std::ranges::any_of(condition, [&](const Token& token) {
        return token.text.starts_with("atomic") && (passes_zero || !is_among(token, {"atomicAdd", "atomicSub"}));
    });
}

void add_words(std::span<const Token> tokens, Names& words) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        if (tokens[i].kind == Token::Kind::name) words.insert(tokens[i].text);
        if (tokens[i] == "swap" ||
            (tokens[i] == "&" && i + 2 < tokens.size() && is_among(tokens[i + 2], {",", ")", "=", "(", "{", ":", ";"})))
            words.insert(binding);
        if (!is_among(tokens[i], {"while", "for"}) || i + 2 >= tokens.size()) continue;
        const bool is_for = tokens[i] == "for";
        std::size_t first = i + 2;
        while (is_for && first < tokens.size() && tokens[first - 1] != ";") ++first;
        std::size_t end = first;
        for (int depth = 0; end < tokens.size() && tokens[end] != ";" && (depth > 0 || tokens[end] != ")"); ++end)
            depth += tokens[end] == "(" ? 1 : tokens[end] == ")" ? -1 : 0;
        const std::span condition = tokens.subspan(first, end - first);
        if (is_for ? condition.empty() : !counts(condition) && !(condition.size() == 1 && condition[0] == "0"))
            words.insert(waiting_loop);
        if (polls(condition)) words.insert(atomic_loop);
    }
}

/// For each name, the words of all that is declared under it. Those under "" may be used without being named.
using Mentions = std::map<std::string_view, Names>;

Names declared_by(const Syntax& syntax, const Declaration& one) {
    const std::span<const Token> code = syntax.code();
    if (syntax.has(one.first, one.head_end(), {"operator"}) || syntax.is_declaring_macro(code[one.first])) return {""};
    if (one.parameters && !one.is_class && code[*one.parameters - 1].kind == Token::Kind::name)
        return {code[*one.parameters - 1].text};
    Names names;
    for (std::size_t i = one.head; i < one.end; i = syntax.partner(i) + 1) {
        if (code[i].kind == Token::Kind::name && is_among(code[i + 1], {"[", "=", ",", ";", "{", ":", "<", "final"}))
            names.insert(code[i].text);
    }
    return names.empty() ? Names{""} : names;
}

/// Adds the definitions of functions to `functions`.
Mentions mentions_in(const Syntax& syntax, std::multimap<std::string_view, Declaration>& functions) {
    Mentions mentions;
    const std::span<const Token> all = syntax.all();
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (!all[i].starts_directive || all[i + 1] != "define") continue;
        const std::span<const Token> definition = syntax.directive_at(i);
        Names& words = mentions[all[i + 2].text];
        add_words(definition, words);
        if (all[i + 3] == "(" && all[i + 3].text.data() == all[i + 2].text.data() + all[i + 2].text.size())
            words.insert(binding);
        if (std::ranges::search_n(definition, 2, "#", {}, &Token::text)) words.insert(any_name);
    }
    const std::span<const Token> code = syntax.code();
    for (std::size_t first = 0; first + 3 < code.size();) {
        std::size_t open = first + (code[first] == "inline" ? 1 : 0);
        const bool is_scope = code[open] == "namespace" || (code[open] == "extern" && code[open + 2] == "{");
        while (is_scope && open + 3 < code.size() && !is_among(code[open], {"{", ";"})) ++open;
        if (is_scope || code[first] == "}" || code[first] == ";") {
            first = open + 1;
            continue;
        }
        const Declaration one = syntax.declaration_at(first, code.size() - 3);
        for (const std::string_view name : declared_by(syntax, one)) {
            add_words(code.subspan(one.first, one.end - one.first), mentions[name]);
            if (one.body && !one.is_class) functions.emplace(name, one);
        }
        first = one.end;
    }
    return mentions;
}

Names reached_from(Names words, const Mentions& mentions) {
    for (std::vector pending(words.begin(), words.end()); !pending.empty();) {
        const auto found = mentions.find(pending.back());
        pending.pop_back();
        if (found == mentions.end()) continue;
        for (const std::string_view word : found->second) {
            if (words.insert(word).second) pending.push_back(word);
        }
    }
    return words;
}

unsigned habits_among(const Names& words) {
    const auto has = [&](std::initializer_list<std::string_view> starts) {
        return std::ranges::any_of(starts, [&](std::string_view start) {
            const auto found = words.lower_bound(start);
            return found != words.end() && found->starts_with(start);
        });
    };
    const bool has_shared = has({"__shared__", "HIP_DYNAMIC_SHARED"});
    const bool signals = has({"volatile", "__threadfence", "__atomic_", "__sync_"});
    // With a barrier and no shared memory, the threads must be exchanging values through a region.
    const bool shares_regions =
        signals || (!has_shared && !words.contains(own_shared) && (has({"__syncthreads"}) || words.contains("sync")));
    const bool may_spin = words.contains(atomic_loop) || (signals && words.contains(waiting_loop));
    return (has_shared || shares_regions || may_spin ? replay_rt::shares_memory : 0) |
           (shares_regions ? replay_rt::shares_regions : 0) | (may_spin ? replay_rt::may_spin : 0);
}

} // namespace

std::vector<unsigned> habits_of(const Source& source, std::span<const std::string> kernels) {
    const Syntax syntax(source);
    std::multimap<std::string_view, Declaration> definitions;
    Mentions mentions = mentions_in(syntax, definitions);
    for (const auto& [macro, value] : source.defines) add_words(tokens_of(value), mentions[macro]);
    add_words(syntax.all(), mentions[any_name]);
    std::vector<unsigned> habits;
    for (const std::string& kernel : kernels) {
        Names words{""};
        add_words(tokens_of(kernel), words);
        const std::string stem = kernel.substr(0, kernel.find('<'));
        const std::string name = stem.substr(stem.rfind(':') + 1);
        const auto own = mentions.find(name);
        if (own == mentions.end()) words.insert(any_name); // A macro has made it.
        const auto definition = definitions.find(name);
        if (definitions.count(name) == 1 && own->second.contains("__shared__") &&
            has_separate_phases(syntax, definition->second, reached_from(words, mentions).contains(binding))) {
            own->second.erase("__shared__");
            own->second.insert(own_shared);
        }
        habits.push_back(habits_among(reached_from(words, mentions)));
    }
    return habits;
}

} // namespace replay::kernel_model
