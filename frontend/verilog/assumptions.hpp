#pragma once

#include "frontend/verilog/wiring.hpp"

namespace replay {

/// What a process computes once some of its inputs are known. Yosys sees only a process's clock, so this is how the
/// effect of an asynchronous control is found.
class Assumptions {
public:
    /// `controls[active]` is 1 and those before it are 0. All are 0 if `active` is past the end.
    Assumptions(const Wiring& wiring, rtlil::SigView controls, std::size_t active);

    /// A resolved bit with the same value, past every multiplexer whose choice is known.
    rtlil::Bit reduce(rtlil::Bit bit);
    std::optional<bool> value(rtlil::Bit bit, int depth = 0);

private:
    void assume(rtlil::Bit bit, bool level);
    std::optional<rtlil::Bit> chosen(rtlil::Bit bit, int depth);
    std::optional<bool> evaluate(const rtlil::Cell& cell, std::uint32_t offset, int depth);
    /// `decisive` if any bit is that, the opposite if all are known, and otherwise nothing.
    std::optional<bool> any_is(bool decisive, rtlil::SigView bits, int depth);

    const Wiring& wiring_;
    std::unordered_map<rtlil::Bit, std::optional<bool>> values_;
};

} // namespace replay
