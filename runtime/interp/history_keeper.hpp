#pragma once

#include "design/netlist/placed_design.hpp"
#include "state/image/image.hpp"

namespace replay::interp {

/// Adds to the history part of images, as design/netlist/history.hpp defines it.
class HistoryKeeper {
public:
    /// `tracked` is as in EngineOptions.
    HistoryKeeper(const PlacedDesign& design, std::span<const std::uint32_t> tracked);

    void add_outputs(Image image, std::span<const Word> packed) const;
    void add_entry(Image image, std::uint32_t site, std::span<const Word> payload) const;
    void add_tracked_registers(Image image) const;
    /// Call just before the word at `offset` in the image changes to `value`.
    void add_memory_change(Image image, const Element& memory, std::uint64_t index, Word value) const;

private:
    const PlacedDesign& design_;
    Word outputs_key_;
    std::vector<Word> site_keys_;
    std::vector<std::optional<Word>> tracked_keys_; ///< By element; empty when nothing is tracked.
};

} // namespace replay::interp
