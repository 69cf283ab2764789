#include "models/kernel/phases.hpp"

namespace replay::kernel_model {
namespace {

class Phases {
public:
    Phases(const Syntax& syntax, const Declaration& function, bool may_bind)
        : syntax_(syntax), first_(*function.body), end_(function.end), may_bind_(may_bind) {}

    bool are_separate() {
        if (syntax_.has(first_, end_, {"break", "continue", "goto", "switch", "struct", "class"}) ||
            !read_declarations())
            return false;
        for (const auto& [macro, words] : syntax_.macros()) {
            const bool is_used = syntax_.has(first_, end_, {macro});
            const auto is_plain = [&](std::string_view word) {
                return !axes_.contains(word) && word != "for" && word != "while";
            };
            if (macro == "__syncthreads" || (is_used && !std::ranges::all_of(words, is_plain))) return false;
        }
        scan(first_ + 1, end_ - 1, {});
        return is_sound_;
    }

private:
    /// What may have happened in this phase: a variable, and the position of an assignment to it, or 0 for a read.
    using Uses = std::set<std::pair<std::string_view, std::size_t>>;

    bool read_declarations() {
        for (std::size_t i = first_; i < end_; ++i) {
            // A lambda may be called in any phase.
            if (code_[i] == "]" && is_among(code_[i + 1], {"(", "{"})) return false;
            if (code_[i] != "__shared__") continue;
            while (i < end_ && !is_among(code_[i + 1], {"[", ";", ",", "(", "="})) ++i;
            const std::size_t name = i++;
            std::size_t axes = 0;
            for (; code_[i] == "["; ++axes) i = syntax_.partner(i) + 1;
            if (code_[i] != ";" || !axes_.emplace(code_[name].text, axes).second) return false;
            declarations_.insert(name);
        }
        return true;
    }

    /// Whether the preprocessor might leave it out and keep the rest of the function.
    bool is_conditional(std::size_t at) const {
        int depth = 0;
        for (const Token& token : syntax_.all()) {
            if (!token.starts_directive || token.text.data() < code_[first_].text.data()) continue;
            if (token.text.data() > code_[at].text.data()) break;
            depth += (&token)[1].text.starts_with("if") ? 1 : (&token)[1] == "endif" ? -1 : 0;
        }
        return depth != 0;
    }

    Uses scan(std::size_t first, std::size_t end, Uses uses) {
        constexpr std::size_t most_steps = 1 << 20; // Each level of braces doubles them.
        for (std::size_t i = first; i < end && is_sound_; ++i) {
            is_sound_ = ++steps_ < most_steps;
            if (code_[i] == "{") {
                // It may be skipped, or repeated.
                Uses once = scan(i + 1, syntax_.partner(i), uses);
                uses.merge(scan(i + 1, syntax_.partner(i), once));
                uses.merge(once);
                i = syntax_.partner(i);
            } else if (is_among(code_[i], {"for", "while"}) && code_[i + 1] == "(") {
                // A loop's head runs in the phases at both ends of its body.
                is_sound_ &= !syntax_.any(i, syntax_.partner(i + 1),
                                          [&](const Token& token) { return axes_.contains(token.text); });
            } else if (code_[i] == "__syncthreads" && is_among(code_[i - 1], {";", "{", "}"}) && !is_conditional(i)) {
                uses.clear();
            } else if (axes_.contains(code_[i].text) && !declarations_.contains(i)) {
                add_use(i, uses);
            }
        }
        return uses;
    }

    void add_use(std::size_t at, Uses& uses) {
        const std::string_view name = code_[at].text;
        std::size_t next = at + 1;
        std::size_t axes = 0;
        for (; code_[next] == "["; ++axes) next = syntax_.partner(next) + 1;
        if (code_[next] == "." && is_among(code_[next + 1], {"x", "y", "z", "w"})) next += 2;
        const bool stands_alone =
            is_among(code_[next], {")", ",", ";", ":", "}"}) && is_among(code_[at - 1], {"(", ",", "=", "?", ":", "{"});
        while (code_[next] == ")") ++next;
        std::size_t before = at - 1;
        while (code_[before] == "(") --before;

        const auto is_step = [&](std::size_t i) {
            return is_among(code_[i], {"+", "-"}) && code_[i + 1] == code_[i].text;
        };
        const bool assigns = code_[next] == "=" && code_[next + 1] != "=";
        const bool updates =
            is_step(before - 1) || is_step(next) ||
            (is_among(code_[next], {"+", "-", "*", "/", "%", "&", "|", "^"}) && code_[next + 1] == "=") ||
            (is_among(code_[next], {"<", ">"}) && code_[next + 1] == code_[next].text && code_[next + 2] == "=");
        const bool escapes = axes != axes_.at(name) || is_among(code_[next], {".", "["}) ||
                             (stands_alone && may_bind_) || (code_[before] == "&" && code_[before - 1] != "&");
        const std::pair use(name, assigns ? at : 0);
        uses.insert(use);
        is_sound_ &= !updates && !escapes &&
                     std::ranges::none_of(uses, [&](const auto& other) { return other.first == name && other != use; });
    }

    const Syntax& syntax_;
    std::span<const Token> code_ = syntax_.code();
    std::size_t first_;
    std::size_t end_;
    bool may_bind_;
    std::map<std::string_view, std::size_t> axes_; ///< Of each shared variable.
    std::set<std::size_t> declarations_;
    std::size_t steps_ = 0;
    bool is_sound_ = true;
};

} // namespace

bool has_separate_phases(const Syntax& syntax, const Declaration& function, bool may_bind) {
    return Phases(syntax, function, may_bind).are_separate();
}

} // namespace replay::kernel_model
