#include "design/process/link/level_ports.hpp"

#include <algorithm>
#include <format>

namespace replay::process {
namespace {

/// The writes of blocks with no clock to one memory, in the terms of their module.
struct Writes {
    struct Part {
        Term data; ///< Of the whole entry.
        Term mask; ///< Of this part alone.
    };
    std::uint32_t instance = 0;
    Term entry;
    std::map<std::uint32_t, Part> parts; ///< By their first bit.
    bool is_one_port = true;

    void add(std::uint32_t offset, const Part& part) {
        const auto [own, added] = parts.try_emplace(offset, part);
        const auto ends_in_time = [](const auto& low) {
            return low->first + low->second.mask.width <= std::next(low)->first;
        };
        is_one_port &= added && (own == parts.begin() || ends_in_time(std::prev(own))) &&
                       (std::next(own) == parts.end() || ends_in_time(own));
    }
};

/// Calls `visit(offset, part)` for the parts of a mask that are not zero.
void for_each_part(const Terms& terms, const Term& mask, const std::function<void(std::uint32_t, const Term&)>& visit) {
    const bool is_joined = terms.op(mask) == Op::concat;
    const std::size_t count = is_joined ? terms.cell(mask).args.size() : 1;
    for (std::uint32_t index = 0, offset = 0; index < count; ++index) {
        const Term part = is_joined ? terms.argument(mask, index) : mask;
        if (!terms.is_zero(part)) visit(offset, part);
        offset += part.width;
    }
}

std::map<std::uint32_t, Writes> level_writes(const Hierarchy& hierarchy) {
    std::map<std::uint32_t, Writes> all;
    for (const Thread& thread : hierarchy.threads) {
        const Logic& logic = hierarchy.logic(thread);
        if (logic.is_clocked) continue;
        for (const EntryWrite& write : logic.entry_writes) {
            const std::uint32_t variable = hierarchy.bound(thread.instance, write.variable);
            Writes& writes = all.try_emplace(variable, Writes{thread.instance, write.entry}).first->second;
            writes.is_one_port &=
                writes.instance == thread.instance && writes.entry == write.entry && logic.unlisted.empty() &&
                std::ranges::all_of(logic.events, [](const Sense& each) { return each.enable == always; });
            for_each_part(hierarchy.instances[thread.instance].logic->terms, write.mask,
                          [&](std::uint32_t offset, const Term& part) { writes.add(offset, {write.data, part}); });
        }
    }
    return all;
}

/// As few bits as tell one value of a mask from another.
Term enables_of(Terms& terms, const Term& mask) {
    std::vector<Term> enables;
    for_each_part(terms, mask, [&](std::uint32_t /*offset*/, Term part) {
        if (terms.op(part) == Op::sign_extend) part = terms.argument(part, 0);
        if (std::ranges::count(enables, part) == 0) enables.push_back(part);
    });
    return enables.empty() ? never : terms.concat(enables);
}

} // namespace

std::vector<std::uint32_t> unfit_for_level_ports(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow) {
    std::vector<std::uint32_t> unfit;
    std::map<const Module*, std::set<std::uint32_t>> sampled;
    for (const auto& [variable, writes] : level_writes(hierarchy)) {
        const std::uint32_t node = flow.node(variable);
        const auto is_among = [&](const Thread& thread, const std::set<std::uint32_t>& some) {
            return std::ranges::any_of(some, [&](std::uint32_t own) { return flow.node(thread, own) == node; });
        };
        const auto is_flop = [&](std::uint32_t index) {
            const Thread& thread = hierarchy.threads[index];
            return hierarchy.role(thread) == Role::compiled && hierarchy.usage(thread).is_clocked;
        };
        // Nothing tells that a memory has changed, or what it held before.
        const auto watches = [&](std::uint32_t index) {
            const Thread& thread = hierarchy.threads[index];
            const auto [entry, added] = sampled.try_emplace(&hierarchy.module(thread));
            if (added) entry->second = variables_sampled(*entry->first);
            return is_among(thread, entry->second) ||
                   (hierarchy.role(thread) == Role::machine && is_among(thread, habits[thread].awaited));
        };
        if (!writes.is_one_port || std::ranges::any_of(flow.writers(node), is_flop) ||
            std::ranges::any_of(flow.readers(node), watches))
            unfit.push_back(variable);
    }
    return unfit;
}

std::vector<LevelPort> make_level_ports(const Hierarchy& hierarchy, Stamper& stamper, Events& events, Terms& terms,
                                        const std::function<Term()>& started) {
    std::vector<LevelPort> ports;
    for (const auto& [variable, writes] : level_writes(hierarchy)) {
        std::vector<Term> data_parts;
        std::vector<Term> mask_parts;
        std::uint32_t end = 0;
        const auto pad_to = [&](std::uint32_t offset) {
            if (offset != end) mask_parts.push_back(data_parts.emplace_back(terms.constant(offset - end, 0)));
        };
        for (const auto& [offset, part] : writes.parts) {
            pad_to(offset);
            data_parts.push_back(stamper.part(writes.instance, part.data, offset, part.mask.width));
            mask_parts.push_back(stamper.value(writes.instance, part.mask));
            end = offset + part.mask.width;
        }
        pad_to(hierarchy.declaration(variable).shape.entry_width());
        const Term entry = stamper.value(writes.instance, writes.entry);
        const Term has_started = started();

        terms.builder().set_origin(hierarchy.origin(variable));
        const Term data = terms.concat(data_parts);
        const Term mask = terms.concat(mask_parts);
        const Term enables = enables_of(terms, mask);
        const Term is_on = terms.both(terms.any(enables), has_started);
        const Term whole = terms.concat({data, entry, enables});
        const Term now = terms.mux(is_on, terms.constant(whole.width, 0), whole);
        const Term copy = events.hidden_register(std::format("$written({})", hierarchy.name(variable)),
                                                 Bits(now.width + 1), hierarchy.origin(variable));
        const Term differs = terms.invert(terms.binary(Op::equal, now, terms.slice(copy, 0, now.width)));
        const Term turn = terms.binary(Op::bit_xor, terms.slice(copy, now.width, 1), terms.both(is_on, differs));
        events.follow(copy, terms.concat({now, turn}));
        ports.push_back({variable,
                         {{terms.net(turn)}, terms.net(entry), terms.net(data), terms.net(mask)},
                         is_on,
                         terms.cell(copy).index});
    }
    return ports;
}

} // namespace replay::process
