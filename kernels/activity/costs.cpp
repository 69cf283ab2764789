#include "kernels/activity/costs.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace replay::kernels {
namespace {

// These come from trials with the benchmark's designs.
constexpr double test_cost = 4;
constexpr double surprise_cost = 8; ///< For each time that a branch goes its rarer way.
constexpr double input_cost = 0.5;
constexpr double output_cost = 2;
constexpr double watch_cost = 1;     ///< Of looking for a change in a signal.
constexpr double grouped_cost = 0.3; ///< Of a bit that is tested along with others.

/// How often a signal is taken to change, or a test to hold, beyond what the profile saw. Other firmware will use other
/// logic, the more so the smaller the design, so what was idle must not all become one block.
double unseen_share(const Graph& graph) { return std::clamp(10.0 / graph.size(), 0.001, 0.01); }

double work_of(Code code) {
    switch (code) {
    case Code::copy: return 0.5;
    case Code::select: return 2;
    case Code::load:
    case Code::load_rom:
    case Code::load_input: return 2;
    case Code::set: return 3;
    case Code::store:
    case Code::mix_low:
    case Code::mix_high: return 6;
    case Code::emit:
    case Code::divide:
    case Code::remainder:
    case Code::divide64: return 30;
    default: return 1;
    }
}

double branch_cost(double reached, double taken) {
    return test_cost * reached + surprise_cost * std::min(taken, reached - taken);
}

double bit_cost(double awake) {
    constexpr double group = 8;
    return grouped_cost + branch_cost(std::min(1.0, group * awake), awake);
}

using Ports = std::vector<Outline::Port>;

/// Makes one port of those for the same signal.
void unite(Ports& ports) {
    std::size_t kept = 0;
    for (const Outline::Port port : ports) {
        if (kept == 0 || ports[kept - 1].signal != port.signal) {
            ports[kept++] = port;
            continue;
        }
        ports[kept - 1].uses += port.uses;
        ports[kept - 1].watched |= port.watched;
    }
    ports.resize(kept);
}

Ports merge(const Ports& a, const Ports& b) {
    Ports both(a.size() + b.size());
    std::ranges::merge(a, b, both.begin(), {}, &Outline::Port::signal, &Outline::Port::signal);
    unite(both);
    return both;
}

} // namespace

Outline join(const Outline& a, const Outline& b) {
    Outline both{.inputs = merge(a.inputs, b.inputs),
                 .outputs = merge(a.outputs, b.outputs),
                 .woken = a.woken | b.woken,
                 .work = a.work + b.work,
                 .may_sleep = a.may_sleep};
    auto input = both.inputs.begin();
    for (Outline::Port& output : both.outputs) {
        while (input != both.inputs.end() && input->signal < output.signal) ++input;
        if (input != both.inputs.end() && input->signal == output.signal) output.uses -= std::exchange(input->uses, 0);
    }
    for (Ports* ports : {&both.inputs, &both.outputs})
        std::erase_if(*ports, [](const Outline::Port& port) { return port.uses == 0; });
    std::ranges::set_intersection(a.needed, b.needed, std::back_inserter(both.needed));
    std::ranges::set_union(a.required, b.required, std::back_inserter(both.required));
    return both;
}

Costs::Costs(const Graph& graph) : graph_(graph), unseen_(unseen_share(graph)), uses_(graph.signals()) {
    for (const Graph::Section& section : graph.sections()) {
        for (const std::uint32_t node : section.nodes) {
            for (const Graph::Read& read : graph.reads(node)) ++uses_[read.signal];
            for (const Condition& condition : graph[node].needed) numbers_[condition];
            for (const Condition& condition : graph[node].required) numbers_[condition];
        }
    }
    // A flag comes after those that it implies, and should be tested instead of them.
    std::vector<std::pair<std::size_t, Condition>> order;
    for (const auto& [condition, number] : numbers_) order.emplace_back(graph.holds(condition).count(), condition);
    std::ranges::sort(
        order, [](const auto& a, const auto& b) { return std::tie(a.first, b.second) < std::tie(b.first, a.second); });
    for (const auto& [count, condition] : order) {
        numbers_[condition] = static_cast<std::uint32_t>(tests_.size());
        tests_.push_back(
            {.condition = condition, .holds = graph.holds(condition), .share = share_of(graph.holds(condition))});
    }
}

