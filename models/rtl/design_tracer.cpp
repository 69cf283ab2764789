// Follows a sampled signal back by three-valued evaluation: what is in doubt counts as x, and the rest has our values.
#include "design/netlist/contents.hpp"
#include "models/rtl/design_sampling.hpp"
#include "runtime/interp/interpreter.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <unordered_map>

namespace replay {
namespace {

using Kind = DesignProbe::Source::Kind;

template <typename Operation>
Bits combined(const Bits& a, const Bits& b, const Operation& operation) {
    std::vector<Word> words(a.words().size());
    std::ranges::transform(a.words(), b.words(), words.begin(), operation);
    return {a.width(), words};
}
Bits operator&(const Bits& a, const Bits& b) { return combined(a, b, std::bit_and()); }
Bits operator|(const Bits& a, const Bits& b) { return combined(a, b, std::bit_or()); }
Bits operator~(const Bits& a) { return combined(a, Bits::ones(a.width()), std::bit_xor()); }

/// The design as a sample shows it.
struct Moment {
    explicit Moment(const PlacedDesign& design) : nets(design) {}

    OwnedImage image; ///< Empty if there is no such sample.
    interp::Evaluator nets;
};

/// Some bits of a net that a signal takes its value from.
struct Root {
    NetId net{};
    Bits bits;
    bool earlier = false;
    bool exact = true; ///< If not, the net is read at a moment between the samples, when it may have other values.
};

class DesignTracer final : public Tracer {
public:
    DesignTracer(const PlacedDesign& design, const DesignProbe& probe, std::span<const SignalRef> refs, Edge edge,
                 LiveInput live)
        : netlist_(design.netlist), probe_(probe), refs_(refs.begin(), refs.end()), edge_(edge), live_(live),
          interpreter_(design), moments_{Moment(design), Moment(design)} {
        std::unordered_map<std::string_view, std::uint32_t> registers;
        for (std::uint32_t reg = 0; reg < netlist_.registers.size(); ++reg)
            registers[netlist_.registers[reg].name] = reg;
        for (std::uint32_t i = 0; i < refs_.size(); ++i) {
            const DesignProbe::Source source = source_of(i);
            if (source.kind == Kind::memory) sampled_entries_[{source.index, refs_[i].entry}] = i;
            if (source.kind == Kind::net) sampled_nets_.try_emplace(source.index, i);
            if (const auto named = registers.find(probe.signals()[refs_[i].signal].name); named != registers.end()) {
                own_register_[i] = named->second;
                sampled_registers_[named->second] = i;
            }
        }
        // A register that is sampled only under another name.
        for (std::uint32_t i = 0; i < refs_.size(); ++i) {
            if (source_of(i).kind != Kind::net) continue;
            const Cell& cell = netlist_.cells[source_of(i).index];
            if (cell.op == Op::state && sampled_registers_.try_emplace(cell.index, i).second)
                own_register_[i] = cell.index;
        }
        for (const Flop& flop : netlist_.flops) flops_.emplace(flop.target.reg, &flop);
        for (const Latch& latch : netlist_.latches) latches_.emplace(latch.target.reg, &latch);
    }

    void stand(ConstImage earlier, ConstImage now) override {
        // A sample before the first falling edge follows a rising one, which took the initial state.
        earlier_is_start_ = earlier.empty() && edge_ == Edge::falling && cycle_of(now) == Cycle{};
        prepare(moments_[1], earlier_is_start_ ? now : earlier);
        prepare(moments_[0], now);
    }

    std::optional<Lead> follow(Point point, const Bits& bits, const Doubts& doubts) override {
        for (const Root& root : roots(point, bits)) {
            Search search{.root = root, .doubts = doubts, .start = point};
            evaluate(search);
            if (const Bits reached = search.doubt[index_of(root.net)] & root.bits; !reached.is_zero())
                return descend(search, root.net, reached);
        }
        if (source_of(point.index).kind != Kind::memory || !has_before(point) || earlier_is_start_) return {};
        const Point kept{point.index, true};
        return (doubts.sampled(kept) & bits).is_zero() ? std::nullopt : std::optional(Lead{.sampled = kept});
    }

