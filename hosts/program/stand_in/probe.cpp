#include "hosts/program/stand_in/probe.hpp"

#include <algorithm>

namespace replay::program {

Probe::Probe(Workshop& workshop, const Regions& regions, Scratch& spare, std::vector<Pointer> pointers,
             std::uint32_t other_width)
    : workshop_(workshop), before_(workshop.scan(regions)) {
    constexpr std::size_t alignment = 256;
    const auto room_of = [](const ScannedChunk& chunk) {
        return chunk.is_zero ? 0 : (chunk.size + alignment - 1) / alignment * alignment;
    };
    std::size_t needed = 0;
    for (const ScannedChunk& chunk : before_) needed += room_of(chunk);
    if (spare.grow(needed) < needed) return;

    for (Pointer& pointer : pointers) pointer.address -= (pointer.address - regions.find(pointer.address)->address) % 4;
    std::ranges::stable_sort(pointers, {}, &Pointer::address);
    auto next = pointers.begin();
    std::vector<device::Span> copies;
    Address saved = spare.address();
    std::uint32_t width = 0;
    for (const ScannedChunk& chunk : before_) {
        if (!chunk.is_zero) copies.push_back({.address = saved, .other = chunk.address, .size = chunk.size});
        const Address end = chunk.address + chunk.size;
        for (Address at = chunk.address; at < end;) {
            const Place place{chunk.place.region, chunk.place.offset + (at - chunk.address)};
            const bool is_pointed_at = next != pointers.end() && next->address == at;
            if (is_pointed_at || place.offset == 0) {
                buffers_.push_back({place, {at, 0}, is_pointed_at ? next->argument : 0});
                width = is_pointed_at ? next->real_width : other_width;
            }
            while (next != pointers.end() && next->address <= at) ++next;
            const Address stop = next != pointers.end() ? std::min(end, next->address) : end;
            spans_.push_back({.address = at,
                              .other = chunk.is_zero ? 0 : saved + (at - chunk.address),
                              .offset = buffers_.back().range.size,
                              .size = static_cast<std::uint32_t>(stop - at),
                              .real_width = width});
            buffer_of_.push_back(buffers_.size() - 1);
            buffers_.back().range.size += stop - at;
            at = stop;
        }
        saved += room_of(chunk);
    }
    workshop.copy(copies);
    is_ready_ = true;
}

std::vector<Effect> Probe::effects() {
    const std::span<const device::Summary> summaries = workshop_.compare(spans_);
    std::vector<Effect> effects;
    changed_.clear();
    for (std::size_t i = 0, last = SIZE_MAX; i < spans_.size(); ++i) {
        const device::Summary summary = summaries[i];
        if (summary.first == device::nowhere) continue;
        changed_.push_back(spans_[i]);
        const Buffer& buffer = buffers_[buffer_of_[i]];
        const auto offset_of = [&](std::uint64_t word) { return spans_[i].offset + 4 * word; };
        if (std::exchange(last, buffer_of_[i]) != buffer_of_[i])
            effects.push_back({.buffer = buffer.place, .first = offset_of(summary.first), .argument = buffer.argument});
        Effect& effect = effects.back();
        effect.end = std::min<std::uint64_t>(offset_of(device::nowhere - summary.from_last + 1), buffer.range.size);
        effect.digest += summary.digest;
        if (summary.nonfinite != device::nowhere)
            effect.nonfinite = std::min<std::uint64_t>(effect.nonfinite, offset_of(summary.nonfinite));
    }
    return effects;
}

void Probe::undo() { workshop_.copy(changed_); }

/// The values reach a little beyond what has changed, since the other side of a comparison may have changed more.
std::size_t Probe::log(Link& link, Effect effect, std::size_t most_bytes) {
    constexpr std::uint64_t margin = 1024;
    const Buffer& buffer = *std::ranges::find_if(buffers_, [&](const Buffer& one) {
        return one.place.region == effect.buffer.region && one.place.offset == effect.buffer.offset;
    });
    effect.values_from = (effect.nonfinite != Effect::none ? effect.nonfinite : effect.first) / margin * margin;
    const std::uint64_t end = std::min((effect.end + margin - 1) / margin * margin, buffer.range.size);
    const std::size_t size = std::min(end - effect.values_from, most_bytes);
    link.log(Kind::effect, raw(effect), workshop_.download({buffer.range.address + effect.values_from, size}));
    return size;
}

bool are_alike(std::span<const Effect> a, std::span<const Effect> b) {
    return std::ranges::equal(a, b, {}, &Effect::digest, &Effect::digest);
}

} // namespace replay::program
