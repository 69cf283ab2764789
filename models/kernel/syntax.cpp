#include "models/kernel/syntax.hpp"

#include "models/kernel/conditions.hpp"
#include "support/error.hpp"

#include <utility>

namespace replay::kernel_model {

bool is_among(const Token& token, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, token.text) != names.end();
}

Syntax::Syntax(const Source& source) : source_(source), all_(tokens_of(source.text)) {
    read_conditions();
    read_macros();
    // Branches may each open the same bracket, or one may open what a later condition closes.
    if (const auto odd = match_brackets(false) ? match_brackets(true) : std::nullopt)
        throw Error("{}: this '{}' has no partner; brackets must pair up before macros are expanded",
                    place_of(code_[*odd]), code_[*odd].text);
}

void Syntax::read_macros() {
    std::string_view macro;
    for (std::size_t i = 0; i < all_.size(); ++i) {
        if (all_[i].starts_directive) macro = all_[i + 1] == "define" ? all_[i + 2].text : "";
        if (!macro.empty() && all_[i].in_directive) macros_[macro].insert(all_[i].text);
    }
}

bool Syntax::is_declaring_macro(const Token& token) const {
    const auto macro = macros_.find(token.text);
    return macro != macros_.end() && (macro->second.contains("{") || macro->second.contains(";"));
}

void Syntax::read_conditions() {
    Conditions conditions(source_);
    for (std::size_t i = 0; i < all_.size(); ++i) {
        if (all_[i].text.empty() || (!all_[i].in_directive && !conditions.is_skipped())) code_.push_back(all_[i]);
        if (!all_[i].starts_directive) continue;
        const std::span<const Token> directive = directive_at(i);
        const std::string_view word = directive.empty() ? "" : directive[0].text;
        if (word.starts_with("if")) turns_.emplace(code_.size(), Turn::first);
        if (word.starts_with("el") && conditions.is_open() && !conditions.is_branch_skipped())
            turns_.emplace(code_.size(), Turn::next);
        if (word == "endif" && conditions.is_open()) turns_.emplace(code_.size(), Turn::end);
        conditions.read(directive);
    }
}

std::span<const Token> Syntax::directive_at(std::size_t hash) const {
    std::size_t end = hash + 1;
    while (all_[end].in_directive && !all_[end].starts_directive) ++end;
    return all().subspan(hash + 1, end - hash - 1);
}

/// Returns a bracket that has no partner. `by_branch` starts each branch of a condition where the first started,
/// and what they leave open at one depth is then closed together.
std::optional<std::size_t> Syntax::match_brackets(bool by_branch) {
    using Open = std::vector<std::set<std::size_t>>;
    struct Condition {
        Open before;
        std::vector<Open> after; ///< Each of its earlier branches.
    };
    Open open;
    std::vector<Condition> conditions;
    partner_.resize(code_.size());
    auto turn = by_branch ? turns_.begin() : turns_.end();
    for (std::size_t i = 0; i < code_.size(); ++i) {
        for (; turn != turns_.end() && turn->first == i; ++turn) {
            if (turn->second == Turn::first) conditions.push_back({.before = open});
            Condition& condition = conditions.back();
            if (turn->second == Turn::next) condition.after.push_back(std::exchange(open, condition.before));
            if (turn->second != Turn::end) continue;
            for (Open& other : condition.after) {
                if (other.size() > open.size()) std::swap(open, other);
                for (std::size_t depth = 0; depth < other.size(); ++depth) open[depth].merge(other[depth]);
            }
            conditions.pop_back();
        }
        partner_[i] = i;
        if (is_among(code_[i], {"(", "[", "{"})) open.push_back({i});
        if (!is_among(code_[i], {")", "]", "}"})) continue;
        if (open.empty()) return i;
        for (const std::size_t opening : open.back()) partner_[opening] = i;
        open.pop_back();
    }
    return open.empty() ? std::nullopt : std::optional(*open.back().begin());
}

std::size_t Syntax::end_of_angles(std::size_t open, std::size_t end) const {
    int depth = 0;
    for (std::size_t i = open; i < end && !is_among(code_[i], {";", "{"}); i = partner_[i] + 1) {
        depth += code_[i] == "<" ? 1 : code_[i] == ">" ? -1 : 0;
        if (depth == 0) return i;
    }
    return open;
}

bool Syntax::opens_parameters(std::size_t at) const {
    return at > 0 && !is_among(code_[at + 1], {"*", "&"}) && !macros_.contains(code_[at - 1].text) &&
           !is_among(code_[at - 1], {"__attribute__", "__align__", "alignas", "__launch_bounds__", "__cluster_dims__",
                                     "__maxnreg__", "decltype", "__declspec", "static_assert", "_Pragma"});
}

Declaration Syntax::declaration_at(std::size_t first, std::size_t end) const {
    Declaration one{.first = first, .end = end, .head = first};
    if (is_declaring_macro(code_[first])) {
        one.end = (code_[first + 1] == "(" ? partner_[first + 1] : first) + 1;
        return one;
    }
    while (code_[one.head] == "template" && code_[one.head + 1] == "<") one.head = end_of_angles(one.head + 1, end) + 1;
    bool has_value = false;
    bool has_initialisers = false;
    for (std::size_t i = one.head; i < end; i = partner_[i] + 1) {
        const bool is_in_name = !has_value && !one.parameters && !one.body;
        if (is_in_name && code_[i] == "operator") {
            for (i += 2; i < end && code_[i] != "(";) ++i;
            one.parameters = i;
        } else if (is_in_name && code_[i] == "<") {
            i = end_of_angles(i, end);
        } else if (is_in_name && code_[i] == "(" && code_[i - (i > 0)] != ")" && opens_parameters(i)) {
            one.parameters = i;
        } else if (code_[i] == "=") {
            has_value = true;
        } else if (code_[i] == ":") {
            has_initialisers = true;
        } else if (code_[i] == "{" && !has_value && !one.body) {
            one.is_class = !one.parameters && has(one.head, i, {"struct", "class", "union"});
            const bool is_function = one.parameters ? !has_initialisers || is_among(code_[i - 1], {")", "}"})
                                                    : !one.is_class && i > 0 && code_[i - 1] == ")";
            if (one.is_class || is_function) one.body = i;
            if (is_function) end = one.end = partner_[i] + 1;
        } else if (code_[i] == ";") {
            end = one.end = i + 1;
        }
    }
    return one;
}

} // namespace replay::kernel_model
