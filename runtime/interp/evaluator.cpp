#include "runtime/interp/evaluator.hpp"

#include "design/netlist/contents.hpp"
#include "design/netlist/reserved_names.hpp"

#include <algorithm>
#include <utility>

namespace replay::interp {

Evaluator::Evaluator(const PlacedDesign& design) : design_(design), cones_(design.netlist), offsets_{0} {
    offsets_.reserve(design.netlist.cells.size() + 1);
    for (const Cell& cell : design.netlist.cells) offsets_.push_back(offsets_.back() + words_for(cell.width));
    values_.resize(offsets_.back());
}

void Evaluator::bind(ConstImage image, LiveInput live) {
    image_ = image;
    live_ = live;
    at_hand_.assign(live.size(), {});
    stream_.forget();
    const Cycle completed = cycle_of(image);
    cycle_ = completed.value == 0 ? completed : completed - 1;
    ticks_ = completed.value * 2 * design_.netlist.clocks[0].half_period;
    cones_.change_all();
}

void Evaluator::set_cycle(Cycle cycle) {
    cycle_ = cycle;
    cones_.change_cycle();
}

void Evaluator::set_time(std::uint64_t ticks) {
    ticks_ = ticks;
    cones_.change_time();
}

void Evaluator::report_changes(std::vector<NetId>& changed) {
    changed_ = &changed;
    before_.resize(values_.size());
    cones_.follow_values();
}

void Evaluator::propagate() {
    cones_.refresh_changed([this](NetId net) {
        compute(net);
        Word difference = 0;
        for (std::size_t i = offsets_[index_of(net)]; i < offsets_[index_of(net) + 1]; ++i)
            difference |= std::exchange(before_[i], values_[i]) ^ values_[i];
        if (difference != 0) changed_->push_back(net);
        return difference != 0;
    });
}

NumberView Evaluator::value(NetId net) {
    if (changed_ != nullptr) return propagate(), known(net);
    cones_.refresh(
        net, [this](NetId stale) { compute(stale); },
        [this](NetId select) { return std::optional(slot(select)[0] != 0); });
    return known(net);
}

bool Evaluator::is_current(std::uint32_t reg, std::span<const Word> value) {
    return std::ranges::all_of(cones_.readers_of(reg), [&](NetId net) { return std::ranges::equal(slot(net), value); });
}

std::span<Word> Evaluator::slot(NetId net) {
    const std::size_t offset = offsets_[index_of(net)];
    return {&values_[offset], offsets_[index_of(net) + 1] - offset};
}

void Evaluator::compute(NetId net) {
    const Cell& cell = design_.netlist.cell(net);
    const std::span<Word> result = slot(net);
    const auto copy = [&](std::span<const Word> from) {
        for (std::size_t i = 0; i < result.size(); ++i) result[i] = from[i];
    };
    switch (cell.op) {
    case Op::constant: copy(design_.netlist.constants[cell.index].words()); break;
    case Op::state: copy(image_.subspan(design_.map.registers[cell.index]->offset)); break;
    case Op::cycle: write64(result, 0, cycle_.value); break;
    case Op::seed: copy(image_.subspan(image_word::seed)); break;
    case Op::instance: copy(image_.subspan(image_word::instance)); break;
    case Op::time: write64(result, 0, ticks_); break;
    case Op::read:
        std::ranges::fill(result, 0);
        read(cell.index, known(cell.args[0]).saturated(), result);
        break;
    case Op::receive:
        std::ranges::fill(result, 0);
        receive(cell.index, known(cell.args[0]).saturated(), result);
        break;
    case Op::slice: copy_bits(result, 0, slot(cell.args[0]), cell.index, cell.width); break;
    case Op::concat: {
        std::uint64_t bit = 0;
        for (const NetId argument : cell.args) {
            const NumberView part = known(argument);
            copy_bits(result, bit, part.words, 0, part.width);
            bit += part.width;
        }
        break;
    }
    case Op::mux: copy(slot(cell.args[slot(cell.args[0])[0] != 0 ? 2 : 1])); break;
    default: calculate(cell.op, known(cell.args.front()), known(cell.args.back()), result, cell.width);
    }
}

void Evaluator::read(std::uint32_t memory, std::uint64_t entry, std::span<Word> result) const {
    const Memory& shape = design_.netlist.memories[memory];
    if (entry >= shape.depth) return;
    const Element* const element = design_.map.memories[memory];
    if (element != nullptr && !(element->is_sparse && sparse_word))
        return read_bits(result, 0, image_, *element, element->entry_bit(entry), shape.width);
    const std::uint64_t first = entry * entry_stride(shape.width);
    for (std::size_t i = 0; i < result.size(); ++i) {
        const std::uint64_t word = first / word_bits + i;
        result[i] = element != nullptr ? sparse_word(element->sparse_index, word) : given_word(shape, word).value;
        result[i] >>= first % word_bits;
        result[i] &= low_mask(shape.width - i * word_bits);
    }
}

void Evaluator::receive(std::uint32_t ring, std::uint64_t position, std::span<Word> result) {
    const InputRing& input = design_.netlist.input_rings[ring];
    if (is_stream(input.name)) return ring < live_.size() ? void(stream_.read(live_[ring], position, result)) : void();
    const InputEntry* entry = nullptr;
    if (position < input.preset.size()) {
        entry = &input.preset[position];
    } else if (const std::uint64_t index = position - input.preset.size();
               ring < live_.size() && index < live_[ring].size()) {
        Log<LiveEntry>::Held& held = at_hand_[ring];
        if (!held.has(index)) held = live_[ring].piece_with(index);
        entry = &held[index - held.start].entry;
    }
    if (entry == nullptr || entry->cycle > cycle_) return;
    copy_bits(result, 0, entry->payload.words(), 0, std::min(input.width, entry->payload.width()));
    result[input.width / word_bits] |= Word{1} << (input.width % word_bits);
}

} // namespace replay::interp
