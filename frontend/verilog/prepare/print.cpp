// Prints the preprocessed tokens. A new line starts wherever one does in the source, so each has one origin.
#include "frontend/verilog/prepare/rewrite.hpp"

#include <ranges>
#include <slang/ast/symbols/InstanceSymbols.h>
#include <slang/parsing/LexerFacts.h>
#include <slang/syntax/SyntaxTree.h>

namespace replay {
namespace {

using slang::parsing::Token;
using slang::parsing::TokenKind;
using syntax::SyntaxKind;

/// What Yosys would obey or reject, although it has no effect on a simulation once its users are rewritten.
bool is_left_out(SyntaxKind kind) {
    switch (kind) {
    case SyntaxKind::AttributeInstance:
    case SyntaxKind::TimeUnitsDeclaration:
    case SyntaxKind::SpecifyBlock:
    case SyntaxKind::ClockingDeclaration:
    case SyntaxKind::DefaultClockingReference:
    case SyntaxKind::DefaultDisableDeclaration:
    case SyntaxKind::PropertyDeclaration:
    case SyntaxKind::SequenceDeclaration:
    case SyntaxKind::DPIExport:
    case SyntaxKind::Delay3:
    case SyntaxKind::DelayControl: return true;
    default: return false;
    }
}

bool is_definition(SyntaxKind kind) {
    return kind == SyntaxKind::ModuleDeclaration || kind == SyntaxKind::ProgramDeclaration;
}

bool is_keyword(std::string_view name) {
    using slang::parsing::LexerFacts;
    return LexerFacts::getKeywordTable(slang::parsing::KeywordVersion::v1800_2023)->contains(name);
}

class Printer {
public:
    explicit Printer(Rewrite& rewrite) : rewrite_(rewrite), lines_(rewrite.notes.lines) {
        lines_.emplace_back();
        write(std::format("package replay$; typedef bit [{}:0] text; endpackage", rewrite.longest_text * 8 - 1));
    }

    std::string text() const { return text_ + '\n'; }

    void print(const syntax::SyntaxNode& node) {
        if (is_left_out(node.kind) || is_unused(node)) return;
        const auto wrapper = rewrite_.wrappers.find(&node);
        const auto replacement = rewrite_.replacements.find(&node);
        const bool is_replaced = replacement != rewrite_.replacements.end();
        if (node.kind == SyntaxKind::AlwaysBlock || node.kind == SyntaxKind::AlwaysFFBlock) new_line(lines_.back());
        if (is_replaced) move_to(node.getFirstToken());
        if (!is_replaced && wrapper == rewrite_.wrappers.end()) return print_children(node);
        const auto wrappers = wrapper == rewrite_.wrappers.end() ? decltype(wrapper->second)() : wrapper->second;
        for (const auto& [before, after] : std::views::reverse(wrappers)) write(before);
        if (is_replaced)
            print(replacement->second);
        else
            print_children(node);
        for (const auto& [before, after] : wrappers) write(after);
    }

private:
    bool is_unused(const syntax::SyntaxNode& node) const {
        if (node.kind != SyntaxKind::BindDirective)
            return is_definition(node.kind) && !rewrite_.modules.contains(&node);
        ast::Compilation& compilation = rewrite_.design.compilation();
        const Token target = node.as<syntax::BindDirectiveSyntax>().target->getLastToken();
        const ast::Symbol* module =
            compilation.tryGetDefinition(target.valueText(), *rewrite_.design.top().getParentScope()).definition;
        return module != nullptr && is_unused(*module->getSyntax());
    }

    void print(const Code& code) {
        for (const Code::Piece& piece : code.pieces()) {
            const bool was_held = held_;
            held_ = held_ || piece.same_line;
            const Code::Arguments* outer =
                std::exchange(arguments_, piece.arguments ? piece.arguments.get() : arguments_);
            if (piece.node == nullptr)
                write(piece.text);

            else if (piece.is_replaced)
                print(*piece.node);
            else
                print_children(*piece.node);
            held_ = was_held;
            arguments_ = outer;
        }
    }

    void print_children(const syntax::SyntaxNode& node) {
        for (std::size_t i = 0; i < node.getChildCount(); ++i) {
            if (const syntax::SyntaxNode* child = node.childNode(i))
                print(*child);
            else if (const Token token = node.childToken(i))
                print(token, node.kind);
        }
        if (node.kind != SyntaxKind::ModuleHeader) return;
        if (const auto module = rewrite_.modules.find(node.parent); module != rewrite_.modules.end())
            for (const std::string& declaration : module->second) write(declaration);
    }

    void print(Token token, SyntaxKind parent) {
        move_to(token);
        const std::string_view text = token.rawText();
        switch (token.kind) {
        // A simulator takes the first arm that matches, and none if none does.
        case TokenKind::UniqueKeyword:
        case TokenKind::Unique0Keyword:
        case TokenKind::PriorityKeyword:
            if (parent == SyntaxKind::CaseStatement || parent == SyntaxKind::ConditionalStatement) return;
            break;
        // These would be checked against rules that simulators do not enforce.
        case TokenKind::AlwaysFFKeyword: return write("always");
        case TokenKind::AlwaysCombKeyword:
        case TokenKind::AlwaysLatchKeyword: return write("always @*");
        // VariableNote::pulled_up has what these mean.
        case TokenKind::Tri0Keyword:
        case TokenKind::Tri1Keyword:
        case TokenKind::Supply0Keyword:
        case TokenKind::Supply1Keyword:
            if (parent != SyntaxKind::DriveStrength && parent != SyntaxKind::PullStrength) return write("wire");
            break;
        case TokenKind::TriAndKeyword: return write("wand");
        case TokenKind::TriOrKeyword: return write("wor");
        case TokenKind::Identifier:
            if (parent == SyntaxKind::ModuleHeader && token.valueText() == rewrite_.design.top().name)
                return write("\\" + rewrite_.top_name());
            if (const Code* actual = argument(token, parent)) return print(*actual);
            if (is_keyword(text)) return write("\\" + std::string(text));
            break;
        default: break;
        }
        write(text);
    }

    const Code* argument(Token name, SyntaxKind parent) const {
        if (arguments_ == nullptr ||
            (parent != SyntaxKind::IdentifierName && parent != SyntaxKind::IdentifierSelectName))
            return nullptr;
        const auto found = arguments_->find(name.valueText());
        return found == arguments_->end() ? nullptr : &found->second;
    }

    void move_to(Token token) {
        if (held_ || !token) return;
        const auto line = rewrite_.design.line_of(token.location());
        if (std::exchange(line_, line) == line) return;
        const Place place = rewrite_.design.place(token.location());
        if (place.line != lines_.back().line || place.file != lines_.back().file) new_line(place);
    }

    void new_line(Place place) {
        text_ += '\n';
        lines_.push_back(std::move(place));
    }

    void write(std::string_view text) {
        text_.append(text).append(" ");
        for (std::size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1))
            lines_.push_back(Place(lines_.back()));
    }

    const Rewrite& rewrite_;
    std::vector<Place>& lines_;
    std::string text_;
    std::pair<slang::BufferID, std::size_t> line_;
    bool held_ = false;
    const Code::Arguments* arguments_ = nullptr;
};

} // namespace

std::string print_design(Rewrite& rewrite) {
    Printer printer(rewrite);
    for (const auto& tree : rewrite.design.compilation().getSyntaxTrees()) printer.print(tree->root());
    return printer.text();
}

} // namespace replay
