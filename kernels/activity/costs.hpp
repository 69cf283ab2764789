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
    std::optional<Ref> domain;
    bool may_sleep = false;
    bool is_restless = false; ///< Whether it watches an input that is.
};

/// The two have one domain. `both` is another outline, whose memory is used again.
void join(const Outline& a, const Outline& b, Outline& both);

/// Estimates the time that a block takes in an average cycle, in machine instructions.
class Costs {
public:
    /// A condition. They are numbered from the one that holds least often.
    struct Test {
        Condition condition;
        double share = 0;
    };
    struct Plan {
        double cost = 0;
        Block::Waking waking = Block::Waking::never_sleeps;
        std::uint32_t guards = 0; ///< A bit for each of Outline::needed.
        Samples awake;
        Samples runs;
    };

    explicit Costs(const Graph& graph);

    const std::vector<Test>& tests() const { return tests_; }
    Outline outline_of(std::uint32_t node) const;
    /// The cheapest way to run a block, if tests, wakings and the passing of values cost `overhead` times what they do.
    Plan plan(const Outline& outline, double overhead) const;
    std::vector<Condition> guards_of(const Outline& outline, const Plan& plan) const;

private:
    Plan guard(const Outline& outline, const Samples& awake, double unseen, double overhead) const;
    Samples guard_changes(const Outline& outline, const Plan& plan) const;
    std::uint32_t& number_of(const Condition& condition) { return numbers_[key_of(condition)]; }
    static std::size_t key_of(const Condition& condition) {
        return 2 * std::size_t{index_of(condition.flag)} + (condition.value ? 1 : 0);
    }

    const Graph& graph_;
    double unseen_;
    std::vector<Test> tests_;
    std::vector<std::uint32_t> numbers_;
    std::vector<std::uint32_t> uses_; ///< By signal.
};

} // namespace replay::kernels
