#include "models/rtl/design_probe.hpp"

#include "design/netlist/builder.hpp"
#include "models/rtl/design_watch.hpp"
#include "runtime/interp/interpreter.hpp"
#include "runtime/interp/machine_reader.hpp"
#include "state/image/entry_ranges.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace replay {

DesignProbe::DesignProbe(const PlacedDesign& design) : design_(design), table_(design.netlist) {
    for (Element& signal : table_.signals) {
        if (const Element* stored = design.map.layout->find(signal.name)) signal.role = stored->role;
    }
}

DesignProbe::~DesignProbe() = default;

std::vector<std::uint32_t> DesignProbe::outputs() const {
    std::vector<std::uint32_t> indices;
    for (const std::uint32_t output : design_.netlist.outputs) {
        const Element* found = find_element(table_.signals, design_.netlist.signals[output].name);
        indices.push_back(static_cast<std::uint32_t>(found - table_.signals.data()));
    }
    return indices;
}

std::shared_ptr<const PlacedDesign> DesignProbe::tapped(const EngineOptions& options) const {
    Netlist netlist = design_.netlist;
    Builder build(netlist);
    std::vector<NetId> parts;
    parts.reserve(options.taps.size());
    for (const Tap& tap : options.taps) {
        const NetId whole = table_.read(build, {tap.signal, tap.entry});
        parts.push_back(build.widen(build.slice(whole, tap.offset, tap.width), tap.widening));
    }
    netlist.outputs = {static_cast<std::uint32_t>(netlist.signals.size())};
    netlist.signals.push_back({.name = "$taps", .net = build.concat(parts)});
    const auto design = std::make_shared<PlacedDesign>(std::move(netlist));
    design->tracks_outputs = options.tracks_taps;
    return design;
}

std::span<const Word> DesignProbe::words_of(interp::Evaluator& nets, ConstImage image, const SignalRef& ref,
                                            std::vector<Word>& entry) const {
    const Source& source = table_.sources[ref.signal];
    if (source.kind == Source::Kind::net) return nets.value(static_cast<NetId>(source.index)).words;
    const std::size_t count = words_for(table_.signals[ref.signal].width);
    if (source.kind == Source::Kind::reg) return image.subspan(design_.map.registers[source.index]->offset, count);
    entry.assign(count, 0);
    nets.read(source.index, ref.entry, entry);
    return entry;
}

std::vector<Bits> DesignProbe::values(interp::Evaluator& nets, ConstImage image,
                                      std::span<const SignalRef> refs) const {
    std::vector<Bits> result;
    result.reserve(refs.size());
    std::vector<Word> entry;
    for (const SignalRef& ref : refs)
        result.emplace_back(table_.signals[ref.signal].width, words_of(nets, image, ref, entry));
    return result;
}

std::vector<Bits> DesignProbe::read(ConstImage image, LiveInput live, std::span<const SignalRef> refs) const {
    const std::scoped_lock lock(mutex_);
    if (!reader_) reader_ = std::make_unique<interp::Evaluator>(design_);
    reader_->bind(image, live);
    return values(*reader_, image, refs);
}

std::optional<std::uint64_t> DesignProbe::stored_at(const SignalRef& ref) const {
    const Source& source = table_.sources[ref.signal];
    if (source.kind == Source::Kind::reg) return design_.map.registers[source.index]->first_bit();
    if (source.kind == Source::Kind::memory) {
        const Element* memory = design_.map.memories[source.index];
        return memory == nullptr || memory->is_sparse ? std::nullopt : std::optional(memory->first_bit(ref.entry));
    }
    std::uint64_t offset = 0;
    const Cell* cell = &design_.netlist.cells[source.index];
    for (; cell->op == Op::slice; cell = &design_.netlist.cell(cell->args[0])) offset += cell->index;
    if (cell->op != Op::state) return std::nullopt;
    return design_.map.registers[cell->index]->first_bit() + offset;
}

