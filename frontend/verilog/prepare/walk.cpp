#include "frontend/verilog/prepare/walk.hpp"

#include <slang/ast/ASTVisitor.h>

namespace replay {
namespace {

struct Visitor : ast::ASTVisitor<Visitor, ast::VisitFlags::AllGood> {
    const Walk* walk = nullptr;

    template <typename Node>
    void handle(const Node& node) {
        if (enters(&node)) visitDefault(node);
    }

    bool enters(const ast::Symbol* node) const { return !walk->symbol || walk->symbol(*node); }
    bool enters(const ast::Statement* node) const { return !walk->statement || walk->statement(*node); }
    bool enters(const ast::Expression* node) const { return !walk->expression || walk->expression(*node); }
    static bool enters(const void*) { return true; }
};

} // namespace

void Walk::operator()(const ast::Symbol& root) const { root.visit(Visitor{.walk = this}); }
void Walk::operator()(const ast::Statement& root) const { root.visit(Visitor{.walk = this}); }
void Walk::operator()(const ast::Expression& root) const { root.visit(Visitor{.walk = this}); }

std::vector<const ast::Symbol*> written_symbols(const ast::Expression& target) {
    std::vector<const ast::Symbol*> symbols;
    target.visitSymbolReferences(
        [&](const ast::Expression&, const ast::Symbol& symbol) { symbols.push_back(&symbol); });
    if (const ast::Symbol* whole = target.getSymbolReference()) return {whole};
    if (const auto* parts = target.as_if<ast::ConcatenationExpression>()) {
        symbols.clear();
        for (const ast::Expression* part : parts->operands())
            std::ranges::copy(written_symbols(*part), std::back_inserter(symbols));
    }
    return symbols;
}

const ast::Expression& as_written(const ast::Expression& expression) {
    const auto* conversion = expression.as_if<ast::ConversionExpression>();
    return conversion != nullptr && conversion->isImplicit() ? as_written(conversion->operand()) : expression;
}

} // namespace replay
