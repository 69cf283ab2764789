#pragma once

#include "kernels/lower/carried.hpp"
#include "kernels/lower/machine.hpp"

#include <map>

namespace replay::kernels {

/// Counts into the trace tables. A tally whose key is constant, as a cover point's is, costs one addition a cycle: its
/// hits stay in a variable of the lane until the batch ends.
class Tallies {
public:
    /// Unless `wanted`, it writes nothing.
    Tallies(Machine& machine, const Netlist& netlist, bool wanted)
        : machine_(machine), as_(machine.assembler()), netlist_(netlist), wanted_(wanted) {}

    /// Gives the program its tables, and a site for each after those of the emits.
    void begin_batch();
    void begin_cycle();
    /// One round's tallies. `fired` gives the flag of a trigger.
    void count(const std::function<Ref(const Trigger&)>& fired, Ref running);
    void end_cycle();
    void end_batch();

private:
    struct Hits {
        Slot in_cycle;
        Carried in_batch;
    };
    const Bits* constant_key(const Tally& tally) const;
    std::uint32_t counters_for(std::uint32_t table) const;
    void add(const Tally& tally, Ref happens, Ref weight, const Value& key);
    void add_hits(std::uint32_t tally, Ref happens, Ref weight);

    Machine& machine_;
    Assembler& as_;
    const Netlist& netlist_;
    bool wanted_;
    std::uint32_t first_site_ = 0;
    std::map<std::uint32_t, Hits> hits_; ///< By tally.
};

} // namespace replay::kernels
