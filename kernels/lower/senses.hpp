#pragma once

#include "kernels/lower/machine.hpp"
#include "kernels/lower/operations.hpp"

namespace replay::kernels {

/// A flag: whether a Processes::Sense fires, if its net was `before` and a thread waits. `waiting` is its watch's word.
inline Ref sense_fires(Machine& machine, const Processes::Sense& sense, const Value& before, Ref waiting) {
    Assembler& as = machine.assembler();
    const Value now = machine.value(sense.net);
    const Ref happens = sense.edge == replay::machine::Edge::change ? as.invert(lower_equal(as, before, now))
                        : sense.edge == replay::machine::Edge::rising
                            ? as.both(as.invert(to_flag(as, before)), to_flag(as, now))
                            : as.both(to_flag(as, before), as.invert(to_flag(as, now)));
    if (as.possible(happens) == 0) return happens;
    return as.select(as.test(waiting), as.both(happens, machine.flag(sense.gate)), as.flag(false));
}

} // namespace replay::kernels