    Driver driver(Point point, const Bits& bits) override {
        Driver found;
        for (const Root& root : roots(point, bits)) {
            found.between_samples |= !root.exact;
            if (found.sources.empty()) found.sources = selected_lines(root, point);
        }
        if (const DesignProbe::Source source = source_of(point.index); source.kind == Kind::memory) {
            const Memory& memory = netlist_.memories[source.index];
            found.unset = !(unset_bits(memory, refs_[point.index].entry) & bits).is_zero();
            if (!memory.writes.empty()) found.edge = edge_text(memory.writes[0].trigger);
        }
        const auto own = own_register_.find(point.index);
        if (own == own_register_.end()) return found;
        found.unset = !(~netlist_.registers[own->second].defined & bits).is_zero();
        for (auto [flop, end] = flops_.equal_range(own->second); flop != end; ++flop) {
            if (bits_of(flop->second->target, flop->second->data, bits).is_zero()) continue;
            found.edge = edge_text(flop->second->trigger);
            for (const AsyncLoad& load : flop->second->loads) found.forced |= nets(point.earlier).high(load.active);
        }
        return found;
    }

private:
    struct Search {
        const Root& root;
        const Doubts& doubts;
        Point start;
        std::map<std::uint32_t, Bits> doubt;  ///< For each net of the cone. Arguments come first.
        std::map<std::uint32_t, Lead> leaves; ///< The nets whose doubt comes from outside the cone.
    };

    DesignProbe::Source source_of(std::uint32_t index) const { return probe_.source(refs_[index].signal); }
    interp::Evaluator& nets(bool earlier) { return moments_[earlier ? 1 : 0].nets; }
    bool has_before(Point point) const { return !point.earlier && !moments_[1].image.empty(); }

    /// Runs the cycle, and keeps the state as it last settles before the sampling edge.
    void prepare(Moment& moment, ConstImage start) {
        moment.image = OwnedImage(start);
        if (start.empty()) return;
        const std::uint64_t half = netlist_.clocks[0].half_period;
        const std::uint64_t begins = cycle_of(start).value * 2 * half;
        OwnedImage image = moment.image;
        interpreter_.bind(image, live_);
        interpreter_.step(nullptr, [&](std::uint64_t ticks) {
            if (ticks - begins < (edge_ == Edge::rising ? half : 2 * half)) moment.image = image;
        });
        moment.nets.bind(moment.image, live_);
        moment.nets.set_cycle(cycle_of(start));
    }

    Bits bits_of(const Target& target, NetId data, const Bits& bits) const {
        return bits.slice(target.offset, netlist_.width(data));
    }

    static Bits unset_bits(const Memory& memory, std::uint64_t entry) {
        const std::uint64_t first = entry * entry_stride(memory.width);
        std::vector<Word> defined(words_for(memory.width));
        for (std::size_t i = 0; i < defined.size(); ++i) defined[i] = given_word(memory, first / word_bits + i).defined;
        return ~Bits(memory.width, defined, first % word_bits);
    }

    std::string edge_text(const Trigger& trigger) const {
        const Cell& cell = netlist_.cell(trigger.net);
        const auto named = std::ranges::find(netlist_.signals, trigger.net, &Signal::net);
        std::string name = named == netlist_.signals.end() ? "a derived clock" : named->name;
        if (cell.op == Op::state) name = netlist_.registers[cell.index].name;
        return std::format("the {} edge of {}", trigger.rising ? "rising" : "falling", name);
    }

    std::vector<Root> roots(Point point, const Bits& bits) {
        std::vector<Root> found;
        const DesignProbe::Source source = source_of(point.index);
        const auto own = own_register_.find(point.index);
        if (source.kind == Kind::net && (own == own_register_.end() || netlist_.cells[source.index].op != Op::state))
            found.push_back({.net = NetId{source.index}, .bits = bits, .earlier = point.earlier});
        if (own != own_register_.end()) add_register_roots(own->second, point, bits, found);
        if (source.kind != Kind::memory || !has_before(point)) return found;
        for (const WritePort& port : netlist_.memories[source.index].writes) {
            const bool exact = edge_ == Edge::rising && is_first_rise(netlist_, port.trigger);
            const bool writes = !exact || !nets(true).bits(port.mask).is_zero();
            if (writes && (!exact || nets(true).value(port.entry).saturated() == refs_[point.index].entry))
                found.push_back({port.data, bits, true, exact});
            if (writes) found.push_back({port.entry, Bits::ones(netlist_.width(port.entry)), true, exact});
            found.push_back({port.mask, bits, true, exact});
        }
        return found;
    }

    void add_register_roots(std::uint32_t reg, Point point, const Bits& bits, std::vector<Root>& found) {
        const Bits one(1, 1);
        for (auto [each, end] = flops_.equal_range(reg); each != end; ++each) {
            const Flop& flop = *each->second;
            const Bits part = bits_of(flop.target, flop.data, bits);
            if (part.is_zero()) continue;
            const bool exact = edge_ == Edge::rising && is_first_rise(netlist_, flop.trigger);
            if (has_before(point)) found.push_back({flop.data, part, true, exact});
            if (has_before(point) && !exact) found.push_back({flop.trigger.net, one, true, false});
            for (const AsyncLoad& load : flop.loads) {
                if (nets(point.earlier).high(load.active)) found.push_back({load.value, part, point.earlier});
                found.push_back({load.active, one, point.earlier});
                if (has_before(point)) found.push_back({load.active, one, true});
            }
        }
        for (auto [each, end] = latches_.equal_range(reg); each != end; ++each) {
            const Latch& latch = *each->second;
            const Bits part = bits_of(latch.target, latch.data, bits);
            const bool open = nets(point.earlier).high(latch.enable);
            if (part.is_zero()) continue;
            if (open || has_before(point)) found.push_back({latch.data, part, point.earlier || !open, open});
            found.push_back({latch.enable, one, point.earlier});
        }
    }

