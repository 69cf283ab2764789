#include "kernels/activity/costs.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

namespace replay::kernels {
namespace {

// These come from trials with the benchmark's designs. The code of a large one comes from the second-level cache, so
// its time goes by its bytes, and a branch that was not foreseen costs many of those.
constexpr double test_cost = 8;
constexpr double surprise_cost = 80; ///< For each time that a branch goes its rarer way.
constexpr double input_cost = 0.5;
constexpr double output_cost = 2;
constexpr double watch_cost = 3;     ///< Of looking for a change in a signal.
constexpr double grouped_cost = 0.3; ///< Of a bit that is tested along with others.

/// How often a signal is taken to change, or a test to hold, beyond what the profile saw. Other firmware will use other
/// logic, the more so the smaller the design, so what was idle must not all become one block.
double unseen_share(const Graph& graph) {
    return graph.is_glance() ? 0.01 : std::clamp(10.0 / graph.size(), 0.001, 0.01);
}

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

void merge(const Ports& a, const Ports& b, Ports& both) {
    both.resize(a.size() + b.size());
    std::ranges::merge(a, b, both.begin(), {}, &Outline::Port::signal, &Outline::Port::signal);
    unite(both);
}

} // namespace

void join(const Outline& a, const Outline& b, Outline& both) {
    merge(a.inputs, b.inputs, both.inputs);
    merge(a.outputs, b.outputs, both.outputs);
    both.needed.clear();
    both.required.clear();
    both.woken = a.woken | b.woken;
    both.work = a.work + b.work;
    both.domain = a.domain;
    both.may_sleep = a.may_sleep;
    both.is_restless = a.is_restless || b.is_restless;
    auto input = both.inputs.begin();
    for (Outline::Port& output : both.outputs) {
        while (input != both.inputs.end() && input->signal < output.signal) ++input;
        if (input != both.inputs.end() && input->signal == output.signal) output.uses -= std::exchange(input->uses, 0);
    }
    for (Ports* ports : {&both.inputs, &both.outputs})
        std::erase_if(*ports, [](const Outline::Port& port) { return port.uses == 0; });
    std::ranges::set_intersection(a.needed, b.needed, std::back_inserter(both.needed));
    std::ranges::set_union(a.required, b.required, std::back_inserter(both.required));
}

Costs::Costs(const Graph& graph)
    : graph_(graph), unseen_(unseen_share(graph)), numbers_(2 * std::size_t{graph.size()}), uses_(graph.signals()) {
    for (const Graph::Section& section : graph.sections()) {
        for (const std::uint32_t node : section.nodes) {
            for (const Graph::Read& read : graph.reads(node)) ++uses_[read.signal];
            if (graph[node].domain) ++uses_[index_of(*graph[node].domain)];
            for (const auto list : {&Graph::Node::needed, &Graph::Node::required})
                for (const Condition& condition : graph[node].*list)
                    if (std::exchange(number_of(condition), 1) == 0)
                        tests_.push_back({condition, graph.share(condition)});
        }
    }
    // A flag comes after those that it implies, and should be tested instead of them.
    std::ranges::sort(tests_, [](const Test& a, const Test& b) {
        return std::tie(a.share, b.condition) < std::tie(b.share, a.condition);
    });
    for (std::uint32_t i = 0; i < tests_.size(); ++i) number_of(tests_[i].condition) = i;
}

Outline Costs::outline_of(std::uint32_t node) const {
    const Graph::Node& own = graph_[node];
    Outline outline{.woken = graph_.kept_awake(node),
                    .work = work_of(graph_.program().code[node].code),
                    .domain = own.domain,
                    .may_sleep = graph_.sections()[own.section].in_cycle};
    const auto reads = graph_.reads(node);
    outline.inputs.reserve(reads.size());
    for (const Graph::Read& read : reads) {
        outline.inputs.push_back({.signal = read.signal, .uses = 1, .watched = read.watched});
        if (read.watched) outline.woken |= graph_.changes(read.signal);
        outline.is_restless |= read.watched && graph_.is_restless(read.signal);
    }
    std::ranges::sort(outline.inputs, {}, &Outline::Port::signal);
    unite(outline.inputs);
    if (uses_[node] != 0) outline.outputs.push_back({.signal = node, .uses = uses_[node]});
    outline.needed.reserve(own.needed.size());
    for (const Condition& condition : own.needed) outline.needed.push_back(numbers_[key_of(condition)]);
    for (const Condition& condition : own.required) outline.required.push_back(numbers_[key_of(condition)]);
    std::ranges::sort(outline.needed);
    std::ranges::sort(outline.required);
    return outline;
}

std::vector<Condition> Costs::guards_of(const Outline& outline, const Plan& plan) const {
    std::vector<Condition> guards;
    for (std::uint32_t rest = plan.guards; rest != 0; rest &= rest - 1)
        guards.push_back(tests_[outline.needed[std::countr_zero(rest)]].condition);
    return guards;
}

Samples Costs::guard_changes(const Outline& outline, const Plan& plan) const {
    Samples changes;
    for (std::uint32_t rest = plan.guards; rest != 0; rest &= rest - 1)
        changes |= graph_.changes(index_of(tests_[outline.needed[std::countr_zero(rest)]].condition.flag));
    return changes;
}

/// Takes each test that saves more than it costs. The block is awake in the share `unseen` of cycles too.
Costs::Plan Costs::guard(const Outline& outline, const Samples& awake, double unseen, double overhead) const {
    Plan plan{.awake = awake, .runs = awake};
    const auto count = [](const auto& list) { return static_cast<double>(list.size()); };
    double body = outline.work + overhead * (input_cost * count(outline.inputs) + output_cost * count(outline.outputs) +
                                             test_cost * count(outline.required));
    double reached = share_of(awake) + unseen;
    for (std::size_t i = 0; i < outline.needed.size() && body > overhead * test_cost; ++i) {
        const std::uint32_t test = outline.needed[i];
        const bool never_runs = reached <= unseen;
        const Samples passing = never_runs ? plan.runs : plan.runs & graph_.holds(tests_[test].condition);
        const double still_unseen = unseen * (1 + 3 * tests_[test].share) / 4;
        const double passed = (never_runs ? 0 : share_of(passing)) + still_unseen;
        const double rest = body - (std::ranges::binary_search(outline.required, test) ? overhead * test_cost : 0);
        const double cost = overhead * branch_cost(reached, passed);
        if (cost + passed * rest >= reached * body) continue;
        plan.cost += cost;
        plan.guards |= 1U << i;
        plan.runs = passing;
        reached = passed;
        unseen = still_unseen;
        body = rest;
    }
    plan.cost += reached * body;
    return plan;
}

Costs::Plan Costs::plan(const Outline& outline, double overhead) const {
    const double visits = graph_.visits(outline.domain);
    Plan best = guard(outline, ~Samples(), 4 * unseen_, overhead);
    best.cost *= visits;
    if (!outline.may_sleep) return best;

    if (best.guards != 0) {
        const Samples awake = best.runs | guard_changes(outline, best);
        const double share = share_of(awake);
        const double extra =
            visits * (bit_cost(share) - test_cost * (1 - share)) + watch_cost * std::popcount(best.guards);
        if (extra < 0) best = {best.cost + overhead * extra, Block::Waking::on_guards, best.guards, awake, best.runs};
    }
    const double woken = share_of(outline.woken);
    if (woken == 1 && (visits == 1 || outline.is_restless)) return best;
    const auto watched = static_cast<double>(std::ranges::count(outline.inputs, true, &Outline::Port::watched));
    // The inputs of a block that is seldom woken mostly come from others like it.
    const double charged = std::min(watched, 4.0 + watched * woken);
    Plan plan = guard(outline, outline.woken, unseen_ * (1 + watched), overhead);
    plan.waking = Block::Waking::on_reads;
    plan.cost += overhead * (visits * bit_cost(woken / visits) + watch_cost * charged);
    if (plan.guards != 0 && plan.cost < best.cost) {
        const Samples more = guard_changes(outline, plan) & ~outline.woken;
        Samples passing = more;
        for (std::uint32_t rest = plan.guards; rest != 0; rest &= rest - 1)
            passing &= graph_.holds(tests_[outline.needed[std::countr_zero(rest)]].condition);
        plan.cost += overhead * (test_cost + surprise_cost) * share_of(more) + outline.work * share_of(passing);
        plan.awake |= more;
        plan.runs |= passing;
    }
    return plan.cost < best.cost ? plan : best;
}

} // namespace replay::kernels
