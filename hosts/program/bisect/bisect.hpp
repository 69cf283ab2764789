#pragma once

#include "hosts/program/bisect/comparer.hpp"
#include "hosts/program/bisect/trail.hpp"
#include "replay/bisect/report.hpp"

namespace replay::program {

struct BisectRequest {
    const Recording& a;
    const Recording* b = nullptr; ///< If there is none, side b is a run of the command.
    std::vector<std::string> command;
    std::vector<Trail> trails;
    CompareOptions options;
};

struct Bisection {
    BisectReport report;
    /// The launches, counted from 0 on each side, for which trails would narrow the result.
    struct Gap {
        std::array<std::uint64_t, 2> from;
        std::array<std::uint64_t, 2> to;
    };
    std::optional<Gap> gap;
};

/// A command runs once to be compared, and if it differs, once more to repeat the launches in question.
Bisection bisect(const BisectRequest& request, Observer& observer);

} // namespace replay::program
