#include "design/process/execute/assignments.hpp"

#include <algorithm>

namespace replay::process {

template <typename Visit>
void Assignments::for_chunks(const Region& region, std::uint64_t offset, std::uint32_t width, const Visit& visit) {
    // No chunk spans two elements, since each element of an array is a register of its own.
    constexpr std::uint64_t chunk_bits = 512;
    const std::uint64_t per_element = (region.element_width + chunk_bits - 1) / chunk_bits;
    for (const std::uint64_t end = offset + width; offset < end;) {
        const std::uint64_t within = offset % region.element_width;
        const std::uint64_t chunk = offset / region.element_width * per_element + within / chunk_bits;
        const std::uint64_t count =
            std::min({end - offset, region.element_width - within, chunk_bits - within % chunk_bits});
        const auto [slot, added] = slots_.try_emplace(std::uint64_t{region.id} << word_bits | chunk,
                                                      static_cast<std::uint32_t>(slots_.size()));
        if (added) regions_.push_back(region);
        if (added && region.unassigned == Region::Unassigned::unused)
            slots_of_locals_[region.id].push_back(slot->second);
        visit(slot->second, offset, static_cast<std::uint32_t>(count));
        offset += count;
    }
}

const Assignments::Chunk& Assignments::find(const State& state, std::uint32_t slot) {
    static const Chunk empty;
    const Node* node = std::uint64_t{slot} >> (digit_bits * state.height_) == 0 ? state.root_.get() : nullptr;
    for (std::uint32_t level = state.height_; level-- > 0 && node != nullptr;)
        node = node->children[slot >> (digit_bits * level) & low_mask(digit_bits)].get();
    return node == nullptr ? empty : node->chunk;
}

void Assignments::grow(State& state, std::uint32_t height) {
    for (; state.height_ < height; ++state.height_) {
        if (!state.root_) continue;
        auto above = std::make_shared<Node>();
        above->children[0] = std::move(state.root_);
        state.root_ = std::move(above);
    }
}

Assignments::Chunk& Assignments::edit(State& state, std::uint32_t slot) {
    while (std::uint64_t{slot} >> (digit_bits * state.height_) != 0) grow(state, state.height_ + 1);
    std::shared_ptr<Node>* node = &state.root_;
    for (std::uint32_t level = state.height_;;) {
        if (node->use_count() != 1) *node = *node ? std::make_shared<Node>(**node) : std::make_shared<Node>();
        if (level-- == 0) return (*node)->chunk;
        node = &(*node)->children[slot >> (digit_bits * level) & low_mask(digit_bits)];
    }
}

void Assignments::differences(const Node* a, const Node* b, std::uint32_t height, std::uint32_t prefix,
                              std::vector<std::uint32_t>& slots) {
    if (a == b) return;
    if (height == 0) return slots.push_back(prefix);
    for (std::uint32_t digit = 0; digit < 1U << digit_bits; ++digit) {
        const auto child = [&](const Node* node) { return node == nullptr ? nullptr : node->children[digit].get(); };
        differences(child(a), child(b), height - 1, prefix << digit_bits | digit, slots);
    }
}

Segment Assignments::part(const Segment& segment, std::uint64_t offset, std::uint64_t end) const {
    const auto width = static_cast<std::uint32_t>(end - offset);
    if (segment.written == never) return {offset, {Term{.width = width}}, never};
    return {offset, values_.slice(segment.value, static_cast<std::uint32_t>(offset - segment.offset), width),
            segment.written};
}

Assignments::Chunk Assignments::cover(const Chunk& chunk, std::uint64_t offset, std::uint64_t end) const {
    Chunk parts;
    for (auto next = std::ranges::upper_bound(chunk, offset, {}, &Segment::end); offset < end;
         offset = parts.back().end()) {
        if (next == chunk.end() || next->offset > offset) {
            parts.push_back(part({.written = never}, offset, next == chunk.end() ? end : std::min(end, next->offset)));
        } else {
            parts.push_back(part(*next, offset, std::min(end, next->end())));
            ++next;
        }
    }
    return parts;
}

Value Assignments::read(const State& state, const Region& region, std::uint64_t offset, std::uint32_t width) {
    std::vector<Value> parts;
    // Neighbouring gaps are read as one, so that a wide variable is not cut up for nothing.
    std::uint64_t done = offset;
    const auto fill_to = [&](std::uint64_t end) {
        if (done < end) parts.push_back(before_(region, done, static_cast<std::uint32_t>(end - done), false));
    };
    for_chunks(region, offset, width, [&](std::uint32_t slot, std::uint64_t first, std::uint32_t count) {
        const Chunk& chunk = find(state, slot);
        for (auto each = std::ranges::upper_bound(chunk, first, {}, &Segment::end);
             each != chunk.end() && each->offset < first + count; ++each) {
            Segment own = part(*each, std::max(first, each->offset), std::min(first + count, each->end()));
            fill_to(own.offset);
            if (own.written != always)
                own.value = values_.mux(own.written, before_(region, own.offset, own.value.width(), true), own.value);
            parts.push_back(own.value);
            done = own.end();
        }
    });
    fill_to(offset + width);
    return values_.concat(parts);
}

bool Assignments::is_written(const State& state, const Region& region, std::uint64_t offset, std::uint32_t width) {
    bool all = true;
    for_chunks(region, offset, width, [&](std::uint32_t slot, std::uint64_t first, std::uint32_t count) {
        for (const Segment& each : cover(find(state, slot), first, first + count)) all = all && each.written == always;
    });
    return all;
}

Segment Assignments::united(const Region& region, const Chunk& parts) {
    if (parts.size() == 1) return parts[0];
    std::vector<Value> values;
    for (const Segment& each : parts)
        values.push_back(each.written == never ? before_(region, each.offset, each.value.width(), true) : each.value);
    return {parts[0].offset, values_.concat(values)};
}

Segment Assignments::choose(const Region& region, const Term& select, Segment if_zero, Segment if_one) {
    if (if_zero.written == never && if_one.written == never) return if_zero;
    for (auto [side, other] : {std::pair(&if_zero, &if_one), std::pair(&if_one, &if_zero)}) {
        if (side->written != never) continue;
        const bool holds = region.unassigned == Region::Unassigned::held;
        side->value = holds ? before_(region, side->offset, side->value.width(), true) : other->value;
        if (region.unassigned != Region::Unassigned::latched) side->written = always;
    }
    return {if_one.offset, values_.mux(select, if_zero.value, if_one.value),
            terms_.mux(select, if_zero.written, if_one.written)};
}

void Assignments::replace(Chunk& chunk, const Segment& segment) const {
    auto first = std::ranges::upper_bound(chunk, segment.offset, {}, &Segment::end);
    if (first != chunk.end() && first->offset == segment.offset && first->end() == segment.end()) {
        *first = segment;
        return;
    }
    const auto last = std::ranges::lower_bound(chunk, segment.end(), {}, &Segment::offset);
    Chunk pieces;
    if (first != last && first->offset < segment.offset) pieces.push_back(part(*first, first->offset, segment.offset));
    pieces.push_back(segment);
    if (first != last && (last - 1)->end() > segment.end())
        pieces.push_back(part(*(last - 1), segment.end(), (last - 1)->end()));
    chunk.insert(chunk.erase(first, last), pieces.begin(), pieces.end());
}

void Assignments::write(State& state, const Region& region, std::uint64_t offset, const Value& value,
                        const Term& enable) {
    const Segment whole{offset, {value.bits, value.z}};
    for_chunks(region, offset, value.width(), [&](std::uint32_t slot, std::uint64_t first, std::uint32_t count) {
        Chunk& chunk = edit(state, slot);
        if (enable == always) return replace(chunk, part(whole, first, first + count));
        for (const Segment& old : cover(chunk, first, first + count))
            replace(chunk, choose(region, enable, old, part(whole, old.offset, old.end())));
    });
}

void Assignments::forget(State& state, const Region& region) {
    for (const std::uint32_t slot : slots_of_locals_[region.id])
        if (!find(state, slot).empty()) edit(state, slot).clear();
}

void Assignments::join(State& joined, State base, State arm, const Term& select) {
    grow(base, arm.height_);
    grow(arm, base.height_);
    std::vector<std::uint32_t> slots;
    differences(base.root_.get(), arm.root_.get(), arm.height_, 0, slots);
    for (const std::uint32_t slot : slots) {
        const Chunk& ours = find(joined, slot);
        const Chunk& theirs = find(arm, slot);
        std::vector<std::uint64_t> cuts;
        for (const Chunk* chunk : {&ours, &theirs})
            for (const Segment& segment : *chunk) cuts.insert(cuts.end(), {segment.offset, segment.end()});
        std::ranges::sort(cuts);
        cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());
        const Region& region = regions_[slot];
        const auto differs = [&](std::size_t i) {
            const Segment a = cover(ours, cuts[i - 1], cuts[i])[0];
            const Segment b = cover(theirs, cuts[i - 1], cuts[i])[0];
            return a.written != b.written || a.value.bits != b.value.bits;
        };
        Chunk chosen;
        for (std::size_t first = 0, end = 1; end < cuts.size(); first = end++) {
            // Neighbouring bits of a flop share a multiplexer. Bits that are read back stay apart, to keep constants.
            if (region.is_deferred && region.unassigned == Region::Unassigned::held && differs(end))
                while (end + 1 < cuts.size() && differs(end + 1)) ++end;
            const auto side = [&](const Chunk& chunk) { return united(region, cover(chunk, cuts[first], cuts[end])); };
            const Segment if_zero = side(ours);
            const Segment both = choose(region, select, if_zero, side(theirs));
            if (both.written != never) chosen.push_back(both);
        }
        edit(joined, slot) = std::move(chosen);
    }
}

void Assignments::for_each(const State& state, const std::function<void(const Region&, const Segment&)>& visit) const {
    for (std::uint32_t slot = 0; slot < regions_.size(); ++slot)
        for (const Segment& segment : find(state, slot)) visit(regions_[slot], segment);
}

} // namespace replay::process
