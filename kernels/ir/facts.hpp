#pragma once

#include "kernels/ir/needs.hpp"

#include <array>

namespace replay::kernels {

/// What follows, within a few steps, from flags having values.
class Facts {
public:
    Facts(const Program& program, std::span<const Condition> given);

    /// The value that a flag must then have, if that can be seen.
    std::optional<bool> decide(Ref flag) const;
    /// The argument that an instruction then merely passes on, if there is one.
    std::optional<Ref> passed_on(Ref ref) const;

private:
    std::optional<bool> decide(Ref flag, int& steps) const;

    const Program& program_;
    std::array<Condition, 48> facts_;
    std::size_t count_ = 0;
    // Most flags have nothing to do with the facts, which these show without a search.
    std::uint64_t flags_ = 0;    ///< A bit for each fact's flag, by its number modulo 64.
    std::uint64_t compared_ = 0; ///< Likewise for the words that are known to equal a constant.
    Ref earliest_{UINT32_MAX};   ///< Of both.
};

} // namespace replay::kernels
