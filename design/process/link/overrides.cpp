#include "design/process/link/overrides.hpp"

#include <format>

namespace replay::process {

void Overrides::add_all(HabitTable& habits, Events& events, Stamper& stamper, Diagnostics& diagnostics) {
    for (const Thread& thread : hierarchy_.threads) {
        if (hierarchy_.role(thread) != Role::machine || habits[thread].overridden.empty()) continue;
        const Module& module = hierarchy_.module(thread);
        const auto add = [&](const Function& function, const Instruction& instruction) {
            const Override& own = function.overrides[instruction.index];
            const std::optional<Span> span = fixed_span(module, function.places[own.place]);
            if (!span)
                return diagnostics.error(instruction.origin,
                                         "only constants within its bounds can select what is forced");
            const auto [entry, added] = statements_.try_emplace({thread.instance, &own});
            if (!added) return;
            const Span bits = hierarchy_.bound(thread.instance, *span);
            entry->second = {hierarchy_.bound(thread.instance, own.source), own.is_assign,
                             events.hidden_register(std::format("${}({})", own.is_assign ? "assign" : "force",
                                                                hierarchy_.name(bits.variable)),
                                                    Bits(static_cast<std::uint32_t>(bits.width)),
                                                    Hierarchy::placed(thread.instance, instruction.origin))};
            std::uint32_t offset = 0;
            drivers_.for_parts(bits, [&, statement = &entry->second](const Span& some, const Piece* piece) {
                std::vector<Part>& parts = parts_[some.variable];
                const Part part{statement, some, offset};
                parts.insert(own.is_assign ? parts.begin() : parts.end(), part);
                if (own.is_deposit)
                    stamper.later([=, this, &events, &stamper] { end_with_change(part, piece, events, stamper); });
                offset += static_cast<std::uint32_t>(some.width);
            });
        };
        for_each_reached(module, habits.function(thread), [&](std::uint32_t index) {
            for (const Instruction& instruction : module.functions[index].instructions)
                if (instruction.code == Code::force) add(module.functions[index], instruction);
        });
    }
}

void Overrides::end_with_change(const Part& part, const Piece* piece, Events& events, Stamper& stamper) {
    const Term driven =
        terms_.concat({stamper.unforced(part.bits, piece, Rail::bits), stamper.unforced(part.bits, piece, Rail::z)});
    if (terms_.is_constant(driven)) return;
    const Term mask = part.statement->mask;
    const Term before = events.hidden_latch(std::format("$driven({})", hierarchy_.name(part.bits.variable)),
                                            terms_.invert(terms_.slice(mask, part.offset, 1)), driven);
    const NetId has_changed = terms_.net(terms_.invert(terms_.binary(Op::equal, before, driven)));
    const NetId zeros = terms_.net(terms_.constant(static_cast<std::uint32_t>(part.bits.width), 0));
    terms_.builder().netlist().latches.push_back({{terms_.cell(mask).index, part.offset}, has_changed, zeros});
}

template <typename Visit>
void Overrides::for_each_overlap(const Span& bits, const Visit& visit) const {
    const auto parts = parts_.find(bits.variable);
    if (parts == parts_.end()) return;
    for (const Part& part : parts->second) {
        const std::uint64_t first = std::max(bits.offset, part.bits.offset);
        const std::uint64_t end = std::min(bits.offset + bits.width, part.bits.offset + part.bits.width);
        if (first < end)
            visit(part, static_cast<std::uint32_t>(first - bits.offset),
                  static_cast<std::uint32_t>(part.offset + first - part.bits.offset),
                  static_cast<std::uint32_t>(end - first));
    }
}

bool Overrides::applies_to(std::uint32_t variable) const {
    bool applies = false;
    drivers_.for_parts({variable, 0, hierarchy_.declaration(variable).shape.width()},
                       [&](const Span& some, const Piece*) { applies |= parts_.contains(some.variable); });
    return applies;
}

Term Overrides::apply(const Span& bits, Rail rail, Term value, Stamper& stamper) const {
    for_each_overlap(bits, [&](const Part& part, std::uint32_t offset, std::uint32_t own, std::uint32_t count) {
        const Term forced = stamper.read({part.statement->source, own, count}, rail);
        const Term mask = terms_.slice(part.statement->mask, own, count);
        const Term kept = terms_.both(terms_.slice(value, offset, count), terms_.invert(mask));
        value = terms_.with_part(value, offset, terms_.either(kept, terms_.both(forced, mask)));
    });
    return value;
}

const Overrides::Statement* Overrides::statement(std::uint32_t instance, const Override& own) const {
    const auto found = statements_.find({instance, &own});
    return found == statements_.end() ? nullptr : &found->second;
}

std::map<std::uint32_t, Bits> Overrides::holders(const Span& bits, bool is_assign) const {
    std::map<std::uint32_t, Bits> found;
    drivers_.for_parts(bits, [&](const Span& some, const Piece*) {
        for_each_overlap(some, [&](const Part& part, std::uint32_t, std::uint32_t own, std::uint32_t count) {
            if (part.statement->is_assign == is_assign)
                found.try_emplace(terms_.cell(part.statement->mask).index, part.statement->mask.width)
                    .first->second.insert(own, Bits::ones(count));
        });
    });
    return found;
}

} // namespace replay::process
