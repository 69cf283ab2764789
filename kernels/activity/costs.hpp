#pragma once

#include "kernels/activity/blocks.hpp"

namespace replay::kernels {

/// What a set of nodes shows to the others. Each list is in order of its first member.
struct Outline {
    struct Port {
        std::uint32_t signal;
        std::uint32_t uses; ///< Of an input, inside. Of an output, outside.
        bool watched = false;
    };
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    std::vector<std::uint32_t> needed;   ///< The tests that all its nodes have in common.
    std::vector<std::uint32_t> required; ///< Those that any of them must make.
    Samples woken;                       ///< When a watched input changed.
    double work = 0;
    bool may_sleep = false;
};

Outline join(const Outline& a, const Outline& b);

/// Estimates the time that a block takes in an average cycle, in machine instructions.
class Costs {
public:
    /// A condition. They are numbered from the one that holds least often.
    struct Test {
        Condition condition;
        Samples holds;
        double share = 0;
    };
    struct Plan {
        double cost = 0;
        Block::Waking waking = Block::Waking::never_sleeps;
        std::vector<std::uint32_t> guards;
        Samples awake;
        Samples runs;
    };

    explicit Costs(const Graph& graph);

    const std::vector<Test>& tests() const { return tests_; }
    Outline outline_of(std::uint32_t node) const;
    /// The cheapest way to run a block, if tests, wakings and the passing of values cost `overhead` times what they do.
    Plan plan(const Outline& outline, double overhead) const;

private:
    Plan guard(const Outline& outline, const Samples& awake, double unseen, double overhead) const;

    const Graph& graph_;
    double unseen_;
    std::vector<Test> tests_;
    std::map<Condition, std::uint32_t> numbers_;
    std::vector<std::uint32_t> uses_; ///< By signal.
};

} // namespace replay::kernels
