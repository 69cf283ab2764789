#pragma once

#include "kernels/ir/program.hpp"

#include <array>
#include <optional>

namespace replay::kernels {

/// What follows, within a few steps, from a flag having a value.
class Facts {
public:
    Facts(const Program& program, Ref flag, bool value);

    /// The value that another flag must then have, if that can be seen.
    std::optional<bool> decide(Ref flag) const { return decide(flag, deepest); }

private:
    static constexpr int deepest = 3;
    struct Fact {
        Ref flag;
        bool value;
    };
    std::optional<bool> decide(Ref flag, int depth) const;

    const Program& program_;
    std::array<Fact, 16> facts_{};
    std::size_t count_ = 0;
};

} // namespace replay::kernels
