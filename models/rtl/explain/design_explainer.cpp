#include "models/rtl/explain/design_explainer.hpp"

#include "design/netlist/boundary.hpp"
#include "design/netlist/contents.hpp"
#include "design/netlist/library_cells.hpp"
#include "models/rtl/explain/fan_in.hpp"
#include "models/rtl/explain/miscompilation.hpp"

#include "models/rtl/explain/explained.hpp"
#include "models/rtl/explain/threads.hpp"
#include "runtime/interp/machine_reader.hpp"
#include <algorithm>
#include <bit>
#include <format>
#include <map>
#include <mutex>

namespace replay {

namespace {

using namespace explain;

__extension__ using Ticks = unsigned __int128;

std::string time_text(const Netlist& netlist, Ticks ticks) {
    return interp::time_text(ticks * netlist.tick_femtoseconds);
}

std::string clocks_text(const Netlist& netlist) {
    std::string text;
    for (const Clock& clock : netlist.clocks) {
        text += std::format("{}{} of {}", text.empty() ? "" : ", ", netlist.registers[clock.reg].name,
                            time_text(netlist, Ticks{2} * clock.half_period));
        if (clock.phase != 0) text += " from " + time_text(netlist, clock.phase);
    }
    return text;
}

/// The first entry whose initial value differs, counted from 0.
std::optional<std::uint64_t> first_loaded_otherwise(const Memory& a, const Memory& b) {
    std::optional<std::uint64_t> found;
    const auto search = [&](std::uint64_t first, std::uint64_t end) {
        for (std::uint64_t i = first; i < end; ++i) {
            const Word flipped = given_word(a, i).value ^ given_word(b, i).value;
            if (flipped == 0) continue;
            found = std::min(found.value_or(UINT64_MAX),
                             (i * word_bits + std::countr_zero(flipped)) / entry_stride(a.width));
            return;
        }
    };
    for_each_given_range(a, search);
    for_each_given_range(b, search);
    return found;
}

/// The lowest is the most telling.
auto rank_of(const Cause& cause) { return std::pair(cause.threads_differed, cause.kind); }

class DesignExplainer final : public Explainer {
public:
    DesignExplainer(const PlacedDesign& design, const DesignProbe& probe)
        : design_(design), netlist_(design.netlist), probe_(probe) {}

    Explained subject() const override { return {design_, probe_}; }

    /// A testbench's clock that starts high is kept as "$clock(name)", and one that it lacks as "$clock".
    std::string clock() const override {
        constexpr std::string_view hidden = "$clock";
        const std::string& name = netlist_.registers[netlist_.clocks[0].reg].name;
        if (!name.starts_with(hidden)) return name;
        return name.ends_with(')') ? name.substr(hidden.size() + 1, name.size() - hidden.size() - 2) : "the testbench";
    }
    std::string time_of(Cycle cycle) const override {
        const bool has_harness = netlist_.boundary && netlist_.boundary->setup.driver == HostDriver::harness;
        return has_harness ? "" : time_text(netlist_, ticks_of(cycle));
    }

    std::vector<std::string> faster_clocks() const override {
        std::vector<std::string> names;
        for (const Clock& clock : netlist_.clocks) {
            if (clock.half_period < netlist_.clocks[0].half_period) names.push_back(netlist_.registers[clock.reg].name);
        }
        return names;
    }

    Wiring wiring(std::uint32_t signal) const override {
        Wiring wiring{.tied = Bits(probe_.signals()[signal].width)};
        for (std::uint32_t bit = 0; bit < wiring.tied.width(); ++bit) {
            const Spot spot = spot_of(netlist_, probe_, {.signal = signal}, bit);
            if (spot.kind == Spot::Kind::net) wiring.tied.set_bit(bit, netlist_.cells[spot.index].op == Op::constant);
            if (spot.kind != Spot::Kind::reg) continue;
            const auto element = design_.map.registers[spot.index] - design_.map.layout->elements().data();
            wiring.elements.push_back(static_cast<std::uint32_t>(element));
        }
        return wiring;
    }

    SourceLine cell_instance(std::uint32_t signal) const override {
        std::call_once(has_cells_, [&] {
            const std::vector<Origin> instances = library_cell_instances(netlist_);
            const auto note = [&](const auto& named) {
                for (const auto& each : named)
                    if (instances[each.origin.scope].line != 0) cells_.emplace(each.name, instances[each.origin.scope]);
            };
            note(netlist_.signals);
            note(netlist_.memories);
        });
        const auto found = cells_.find(probe_.signals()[signal].name);
        return found == cells_.end() ? SourceLine() : netlist_.source(found->second);
    }

