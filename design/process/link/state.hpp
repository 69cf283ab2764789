#pragma once

#include "design/process/link/contents.hpp"
#include "design/process/link/held_values.hpp"
#include "design/process/link/overrides.hpp"
#include "design/process/link/roles.hpp"

namespace replay::process {

/// The signals of a variable: one for each element of an unpacked array, the least significant first. Their nets are
/// still to be set.
std::vector<Signal> element_signals(const Hierarchy& hierarchy, std::uint32_t variable);

/// Makes the registers, flops, latches and memories of a design, as the stamper comes to need them.
class State final : public Holders {
public:
    State(const Hierarchy& hierarchy, Roles& roles, const Drivers& drivers, Contents& contents, Terms& terms,
          Diagnostics& diagnostics);

    Stamper stamper;
    BlockingClocks blocking;
    Events events;
    Overrides overrides;
    /// The values from outside the design, by their numbers.
    std::vector<Value> from_outside;

    /// Whether a variable matters only if a value left in it is read.
    bool is_scratch(std::uint32_t variable) const;
    /// Its index in the netlist.
    std::uint32_t memory(std::uint32_t variable);
    /// That of its least significant element.
    std::uint32_t first_register(std::uint32_t variable, Rail rail);
    /// Whether the machine keeps the z of a variable that it writes.
    bool keeps_z(std::uint32_t variable) const { return floating_.contains(variable); }
    /// The bits of a variable as they were when the last time step ended.
    Term sampled(const Span& bits) override;
    std::vector<Processes::Sample> samples;
    Lagging lagging;
    WakerLists wakers;
    Term started; ///< If there is one, a flag that the machine is to raise at time zero.
    void add_write_ports();
    /// Builds all that is pending. Nothing may be stamped afterwards.
    void finish();

private:
    /// Whether nothing drives it, so that it needs a register only because a harness may write it.
    bool is_left_to_harness(std::uint32_t variable) const;
    /// A flop whose asynchronous controls are still to be worked out, which takes finished logic.
    struct Unfinished {
        Target target;
        Thread thread;
        Term state;
        Term data;
        bool is_shared = false; ///< With a thread of the machine, which may write it at any time.
    };

    // state.cpp
    Term state(const Piece& piece, Rail rail) override;
    Term undriven(const Span& bits, Rail rail, bool is_read) override;
    Term entry(std::uint32_t variable, const Term& entry) override;
    Term outside(std::uint32_t number, Rail rail) override;
    Term charge(const Piece& piece, const Term& value, const Term& floating) override;
    Term overridden(const Span& bits, Rail rail, const Term& value) override {
        return overrides.apply(bits, rail, value, stamper);
    }
    Term special(std::uint32_t instance, const Leaf& leaf, std::uint32_t width) override;
    Term shared(const Span& bits, Rail rail);
    Term time(std::uint32_t exponent);
    Term past(std::uint32_t instance, const Leaf& leaf);
    void set_first_pasts();
    void drive_values_after_edges();

    // registers.cpp
    bool has_register(const Piece& piece, Rail rail) const;
    Target target(const Piece& piece, Rail rail);
    void declare(std::uint32_t variable, Rail rail);
    bool share_events(const Piece& piece);
    Term held(const Thread& thread, const Leaf& leaf);
    Term after(const Piece& piece, Rail rail, std::size_t writers);
    std::vector<Term> clocks(const Thread& thread);
    Term early(const Piece& piece);
    void connect(const Piece& piece, Rail rail);
    void check_writers(const Piece& piece);
    void finish_flop(const Unfinished& unfinished);
    void join_loaded_flops();

    const Hierarchy& hierarchy_;
    Roles& roles_;
    const Drivers& drivers_;
    Contents& contents_;
    Terms& terms_;
    Netlist& netlist_;
    Diagnostics& diagnostics_;
    std::unordered_map<std::uint64_t, std::uint32_t> first_registers_; ///< By variable and rail.
    std::unordered_map<std::uint32_t, std::uint32_t> memories_;
    std::set<std::uint32_t> floating_;
    std::map<std::uint32_t, Term> sampled_;
    std::unordered_map<const Piece*, bool> shares_events_;
    std::deque<Unfinished> unfinished_;
    std::map<std::uint32_t, Term> pasts_;                       ///< From each register to the value that it follows.
    std::vector<std::tuple<NetId, Term, Trigger>> after_edges_; ///< A wire, what it follows, and the edge.
};

} // namespace replay::process
