#include "models/rtl/design_sampling.hpp"

#include "design/netlist/builder.hpp"
#include "models/rtl/design_model.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

namespace replay {
namespace {

using Kind = DesignProbe::Source::Kind;

/// A wider payload would make one very large statement for the compiler.
constexpr std::size_t words_per_site = 64;
constexpr std::uint32_t long_bits = 2 * word_bits;

bool is_first_clock(const Netlist& netlist, NetId net) {
    return netlist.cell(net).op == Op::state && netlist.cell(net).index == netlist.clocks[0].reg;
}

/// The level that a clock other than the first had one tick ago.
NetId level_before(Builder& builder, const Clock& clock) {
    const NetId now = builder.cell(Op::time, long_bits);
    const NetId start = builder.constant(long_bits, clock.phase + 1);
    const NetId turns = builder.binary(Op::divide, builder.binary(Op::subtract, now, start),
                                       builder.constant(long_bits, clock.half_period));
    return builder.mux(builder.binary(Op::less, now, start), builder.slice(turns, 0, 1), builder.constant(1, 0));
}

/// An emit reads its payload when the clocks have turned and nothing else has. This gives, for each net, one that has
/// its value from before they did.
std::vector<NetId> nets_before(Netlist& netlist, Edge edge) {
    std::vector<NetId> before(netlist.cells.size());
    Builder builder(netlist);
    std::map<std::uint32_t, NetId> levels{{netlist.clocks[0].reg, builder.constant(1, edge == Edge::falling ? 1 : 0)}};
    for (const Clock& clock : std::span(netlist.clocks).subspan(1)) levels[clock.reg] = level_before(builder, clock);
    for (std::uint32_t net = 0; net < before.size(); ++net) {
        Cell cell = netlist.cells[net];
        for (NetId& arg : cell.args) arg = before[index_of(arg)];
        if (cell.op == Op::state && levels.contains(cell.index))
            before[net] = levels[cell.index];
        else if (cell.args != netlist.cells[net].args)
            before[net] = builder.cell(cell.op, cell.width, std::move(cell.args), cell.index);
        else
            before[net] = NetId{net};
    }
    return before;
}

/// Sites come in this order: the pieces of the nets' part of the row, the write ports of sampled memories, and what
/// ends an instance. A memory of any size so costs only its writes.
class DesignSampler final : public Sampler {
public:
    DesignSampler(const PlacedDesign& design, const DesignProbe& probe, std::span<const SignalRef> refs,
                  std::span<const Widening> widenings, Edge edge)
        : plain_(*design.map.layout), widenings_(widenings.begin(), widenings.end()) {
        Netlist netlist = design.netlist;
        const std::vector<Emit> own = std::exchange(netlist.emits, {});
        netlist.rings = {{.name = "samples", .kind = RingKind::records}};
        netlist.processes.reset(); // They have all ended at time zero.
        netlist.live_links.clear();
        netlist.outputs.clear();
        netlist.tables.clear();
        netlist.tallies.clear();
        netlist.covers.clear();
        places.resize(refs.size());
        add_nets(netlist, probe, refs, edge);
        add_entries(netlist, probe, refs);
        for (Emit emit : own) {
            emit.ring = 0;
            if (emit.ending != Ending::none) netlist.emits.push_back(std::move(emit));
        }
        model_ = make_design_model(std::move(netlist));
    }

    const Model& model() const override { return *model_; }

    Images enter(ConstImage plain) const override {
        Images images(model_->layout(), 1);
        std::ranges::copy(plain.first(image_word::cause), images.words().begin());
        std::ranges::copy(plain.memories(), images.memories().begin());
        std::ranges::copy(plain.subspan(plain_.state_offset()),
                          images[0].subspan(model_->layout()->state_offset()).begin());
        return images;
    }

    void load(ConstImage entered) override {
        const std::vector<Bits> values = model_->probe()->read(entered, {}, entry_refs_);
        for (std::size_t i = 0; i < values.size(); ++i) {
            put(entry_indices_[i], values[i]);
            written.push_back(entry_indices_[i]);
        }
    }

