#include "replay/bisect/declarations.hpp"

namespace replay {
namespace {

void name_values(Difference& difference, const Selection& declared) {
    difference.name_a = declared.name_of(difference.a);
    if (difference.unknown_b.is_zero()) difference.name_b = declared.name_of(difference.b);
}

void add_members(Difference& whole, const Selection& declared) {
    for (const Selection& member : members_of(declared)) {
        const auto part = [&](const Bits& bits) {
            return bits.width() == 0 ? bits : bits.slice(member.offset - declared.offset, member.width);
        };
        Difference own{.name = member.name,
                       .a = part(whole.a),
                       .b = part(whole.b),
                       .numbering = numbering_of(member.dimensions, member.width),
                       .unknown_b = part(whole.unknown_b)};
        if (differing_bits(own).empty()) continue;
        name_values(own, member);
        whole.members.push_back(std::move(own));
    }
}

} // namespace

void add_declarations(BisectReport& report, const Model& a) {
    if (a.explainer() == nullptr) return;
    const auto describe = [&](std::vector<Difference>& differences) {
        for (Difference& one : differences) {
            const std::optional<Selection> declared = try_signal(a.probe()->signals(), one.name);
            if (!declared) continue;
            one.cell = a.explainer()->cell_instance(declared->ref.signal);
            if (one.texts || one.a.width() != declared->width || one.b.width() != declared->width) continue;
            name_values(one, *declared);
            add_members(one, *declared);
        }
    };
    describe(report.uninitialised);
    if (std::optional<Divergence>& found = report.divergence) {
        describe(found->state.listed);
        if (found->cause) describe(found->cause->chain);
    }
    if (std::optional<Observable>& seen = report.observable) {
        describe(seen->outputs);
        if (seen->cause) describe(seen->cause->chain);
    }
}

} // namespace replay
