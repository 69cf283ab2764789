// `force`, `release`, and the procedural `assign` and `deassign`.
#include "frontend/verilog/prepare/body_translator.hpp"

#include <algorithm>

namespace replay {

BodyTranslator::Target BodyTranslator::overridden(const ast::Expression& left) {
    const slang::SourceLocation location = left.sourceRange.start();
    if (has_handles(*left.type)) throw Untranslatable{location, "a string or a container cannot be forced"};
    Target parts = target(left);
    for (const auto& [index, width] : parts) {
        const process::Place& place = out.function.places[index];
        if (place.root != process::Place::Root::variable ||
            std::ranges::any_of(place.steps, [](const process::Step& step) { return step.index.has_value(); }))
            throw Untranslatable{location, "only a net or a static variable can be forced, with constant indices"};
    }
    return parts;
}

void BodyTranslator::force(const ast::ProceduralAssignStatement& statement) {
    const auto& assignment = statement.assignment.as<ast::AssignmentExpression>();
    const Target parts = overridden(assignment.left());
    BodyTranslator source(module, *scope_);
    source.out.origin = out.origin;
    source.subroutine_ = subroutine_;
    assignment.right().visitSymbolReferences([&](const ast::Expression& use, const ast::Symbol& symbol) {
        const auto own = own_.find(&symbol);
        if (own == own_.end()) return;
        if (own->second.root != process::Place::Root::variable)
            throw Untranslatable{use.sourceRange.start(), "a forced value cannot depend on an automatic variable"};
        source.own_.insert(*own);
    });
    const ValueId whole = source.stream(assignment.right());
    Target copies;
    for (const auto& [place, width] : parts) {
        const std::uint32_t variable = module.add_hidden("$force", width, out.origin);
        copies.emplace_back(source.out.variable(variable), width);
        out.function.overrides.push_back({place, variable, !statement.isForce});
        out.add(process::Code::force, 0, {}, static_cast<std::uint32_t>(out.function.overrides.size() - 1));
    }
    source.store(copies, whole);
    module.add_process({.kind = process::Process::Kind::continuous, .origin = out.origin}, std::move(source));
}

void BodyTranslator::release(const ast::ProceduralDeassignStatement& statement) {
    for (const auto& [place, width] : overridden(statement.lvalue)) {
        out.function.overrides.push_back({.place = place, .is_assign = !statement.isRelease});
        out.add(process::Code::release, 0, {}, static_cast<std::uint32_t>(out.function.overrides.size() - 1));
    }
}

} // namespace replay