    bool take(const RingEntry& entry) override {
        if (entry.site < net_sites_) {
            std::ranges::copy(entry.payload, &row[entry.site * words_per_site]);
            return entry.site + 1 == net_sites_;
        }
        if (entry.site - net_sites_ >= port_memories_.size()) return false;
        const auto& sampled = entries_[port_memories_[entry.site - net_sites_]];
        const auto found = sampled.find(read64(entry.payload, 0));
        if (found == sampled.end()) return false;
        const std::size_t words = (entry.payload.size() - 2) / 2;
        const auto write = [&](std::span<Word> value) {
            for (std::size_t i = 0; i < words; ++i)
                value[i] ^= (value[i] ^ entry.payload[2 + i]) & entry.payload[2 + words + i];
        };
        if (const Widening& widening = widenings_[found->second]; widening.added() == 0) {
            write(std::span(row).subspan(places[found->second] / word_bits));
        } else {
            const std::uint32_t width = port_widths_[entry.site - net_sites_];
            std::vector<Word> value(words);
            copy_bits(value, 0, row, places[found->second] + widening.below, width);
            write(value);
            put(found->second, Bits(width, value));
        }
        written.push_back(found->second);
        return false;
    }

private:
    void put(std::uint32_t index, const Bits& entry) {
        const Bits wide = widenings_[index].of(entry);
        std::ranges::copy(wide.words(), &row[places[index] / word_bits]);
    }

    static void add_emit(Netlist& netlist, Trigger trigger, NetId enable, NetId payload) {
        netlist.emits.push_back({.trigger = trigger,
                                 .enable = enable,
                                 .payload = payload,
                                 .fields = {{.name = "sample", .width = netlist.width(payload)}}});
    }

    void add_nets(Netlist& netlist, const DesignProbe& probe, std::span<const SignalRef> refs, Edge edge) {
        const std::vector<NetId> before = nets_before(netlist, edge);
        Builder builder(netlist);
        std::vector<std::vector<NetId>> words(1);
        std::uint32_t used = 0;
        const auto close_word = [&] {
            if (used < word_bits) words.back().push_back(builder.constant(word_bits - used, 0));
            words.emplace_back();
            used = 0;
        };
        for (std::size_t i = 0; i < refs.size(); ++i) {
            const DesignProbe::Source source = probe.source(refs[i].signal);
            if (source.kind == Kind::memory) continue;
            const NetId net = builder.widen(
                source.kind == Kind::net ? before[source.index] : builder.state(source.index), widenings_[i]);
            const std::uint32_t width = builder.width(net);
            for (std::uint32_t done = 0; done < width; done += word_bits) {
                const std::uint32_t part = std::min(word_bits, width - done);
                if (used + part > word_bits) close_word();
                if (done == 0) places[i] = (words.size() - 1) * word_bits + used;
                words.back().push_back(builder.slice(net, done, part));
                used += part;
            }
        }
        close_word();
        net_words = words.size() - 1;
        row.resize(net_words);

        const Trigger trigger{builder.state(netlist.clocks[0].reg), edge == Edge::rising};
        for (std::size_t first = 0; first < net_words; first += words_per_site, ++net_sites_) {
            std::vector<NetId> parts;
            for (std::size_t word = first; word < std::min(first + words_per_site, net_words); ++word)
                parts.insert(parts.end(), words[word].begin(), words[word].end());
            add_emit(netlist, trigger, builder.constant(1, 1), builder.concat(parts));
        }
    }

