#include "design/expression/syntax.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>

namespace replay::expression {
namespace {

struct Operator {
    std::string_view text;
    int precedence; ///< As a binary operator; 0 if it is none.
};

constexpr int relation = 7;

/// Each comes before those that it starts with.
constexpr auto operators = std::to_array<Operator>({
    {"===", 6}, {"!==", 6}, {"==?", 6}, {"!=?", 6}, {"<<<", 8}, {">>>", 8}, {"**", 11}, {"<<", 8},
    {">>", 8},  {"<=", 7},  {">=", 7},  {"==", 6},  {"!=", 6},  {"&&", 2},  {"||", 1},  {"~^", 4},
    {"^~", 4},  {"~&", 0},  {"~|", 0},  {"+:", 0},  {"-:", 0},  {"'(", 0},  {"*", 10},  {"/", 10},
    {"%", 10},  {"+", 9},   {"-", 9},   {"<", 7},   {">", 7},   {"&", 5},   {"^", 4},   {"|", 3},
});
constexpr auto unary_operators =
    std::to_array<std::string_view>({"+", "-", "!", "~", "&", "~&", "|", "~|", "^", "~^", "^~"});
constexpr auto functions = std::to_array<std::string_view>(
    {"$signed", "$unsigned", "$countones", "$onehot", "$onehot0", "$past", "$rose", "$fell", "$stable", "$changed"});

bool is_blank(char letter) { return std::isspace(static_cast<unsigned char>(letter)) != 0; }
bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }
bool is_in_name(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '$';
}
/// Whether this byte of UTF-8 starts a character.
bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) != 0x80; }

class Parser {
public:
    explicit Parser(std::string_view text) : text_(text), at_(text.starts_with("\xef\xbb\xbf") ? 3 : 0) {}

    Tree parse() && {
        expression();
        if (!peek().text.empty()) unexpected("an operator");
        return std::move(tree_);
    }

private:
    using Id = std::uint32_t;

    void skip_blanks() {
        while (at_ < text_.size()) {
            const std::string_view rest = text_.substr(at_);
            if (is_blank(rest[0])) {
                ++at_;
            } else if (rest.starts_with("//")) {
                at_ += std::min(rest.find('\n'), rest.size());
            } else if (rest.starts_with("/*")) {
                const std::size_t end = rest.find("*/", 2);
                if (end == rest.npos) fail(text_, at_, "this comment has no end");
                at_ += end + 2;
            } else {
                return;
            }
        }
    }

    /// The next operator, word or other character. Empty at the end.
    Operator peek() {
        skip_blanks();
        const std::string_view rest = text_.substr(at_);
        for (const Operator& candidate : operators) {
            if (rest.starts_with(candidate.text)) return candidate;
        }
        std::size_t size = std::ranges::find_if_not(rest, is_in_name) - rest.begin();
        if (size == 0 && !rest.empty()) size = std::ranges::find_if(rest.substr(1), starts_character) - rest.begin();
        const std::string_view word = rest.substr(0, size);
        return {word, word == "inside" ? relation : 0};
    }

    bool accept(std::string_view token) {
        if (peek().text != token) return false;
        at_ += token.size();
        return true;
    }

    void expect(std::string_view token) {
        if (!accept(token)) unexpected(std::format("'{}'", token));
    }

    [[noreturn]] void unexpected(std::string_view wanted) {
        const std::string_view found = peek().text;
        if (found.empty()) fail(text_, at_, std::format("expected {}, and the expression ends", wanted));
        if (found == "=") fail(text_, at_, "'=' assigns; to compare, write '=='");
        if (std::iscntrl(static_cast<unsigned char>(found[0])) != 0)
            fail(text_, at_, std::format("expected {}, not a control character", wanted));
        fail(text_, at_, std::format("expected {}, not '{}'", wanted, found.substr(0, 40)));
    }

    void require_depth(std::uint32_t depth, std::size_t at) const {
        if (depth > deepest) fail(text_, at, std::format("an expression may nest at most {} levels deep", deepest));
    }

    Id add(Kind kind, std::size_t at, std::vector<Id> operands, std::string_view text = {}) {
        std::uint32_t height = 0;
        for (const Id operand : operands) height = std::max(height, heights_[operand] + 1);
        require_depth(height, at);
        heights_.push_back(height);
        tree_.push_back({.kind = kind, .at = at, .text = std::string(text), .operands = std::move(operands)});
        return static_cast<Id>(tree_.size() - 1);
    }

    Id expression() {
        require_depth(depth_++, at_);
        Id value = binary(1);
        if (const std::size_t at = at_; accept("?")) {
            const Id if_true = expression();
            expect(":");
            const Id if_false = expression();
            value = add(Kind::choice, at, {value, if_true, if_false});
        }
        --depth_;
        return value;
    }

    Id binary(int least) {
        Id left = unary();
        for (Operator next = peek(); next.precedence >= least; next = peek()) {
            const std::size_t at = at_;
            at_ += next.text.size();
            if (next.text == "inside") {
                left = add(Kind::inside, at, members(left));
                continue;
            }
            ++depth_;
            const Id right = binary(next.precedence + 1);
            --depth_;
            left = add(Kind::binary, at, {left, right}, next.text);
        }
        return left;
    }

    std::vector<Id> members(Id tested) {
        std::vector<Id> operands{tested};
        expect("{");
        for (bool more = true; more; more = accept(",")) {
            if (!accept("[")) {
                operands.push_back(expression());
                continue;
            }
            const std::size_t at = at_ - 1;
            const Id low = expression();
            expect(":");
            const Id high = expression();
            expect("]");
            operands.push_back(add(Kind::select, at, {low, high}, ":"));
        }
        expect("}");
        return operands;
    }

