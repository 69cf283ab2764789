// How the drivers of a net come to a value (IEEE 1800, 28.12), and how switches pass that on.
//
// For each strength there is a mask of the bits that it drives to 0, and one of those that it drives to 1. Nearly all
// are constant zeros, and cost nothing.
//
// Nets that switches join both ways are a network. Each starts from its own drivers, and then takes in what its
// neighbours have, as often as the longest way through the network needs. That is plain logic with no loop, so a value
// cannot keep itself alive once its driver is off. A supply net is never overridden, so networks end there.
#include "design/netlist/display.hpp"
#include "design/process/link/stamper.hpp"

#include <algorithm>
#include <array>

namespace replay::process {
namespace {

constexpr auto strengths = static_cast<std::uint32_t>(Strength::supply) + 1;

/// IEEE 1800, 28.13 and 28.14.
Strength beyond(const Switch& gate, Strength given) {
    using enum Strength;
    if (!gate.is_resistive) return std::min(given, strong);
    return given > pull ? pull : given == pull ? weak : given > medium ? medium : small;
}

void add(Terms& terms, Levels& levels, Strength strength, const Term& low, const Term& high) {
    if (strength == Strength::high_impedance || (terms.is_zero(low) && terms.is_zero(high))) return;
    const auto [entry, added] = levels.try_emplace(strength, low, high);
    if (!added) entry->second = {terms.either(entry->second.first, low), terms.either(entry->second.second, high)};
}

void add(Terms& terms, Levels& levels, const Levels& more) {
    for (const auto& [strength, level] : more) add(terms, levels, strength, level.first, level.second);
}

Levels passed(Terms& terms, const Levels& given, const Switch& gate, const Term& is_on) {
    Levels levels;
    for (const auto& [strength, level] : given)
        add(terms, levels, beyond(gate, strength), terms.both(level.first, is_on), terms.both(level.second, is_on));
    return levels;
}

/// Only the strongest that are on, and of those only the level that a wired net takes. `floating` starts as all ones.
Levels strongest(Terms& terms, const Levels& all, NetKind net, Term& floating) {
    Levels levels;
    for (auto [strength, level] : all) {
        auto& [low, high] = level;
        if (net == NetKind::wired_and) high = terms.both(high, terms.invert(low));
        if (net == NetKind::wired_or) low = terms.both(low, terms.invert(high));
        add(terms, levels, strength, terms.both(low, floating), terms.both(high, floating));
        floating = terms.both(floating, terms.invert(terms.either(low, high)));
    }
    return levels;
}

Term packed(Terms& terms, const Levels& bit) {
    std::vector<Term> parts(std::size_t{2} * strengths, never);
    for (const auto& [strength, level] : bit)
        std::tie(parts[2 * static_cast<std::size_t>(strength)], parts[2 * static_cast<std::size_t>(strength) + 1]) =
            level;
    return terms.concat(parts);
}

Levels unpacked(Terms& terms, const Term& all, std::uint32_t index) {
    Levels levels;
    for (std::uint32_t strength = 0, at = 2 * strengths * index; strength < strengths; ++strength, at += 2)
        add(terms, levels, static_cast<Strength>(strength), terms.slice(all, at, 1), terms.slice(all, at + 1, 1));
    return levels;
}

} // namespace

Levels Stamper::levels(const Piece& piece, const Driver& driver, const Span& bits) {
    if (const Switch* gate = drivers_.switch_of(driver); gate != nullptr && gate->kind != Switch::Kind::delayed) {
        const Levels given = levels(source_of(driver));
        return passed(terms_, given, *gate, is_on(driver));
    }
    const Term ones = driven(piece, driver, Rail::bits, bits);
    const Term floating = driven(piece, driver, Rail::z, bits);
    terms_.builder().set_origin(hierarchy_.origin(piece.bits.variable));
    const Term none = terms_.constant(ones.width, 0);
    Levels own;
    add(terms_, own, driver.zero, terms_.invert(terms_.either(ones, floating)), none);
    add(terms_, own, driver.one, none, ones);
    return own;
}

Stamper::Bit Stamper::source_of(const Driver& driver) const {
    Bit bit;
    drivers_.for_parts(hierarchy_.bound(hierarchy_.threads[driver.thread].instance, drivers_.switch_of(driver)->from),
                       [&](const Span& root, const Piece* piece) { bit = {root, piece}; });
    return bit;
}

Term Stamper::is_on(const Driver& driver) {
    const std::uint32_t instance = hierarchy_.threads[driver.thread].instance;
    return read({hierarchy_.bound(instance, drivers_.switch_of(driver)->is_on), 0, 1}, Rail::bits);
}

Levels Stamper::own_levels(const Bit& bit) {
    Levels all;
    if (bit.piece == nullptr) return all;
    for (const Driver& driver : bit.piece->drivers)
        if (!drivers_.is_two_way(driver)) add(terms_, all, levels(*bit.piece, driver, bit.span));
    return all;
}

/// What the bit comes to, if these drive it.
Levels Stamper::outcome(const Bit& bit, const Levels& all) {
    const NetKind net = bit.piece != nullptr ? bit.piece->net : NetKind::wire;
    Term floating = always;
    Levels best = strongest(terms_, all, net, floating);
    if (net == NetKind::trireg) {
        const Term held = read(bit.span, Rail::bits);
        add(terms_, best, bit.piece->charge, terms_.both(floating, terms_.invert(held)), terms_.both(floating, held));
    }
    const Term high = holders_.overridden(bit.span, Rail::bits, never);
    const Term low = terms_.invert(holders_.overridden(bit.span, Rail::bits, always));
    if (high == never && low == never) return best;
    Levels forced;
    const Term is_free = terms_.invert(terms_.either(low, high));
    for (const auto& [strength, level] : best)
        add(terms_, forced, strength, terms_.both(level.first, is_free), terms_.both(level.second, is_free));
    add(terms_, forced, Strength::strong,
        terms_.both(low, terms_.invert(holders_.overridden(bit.span, Rail::z, never))), high);
    return forced;
}

bool Stamper::is_supply(const Bit& bit) const {
    return std::ranges::any_of(bit.piece->drivers, [](const Driver& driver) {
        return std::min(driver.zero, driver.one) == Strength::supply && driver.write != nullptr && !driver.write->z;
    });
}

Stamper::Network& Stamper::network_of(const Bit& first) {
    if (const auto known = places_.find(first.key()); known != places_.end()) return *known->second.first;
    Network& network = networks_.emplace_back(Network{{first}});
    places_[first.key()] = {&network, 0};
    for (std::size_t index = 0; index < network.bits.size(); ++index) {
        const Bit bit = network.bits[index];
        if (bit.piece == nullptr || is_supply(bit)) continue;
        std::uint32_t neighbours = 0;
        for (const Driver& driver : bit.piece->drivers) {
            if (!drivers_.is_two_way(driver)) continue;
            const Bit other = source_of(driver);
            ++neighbours;
            const auto number = static_cast<std::uint32_t>(network.bits.size());
            if (!is_supply(other) && places_.try_emplace(other.key(), &network, number).second)
                network.bits.push_back(other);
        }
        // A way through the network ends at a net with one switch.
        if (neighbours > 1) ++network.rounds;
    }
    return network;
}

Term Stamper::solved(const Network& network) {
    struct Link {
        std::uint32_t from;
        std::uint32_t to;
        const Switch* gate;
        Term is_on;
    };
    std::vector<Link> links;
    std::vector<Levels> own;
    for (const Bit& bit : network.bits) {
        const auto index = static_cast<std::uint32_t>(own.size());
        Levels all = own_levels(bit);
        for (std::size_t each = 0; bit.piece != nullptr && !is_supply(bit) && each < bit.piece->drivers.size();
             ++each) {
            const Driver& driver = bit.piece->drivers[each];
            if (!drivers_.is_two_way(driver)) continue;
            if (const Bit other = source_of(driver); is_supply(other))
                add(terms_, all, levels(*bit.piece, driver, bit.span));
            else
                links.push_back({places_.at(other.key()).second, index, drivers_.switch_of(driver), is_on(driver)});
        }
        own.push_back(std::move(all));
    }
    std::vector<Levels> now = own;
    for (std::uint32_t round = 0;; ++round) {
        for (std::size_t index = 0; index < now.size(); ++index) now[index] = outcome(network.bits[index], now[index]);
        if (round == network.rounds || links.empty()) break;
        std::vector<Levels> next = own;
        for (const Link& link : links)
            add(terms_, next[link.to], passed(terms_, now[link.from], *link.gate, link.is_on));
        now = std::move(next);
    }
    std::vector<Term> parts;
    for (const Levels& each : now) parts.push_back(packed(terms_, each));
    return terms_.concat(parts);
}

Levels Stamper::levels(const Bit& bit) {
    Network& network = network_of(bit);
    const auto width = static_cast<std::uint32_t>(std::size_t{2} * strengths * network.bits.size());
    const Term all = once(network.memo, width, [this, &network] { return solved(network); });
    return unpacked(terms_, all, places_.at(bit.key()).second);
}

Term Stamper::strength_text(const Driver& probe) {
    constexpr std::array<std::string_view, strengths> names{"", "Sm", "Me", "We", "La", "Pu", "St", "St", "Su"};
    const auto letters = [&](std::string_view text) { return terms_.constant(text_bits(text)); };
    Term text = letters("HiZ");
    for (const auto& [strength, level] : levels(source_of(probe))) {
        const auto& [low, high] = level;
        const Term value = terms_.mux(high, letters("0"), terms_.mux(low, letters("1"), letters("X")));
        text = terms_.mux(terms_.either(low, high), text,
                          terms_.concat({value, letters(names[static_cast<std::size_t>(strength)])}));
    }
    return text;
}

Resolution Stamper::resolve(const Piece& piece) {
    const std::uint32_t width = piece.width();
    const Term all = once(nets_[&piece], 3 * width, [this, &piece] { return resolved(piece); });
    return {terms_.slice(all, 0, width), terms_.slice(all, width, width), terms_.slice(all, 2 * width, width)};
}

/// Where the strongest drivers disagree, the x is taken as their OR.
Term Stamper::resolved(const Piece& piece) {
    const Bit bits{piece.bits, &piece};
    const bool is_joined = piece.net != NetKind::trireg &&
                           std::ranges::any_of(piece.drivers, std::bind_front(&Drivers::is_two_way, &drivers_));
    const Levels all = is_joined ? levels(bits) : own_levels(bits);
    terms_.builder().set_origin(hierarchy_.origin(piece.bits.variable));
    const Term none = terms_.constant(piece.width(), 0);
    Resolution net{none, terms_.invert(none), none};
    for (const auto& [strength, level] : strongest(terms_, all, piece.net, net.floating)) {
        net.value = terms_.either(net.value, level.second);
        net.contended = terms_.either(net.contended, terms_.both(level.first, level.second));
    }
    if (piece.net == NetKind::trireg) net = {holders_.charge(piece, net.value, net.floating), none, net.contended};
    return terms_.concat({net.value, net.floating, net.contended});
}

} // namespace replay::process
