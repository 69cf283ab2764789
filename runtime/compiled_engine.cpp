#include "runtime/compiled_engine.hpp"

#include "support/error.hpp"

#include <algorithm>

namespace replay {
namespace {

/// In place of a count of words, for a site of the process machine.
constexpr Word as_its_text = UINT32_MAX;

} // namespace

CompiledEngine::CompiledEngine(const PlacedDesign& design, kernels::Kernel kernel, const EngineOptions& options)
    : Engine(design.map.layout, options.lanes), kernel_(std::move(kernel)), inputs_(design),
      keep_entries_(options.keep_entries), ring_limit_(options.ring_words), instances_(options.lanes) {
    for (const Emit& emit : design.netlist.emits)
        payload_words_.push_back(emit.is_verbatim ? as_its_text
                                 : emit.payload   ? static_cast<Word>(words_for(design.netlist.width(*emit.payload)))
                                                  : 0);
    if (design.watched) payload_words_.push_back(1);
}

CompiledEngine::RingSize CompiledEngine::ring_size(std::size_t writers, std::uint32_t default_limit) const {
    if (!keep_entries_ || kernel_.ring_words_per_cycle == 0) return {};
    const std::uint32_t limit = ring_limit_ != 0 ? ring_limit_ : default_limit;
    const std::size_t words = limit + writers * kernel_.ring_words_per_cycle;
    if (words >= UINT32_MAX)
        throw Error("{} instances could log over 16 GiB in a single cycle; run fewer at once", writers);
    return {.limit = limit, .words = words};
}

void CompiledEngine::write_lanes(std::uint32_t first, std::span<const Word> images) {
    write_span(first, 0, layout()->words(), images);
    for (std::size_t offset = 0; offset < images.size(); offset += layout()->words())
        instances_[first++] = instance_of(images.subspan(offset));
}

void CompiledEngine::decode(std::span<const Word> ring, RingEntries& entries, std::uint32_t first_lane) const {
    while (!ring.empty()) {
        std::uint32_t words = payload_words_.at(ring[1]);
        if (words == as_its_text) words = machine::text_word::letters + (ring[kernels::entry_header_words] + 3) / 4;
        entries.append({.cycle = {read64(ring, 2)},
                        .instance = instances_.at(std::size_t{first_lane} + ring[0]),
                        .site = ring[1],
                        .payload = ring.subspan(kernels::entry_header_words, words)});
        ring = ring.subspan(kernels::entry_header_words + words);
    }
}

bool CompiledEngine::continue_batch(kernels::Launch& launch, kernels::Summary& summary) {
    if (summary.ring_used > launch.ring_limit) return false;
    summary = {.cycles = summary.cycles, .slowest = never.value, .ring_used = summary.ring_used};
    launch.tallies.continues = 1;
    return true;
}

void CompiledEngine::add(BatchResult& result, const kernels::Summary& summary) {
    result.cycles += summary.cycles;
    result.running += summary.running;
    result.mid_cycle += summary.paused;
    result.slowest = std::min(result.slowest, Cycle{summary.slowest});
}

} // namespace replay