    Id unary() {
        const std::string_view token = peek().text;
        const std::size_t at = at_;
        if (std::ranges::count(unary_operators, token) == 0) {
            const Id value = primary();
            return accept("'(") ? add(Kind::cast, at, {value, until_parenthesis()}) : value;
        }
        require_depth(depth_++, at);
        at_ += token.size();
        const Id operand = unary();
        --depth_;
        return add(Kind::unary, at, {operand}, token);
    }

    Id until_parenthesis() {
        const Id value = expression();
        expect(")");
        return value;
    }

    Id primary() {
        const std::string_view token = peek().text;
        const std::size_t at = at_;
        if (accept("(")) return until_parenthesis();
        if (accept("{")) return braces(at, expression());
        if (token == "'" || token == "\"" || (!token.empty() && is_digit(token[0]))) {
            const Id id = add(Kind::literal, at, {});
            tree_[id].literal = number();
            return id;
        }
        if (token.starts_with('$')) {
            at_ += token.size();
            if (accept("(")) return call(at, token);
            at_ = at;
        }
        return name();
    }

    Literal number() {
        const std::string_view rest = text_.substr(at_);
        double real = 0;
        const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), real);
        const std::string_view digits(rest.data(), end);
        if (error != std::errc() || digits.find_first_of(".eE") == digits.npos) return read_literal(text_, at_);
        at_ += digits.size();
        return {.value = Bits(64, std::bit_cast<std::uint64_t>(real)), .unknown = Bits(64), .is_real = true};
    }

    Id call(std::size_t at, std::string_view function) {
        if (std::ranges::count(functions, function) == 0)
            fail(text_, at,
                 "the functions are $signed, $unsigned, $countones, $onehot, $onehot0, $past, $rose, $fell, $stable "
                 "and $changed");
        std::vector<Id> operands{expression()};
        if (function == "$past" && accept(",")) operands.push_back(expression());
        expect(")");
        return add(Kind::call, at, std::move(operands), function);
    }

    Id braces(std::size_t at, Id first) {
        if (accept("{")) {
            const std::size_t inner = at_ - 1;
            require_depth(depth_++, inner);
            const Id repeated = braces(inner, expression());
            --depth_;
            expect("}");
            return add(Kind::replicate, at, {first, repeated});
        }
        std::vector<Id> parts{first};
        while (accept(",")) parts.push_back(expression());
        expect("}");
        return add(Kind::concat, at, std::move(parts));
    }

    Id name() {
        const std::size_t at = at_;
        std::vector<Id> steps{component("a value")};
        while (true) {
            if (accept(".")) {
                steps.push_back(component("a name"));
                if (accept("(")) expect(")");
            } else if (accept("[")) {
                steps.push_back(select());
            } else {
                return add(Kind::name, at, std::move(steps));
            }
        }
    }

    Id component(std::string_view wanted) {
        std::string_view word = peek().text;
        const std::size_t at = at_;
        if (word == "\\") {
            const std::string_view rest = text_.substr(++at_);
            word = {rest.begin(), std::ranges::find_if(rest, is_blank)};
            if (word.empty()) fail(text_, at, "a name must follow the backslash");
        } else if (word == "*") {
            fail(text_, at, std::format("expected {}, not '*'; an expression takes whole names, and no globs", wanted));
        } else if (word.empty() || !is_in_name(word[0])) {
            unexpected(wanted);
        }
        at_ += word.size();
        if (text_.substr(at_).starts_with("::") && at_ + 2 < text_.size() && is_in_name(text_[at_ + 2])) {
            const auto end = std::ranges::find_if_not(text_.substr(at_ + 2), is_in_name);
            at_ += static_cast<std::size_t>(end - word.end());
            word = {word.begin(), end};
        }
        return add(Kind::component, at, {}, word);
    }

    Id select() {
        const std::size_t at = at_;
        std::vector<Id> operands{expression()};
        std::string_view separator = peek().text;
        if (accept(":") || accept("+:") || accept("-:"))
            operands.push_back(expression());
        else
            separator = {};
        expect("]");
        return add(Kind::select, at, std::move(operands), separator);
    }

    std::string_view text_;
    std::size_t at_;
    std::uint32_t depth_ = 0;
    Tree tree_;
    std::vector<std::uint32_t> heights_; ///< Of each node, since a chain of operators deepens the tree alone.
};

} // namespace

Tree parse(std::string_view text) { return Parser(text).parse(); }

void fail(std::string_view text, std::size_t at, std::string_view message) {
    constexpr std::size_t reach = 70;
    std::size_t first = at - std::min(at, reach);
    std::size_t end = std::min(at + reach, text.size());
    while (first < at && !starts_character(text[first])) ++first;
    while (end < text.size() && end > at && !starts_character(text[end])) --end;
    std::string quoted(text.substr(first, end - first));
    std::ranges::replace_if(quoted, [](unsigned char byte) { return std::iscntrl(byte) != 0; }, ' ');
    const auto characters = [&](std::size_t from) {
        return std::ranges::count_if(text.substr(from, at - from), starts_character);
    };
    const std::string_view lead = first > 0 ? "..." : "";
    throw Error("column {} of the expression: {}\n  {}{}{}\n  {}^", characters(0) + 1, message, lead, quoted,
                end < text.size() ? "..." : "", std::string(lead.size() + characters(first), ' '));
}

} // namespace replay::expression
