#pragma once

#include "design/netlist/arithmetic.hpp"
#include "design/netlist/cones.hpp"
#include "design/netlist/placed_design.hpp"
#include "state/file/catalog.hpp"
#include "state/file/stream.hpp"
#include "state/image/image.hpp"

#include <functional>

namespace replay::interp {

/// The values of a design's nets, over one image at a time.
class Evaluator {
public:
    explicit Evaluator(const PlacedDesign& design);

    /// Takes the image to stand between two cycles. Whoever changes it afterwards must tell `cones()`.
    void bind(ConstImage image, LiveInput live);
    Cones& cones() { return cones_; }
    void set_cycle(Cycle cycle);
    void set_time(std::uint64_t ticks);

    /// Valid until something changes.
    NumberView value(NetId net);
    bool high(NetId net) { return value(net).words[0] != 0; }
    Bits bits(NetId net) { return {design_.netlist.width(net), value(net).words}; }

    /// From here on it keeps every net up to date, and adds those that change to the list, which must outlive it.
    void report_changes(std::vector<NetId>& changed);
    /// Brings that list up to date.
    void propagate();

    /// Whether all that has been worked out from a register took it to have this value.
    bool is_current(std::uint32_t reg, std::span<const Word> value);

    /// If set, it gives the words of sparse memories, by their index, in place of the image.
    std::function<Word(std::uint32_t, std::uint64_t)> sparse_word;

    /// Reads an entry into words that are zero.
    void read(std::uint32_t memory, std::uint64_t entry, std::span<Word> result) const;

private:
    std::span<Word> slot(NetId net);
    NumberView known(NetId net) { return {.words = slot(net), .width = design_.netlist.width(net)}; }
    void compute(NetId net);
    void receive(std::uint32_t ring, std::uint64_t position, std::span<Word> result);

    const PlacedDesign& design_;
    Cones cones_;
    std::vector<std::size_t> offsets_;
    std::vector<Word> values_;
    ConstImage image_;
    LiveInput live_;
    std::vector<Log<LiveEntry>::Held> at_hand_; ///< By ring.
    StreamReader stream_;
    Cycle cycle_;
    std::uint64_t ticks_ = 0;
    std::vector<NetId>* changed_ = nullptr;
    std::vector<Word> before_;
};

} // namespace replay::interp
