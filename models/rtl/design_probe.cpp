#include "models/rtl/design_probe.hpp"

#include "design/netlist/builder.hpp"
#include "models/rtl/design_watch.hpp"
#include "runtime/interp/interpreter.hpp"
#include "runtime/interp/machine_reader.hpp"

#include <algorithm>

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

std::vector<Bits> DesignProbe::values(interp::Evaluator& nets, ConstImage image,
                                      std::span<const SignalRef> refs) const {
    std::vector<Bits> result;
    result.reserve(refs.size());
    for (const SignalRef& ref : refs) {
        const Source& source = table_.sources[ref.signal];
        if (source.kind == Source::Kind::net) {
            result.push_back(nets.bits(static_cast<NetId>(source.index)));
        } else if (source.kind == Source::Kind::reg) {
            result.push_back(value_of(image, *design_.map.registers[source.index]));
        } else {
            std::vector<Word> words(words_for(table_.signals[ref.signal].width));
            nets.read(source.index, ref.entry, words);
            result.emplace_back(table_.signals[ref.signal].width, words);
        }
    }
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

Bits DesignProbe::drawn(ConstImage image, DataType::Kind kind, const Bits& handle) const {
    return interp::MachineReader(design_, image).drawn(kind, static_cast<Word>(handle.low64()));
}

void DesignProbe::trace(Image image, LiveInput live, Cycle stop, std::span<const SignalRef> refs,
                        const Sample& sample) const {
    interp::Interpreter interpreter(design_);
    interpreter.bind(image, live);
    const interp::Interpreter::Settled settled = [&](std::uint64_t ticks) {
        sample(ticks, values(interpreter.nets(), image, refs));
    };
    settled(cycle_of(image).value * 2 * design_.netlist.clocks[0].half_period);
    while (status_of(image) == Status::running && cycle_of(image) < stop) interpreter.step(nullptr, settled);
}

std::unique_ptr<Watch> DesignProbe::watch(std::string_view expression) const {
    return make_design_watch(design_, expression);
}

} // namespace replay
