#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/device/launch.hpp"
#include "kernels/lower/carried.hpp"
#include "kernels/lower/machine.hpp"

namespace replay::kernels {

/// Reports PlacedDesign::watched, if there is one: as a batch starts, and whenever it has changed between two cycles.
class Watcher {
public:
    /// It comes before the loop over cycles, and after the emits have their sites.
    Watcher(Machine& machine, const PlacedDesign& design)
        : machine_(machine), as_(machine.assembler()), net_(design.watched),
          site_(static_cast<Word>(as_.program().sites.size())) {
        if (!net_) return;
        as_.program().sites.push_back({.count_offset = no_history, .payload_words = 1});
        constexpr Word neither = 2;
        last_.emplace(as_, Value(as_.word(neither), 2));
    }

    /// The machine must stand between two cycles, of which `cycle` is the next, if the condition holds.
    void sample(const Value& cycle, Ref condition) {
        if (!net_ || !last_) return;
        const Ref now = to_word(as_, machine_.value(*net_));
        const Ref last = to_word(as_, last_->get(as_));
        const Ref changed = as_.both(condition, as_.invert(as_.op(Code::equal, now, last)));
        const std::vector<Ref> stamp = to_words(as_, cycle);
        as_.effect(Code::emit, site_, {changed, stamp[0], stamp[1], now});
        machine_.count_ring_words(entry_header_words + 1);
        last_->set(as_, Value(as_.select(condition, now, last), 2));
    }

private:
    Machine& machine_;
    Assembler& as_;
    std::optional<NetId> net_;
    Word site_;
    std::optional<Carried> last_;
};

} // namespace replay::kernels