Outline Costs::outline_of(std::uint32_t node) const {
    const Code code = graph_.program().code[node].code;
    Outline outline{.work = work_of(code), .may_sleep = graph_.sections()[graph_[node].section].in_cycle};
    outline.woken = graph_.kept_awake(node);
    for (const Graph::Read& read : graph_.reads(node)) {
        outline.inputs.push_back({.signal = read.signal, .uses = 1, .watched = read.watched});
        if (read.watched) outline.woken |= graph_.changes(read.signal);
    }
    std::ranges::sort(outline.inputs, {}, &Outline::Port::signal);
    unite(outline.inputs);
    if (uses_[node] != 0) outline.outputs.push_back({.signal = node, .uses = uses_[node]});
    for (const Condition& condition : graph_[node].needed) outline.needed.push_back(numbers_.at(condition));
    for (const Condition& condition : graph_[node].required) outline.required.push_back(numbers_.at(condition));
    std::ranges::sort(outline.needed);
    std::ranges::sort(outline.required);
    return outline;
}

/// Takes each test that saves more than it costs. The block is awake in the share `unseen` of cycles too.
Costs::Plan Costs::guard(const Outline& outline, const Samples& awake, double unseen, double overhead) const {
    Plan plan{.awake = awake, .runs = awake};
    const auto count = [](const auto& list) { return static_cast<double>(list.size()); };
    double body = outline.work + overhead * (input_cost * count(outline.inputs) + output_cost * count(outline.outputs) +
                                             test_cost * count(outline.required));
    double reached = share_of(awake) + unseen;
    for (const std::uint32_t test : outline.needed) {
        const Samples passing = plan.runs & tests_[test].holds;
        const double still_unseen = unseen * (1 + 3 * tests_[test].share) / 4;
        const double passed = share_of(passing) + still_unseen;
        const double rest = body - (std::ranges::binary_search(outline.required, test) ? overhead * test_cost : 0);
        const double cost = overhead * branch_cost(reached, passed);
        if (cost + passed * rest >= reached * body) continue;
        plan.cost += cost;
        plan.guards.push_back(test);
        plan.runs = passing;
        reached = passed;
        unseen = still_unseen;
        body = rest;
    }
    plan.cost += reached * body;
    return plan;
}

Costs::Plan Costs::plan(const Outline& outline, double overhead) const {
    Plan best = guard(outline, ~Samples(), 4 * unseen_, overhead);
    if (!outline.may_sleep) return best;
    const auto guard_changes = [&](const Plan& plan) {
        Samples changes;
        for (const std::uint32_t test : plan.guards) changes |= graph_.changes(index_of(tests_[test].condition.flag));
        return changes;
    };

    std::vector<Plan> others;
    if (!best.guards.empty()) {
        Plan plan = best;
        plan.waking = Block::Waking::on_guards;
        plan.awake = best.runs | guard_changes(best);
        const double awake = share_of(plan.awake);
        plan.cost += overhead *
                     (bit_cost(awake) + watch_cost * static_cast<double>(best.guards.size()) - test_cost * (1 - awake));
        others.push_back(std::move(plan));
    }
    if (!outline.woken.all()) {
        const auto watched = static_cast<double>(std::ranges::count(outline.inputs, true, &Outline::Port::watched));
        // The inputs of a block that is seldom woken mostly come from others like it.
        const double charged = std::min(watched, 4.0 + watched * share_of(outline.woken));
        Plan plan = guard(outline, outline.woken, unseen_ * (1 + watched), overhead);
        plan.waking = Block::Waking::on_reads;
        plan.cost += overhead * (bit_cost(share_of(outline.woken)) + watch_cost * charged);
        if (!plan.guards.empty()) {
            const Samples more = guard_changes(plan) & ~outline.woken;
            Samples passing = more;
            for (const std::uint32_t test : plan.guards) passing &= tests_[test].holds;
            plan.cost += overhead * (test_cost + surprise_cost) * share_of(more) + outline.work * share_of(passing);
            plan.awake |= more;
            plan.runs |= passing;
        }
        others.push_back(std::move(plan));
    }
    for (Plan& other : others) {
        if (other.cost < best.cost) best = std::move(other);
    }
    return best;
}

} // namespace replay::kernels