    std::vector<std::string> differences_from(const Explainer& b) const override {
        const Netlist& other = b.subject().design.netlist;
        std::vector<std::string> lines;
        if (clocks_text(netlist_) != clocks_text(other))
            lines.push_back(
                std::format("the clocks are {} in a and {} in b", clocks_text(netlist_), clocks_text(other)));
        for (const Memory& ours : netlist_.memories) {
            const auto theirs = std::ranges::find(other.memories, ours.name, &Memory::name);
            if (theirs == other.memories.end() || theirs->width != ours.width) continue;
            if (const std::optional<std::uint64_t> entry = first_loaded_otherwise(ours, *theirs))
                lines.push_back(std::format("{0} is loaded with other contents, first at {0}[{1}]", ours.name,
                                            ours.base + static_cast<std::int64_t>(*entry)));
        }
        return lines;
    }

    bool digest_tells_text(const std::string& ring, const Explainer& b) const override {
        // The digest takes an entry's format and the words of its payload, and nothing else.
        std::map<std::string_view, std::pair<RingKind, std::vector<std::pair<std::uint32_t, bool>>>> readings;
        for (const Netlist* netlist : {&netlist_, &b.subject().design.netlist}) {
            for (const Emit& emit : netlist->emits) {
                if (netlist->rings[emit.ring].name != ring) continue;
                decltype(readings)::mapped_type reading(netlist->rings[emit.ring].kind, {});
                for (const Field& field : emit.fields) reading.second.emplace_back(field.width, field.is_signed);
                if (readings.try_emplace(emit.format, reading).first->second != reading) return false;
            }
        }
        return true;
    }

    std::optional<Difference> thread_difference(ConstImage of_a, const Explainer& b, ConstImage of_b) const override {
        const std::optional<ThreadParting> parting = parted_thread({&design_, &b.subject().design}, {of_a, of_b});
        return parting ? std::optional(parting->difference) : std::nullopt;
    }

    std::optional<Cause> explain(const Start& start_a, const Explainer& b, const Start& start_b,
                                 std::span<const TapPair> matches, std::span<const Effect> effects) const override {
        const bool by_time = netlist_.processes || b.subject().design.netlist.processes;
        if (start_a.time_zero && !by_time) return std::nullopt;
        const CycleTrace ours(design_, probe_, start_a, by_time);
        const CycleTrace theirs(b.subject().design, b.subject().probe, start_b, by_time);
        const Names names(ours, theirs, matches);
        std::optional<Cause> best;
        for (const Effect& effect : effects) {
            std::optional<Finding> found = follow_fan_in(names, effect);
            if (!found || (start_a.time_zero && found->cause.kind == Cause::Kind::state)) continue;
            if (best && rank_of(*best) <= rank_of(found->cause)) continue;
            found->cause.time = time_text(netlist_, ticks_of(cycle_of(start_a.image)) + found->ticks);
            if (const std::optional<Trigger> edge = found->edge) found->cause.edge = edge_text(*edge);
            best = std::move(found->cause);
        }
        return best;
    }

    std::optional<Cause> explain(const Start& start, const std::array<EngineOptions, 2>& engines,
                                 std::span<const TapPair> matches, const Effect& effect) const override {
        std::optional<Spot> stored;
        if (effect.match == UINT32_MAX) return std::nullopt;
        if (effect.kind == Effect::Kind::state || effect.kind == Effect::Kind::output) {
            Tap tap = matches[effect.match][0];
            tap.entry = effect.entry;
            stored = spot_of(netlist_, probe_, tap, effect.bit);
        }
        const auto is_driven = [&](const auto& driver) { return driver.target.reg == stored->index; };
        if (netlist_.processes && stored && stored->kind == Spot::Kind::reg &&
            std::ranges::none_of(netlist_.flops, is_driven) && std::ranges::none_of(netlist_.latches, is_driven))
            return std::nullopt;
        return find_miscompilation(design_, start, engines, effect, stored);
    }

private:
    Ticks ticks_of(Cycle cycle) const { return Ticks{cycle.value} * 2 * netlist_.clocks[0].half_period; }

    std::string edge_text(const Trigger& edge) const {
        const Spot spot = spot_of(netlist_, edge.net, 0);
        const auto signal = std::ranges::find(netlist_.signals, edge.net, &Signal::net);
        std::string name = signal == netlist_.signals.end() ? "a derived clock" : signal->name;
        if (spot.kind == Spot::Kind::reg) name = netlist_.registers[spot.index].name;
        return std::format("the {} edge of {}", edge.rising ? "rising" : "falling", name);
    }

    const PlacedDesign& design_;
    const Netlist& netlist_;
    const DesignProbe& probe_;
    mutable std::once_flag has_cells_;
    mutable std::map<std::string_view, Origin> cells_; ///< By the names within them.
};

} // namespace

std::unique_ptr<Explainer> make_design_explainer(const PlacedDesign& design, const DesignProbe& probe) {
    return std::make_unique<DesignExplainer>(design, probe);
}

} // namespace replay