    void add_entries(Netlist& netlist, const DesignProbe& probe, std::span<const SignalRef> refs) {
        entries_.resize(netlist.memories.size());
        for (std::uint32_t i = 0; i < refs.size(); ++i) {
            const DesignProbe::Source source = probe.source(refs[i].signal);
            if (source.kind != Kind::memory) continue;
            entries_[source.index][refs[i].entry] = i;
            entry_refs_.push_back(refs[i]);
            entry_indices_.push_back(i);
            places[i] = row.size() * word_bits;
            row.resize(row.size() + words_for(netlist.memories[source.index].width + widenings_[i].added()));
        }
        Builder builder(netlist);
        for (std::uint32_t memory = 0; memory < entries_.size(); ++memory) {
            if (entries_[memory].empty()) continue;
            const auto padded = static_cast<std::uint32_t>(words_for(netlist.memories[memory].width) * word_bits);
            for (const WritePort& port : netlist.memories[memory].writes) {
                NetId enable = builder.any(port.mask);
                if (const std::uint32_t width = builder.width(port.entry); width > long_bits) {
                    const NetId beyond = builder.any(builder.slice(port.entry, long_bits, width - long_bits));
                    enable = builder.binary(Op::bit_and, enable, builder.bit_not(beyond));
                }
                add_emit(netlist, port.trigger, enable,
                         builder.concat({builder.resize(port.entry, long_bits), builder.resize(port.data, padded),
                                         builder.resize(port.mask, padded)}));
                port_memories_.push_back(memory);
                port_widths_.push_back(netlist.memories[memory].width);
            }
        }
    }

    const Layout& plain_;
    std::vector<Widening> widenings_;
    std::shared_ptr<const Model> model_;
    std::uint32_t net_sites_ = 0;
    std::vector<std::uint32_t> port_memories_;
    std::vector<std::uint32_t> port_widths_;
    std::vector<std::unordered_map<std::uint64_t, std::uint32_t>> entries_; ///< For each memory, its sampled ones.
    std::vector<SignalRef> entry_refs_;
    std::vector<std::uint32_t> entry_indices_;
};

} // namespace

bool is_first_rise(const Netlist& netlist, const Trigger& trigger) {
    return trigger.rising && is_first_clock(netlist, trigger.net);
}

std::vector<Sampling::Traits> DesignSampling::traits() const {
    const Netlist& netlist = design_.netlist;
    std::vector<Traits> registers(netlist.registers.size(), {.role = Role::state, .only_on_rise = true});
    for (const Flop& flop : netlist.flops)
        registers[flop.target.reg].only_on_rise &= flop.loads.empty() && is_first_rise(netlist, flop.trigger);
    for (const Latch& latch : netlist.latches) registers[latch.target.reg].only_on_rise = false;
    for (const Input& input : netlist.inputs) registers[input.reg] = {.role = Role::input};
    for (const Clock& clock : netlist.clocks) registers[clock.reg] = {.role = Role::clock};
    std::unordered_map<std::string_view, std::uint32_t> by_name;
    for (std::uint32_t reg = 0; reg < registers.size(); ++reg) by_name[netlist.registers[reg].name] = reg;

    std::vector<Traits> all;
    for (std::uint32_t signal = 0; signal < probe_.signals().size(); ++signal) {
        DesignProbe::Source source = probe_.source(signal);
        if (source.kind == Kind::net && netlist.cells[source.index].op == Op::state)
            source = {.kind = Kind::reg, .index = netlist.cells[source.index].index};
        const auto own = by_name.find(probe_.signals()[signal].name);
        Traits& traits = all.emplace_back(own == by_name.end() ? Traits{} : registers[own->second]);
        traits.identity = std::uint64_t{static_cast<std::uint8_t>(source.kind)} << word_bits | source.index;
        traits.is_first_clock = source.kind == Kind::reg && source.index == netlist.clocks[0].reg;
        if (source.kind == Kind::reg) traits.role_behind = registers[source.index].role;
        const Element& element = probe_.signals()[signal];
        traits.is_internal = element.is_generated || element.name.find(".$") != std::string::npos;
        traits.only_on_rise &= source.kind == Kind::reg;
        if (source.kind != Kind::memory) continue;
        traits.role = Role::state;
        traits.only_on_rise = std::ranges::all_of(netlist.memories[source.index].writes, [&](const WritePort& port) {
            return is_first_rise(netlist, port.trigger);
        });
    }
    return all;
}

std::unique_ptr<Sampler> DesignSampling::sampler(std::span<const SignalRef> refs, std::span<const Widening> widenings,
                                                 Edge edge) const {
    return std::make_unique<DesignSampler>(design_, probe_, refs, widenings, edge);
}

} // namespace replay
