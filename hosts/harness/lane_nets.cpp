#include "hosts/harness/lane_nets.hpp"

namespace replay {

LaneNets::LaneNets(const PlacedDesign& design)
    : design_(design), nets_(design), is_needed_(design.netlist.cells.size()) {}

void LaneNets::watch(const Element& element, std::uint32_t index, bool is_memory) {
    constexpr std::size_t most_compared = 256;
    if (!watched_.insert(&element).second) return;
    image_ = nullptr;
    if (is_memory && (element.is_sparse || element.words() > most_compared)) return large_memories_.push_back(index);
    for (std::size_t i = 0; i < element.words(); ++i)
        seen_.push_back({static_cast<std::uint32_t>(element.offset + i), 0, index, is_memory});
}

void LaneNets::add(NetId net) {
    for (std::vector<NetId> rest{net}; !rest.empty();) {
        const NetId next = rest.back();
        rest.pop_back();
        if (is_needed_[index_of(next)]) continue;
        is_needed_[index_of(next)] = true;
        const Cell& cell = design_.netlist.cell(next);
        rest.insert(rest.end(), cell.args.begin(), cell.args.end());
        reads_cycle_ |= cell.op == Op::cycle;
        if (cell.op == Op::state) watch(*design_.map.registers[cell.index], cell.index, false);
        if (cell.op == Op::read && design_.map.memories[cell.index] != nullptr)
            watch(*design_.map.memories[cell.index], cell.index, true);
    }
}

interp::Evaluator& LaneNets::look(HarnessRun& run) {
    const std::span<const Word> words = run.words();
    if (std::exchange(image_, words.data()) != words.data()) {
        nets_.bind(ConstImage(words, {}), {});
        nets_.sparse_word = [&run, &layout = *design_.map.layout](std::uint32_t memory, std::uint64_t word) {
            Word value = 0;
            run.read(layout.elements()[layout.sparse()[memory]], word, {&value, 1});
            return value;
        };
    }
    Cones& cones = nets_.cones();
    for (Seen& seen : seen_) {
        if (seen.value == words[seen.offset]) continue;
        seen.value = words[seen.offset];
        seen.is_memory ? cones.change_memory(seen.index) : cones.change_register(seen.index);
    }
    for (const std::uint32_t memory : large_memories_) cones.change_memory(memory);
    if (reads_cycle_) nets_.set_cycle(cycle_of(words) - 1);
    return nets_;
}

} // namespace replay
