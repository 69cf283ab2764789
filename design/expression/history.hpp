// What an expression remembers of earlier cycles, for $past, $rose and the like.
//
// Each remembered value is a register that takes it as a cycle starts. The registers' names come after all others, so
// an image of the design is the start of an image with them, and the rest is zeros. They are right once the design has
// run for as many cycles as the expression looks back. Until then they give the oldest value that they have seen.
#pragma once

#include "design/netlist/builder.hpp"

namespace replay::expression {

class History {
public:
    explicit History(Builder& logic) : logic_(logic) {}

    /// The value a cycle earlier.
    NetId before(NetId value);

    /// A register of one bit. While it is set, the others keep what they have, and the next cycle clears it.
    static std::string hold_name() { return name("hold"); }
    static bool is_own(std::string_view name) { return name.starts_with(prefix); }

private:
    static constexpr std::string_view prefix = "\xf4\x8f\xbf\xbf"; // The last character of Unicode.
    static std::string name(std::string_view rest) { return std::string(prefix) + std::string(rest); }

    Builder& logic_;
    std::optional<NetId> has_run_;
    NetId holds_{};
    std::map<NetId, NetId> known_;
};

} // namespace replay::expression
