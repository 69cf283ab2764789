#include "design/process/link/drivers.hpp"

#include <algorithm>

namespace replay::process {

std::optional<Span> fixed_span(const Module& module, const Place& place) {
    Span span{place.index, 0, module.variables[place.index].shape.width()};
    for (const Step& step : place.steps) {
        if (step.index || step.bias < 0 || step.bias + step.length > step.count) return {};
        span.offset +=
            static_cast<std::uint64_t>(step.ascending ? step.count - step.length - step.bias : step.bias) * step.stride;
        span.width = step.length * step.stride;
    }
    return span;
}

Drivers::Drivers(const Hierarchy& hierarchy, std::span<const OutsideDriver> outside,
                 std::function<bool(std::uint32_t)> is_shared, bool is_timed)
    : hierarchy_(hierarchy), links_(hierarchy.variables()), pieces_(hierarchy.variables()),
      has_entry_writes_(hierarchy.variables()), is_shared_(std::move(is_shared)), is_timed_(is_timed) {
    for (std::uint32_t instance = 0; instance < hierarchy.instances.size(); ++instance)
        for (const Alias& alias : hierarchy.instances[instance].module->aliases)
            join(hierarchy.bound(instance, alias.inner), hierarchy.bound(instance, alias.outer));

    std::vector<Claim> claims;
    const auto claim = [&](const Span& bits, std::optional<Driver> driver, NetKind net) {
        std::uint64_t done = 0;
        const auto add = [&](const Span& root) {
            if (driver) driver->start = root.offset - done;
            claims.push_back({root, driver, net, hierarchy.declaration(bits.variable).charge});
            done += root.width;
        };
        roots(bits, std::ref(add));
    };
    for (std::uint32_t number = 0; const auto& [bits, zero, one] : outside)
        claim(bits, Driver{.thread = number++, .zero = zero, .one = one}, NetKind::wire);
    for (const bool deferred : {false, true}) {
        for (std::uint32_t index = 0; index < hierarchy.threads.size(); ++index) {
            const Thread& thread = hierarchy.threads[index];
            const Logic& logic = hierarchy.logic(thread);
            for (const Write& write : logic.writes)
                if (write.is_deferred == deferred)
                    claim(hierarchy.bound(thread.instance, write.bits),
                          Driver{index, &write, 0, logic.process->zero, logic.process->one}, NetKind::wire);
            for (const EntryWrite& write : logic.entry_writes)
                has_entry_writes_[hierarchy.bound(thread.instance, write.variable)] = true;
        }
    }
    for (std::uint32_t variable = 0; variable < hierarchy.variables(); ++variable) {
        const Variable& net = hierarchy.declaration(variable);
        if (net.net > NetKind::wire && !net.elsewhere) claim({variable, 0, net.shape.width()}, std::nullopt, net.net);
    }

    const auto variable_of = [](const Claim& each) { return each.bits.variable; };
    std::ranges::stable_sort(claims, {}, variable_of);
    for (auto first = claims.begin(), end = first; first != claims.end(); first = end) {
        while (end != claims.end() && variable_of(*end) == variable_of(*first)) ++end;
        cut(variable_of(*first), {first, end});
    }
}

void Drivers::roots(const Span& bits, const std::function<void(const Span&)>& visit) const {
    const std::vector<Link>& links = links_[bits.variable];
    const std::uint64_t end = bits.offset + bits.width;
    std::uint64_t at = bits.offset;
    for (auto link = std::ranges::upper_bound(links, at, {}, &Link::end); link != links.end() && link->offset < end;
         ++link) {
        if (at < link->offset) visit({bits.variable, at, link->offset - at});
        at = std::max(at, link->offset);
        const std::uint64_t stop = std::min(end, link->end());
        roots({link->outer.variable, link->outer.offset + at - link->offset, stop - at}, visit);
        at = stop;
    }
    if (at < end) visit({bits.variable, at, end - at});
}

/// One run at a time, since each link may change what the rest of either side stands for.
void Drivers::join(const Span& inner, const Span& outer) {
    for (std::uint64_t done = 0; done < inner.width;) {
        const auto first_root = [&](const Span& bits) {
            std::optional<Span> first;
            roots({bits.variable, bits.offset + done, bits.width - done},
                  [&](const Span& root) { first = first.value_or(root); });
            return first.value_or(bits);
        };
        const Span from = first_root(inner);
        Span to = first_root(outer);
        to.width = std::min(from.width, to.width);
        const bool is_same = from.variable == to.variable && from.offset == to.offset;
        if (from.variable == to.variable && !is_same)
            to.width = std::min(to.width, std::max(from.offset, to.offset) - std::min(from.offset, to.offset));
        std::vector<Link>& links = links_[from.variable];
        if (!is_same) links.insert(std::ranges::upper_bound(links, from.offset, {}, &Link::offset), {from.offset, to});
        done += to.width;
    }
}

void Drivers::cut(std::uint32_t variable, std::span<const Claim> claims) {
    std::vector<std::uint64_t> cuts;
    for (const Claim& claim : claims)
        cuts.insert(cuts.end(), {claim.bits.offset, claim.bits.offset + claim.bits.width});
    std::ranges::sort(cuts);
    cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());
    std::vector<Piece>& pieces = pieces_[variable];
    pieces.reserve(cuts.size() - 1);
    for (std::size_t i = 1; i < cuts.size(); ++i)
        pieces.push_back({{variable, cuts[i - 1], cuts[i] - cuts[i - 1]}, hierarchy_.declaration(variable).net});
    for (const Claim& claim : claims) {
        auto index = static_cast<std::size_t>(std::ranges::lower_bound(cuts, claim.bits.offset) - cuts.begin());
        for (; cuts[index] < claim.bits.offset + claim.bits.width; ++index) {
            if (claim.driver) pieces[index].drivers.push_back(*claim.driver);
            if (claim.net == NetKind::trireg) pieces[index].charge = claim.charge;
            if (pieces[index].net == NetKind::wire) pieces[index].net = claim.net;
        }
    }
    std::erase_if(pieces, [](const Piece& piece) { return piece.drivers.empty(); });
}

