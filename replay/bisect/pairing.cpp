#include "replay/bisect/pairing.hpp"

#include "state/image/signals.hpp"

#include <algorithm>
#include <utility>

namespace replay {
namespace {

bool words_differ(ConstImage a, std::size_t in_a, ConstImage b, std::size_t in_b, std::size_t count) {
    bool differs = false;
    Spilling::in_pieces(count, [&](std::size_t first, std::size_t words) {
        differs = differs || !std::ranges::equal(a.subspan(in_a + first, words), b.subspan(in_b + first, words));
    });
    return differs;
}

/// Of those that hold an entry.
bool same_words(std::array<const Element*, 2> stored, std::array<ConstImage, 2> images, std::uint64_t entry) {
    const std::uint64_t first = stored[0]->entry_bit(entry) / word_bits;
    for (std::uint64_t word = first; word < first + words_for(stored[0]->width); ++word) {
        if (word_of(images[0], *stored[0], word) != word_of(images[1], *stored[1], word)) return false;
    }
    return true;
}

Selection whole_of(const Element& element) {
    return {.width = element.width, .dimensions = element.dimensions, .type = element.type};
}

bool ending_differs(ConstImage a, ConstImage b) { return status_of(a) != status_of(b) || cycle_of(a) != cycle_of(b); }

/// The lowest from `first` on. There must be one.
std::uint32_t differing_bit(const Bits& a, const Bits& b, std::uint32_t first = 0) {
    while (a.bit(first) == b.bit(first)) ++first;
    return first;
}

} // namespace

std::vector<std::string> Pairing::idle_globs() const {
    std::vector<std::string> globs;
    for (std::size_t i = 0; i < filter_.ignore.size(); ++i) {
        if (!glob_used_[filter_.only.size() + i]) globs.push_back(filter_.ignore[i]);
    }
    return globs;
}

Tap Pairing::tap_of(int side, const Part& part) const {
    Tap tap = matches_[part.match].at(side);
    tap.offset += part.offset;
    tap.width = part.width;
    return tap;
}

std::vector<Tap> Pairing::taps_of(int side, std::span<const Item> items) const {
    std::vector<Tap> taps;
    for (const Item& item : items) {
        for (const Part& part : item.parts) taps.push_back(tap_of(side, part));
        if (item.resized && item.stored[0] == nullptr) taps.push_back(item.resized->taps.at(side));
    }
    return taps;
}

void Pairing::track(int side, EngineOptions& options) const {
    options.taps = taps_of(side, state_);
    options.tracks_taps = true;
    const Element* first = run(side).layout().elements().data();
    for (const Item& item : state_) {
        if (item.parts.empty() && !item.resized && !has_handles(item.whole->type))
            options.tracked.push_back(static_cast<std::uint32_t>(item.stored.at(side) - first));
    }
}

void Pairing::observe(int side, EngineOptions& options) const {
    if (!takes_all_outputs()) options.taps = taps_of(side, outputs_);
}

std::vector<Bits> Pairing::read(int side, std::span<const Item> items, ConstImage image, bool takes_inputs) const {
    std::vector<SignalRef> refs;
    for (const Tap& tap : taps_of(side, items)) refs.push_back({.signal = tap.signal, .entry = tap.entry});
    if (refs.empty()) return {};
    const Probe& probe = run(side).probe();
    if (!takes_inputs || status_of(image) != Status::running) return probe.read(image, run(side).live_input(), refs);
    OwnedImage copy = run(side).leaving(image);
    std::vector<Bits> values;
    int samples = 0;
    probe.trace(copy, run(side).live_input(), cycle_of(image) + 1, refs,
                [&](std::uint64_t, std::span<const Bits> now, auto) {
                    if (++samples <= 2) values.assign(now.begin(), now.end());
                });
    return values;
}

void Pairing::for_each_difference(std::span<const Item> items, std::array<ConstImage, 2> images, bool takes_inputs,
                                  const Visit& visit) const {
    const std::array read_parts{read(0, items, images[0], takes_inputs), read(1, items, images[1], takes_inputs)};
    std::size_t next = 0;
    std::array<Bits, 2> values;
    std::optional<bool> share_contents;
    const auto offer = [&](const Item& item, std::uint64_t entry) {
        return values[0] == values[1] || visit([&] {
                   Explainer::Effect effect{.difference = {entry_name(*item.whole, entry), values[0], values[1],
                                                           item.sources[0], item.sources[1], item.whole->numbering},
                                            .match = item.match.value_or(UINT32_MAX),
                                            .entry = entry,
                                            .bit = differing_bit(values[0], values[1])};
                   add_texts(effect.difference, item, images);
                   const auto holds = [&](const Part& part) { return effect.bit - part.position < part.width; };
                   if (const auto part = std::ranges::find_if(item.parts, holds); part != item.parts.end()) {
                       effect.match = part->match;
                       effect.entry = 0;
                       effect.bit += part->offset - part->position;
                   }
                   return effect;
               });
    };
    for (const Item& item : items) {
        if (item.resized && item.stored[0] != nullptr) {
            if (!for_each_resized_entry(item, images, visit)) return;
            continue;
        }
        if (item.resized) {
            for (const int side : {0, 1})
                values.at(side) = item.resized->taps.at(side).widening.of(read_parts.at(side)[next]);
            ++next;
            if (values[0] != values[1] && !visit([&] { return resized_effect(item, 0, values); })) return;
            continue;
        }
        if (!item.parts.empty()) {
            values.fill(Bits(item.whole->width));
            for (const Part& part : item.parts) {
                for (const int side : {0, 1})
                    values.at(side).insert(part.position,
                                           read_parts.at(side)[next].slice(tap_of(side, part).offset, part.width));
                ++next;
            }
            if (!offer(item, item.entry)) return;
            continue;
        }
        const auto [a, b] = item.stored;
        if (has_handles(a->type)) {
            // The text of a container may be megabytes.
            if (!share_contents) share_contents = same_layout_ && run(0).probe().share_contents(images[0], images[1]);
            if (!for_each_contents(item, images, *share_contents, visit)) return;
            continue;
        }
        if (!a->is_sparse && !b->is_sparse && same_entries({images[0], *a}, {images[1], *b})) continue;
        if (a->numeric != Numeric::bits) {
            if (!for_each_number(item, images, visit)) return;
            continue;
        }
        for (const EntryRanges::Range& range : ranges_of(item, images).to_compare) {
            for (std::uint64_t entry = range.first; entry < range.end; ++entry) {
                if (same_words(item.stored, images, entry) || skips(item, entry)) continue;
                values = {value_of(images[0], *a, entry), value_of(images[1], *b, entry)};
                if (!offer(item, entry)) return;
            }
        }
    }
}

void Pairing::add_texts(Difference& difference, const Item& item, std::array<ConstImage, 2> images) const {
    if (item.stored[0] == nullptr || is_plain(item.stored[0]->type)) return;
    replay::add_texts(difference, {&run(0).probe(), &run(1).probe()}, images,
                      {whole_of(*item.stored[0]), whole_of(*item.stored[1])});
}

bool Pairing::for_each_contents(const Item& item, std::array<ConstImage, 2> images, bool share_contents,
                                const Visit& visit) const {
    for (std::uint64_t entry = 0; entry < std::max<std::uint64_t>(item.whole->depth, 1); ++entry) {
        const auto value = [&](int side) { return value_of(images.at(side), *item.stored.at(side), entry); };
        const auto text = [&](int side) {
            return run(side).probe().text(images.at(side), whole_of(*item.stored.at(side)), value(side));
        };
        if (value(0) == value(1) && (share_contents || value(0).is_zero())) continue;
        if (skips(item, entry) || text(0) == text(1)) continue;
        const auto describe = [&] {
            Explainer::Effect effect{
                .difference = {entry_name(*item.whole, entry), value(0), value(1), item.sources[0], item.sources[1]},
                .match = UINT32_MAX};
            add_texts(effect.difference, item, images);
            return effect;
        };
        if (!visit(describe)) return false;
    }
    return true;
}

bool Pairing::skips(const Item& item, std::uint64_t entry) const {
    if (item.filters_entries) return !filter_.takes(entry_name(*item.whole, entry), item.whole->name);
    return !item.skipped.empty() && item.skipped[entry];
}

EntryRanges Pairing::ranges_of(const Item& item, std::array<ConstImage, 2> images) {
    const auto side = [&](int index) {
        return Entries{images.at(index), *item.stored.at(index), item.resized ? item.resized->taps.at(index).entry : 0};
    };
    const std::uint64_t count = item.resized ? item.resized->entries : std::max<std::uint64_t>(item.whole->depth, 1);
    EntryRanges ranges(side(0), side(1), count);
    // The filter may take nothing of the sample.
    if (item.filters_entries && std::exchange(ranges.is_sampled, false)) ranges.to_compare = {{0, count}};
    return ranges;
}

Explainer::Effect Pairing::resized_effect(const Item& item, std::uint64_t index, const std::array<Bits, 2>& values) {
    return {.difference = {entry_name(*item.whole, item.entry + index), values[0], values[1], item.sources[0],
                           item.sources[1], item.resized->numbering},
            .match = item.match.value_or(UINT32_MAX),
            .entry = item.entry + index,
            .bit = item.resized->first_common_difference(values[0], values[1])};
}

bool Pairing::for_each_resized_entry(const Item& item, std::array<ConstImage, 2> images, const Visit& visit) const {
    const ResizedPair& pair = *item.resized;
    const auto bytes_of = [&](int side) {
        const Element& memory = *item.stored.at(side);
        return std::as_bytes(images.at(side).words())
            .subspan(memory.first_bit(pair.taps.at(side).entry) / 8, pair.entries * entry_stride(memory.width) / 8);
    };
    const bool is_dense = !item.stored[0]->is_sparse && !item.stored[1]->is_sparse;
    if (is_dense && pair.taps[0].width == pair.taps[1].width && std::ranges::equal(bytes_of(0), bytes_of(1)))
        return true;
    std::array<Bits, 2> values;
    for (const EntryRanges::Range& range : ranges_of(item, images).to_compare) {
        for (std::uint64_t index = range.first; index < range.end; ++index) {
            for (const int side : {0, 1}) {
                const Tap& tap = pair.taps.at(side);
                values.at(side) = tap.widening.of(value_of(images.at(side), *item.stored.at(side), tap.entry + index));
            }
            if (values[0] == values[1] || skips(item, item.entry + index)) continue;
            if (!visit([&] { return resized_effect(item, index, values); })) return false;
        }
    }
    return true;
}

/// An array may have many millions that differ, so this makes nothing of one that is only counted.
bool Pairing::for_each_number(const Item& item, std::array<ConstImage, 2> images, const Visit& visit) const {
    const Element& array = *item.whole;
    std::uint64_t entry = 0;
    std::array<std::uint64_t, 2> bits{};
    const std::function<Explainer::Effect()> describe = [&] {
        return Explainer::Effect{.difference = {.name = entry_name(array, entry),
                                                .a = Bits(array.width, bits[0]),
                                                .b = Bits(array.width, bits[1]),
                                                .source = item.sources[0],
                                                .source_b = item.sources[1],
                                                .numeric = array.numeric},
                                 .match = UINT32_MAX};
    };
    for (; entry < array.depth; ++entry) {
        for (const int side : {0, 1})
            bits.at(side) = entry_bits(images.at(side).subspan(item.stored.at(side)->offset), array.width, entry);
        if (bits[0] == bits[1] || skips(item, entry) ||
            (tolerance_ && tolerance_->allows(array.numeric, array.width, bits[0], bits[1])))
            continue;
        if (!visit(describe)) return false;
    }
    return true;
}

std::vector<ArrayDifference> Pairing::array_differences(ConstImage a, ConstImage b, bool exactly) const {
    std::vector<ArrayDifference> arrays;
    for (const Item& item : state_) {
        const Element& array = *item.whole;
        if (array.numeric == Numeric::bits) continue;
        const auto counts = [&](const ArrayDifference::Entry& one) {
            return !skips(item, one.entry) &&
                   (exactly || !tolerance_ || !tolerance_->allows(array.numeric, array.width, one.a, one.b));
        };
        if (auto found =
                compare_arrays(array, a.subspan(item.stored[0]->offset), b.subspan(item.stored[1]->offset), counts))
            arrays.push_back(std::move(*found));
    }
    return arrays;
}

bool Pairing::state_differs(ConstImage a, ConstImage b) const {
    if (ending_differs(a, b)) return true;
    const std::size_t first = run(0).layout().state_offset();
    if (takes_all_state()) {
        const Layout& layout = run(0).layout();
        return words_differ(a, first, b, first, layout.words() - first) ||
               std::ranges::any_of(layout.sparse(), [&](std::uint32_t index) {
                   return !same_entries({a, layout.elements()[index]}, {b, layout.elements()[index]});
               });
    }
    bool differs = false;
    for_each_difference(state_, {a, b}, false, [&](const auto&) { return !(differs = true); });
    return differs;
}

bool Pairing::history_differs(ConstImage a, ConstImage b) const {
    constexpr std::size_t ring_words = image_word::ring_count(1) - image_word::ring_count(0);
    const auto ring_differs = [&](const RingPair& ring) {
        return words_differ(a, image_word::ring_count(ring.numbers[0]), b, image_word::ring_count(ring.numbers[1]),
                            ring_words);
    };
    return ending_differs(a, b) || (same_logic_ && std::ranges::any_of(rings_, ring_differs)) ||
           (has_outputs() && read64(a, image_word::outputs_digest) != read64(b, image_word::outputs_digest));
}

StateDifferences Pairing::state_differences(ConstImage a, ConstImage b, Effects* effects) const {
    constexpr std::size_t most_effects = 8;
    StateDifferences differences{.status_a = status_of(a), .status_b = status_of(b)};
    for_each_difference(state_, {a, b}, false, [&](const auto& describe) {
        if (++differences.count > StateDifferences::most_listed) return true;
        Explainer::Effect effect = describe();
        if (effects != nullptr && effects->size() < most_effects &&
            (effect.match != UINT32_MAX || effect.difference.texts))
            effects->push_back(effect);
        differences.listed.push_back(std::move(effect.difference));
        return true;
    });
    // A re-execution must agree even in what has no name.
    if (differences.count == 0 && takes_all_state() && run(0).model().traits().has_threads && !ending_differs(a, b) &&
        state_differs(a, b)) {
        const Explainer& explainer = *run(0).model().explainer();
        differences.count = 1;
        differences.listed.push_back(
            explainer.thread_difference(a, explainer, b)
                .value_or(Difference{.name = "the testbench's own memory", .texts = {{"as recorded", "other words"}}}));
    }
    differences.has_uncounted = differences.count > 0 && std::ranges::any_of(state_, [&](const Item& item) {
                                    return item.stored[0] != nullptr && item.stored[0]->is_sparse &&
                                           item.parts.empty() && ranges_of(item, {a, b}).is_sampled;
                                });
    return differences;
}

Pairing::Effects Pairing::output_differences(ConstImage a, ConstImage b, bool takes_inputs) const {
    Effects effects;
    for_each_difference(outputs_, {a, b}, takes_inputs, [&](const auto& describe) {
        effects.push_back(describe());
        effects.back().kind = Explainer::Effect::Kind::output;
        return true;
    });
    return effects;
}

} // namespace replay
