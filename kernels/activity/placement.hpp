#pragma once

#include "kernels/activity/blocks.hpp"

namespace replay::kernels {

/// Some bits in each of some words that say which blocks are awake.
using Sleepers = std::map<std::uint32_t, Word>;

/// Where the blocks of a program lie, where they leave their values, and which of them each signal wakes.
class Placement {
public:
    struct Placed : Block {
        std::uint32_t section = 0;
        /// Cold blocks come in groups, which one test skips.
        std::optional<std::uint32_t> group;
        std::uint32_t word = 0; ///< If it sleeps.
        Word bit = 0;
    };

    Placement(const Graph& graph, std::vector<std::vector<Block>> sections);

    const std::vector<Placed>& blocks() const { return blocks_; }
    std::uint32_t words() const { return words_; }
    std::uint32_t block_of(std::uint32_t node) const { return block_of_[node]; }

    /// What a block reads for a value: the variable in place of a copy of it, if that is not yet set. A block's guards
    /// come before its own sets.
    Ref source(Ref value, std::uint32_t block, bool as_guard = false) const;
    bool is_used(std::uint32_t node) const { return is_used_[node]; }
    /// Whether other blocks read a node's value from memory.
    bool is_kept(std::uint32_t node) const { return is_kept_[node]; }
    const std::vector<std::uint32_t>& watchers(std::uint32_t signal) const { return watchers_[signal]; }

private:
    void assign_bits();
    void assign_groups();
    void note_uses(std::uint32_t block);
    void note_use(std::uint32_t signal, std::uint32_t block, bool watched);

    const Graph& graph_;
    std::vector<Placed> blocks_;
    std::uint32_t words_ = 0;
    std::vector<std::uint32_t> block_of_;
    std::map<std::pair<std::uint32_t, Word>, std::uint32_t> first_sets_; ///< The block, by section and variable.
    std::vector<bool> is_used_;
    std::vector<bool> is_kept_;
    std::vector<std::vector<std::uint32_t>> watchers_;
};

} // namespace replay::kernels
