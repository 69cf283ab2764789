// Reads the declarations of a C++ source by their brackets, before macros are expanded.
#pragma once

#include "models/kernel/source.hpp"

#include <algorithm>
#include <optional>

namespace replay::kernel_model {

using Names = std::set<std::string_view>;

bool is_among(const Token& token, std::initializer_list<std::string_view> names);

/// Tokens from `first` to before `end`.
struct Declaration {
    std::size_t first = 0;
    std::size_t end = 0;
    std::size_t head = 0;                  ///< After any "template <...>".
    std::optional<std::size_t> parameters; ///< A function's opening parenthesis.
    std::optional<std::size_t> body;       ///< The opening brace of a function or a class.
    bool is_class = false;

    std::size_t head_end() const { return body.value_or(end); }
};

/// Positions count the tokens of `code()`. The source must outlive it.
class Syntax {
public:
    /// Throws Error if brackets do not pair up.
    explicit Syntax(const Source& source);

    std::span<const Token> all() const { return all_; }
    /// What follows a "#" that starts a directive. This position counts the tokens of `all()`.
    std::span<const Token> directive_at(std::size_t hash) const;
    /// Without directives, or what every compiler skips.
    std::span<const Token> code() const { return code_; }
    /// The words in the definitions of each macro.
    const std::map<std::string_view, Names>& macros() const { return macros_; }
    /// Whether it stands for whole declarations.
    bool is_declaring_macro(const Token& token) const;

    std::size_t offset_of(const Token& token) const { return token.text.data() - source_.text.data(); }
    SourceLine place_of(const Token& token) const { return source_.place_of(offset_of(token)); }

    /// What closes an opening bracket, and any other token itself.
    std::size_t partner(std::size_t at) const { return partner_[at]; }
    /// The ">" that closes a "<", or that itself if none does.
    std::size_t end_of_angles(std::size_t open, std::size_t end) const;
    Declaration declaration_at(std::size_t first, std::size_t end) const;

    template <typename Test>
    bool any(std::size_t first, std::size_t end, const Test& test) const {
        return std::any_of(code_.begin() + first, code_.begin() + end, test);
    }
    bool has(std::size_t first, std::size_t end, std::initializer_list<std::string_view> names) const {
        return any(first, end, [&](const Token& token) { return is_among(token, names); });
    }

private:
    /// An #if, an #else or #elif, or an #endif.
    enum class Turn : std::uint8_t { first, next, end };

    void read_conditions();
    void read_macros();
    std::optional<std::size_t> match_brackets(bool by_branch);
    bool opens_parameters(std::size_t at) const;

    const Source& source_;
    std::vector<Token> all_;
    std::vector<Token> code_;
    std::vector<std::size_t> partner_;
    std::multimap<std::size_t, Turn> turns_; ///< By the position that follows each.
    std::map<std::string_view, Names> macros_;
};

} // namespace replay::kernel_model