    /// The sampled signal at which the cone ends, if this net is one.
    std::optional<Point> sampled(const Search& search, std::uint32_t net) const {
        if (search.root.earlier && earlier_is_start_) return {};
        const Cell& cell = netlist_.cells[net];
        const auto& table = cell.op == Op::state ? sampled_registers_ : sampled_nets_;
        const auto found = table.find(cell.op == Op::state ? cell.index : net);
        if (found == table.end() || (cell.op != Op::state && !search.root.exact)) return {};
        // A net is not its own cause, under any of its names.
        const DesignProbe::Source start = source_of(search.start.index);
        const bool is_now = search.root.earlier == search.start.earlier;
        if (is_now && cell.op != Op::state && start.kind == Kind::net && start.index == net) return {};
        return Point{found->second, search.root.earlier};
    }

    void evaluate(Search& search) {
        for (std::vector<NetId> due{search.root.net}; !due.empty();) {
            const std::uint32_t net = index_of(due.back());
            due.pop_back();
            if (search.doubt.try_emplace(net).second && !sampled(search, net))
                due.insert(due.end(), netlist_.cells[net].args.begin(), netlist_.cells[net].args.end());
        }
        for (auto& [net, doubt] : search.doubt) {
            const std::optional<Point> point = sampled(search, net);
            doubt = point ? sampled_doubt(search, net, *point) : cell_doubt(search, net);
        }
    }

    Bits sampled_doubt(Search& search, std::uint32_t net, Point point) const {
        const std::uint32_t width = netlist_.cells[net].width;
        const auto doubt_at = [&](Point at) {
            const bool is_start = at.index == search.start.index && at.earlier == search.start.earlier;
            return is_start ? Bits(width) : search.doubts.sampled(at);
        };
        Bits doubt = doubt_at(point);
        if (doubt.is_zero() && !search.root.exact) doubt = doubt_at(point = {point.index, false});
        search.leaves[net] = {.sampled = point};
        return doubt;
    }

    Bits hidden_doubt(Search& search, std::uint32_t net, const std::string& name, const Bits& unset) {
        search.leaves[net] = {.hidden = name};
        if (search.doubts.hidden) return Bits::ones(unset.width());
        const bool is_start = cycle_of(moments_[search.root.earlier ? 1 : 0].image) == Cycle{};
        return search.doubts.unset && is_start ? unset : Bits(unset.width());
    }

    Bits read_doubt(Search& search, std::uint32_t net) {
        const Cell& cell = netlist_.cells[net];
        const Memory& memory = netlist_.memories[cell.index];
        if (!search.doubt[index_of(cell.args[0])].is_zero()) return Bits::ones(cell.width);
        const std::uint64_t entry = nets(search.root.earlier).value(cell.args[0]).saturated();
        if (entry >= memory.depth) return Bits(cell.width);
        const auto found = sampled_entries_.find({cell.index, entry});
        if (found != sampled_entries_.end() && !(search.root.earlier && earlier_is_start_))
            return sampled_doubt(search, net, {found->second, search.root.earlier});
        return hidden_doubt(search, net,
                            std::format("{}[{}]", memory.name, memory.base + static_cast<std::int64_t>(entry)),
                            unset_bits(memory, entry));
    }

