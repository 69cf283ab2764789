#include "kernels/activity/placement.hpp"

#include <ranges>

namespace replay::kernels {
namespace {

constexpr double most_group_share = 0.06;
/// A value that goes further than this many blocks would only lose its register on the way.
constexpr std::uint32_t near_blocks = 2;

} // namespace

Placement::Placement(const Graph& graph, std::vector<std::vector<Block>> sections)
    : graph_(graph), block_of_(graph.size()), is_used_(graph.size()), is_kept_(graph.size()),
      watchers_(graph.signals()) {
    for (std::uint32_t section = 0; section < sections.size(); ++section) {
        for (Block& block : sections[section]) {
            const auto index = static_cast<std::uint32_t>(blocks_.size());
            for (const std::uint32_t node : block.nodes) {
                block_of_[node] = index;
                const Instruction& instruction = graph.program().code[node];
                if (instruction.code == Code::set) first_sets_.try_emplace({section, instruction.imm}, index);
            }
            blocks_.push_back({std::move(block), section});
        }
    }
    assign_bits();
    assign_groups();
    for (const Graph::Section& section : graph.sections()) {
        if (!section.mark) continue;
        for (const Ref flag : graph.program().code[*section.mark].args)
            is_used_[index_of(flag)] = is_kept_[index_of(flag)] = true;
    }
    for (auto block = static_cast<std::uint32_t>(blocks_.size()); block-- > 0;) note_uses(block);
}

/// Cold blocks have words of their own, so that the others lie in few, and a change wakes them with few instructions.
void Placement::assign_bits() {
    struct Filling {
        std::uint32_t word = 0;
        Word bit = 0;
    };
    std::array<Filling, 2> fillings;
    for (Placed& block : blocks_) {
        if (block.waking == Block::Waking::never_sleeps) continue;
        Filling& filling = fillings[is_cold(block) ? 1 : 0];
        if (filling.bit == 0) filling = {.word = words_++, .bit = 1};
        block.word = filling.word;
        block.bit = filling.bit;
        filling.bit <<= 1;
    }
}

void Placement::assign_groups() {
    Samples group_awake;
    for (std::uint32_t i = 0; i < blocks_.size(); ++i) {
        Placed& block = blocks_[i];
        if (!is_cold(block)) continue;
        const Placed& before = blocks_[i == 0 ? 0 : i - 1];
        group_awake |= block.awake;
        const bool joins = before.group && before.section == block.section && before.domain == block.domain &&
                           before.word == block.word && share_of(group_awake) <= most_group_share;
        block.group = joins ? before.group : i;
        if (!joins) group_awake = block.awake;
    }
}

Ref Placement::source(Ref value, std::uint32_t block, bool as_guard) const {
    const Instruction& copy = graph_.program()[value];
    if (copy.code != Code::copy) return value;
    const auto set = first_sets_.find({blocks_[block].section, graph_.program()[copy.args[0]].imm});
    const bool is_unset = set == first_sets_.end() || set->second > block || (as_guard && set->second == block);
    return is_unset ? copy.args[0] : value;
}

void Placement::note_use(std::uint32_t signal, std::uint32_t block, bool watched) {
    const bool is_node = signal < graph_.size();
    if (is_node) is_used_[signal] = true;
    if (is_node && block_of_[signal] == block) return;
    std::vector<std::uint32_t>& watchers = watchers_[signal];
    if (watched && (watchers.empty() || watchers.back() != block)) watchers.push_back(block);
    if (!is_node) return;
    const Placed& from = blocks_[block_of_[signal]];
    const Placed& to = blocks_[block];
    if (watched || from.waking != Block::Waking::never_sleeps || block - block_of_[signal] > near_blocks || to.group)
        is_kept_[signal] = true;
}

void Placement::note_uses(std::uint32_t block) {
    const Placed& placed = blocks_[block];
    if (placed.domain) note_use(index_of(*placed.domain), block, false);
    for (const Condition& guard : placed.guards)
        note_use(graph_.signal_of(source(guard.flag, block, true)), block,
                 placed.waking != Block::Waking::never_sleeps);
    for (const std::uint32_t node : std::views::reverse(placed.nodes)) {
        if (has_value(graph_.program().code[node].code) && !is_used_[node]) continue;
        for (const Graph::Read& read : graph_.reads(node)) {
            const std::uint32_t signal =
                read.signal < graph_.size() ? graph_.signal_of(source(Ref{read.signal}, block)) : read.signal;
            note_use(signal, block, read.watched && placed.waking == Block::Waking::on_reads);
        }
    }
}

} // namespace replay::kernels