void DesignProbe::read_each(const Images& images, LiveInput live, std::span<const SignalRef> refs,
                            const Row& row) const {
    std::vector<std::optional<std::uint64_t>> places;
    places.reserve(refs.size());
    std::size_t words = 0;
    std::optional<interp::Evaluator> nets;
    for (const SignalRef& ref : refs) {
        if (!places.emplace_back(stored_at(ref)) && !nets) nets.emplace(design_);
        words += words_for(table_.signals[ref.signal].width);
    }

    std::vector<Word> values(words);
    for (std::size_t index = 0; index < images.size(); ++index) {
        const ConstImage image = images[index];
        if (nets) nets->bind(image, live);
        std::ranges::fill(values, 0);
        std::span<Word> rest = values;
        for (std::size_t i = 0; i < refs.size(); ++i) {
            const Source& source = table_.sources[refs[i].signal];
            const std::uint32_t width = table_.signals[refs[i].signal].width;
            if (places[i])
                copy_bits(rest, 0, image, *places[i], width);
            else if (source.kind == Source::Kind::net)
                copy_bits(rest, 0, nets->value(static_cast<NetId>(source.index)).words, 0, width);
            else
                nets->read(source.index, refs[i].entry, rest.first(words_for(width)));
            rest = rest.subspan(words_for(width));
        }
        row(image, values);
    }
}

std::string DesignProbe::text(ConstImage image, const Selection& selected, const Bits& value, const Part& part) const {
    return interp::MachineReader(design_, image).text(selected, value, part);
}

bool DesignProbe::share_contents(ConstImage a, ConstImage b) const {
    const auto is_same = [&](std::uint32_t memory) {
        const Element& element = *design_.map.memories[memory];
        return same_entries({a, element}, {b, element});
    };
    const std::optional<Processes>& processes = design_.netlist.processes;
    return processes && is_same(processes->memory) && is_same(processes->heap);
}

Bits DesignProbe::drawn(ConstImage image, DataType::Kind kind, const Bits& handle) const {
    return interp::MachineReader(design_, image).drawn(kind, static_cast<Word>(handle.low64()));
}

void DesignProbe::trace(Image image, LiveInput live, Cycle stop, std::span<const SignalRef> refs,
                        const Sample& sample) const {
    interp::Interpreter interpreter(design_);
    interpreter.bind(image, live);
    interp::Evaluator& nets = interpreter.nets();
    std::vector<Bits> now = values(nets, image, refs);
    std::vector<std::uint32_t> changed(refs.size());
    std::iota(changed.begin(), changed.end(), 0);

    // Few signals are looked at sooner one by one than by following every net.
    const bool follows = 64 * refs.size() > design_.netlist.cells.size();
    std::vector<NetId> changed_nets;
    if (follows) nets.report_changes(changed_nets);
    constexpr std::uint32_t none = UINT32_MAX;
    std::vector<std::uint32_t> first_of_net(follows ? design_.netlist.cells.size() : 0, none);
    std::vector<std::uint32_t> next_of_net(refs.size());
    std::vector<std::uint32_t> polled;
    for (std::uint32_t i = 0; i < refs.size(); ++i) {
        if (const Source from = source(refs[i].signal); follows && from.kind == Source::Kind::net)
            next_of_net[i] = std::exchange(first_of_net[from.index], i);
        else
            polled.push_back(i);
    }
    std::vector<Word> entry;
    const auto update = [&](std::uint32_t i) {
        const std::span<const Word> words = words_of(nets, image, refs[i], entry);
        if (std::ranges::equal(words, now[i].words())) return;
        now[i] = Bits(now[i].width(), words);
        changed.push_back(i);
    };
    const interp::Interpreter::Settled settled = [&](std::uint64_t ticks) {
        if (follows) nets.propagate();
        for (const NetId net : changed_nets)
            for (std::uint32_t i = first_of_net[index_of(net)]; i != none; i = next_of_net[i]) update(i);
        changed_nets.clear();
        std::ranges::for_each(polled, update);
        sample(ticks, now, changed);
        changed.clear();
    };
    settled(cycle_of(image).value * 2 * design_.netlist.clocks[0].half_period);
    while (status_of(image) == Status::running && cycle_of(image) < stop) interpreter.step(nullptr, settled);
}

std::unique_ptr<Watch> DesignProbe::watch(std::string_view expression) const {
    return make_design_watch(design_, expression);
}

} // namespace replay
