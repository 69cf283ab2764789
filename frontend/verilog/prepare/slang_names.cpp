// Names that other simulators find and slang does not. As in slang_fixes.cpp, these take the place of its functions.
#include "frontend/verilog/prepare/slang_library.hpp"

#include <slang/ast/ASTVisitor.h>
#include <slang/ast/Compilation.h>
#include <slang/diagnostics/LookupDiags.h>
#include <slang/syntax/AllSyntax.h>

namespace slang::ast {
namespace {

/// Null unless the type is a struct, a member of which spells out an enum with that name.
const syntax::EnumTypeSyntax* enum_with(const syntax::SyntaxNode* type, std::string_view name) {
    const auto is_named_so = [&](const syntax::DeclaratorSyntax* each) { return each->name.valueText() == name; };
    if (const auto* own = type == nullptr ? nullptr : type->as_if<syntax::StructUnionTypeSyntax>())
        for (const syntax::StructUnionMemberSyntax* member : own->members)
            if (const auto* found = member->type->as_if<syntax::EnumTypeSyntax>();
                found != nullptr && std::ranges::any_of(found->members, is_named_so))
                return found;
    return nullptr;
}

/// 6.19: the names of an enum that is declared within a struct belong to the scope round that.
void find_in_structs(const syntax::NameSyntax& syntax, const ASTContext& context, LookupResult& result) {
    const auto* plain = syntax.as_if<syntax::IdentifierNameSyntax>();
    if (plain == nullptr ||
        std::ranges::count(result.getDiagnostics(), diag::UndeclaredIdentifier, &Diagnostic::code) == 0)
        return;
    const std::string_view name = plain->identifier.valueText();
    for (const Scope* scope = context.scope; scope != nullptr; scope = scope->asSymbol().getParentScope()) {
        for (const Symbol& member : scope->members()) {
            const DeclaredType* declared = member.getDeclaredType();
            if (declared == nullptr || declared->isEvaluating() ||
                enum_with(declared->getTypeSyntax(), name) == nullptr)
                continue;
            const Type* type = &declared->getType();
            while (type->isArray()) type = type->getArrayElementType();
            if (type->isError()) continue;
            for (const FieldSymbol& field : type->getCanonicalType().as<Scope>().membersOfType<FieldSymbol>()) {
                const auto* names = field.getType().as_if<EnumType>();
                if (const Symbol* found = names == nullptr ? nullptr : names->find(name)) {
                    result.clear();
                    result.nameRange = syntax.sourceRange();
                    result.found = found;
                    return;
                }
            }
        }
    }
}

} // namespace

/// Verilator lets a type be named through any instance of an interface below, and not only through a port.
void Lookup::name(const syntax::NameSyntax& syntax, const ASTContext& context, bitmask<LookupFlags> flags,
                  LookupResult& result) {
    static const auto original = in_library(&Lookup::name);
    original(syntax, context, flags, result);
    if (result.getDiagnostics().size() == 1 && result.getDiagnostics()[0].code == diag::CompilationUnitFromPackage) {
        LookupResult allowed; // Other simulators let a package use what is declared outside all packages.
        allowed.found = result.found;
        allowed.flags = result.flags;
        allowed.nameRange = result.nameRange;
        allowed.selectors = result.selectors;
        result = allowed;
    }
    if (result.found == nullptr) find_in_structs(syntax, context, result);
    const auto* dotted = syntax.as_if<syntax::ScopedNameSyntax>();
    if (dotted == nullptr || result.found != nullptr ||
        std::ranges::count(result.getDiagnostics(), diag::TypeHierarchical, &Diagnostic::code) == 0)
        return;
    LookupResult outer;
    original(*dotted->left, context, LookupFlags::AllowDeclaredAfter, outer);
    const Symbol* owner = outer.found;
    if (owner != nullptr && owner->kind == SymbolKind::InterfacePort)
        owner = owner->as<InterfacePortSymbol>().getConnection().first;
    const auto* instance = owner == nullptr ? nullptr : owner->as_if<InstanceSymbol>();
    if (instance == nullptr || !instance->isInterface() || outer.upwardCount != 0 || !outer.selectors.empty()) return;
    const Symbol* type = instance->body.find(dotted->right->getFirstToken().valueText());
    if (type == nullptr) return;
    result.clear();
    result.nameRange = syntax.sourceRange();
    result.found = type->kind == SymbolKind::TypeParameter ? &type->as<TypeParameterSymbol>().getTypeAlias() : type;
    if (const auto* selected = dotted->right->as_if<syntax::IdentifierSelectNameSyntax>())
        for (const syntax::ElementSelectSyntax* select : selected->selectors) result.selectors.push_back(select);
}

/// Older code has `generate begin ... end endgenerate`, which is no scope in Verilator. Only a design that has failed
/// otherwise is read so, as the names of its signals change.
void Scope::addMembers(const syntax::SyntaxNode& syntax) {
    static const auto original = in_library(&Scope::addMembers);
    const auto* region = syntax.as_if<syntax::GenerateRegionSyntax>();
    const auto* block = region != nullptr && region->members.size() == 1
                            ? region->members[0]->as_if<syntax::GenerateBlockSyntax>()
                            : nullptr;
    if (block == nullptr || block->beginName != nullptr || block->label != nullptr ||
        !getCompilation().hasFlag(CompilationFlags::AllowUseBeforeDeclare))
        return original(this, syntax);
    for (const syntax::MemberSyntax* member : block->members) addMembers(*member);
}

/// The limits of pulses are ignored with the rest of a specify block, whichever terminals they name.
void SpecparamSymbol::resolvePathPulse() const { pathPulseResolved = true; }

} // namespace slang::ast
