#include "frontend/verilog/prepare/interface_targets.hpp"

#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {
namespace {

bool has_interfaces(const ast::Type& type) {
    return holds(type, [](const ast::Type& part) {
        const ast::Type* key = part.getAssociativeIndexType();
        return part.isVirtualInterface() || (key != nullptr && key->isVirtualInterface());
    });
}

} // namespace

struct InterfaceTargets::Grouper : ast::ASTVisitor<Grouper, ast::VisitFlags::AllGood | ast::VisitFlags::Bad> {
    explicit Grouper(InterfaceTargets& out) : out(out) {}

    InterfaceTargets& out;
    std::optional<std::uint32_t> current;
    const ast::SubroutineSymbol* subroutine = nullptr;
    std::map<std::pair<const ast::Symbol*, slang::SourceLocation>, std::uint32_t> variables;
    std::vector<std::pair<std::uint32_t, const ast::InstanceSymbol*>> named;
    /// Those named through another virtual interface stand for all that have the same declaration.
    std::multimap<slang::SourceLocation, std::uint32_t> named_within;
    std::vector<const ast::InstanceSymbol*> interfaces;

    std::uint32_t new_group() { return out.parents_.emplace_back(static_cast<std::uint32_t>(out.parents_.size())); }

    /// A call through a virtual interface names the arguments of no real instance, so all instances share theirs.
    std::uint32_t group_of(const ast::Symbol& variable) {
        const bool is_shared = variable.getParentScope() == nullptr ||
                               variable.getParentScope()->asSymbol().kind == ast::SymbolKind::Subroutine;
        const auto [entry, added] = variables.try_emplace({is_shared ? nullptr : &variable, variable.location});
        return added ? entry->second = new_group() : entry->second;
    }

    void join(const ast::ValueSymbol* variable) {
        if (variable == nullptr || !has_interfaces(variable->getType())) return;
        const std::uint32_t other = out.root_of(group_of(*variable));
        const std::uint32_t own = out.root_of(*current);
        out.parents_[std::max(own, other)] = std::min(own, other);
    }

    void name(const ast::Symbol& symbol) {
        if (const auto* instance = symbol.as_if<ast::InstanceSymbol>()) named.emplace_back(*current, instance);
        if (const auto* array = symbol.as_if<ast::InstanceArraySymbol>())
            for (const ast::Symbol* element : array->elements) name(*element);
    }

    void note(const ast::Expression& expression) {
        out.groups_[&expression] = *current;
        if (const auto* variable = expression.as_if<ast::ValueExpressionBase>()) join(&variable->symbol);
        if (const auto* instance = expression.as_if<ast::ArbitrarySymbolExpression>()) name(*instance->symbol);
        if (const auto* access = expression.as_if<ast::MemberAccessExpression>();
            access != nullptr && access->member.kind == ast::SymbolKind::Instance)
            named_within.emplace(access->member.location, *current);
        const auto* call = expression.as_if<ast::CallExpression>();
        if (call == nullptr) return;
        if (call->isSystemCall()) return join(std::get<1>(call->subroutine).getIteratorInfo().second);
        join(std::get<0>(call->subroutine)->returnValVar);
        for (const ast::FormalArgumentSymbol* formal : std::get<0>(call->subroutine)->getArguments()) {
            join(formal);
            join(formal->getMergedVariable());
        }
    }

    static bool passes_any(const ast::Expression& expression) {
        const auto* call = expression.as_if<ast::CallExpression>();
        return has_interfaces(*expression.type) ||
               (call != nullptr && std::ranges::any_of(call->arguments(), [](const ast::Expression* argument) {
                    return has_interfaces(*argument->type);
                }));
    }

    template <std::derived_from<ast::Expression> Expression>
    void handle(const Expression& expression) {
        const bool passes = passes_any(expression);
        const Scoped group(current, !passes ? std::nullopt : current ? current : std::optional(new_group()));
        if (passes) note(expression);
        visitDefault(expression);
    }

    void give(const ast::Expression* value, const ast::Symbol* variable) {
        if (value == nullptr || variable == nullptr || !has_interfaces(*value->type)) return;
        const Scoped group(current, group_of(*variable));
        value->visit(*this);
    }

    void handle(const ast::VariableSymbol& variable) {
        visitDefault(variable);
        give(variable.getInitializer(), &variable);
    }
    /// It may still be translated, if it holds a force of some bits.
    void handle(const ast::InvalidStatement& statement) {
        if (statement.child != nullptr) statement.child->visit(*this);
    }
    void handle(const ast::ReturnStatement& statement) {
        visitDefault(statement);
        if (subroutine != nullptr) give(statement.expr, subroutine->returnValVar);
    }
    void handle(const ast::ForeachLoopStatement& statement) {
        visitDefault(statement);
        for (const auto& dimension : statement.loopDims) give(&statement.arrayRef, dimension.loopVar);
    }
    void handle(const ast::SubroutineSymbol& symbol) {
        const Scoped within(subroutine, &symbol);
        visitDefault(symbol);
    }
    void handle(const ast::InstanceSymbol& instance) {
        if (instance.isInterface()) interfaces.push_back(&instance);
        visitDefault(instance);
    }
};

InterfaceTargets::InterfaceTargets(const ast::RootSymbol& root) {
    Grouper grouper(*this);
    root.visit(grouper);
    for (const ast::InstanceSymbol* instance : grouper.interfaces)
        for (auto [each, end] = grouper.named_within.equal_range(instance->location); each != end; ++each)
            grouper.named.emplace_back(each->second, instance);
    for (const auto& [group, instance] : grouper.named) {
        const auto [entry, added] = numbers_.try_emplace(instance, static_cast<std::uint32_t>(instances_.size() + 1));
        if (added) instances_.push_back(instance);
        named_[root_of(group)].insert(entry->second);
    }
}

std::uint32_t InterfaceTargets::root_of(std::uint32_t group) const {
    while (parents_[group] != group) group = parents_[group];
    return group;
}

std::uint32_t InterfaceTargets::number_of(const ast::InstanceSymbol& instance) const {
    const auto found = numbers_.find(&instance);
    return found == numbers_.end() ? 0 : found->second;
}

/// One in whose group no instance is named has its value by some way that is not followed here.
std::vector<const ast::InstanceSymbol*> InterfaceTargets::of(const ast::Expression& handle) const {
    const auto group = groups_.find(&handle);
    const auto named = group == groups_.end() ? named_.end() : named_.find(root_of(group->second));
    const ast::InstanceBodySymbol& type = handle.type->getCanonicalType().as<ast::VirtualInterfaceType>().iface.body;
    std::vector<const ast::InstanceSymbol*> found;
    std::ranges::copy_if(instances_, std::back_inserter(found), [&](const ast::InstanceSymbol* instance) {
        return (named == named_.end() || named->second.contains(number_of(*instance))) &&
               instance->body.hasSameType(type);
    });
    return found;
}

} // namespace replay