void Drivers::for_parts(const Span& bits, const std::function<void(const Span&, const Piece*)>& visit) const {
    const auto visit_root = [&](const Span& root) {
        const std::vector<Piece>& pieces = pieces_[root.variable];
        const auto end_of = [](const Piece& piece) { return piece.bits.offset + piece.bits.width; };
        const std::uint64_t end = root.offset + root.width;
        std::uint64_t at = root.offset;
        for (auto piece = std::ranges::upper_bound(pieces, at, {}, end_of);
             piece != pieces.end() && piece->bits.offset < end; ++piece) {
            if (at < piece->bits.offset) visit({root.variable, at, piece->bits.offset - at}, nullptr);
            at = std::max(at, piece->bits.offset);
            const std::uint64_t stop = std::min(end, end_of(*piece));
            visit({root.variable, at, stop - at}, &*piece);
            at = stop;
        }
        if (at < end) visit({root.variable, at, end - at}, nullptr);
    };
    roots(bits, std::ref(visit_root));
}

const Switch* Drivers::switch_of(const Driver& driver) const {
    if (driver.write == nullptr) return nullptr;
    const Thread& thread = hierarchy_.threads[driver.thread];
    const std::optional<std::uint32_t> index = hierarchy_.process(thread).passes;
    return index ? &hierarchy_.module(thread).switches[*index] : nullptr;
}

bool Drivers::is_driven(std::uint32_t variable) const {
    bool driven = has_entry_writes_[variable] || is_shared_(variable);
    roots({variable, 0, hierarchy_.declaration(variable).shape.width()},
          [&](const Span& root) { driven = driven || !pieces_[root.variable].empty(); });
    return driven;
}

bool Drivers::is_event_driven(const Thread& thread, const Piece* written) const {
    const Logic& logic = hierarchy_.logic(thread);
    const bool is_carried = written == nullptr || written->drivers.size() > 1 || written->drivers[0].write->is_carried;
    const auto changes = [&](const Span& own) {
        const Span bits = hierarchy_.bound(thread.instance, own);
        if (!hierarchy_.usage(thread).blocking.contains(own.variable) || is_shared_(bits.variable))
            return is_driven(bits.variable);
        bool found = false;
        for_parts(bits, [&](const Span&, const Piece* piece) {
            found |= piece != nullptr && std::ranges::any_of(piece->drivers, [&](const Driver& driver) {
                         return is_carried || driver.write == nullptr || hierarchy_.threads[driver.thread] != thread;
                     });
        });
        return found;
    };
    return std::ranges::any_of(logic.events, [](const Sense& event) { return event.enable != always; }) ||
           std::ranges::any_of(logic.unlisted, changes);
}

} // namespace replay::process
