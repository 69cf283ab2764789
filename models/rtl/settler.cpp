#include "models/rtl/settler.hpp"

#include "state/image/pages.hpp"

namespace replay {

Settler::Settler(const PlacedDesign& design)
    : layout_(design.map.layout), interpreter_(design), involved_(layout_->elements().size()),
      spans_{{.words = Identity().size()}} {
    constexpr std::size_t worth_a_call = 1024;
    mark_elements(design);
    std::vector<const Element*> elements;
    for (const Element& element : layout_->elements()) {
        if (settles_with(element)) elements.push_back(&element);
    }
    std::ranges::sort(elements, {}, &Element::offset);
    for (const Element* element : elements) {
        needs_whole_images_ |= element->is_sparse;
        if (element->is_sparse) continue;
        if (element->offset > spans_.back().offset + spans_.back().words + worth_a_call)
            spans_.push_back({.offset = element->offset});
        spans_.back().words = element->offset + element->words() - spans_.back().offset;
    }
    for (const Span& span : spans_) span_words_ += span.words;
}

void Settler::mark_elements(const PlacedDesign& design) {
    const Netlist& netlist = design.netlist;
    const auto mark = [&](const Element* element) {
        if (element != nullptr) involved_[element - layout_->elements().data()] = true;
    };
    std::vector<NetId> pending;
    for (const Clock& clock : netlist.clocks) mark(design.map.registers[clock.reg]);
    for (const Latch& latch : netlist.latches) {
        mark(design.map.registers[latch.target.reg]);
        pending.insert(pending.end(), {latch.enable, latch.data});
    }
    for (const Flop& flop : netlist.flops) {
        for (const AsyncLoad& load : flop.loads) {
            mark(design.map.registers[flop.target.reg]);
            pending.insert(pending.end(), {load.active, load.value});
        }
    }
    for (const Processes::Sample& sample :
         netlist.processes ? std::span(netlist.processes->samples) : std::span<const Processes::Sample>()) {
        mark(design.map.registers[sample.reg]);
        pending.push_back(sample.net);
    }
    for (std::vector<bool> seen(netlist.cells.size()); !pending.empty();) {
        const NetId net = pending.back();
        pending.pop_back();
        if (seen[index_of(net)]) continue;
        seen[index_of(net)] = true;
        const Cell& cell = netlist.cell(net);
        if (cell.op == Op::state) mark(design.map.registers[cell.index]);
        if (cell.op == Op::read) mark(design.map.memories[cell.index]);
        // Settling sees no live input, so it may change an image that nobody has touched.
        if (cell.op == Op::receive) involved_.assign(involved_.size(), true);
        pending.insert(pending.end(), cell.args.begin(), cell.args.end());
    }
}

bool Settler::settles_with(const Element& element) const {
    return involved_[layout_->find(element.name) - layout_->elements().data()];
}

void Settler::settle(Image image) {
    interpreter_.bind(image, {});
    interpreter_.settle_levels();
}

void Settler::settle_lanes(Engine& engine, Lane first, std::uint32_t count) {
    if (needs_whole_images_ || engine.layout() != layout_) return settle_whole(engine, first, count);
    for_each_chunk(ImageSize{span_words_ * sizeof(Word)}, count, [&](std::uint32_t skipped, std::uint32_t size) {
        const Lane lane{static_cast<std::uint32_t>(first) + skipped};
        if (!settle_spans(engine, lane, size)) settle_whole(engine, lane, size);
    });
}

void Settler::settle_whole(Engine& engine, Lane first, std::uint32_t count) {
    for_each_chunk(engine, count, [&](std::uint32_t skipped, std::uint32_t size) {
        const Lane lane{static_cast<std::uint32_t>(first) + skipped};
        Images images = engine.capture(lane, size);
        for (std::uint32_t i = 0; i < size; ++i) {
            if (status_of(images[i]) == Status::running) settle(images[i]);
        }
        engine.load(images, lane);
    });
}

/// Returns false, having changed nothing, if a lane ends. Only a load tells an engine of that.
bool Settler::settle_spans(Engine& engine, Lane first, std::uint32_t count) {
    if (!scratch_) scratch_.emplace(layout_, 1);
    const Image image = (*scratch_)[0];
    std::vector<std::vector<Word>> values;
    values.reserve(spans_.size());
    for (const Span& span : spans_)
        engine.read_words(first, span.offset, span.words, values.emplace_back(count * span.words));
    std::vector<bool> changed(spans_.size());
    for (std::uint32_t lane = 0; lane < count; ++lane) {
        const auto own = [&](std::size_t i) {
            return std::span(values[i]).subspan(lane * spans_[i].words, spans_[i].words);
        };
        if (status_of(own(0)) != Status::running) continue;
        for (std::size_t i = 0; i < spans_.size(); ++i) std::ranges::copy(own(i), &image[spans_[i].offset]);
        settle(image);
        if (status_of(image) != Status::running) return false;
        for (std::size_t i = 0; i < spans_.size(); ++i) {
            const std::span<const Word> now = image.subspan(spans_[i].offset, spans_[i].words);
            if (std::ranges::equal(now, own(i))) continue;
            std::ranges::copy(now, own(i).begin());
            changed[i] = true;
        }
    }
    for (std::size_t i = 0; i < spans_.size(); ++i) {
        if (changed[i]) engine.write_words(first, spans_[i].offset, spans_[i].words, values[i]);
    }
    return true;
}

} // namespace replay
