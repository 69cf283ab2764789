// The part of a walk against the flow of values that goes through threads.
//
// The two logs are compared name by name. The first act of a name that differs gives a statement, and what its thread
// reads is then searched, the nearest first: a variable that another statement has made differ, or a net, at which the
// walk goes back into logic. If all of that is equal, the cause is an edited line, or something from outside.
#pragma once

#include "models/rtl/explain/fan_in.hpp"

#include <set>

namespace replay::explain {

class Statements {
public:
    /// Whether a name of logic differs behind these bits. The walk then goes on there.
    using Search = std::function<bool(int side, std::span<const Spot> spots, Moment moment)>;
    Statements(const Names& names, Finding& found, Search search)
        : names_(names), found_(found), search_(std::move(search)) {}

    struct Parting {
        std::string name;
        std::array<std::uint32_t, 2> pcs{machine::none, machine::none}; ///< Of the statement, on the sides that run it.
        std::array<std::uint32_t, 2> orders{};                          ///< Acts before these may have led to it.
        Moment moment;
        Difference link;
    };
    /// Where the threads made a name of their logs differ, in acts before `end`.
    std::optional<Parting> parting(const std::string& name, Moment end,
                                   std::array<std::uint32_t, 2> orders = {UINT32_MAX, UINT32_MAX}) const;
    /// For a thread that differs as the cycle ends.
    std::optional<Parting> parting_of_threads(Moment end) const;

    /// Adds links to the finding's chain, whose last is the parting's. Returns whether the search has accepted some
    /// bits. Otherwise the cause is complete.
    bool follow(Parting parting);

private:
    /// What is found behind an instruction.
    struct Lead {
        std::optional<Parting> parting;
        bool is_logic = false;
        explicit operator bool() const { return parting || is_logic; }
    };
    const Processes& processes(int side) const { return *names_.netlist(side).processes; }
    SourceLine source(int side, std::uint32_t pc) const;
    std::vector<std::uint32_t> around(int side, std::uint32_t pc) const;
    std::array<std::vector<std::uint32_t>, 2> around(const Parting& at, bool on_its_line) const;
    Lead search_reads(const Parting& at, bool on_its_line);
    Lead search_variable(int side, const Processes::Variable& variable, const Parting& at);
    Lead search_logic(int side, std::vector<Spot> spots, const Parting& at);
    bool blame_edit(const Parting& at, bool on_its_line);
    bool blame_input(const Parting& at, bool on_its_line);
    void conclude(const Parting& at);

    const Names& names_;
    Finding& found_;
    Search search_;
    std::set<std::string> visited_;
};

} // namespace replay::explain
