#include "frontend/verilog/prepare/rewrite.hpp"

#include "support/error.hpp"

#include <slang/ast/ASTContext.h>
#include <slang/ast/symbols/CompilationUnitSymbols.h>
#include <slang/ast/symbols/InstanceSymbols.h>

namespace replay {

std::string string_literal(std::string_view bytes) {
    std::string text = "\"";
    for (const unsigned char byte : bytes) text += std::format("\\{:03o}", byte);
    return text + '"';
}

std::string name_of(const ast::Symbol& symbol) {
    std::string name;
    bool is_escaped = false;
    bool is_below_top = false;
    for (const char letter : symbol.getHierarchicalPath()) {
        if (letter == (is_escaped ? ' ' : '\\'))
            is_escaped = !is_escaped;
        else if (is_below_top)
            name += letter;
        else if (letter == '.' && !is_escaped)
            is_below_top = true;
    }
    return name;
}

int exponent_of(const slang::TimeScaleValue& time) {
    const int digits = static_cast<int>(std::to_string(static_cast<int>(time.magnitude)).size());
    return 3 * (static_cast<int>(slang::TimeUnit::Femtoseconds) - static_cast<int>(time.unit)) + digits - 1;
}

void Rewrite::wrap(const syntax::SyntaxNode& node, std::string before, std::string after) {
    std::pair wrapper(std::move(before), std::move(after));
    auto& all = wrappers[&node];
    if (std::ranges::count(all, wrapper) == 0) all.push_back(std::move(wrapper));
}

slang::ConstantValue Rewrite::constant(const ast::Expression& expression) const {
    return ast::ASTContext(design.top().body, ast::LookupLocation::max).tryEval(expression);
}

std::optional<std::int64_t> Rewrite::integer(const ast::Expression& expression) const {
    const slang::ConstantValue value = constant(expression);
    return value.isInteger() ? value.integer().as<std::int64_t>() : std::nullopt;
}

void Rewrite::refuse(slang::SourceLocation location, std::string_view message) const {
    throw Error("{}: {}", design.place(location).text(), message);
}

void Rewrite::warn(slang::SourceLocation location, const std::string& message) {
    const Place place = design.place(location);
    warnings[message].emplace(place.file, place.line);
}

Code Rewrite::as_bits(const Code& text, std::size_t length) {
    longest_text = std::max(longest_text, length);
    return {"replay$::text'(", text, ")"};
}

std::string Rewrite::top_name() const {
    const std::string_view name = design.top().name;
    const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    return std::string(std::ranges::all_of(name, is_plain) ? name : "replay_top");
}

std::string Rewrite::path_text(const ast::Scope& scope) const {
    const std::string path = scope.asSymbol().getHierarchicalPath();
    const std::string top = design.top().getHierarchicalPath();
    return path.starts_with(top) ? top_name() + path.substr(top.size()) : path;
}

Code Rewrite::path_of(const ast::Scope& scope) { return as_bits("$sformatf(\"%m\")", path_text(scope).size()); }

std::string Rewrite::is_instance(const ast::Scope& scope) const {
    return "$sformatf(\"%m\") == " + string_literal(path_text(scope));
}

Code Rewrite::marker(Site site, const ast::Scope& scope, const std::vector<Code>& values) {
    Code code{std::format("$display(\"{}{}\",", site_prefix, notes.sites.size()), path_of(scope)};
    for (const Code& value : values) code += {",", value};
    notes.sites.push_back(std::move(site));
    return code += ");";
}

Code Rewrite::time(const ast::Scope& scope, int exponent, slang::SourceLocation location) {
    const ast::InstanceBodySymbol* body = scope.getContainingInstance();
    if (body == nullptr) refuse(location, "the time can be read only inside a module; pass it in as an argument");
    const std::string name = std::format("{}{}", time_variable, exponent);
    modules[body->getDefinition().getSyntax()].insert(std::format("bit [63:0] {};", name));
    return name;
}

} // namespace replay
