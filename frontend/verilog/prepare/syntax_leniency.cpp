#include "frontend/verilog/prepare/syntax_leniency.hpp"
#include "frontend/verilog/prepare/slang_library.hpp"

#include <algorithm>
#include <slang/diagnostics/ParserDiags.h>
#include <slang/parsing/Parser.h>

namespace replay {

bool is_harmless_syntax(const slang::Diagnostic& error, const slang::SourceManager& files) {
    namespace diag = slang::diag;
    // A gate that cannot float never takes its third delay, and the paths of a specify block are ignored.
    if (error.code == diag::Delay3NotAllowed || error.code == diag::MultipleParallelTerminals ||
        error.code == diag::ExpectedPortList)
        return true;
    if (error.code.getSubsystem() != slang::DiagSubsystem::Parser &&
        error.code.getSubsystem() != slang::DiagSubsystem::General)
        return false;
    if (error.location == slang::SourceLocation::NoLocation) return false;
    constexpr std::string_view space = " \t\r\n";
    const slang::SourceLocation at = files.getFullyOriginalLoc(error.location);
    const std::string_view text = files.getSourceText(at.buffer());
    const std::string_view before = text.substr(0, text.substr(0, at.offset()).find_last_not_of(space) + 1);
    const std::string_view after = text.substr(std::min(text.find_first_not_of(space, at.offset()), text.size()));
    if (error.code == diag::ImplicitNotAllowed) return before.ends_with(']'); // enum [3:0] {...}
    if (error.code == diag::ExpectedEnumBase) return after.starts_with('[');
    if (error.code == diag::ExpectedStatement) return after.starts_with(';'); // final ;
    const auto* wanted = error.args.empty() ? nullptr : std::get_if<std::string>(error.args.data());
    return error.code == diag::ExpectedToken && wanted != nullptr && *wanted == ";" &&
           (after.starts_with("endsequence") || after.starts_with("endproperty"));
}

} // namespace replay

// As in slang_fixes.cpp, these take the place of slang's own.
namespace slang {

/// 16.12: the first formal argument of a property may be `untyped` too, and its type may start with `var`.
bool syntax::SyntaxFacts::isPossiblePropertyPortItem(parsing::TokenKind kind) {
    static const auto original = ast::in_library(&isPossiblePropertyPortItem);
    return kind == parsing::TokenKind::UntypedKeyword || kind == parsing::TokenKind::VarKeyword || original(kind);
}

syntax::AssertionItemPortSyntax& parsing::Parser::parseAssertionItemPort(syntax::SyntaxKind parentKind) {
    static const auto original = ast::in_library(&Parser::parseAssertionItemPort);
    consumeIf(TokenKind::VarKeyword);
    return original(this, parentKind);
}

} // namespace slang