    Bits cell_doubt(Search& search, std::uint32_t net) {
        const Cell& cell = netlist_.cells[net];
        const auto doubt = [&](std::size_t arg) -> const Bits& { return search.doubt[index_of(cell.args[arg])]; };
        if (cell.op == Op::read) return read_doubt(search, net);
        if (cell.op == Op::state) {
            const Register& reg = netlist_.registers[cell.index];
            return cell.index == netlist_.clocks[0].reg ? Bits(1) : hidden_doubt(search, net, reg.name, ~reg.defined);
        }
        if (std::ranges::all_of(cell.args, [&](NetId arg) { return search.doubt[index_of(arg)].is_zero(); }))
            return Bits(cell.width);
        const auto value = [&](std::size_t arg) { return nets(search.root.earlier).bits(cell.args[arg]); };
        switch (cell.op) {
        case Op::slice: return doubt(0).slice(cell.index, cell.width);
        case Op::concat: {
            Bits whole(cell.width);
            for (std::uint32_t arg = 0, offset = 0; arg < cell.args.size(); offset += doubt(arg++).width())
                whole.insert(offset, doubt(arg));
            return whole;
        }
        case Op::bit_not: return doubt(0);
        case Op::bit_xor: return doubt(0) | doubt(1);
        case Op::bit_and:
        case Op::bit_or: {
            const auto passes = [&](std::size_t arg) {
                return doubt(arg) | (cell.op == Op::bit_and ? value(arg) : ~value(arg));
            };
            return search.root.exact ? (doubt(0) | doubt(1)) & passes(0) & passes(1) : doubt(0) | doubt(1);
        }
        case Op::equal: {
            const Bits settled = combined(value(0), value(1), std::bit_xor()) & ~(doubt(0) | doubt(1));
            return Bits(1, search.root.exact && !settled.is_zero() ? 0 : 1);
        }
        case Op::mux:
            if (!doubt(0).is_zero()) return Bits::ones(cell.width);
            return search.root.exact ? doubt(value(0).is_zero() ? 1 : 2) : doubt(1) | doubt(2);
        default: return Bits::ones(cell.width);
        }
    }

    /// From bits that are in doubt to a leaf that makes them so.
    Lead descend(Search& search, NetId net, Bits bits) {
        while (!search.leaves.contains(index_of(net))) {
            const Cell& cell = netlist_.cell(net);
            std::uint32_t offset = 0;
            for (std::size_t arg = 0; arg < cell.args.size(); offset += netlist_.width(cell.args[arg++])) {
                Bits reached = search.doubt[index_of(cell.args[arg])];
                if (cell.op == Op::slice) {
                    reached = Bits(reached.width());
                    reached.insert(cell.index, bits);
                }
                if (cell.op == Op::concat) reached = reached & bits.slice(offset, reached.width());
                if (cell.op >= Op::bit_not && cell.op <= Op::bit_xor) reached = reached & bits;
                if (cell.op == Op::mux && arg > 0) {
                    if (search.root.exact && nets(search.root.earlier).high(cell.args[0]) != (arg == 2)) continue;
                    reached = reached & bits;
                }
                if (reached.is_zero()) continue;
                net = cell.args[arg];
                bits = std::move(reached);
                break;
            }
        }
        return search.leaves[index_of(net)];
    }

    /// Along the arms that are selected, from the value outwards.
    std::vector<SourceLine> selected_lines(const Root& root, Point point) {
        const Doubts none;
        const Search search{.root = root, .doubts = none, .start = point};
        std::vector<SourceLine> lines;
        std::uint32_t bit = 0;
        while (!root.bits.bit(bit)) ++bit;
        for (NetId net = root.net;;) {
            const Cell& cell = netlist_.cell(net);
            const SourceLine line = netlist_.source(cell.origin);
            if (cell.op >= Op::read && cell.op != Op::slice && cell.op != Op::concat && !line.empty()) {
                if (sampled(search, index_of(net))) break;
                std::erase(lines, line);
                lines.insert(lines.begin(), line);
            }
            if (cell.op == Op::slice) {
                bit += cell.index;
                net = cell.args[0];
            } else if (cell.op == Op::concat) {
                auto part = cell.args.begin();
                for (; bit >= netlist_.width(*part); ++part) bit -= netlist_.width(*part);
                net = *part;
            } else if (cell.op == Op::mux) {
                net = cell.args[nets(root.earlier).high(cell.args[0]) ? 2 : 1];
            } else {
                break;
            }
        }
        return lines;
    }

    const Netlist& netlist_;
    const DesignProbe& probe_;
    std::vector<SignalRef> refs_;
    Edge edge_;
    LiveInput live_;
    interp::Interpreter interpreter_;
    std::array<Moment, 2> moments_; ///< Now, and earlier.
    bool earlier_is_start_ = false; ///< Then no sample shows it.

    std::unordered_map<std::uint32_t, std::uint32_t> sampled_nets_;
    std::unordered_map<std::uint32_t, std::uint32_t> sampled_registers_;
    std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t> sampled_entries_;
    std::unordered_map<std::uint32_t, std::uint32_t> own_register_; ///< By the index of a sampled signal.
    std::multimap<std::uint32_t, const Flop*> flops_;               ///< By register.
    std::multimap<std::uint32_t, const Latch*> latches_;
};

} // namespace

std::unique_ptr<Tracer> DesignSampling::tracer(std::span<const SignalRef> refs, Edge edge, LiveInput live) const {
    return std::make_unique<DesignTracer>(design_, probe_, refs, edge, live);
}

} // namespace replay
