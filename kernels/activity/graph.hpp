#pragma once

#include "kernels/activity/profile.hpp"
#include "kernels/ir/needs.hpp"

#include <boost/container/small_vector.hpp>

namespace replay::kernels {

/// A program as nodes that may run in any order which keeps their dependences, within the straight runs between its
/// loop marks. A register is updated in place: after all that read it, and only on the branches where it does not hold.
///
/// A *signal* is what a node can read, and so what can wake it: a node's value, a variable or a memory.
///
/// A *domain* is the nodes that matter only while one strobe holds, such as the flops of a clock and their logic. The
/// strobe wakes none of them. They are skipped together while it is off, and those that are awake stay so.
class Graph {
public:
    struct Node {
        /// It takes effect only if all these hold. They stand for the flag of a store or an emit.
        std::vector<Condition> required;
        /// Its value matters only if all these hold. Any of them that does not hold may be a reason to skip it.
        std::vector<Condition> needed;
        std::vector<std::uint32_t> after; ///< Nodes that must come first, besides those whose values it reads.
        /// A bit for each argument that it does not watch. It stays awake instead, for as long as it uses one: an
        /// effect while it takes place, and any other node while its first argument is `stays_awake_on`.
        std::uint8_t unwatched = 0;
        bool stays_awake_on = false;
        std::optional<Ref> domain; ///< Its strobe, which is in neither list of conditions.
        std::uint32_t section = 0;
        bool is_read_at_use = false; ///< A get that is no node: its users read the variable.
    };
    struct Section {
        std::vector<std::uint32_t> nodes;  ///< In an order that works.
        std::optional<std::uint32_t> mark; ///< The loop mark that ends it.
        bool in_cycle = false;
    };
    struct Read {
        std::uint32_t signal;
        bool watched; ///< Whether the node must run again when that changes.
    };

    Graph(Program program, Profile profile);

    /// Its code is indexed as the nodes are, and is in no order.
    const Program& program() const { return program_; }
    const Node& operator[](std::uint32_t node) const { return nodes_[node]; }
    std::uint32_t size() const { return static_cast<std::uint32_t>(nodes_.size()); }
    const std::vector<Section>& sections() const { return sections_; }

    std::uint32_t signals() const {
        return size() + static_cast<std::uint32_t>(program_.variables.size() + regions_.size());
    }
    std::uint32_t signal_of(Ref value) const;
    /// The variable or the memory that a get, a set, a load or a store names.
    std::uint32_t place_of(const Instruction& instruction) const;
    boost::container::small_vector<Read, 8> reads(std::uint32_t node) const;

    const Samples& changes(std::uint32_t signal) const { return profile_.patterns[profile_.changes[signal]]; }
    bool is_restless(std::uint32_t signal) const { return profile_.is_restless[signal]; }
    bool is_glance() const { return profile_.is_glance; }
    /// How often in a sample the code of a domain is reached.
    double visits(const std::optional<Ref>& domain) const {
        return domain && program_[*domain].imm != 0 ? 1 : profile_.steps;
    }
    double share(const Condition& condition) const {
        const double set = shares_[profile_.holds[index_of(condition.flag)]];
        return condition.value ? set : 1 - set;
    }
    /// When a node stays awake.
    Samples kept_awake(std::uint32_t node) const;
    Samples holds(const Condition& condition) const;

private:
    std::uint32_t add(Instruction instruction, std::uint32_t section);
    Ref copied(Ref value, std::uint32_t section);
    Condition plain(Ref flag, bool value) const;
    bool is_domain(const Condition& condition) const;

    static bool is_junction(const Instruction& instruction);
    void find_sections();
    void find_reads_at_use();
    void choose_short_circuits();
    void add_sets(std::uint32_t set);
    bool reaches_hold(Ref value, std::uint32_t set, int depth) const;
    void require(std::uint32_t effect, Ref flag);
    void add_effects();
    void order_by_demand();
    void find_needs();
    void add_condition(std::vector<Condition>& conditions, const Condition& added) const;
    void add_need(Ref value, std::vector<Condition> conditions, std::vector<bool>& is_used);
    void order_sets_after_reads();
    void copy_conditions();
    void extend_profile();
    void choose_unwatched(std::uint32_t node);

    Program program_;
    Profile profile_;
    std::vector<Node> nodes_;
    std::vector<Section> sections_;
    std::map<Word, std::uint32_t> regions_;
    std::vector<double> shares_; ///< Of each pattern.
    std::vector<std::uint32_t> uses_;
    std::uint32_t least_domain_uses_ = 0;
    std::vector<std::uint32_t> positions_; ///< In the sections' orders, counted through them all.
};

} // namespace replay::kernels
