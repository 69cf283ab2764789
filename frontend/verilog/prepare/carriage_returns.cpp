#include "frontend/verilog/prepare/carriage_returns.hpp"

#include "frontend/verilog/prepare/slang_library.hpp"

#include <set>
#include <slang/parsing/Token.h>

/// It takes the place of slang's own. Each r of the value comes from one of these spellings, in order.
std::string_view slang::parsing::Token::valueText() const {
    static const auto original = ast::in_library(&Token::valueText);
    const std::string_view value = original(this);
    if (!replay::reads_carriage_returns || kind != TokenKind::StringLiteral) return value;
    std::string text(value);
    const std::string_view raw = rawText();
    for (std::size_t i = 0, next = 0; i < raw.size(); i += raw[i] == '\\' ? 2 : 1) {
        const auto is_next = [&](std::string_view spelling) { return raw.substr(i).starts_with(spelling); };
        if (!is_next("r") && !is_next("\\r") && !is_next("\\162") && !is_next("\\x72")) continue;
        if ((next = text.find('r', next)) == std::string::npos) break;
        text[next++] = is_next("\\r") ? '\r' : 'r';
    }
    static std::set<std::string> changed;
    return text == value ? value : std::string_view(*changed.insert(std::move(text)).first);
}
