// What the machine finds behind each variable of the design.
//
//   a memory                             that memory
//   a variable that the machine writes   its registers, which flops may write too
//   anything else that it reads          a copy of the net, made before each call
//
// The machine itself fires the watches of what only it can change. Logic senses the edges of all the rest.
#pragma once

#include "design/process/link/state.hpp"

namespace replay::process {

/// The bits of nets that continuous processes of the machine drive.
std::vector<std::pair<Thread, Span>> nets_driven_by_machine(const Hierarchy& hierarchy);

class Bindings {
public:
    /// Adds the values of nets_driven_by_machine() to State::from_outside.
    Bindings(const Hierarchy& hierarchy, Roles& roles, State& state, Terms& terms);

    const Hierarchy& hierarchy;
    Roles& roles;
    State& state;
    Terms& terms;
    Processes processes;
    std::set<std::string> host_scopes; ///< As in a Boundary.

    // These give the machine's number for a variable. There is none for a z that cannot be.
    std::optional<std::uint32_t> to_read(std::uint32_t variable, Rail rail);
    std::optional<std::uint32_t> to_write(std::uint32_t variable, Rail rail, const Thread& thread);
    std::uint32_t to_sample(std::uint32_t variable);
    /// For a register that the source does not declare.
    std::uint32_t of_register(std::uint32_t reg);
    std::uint32_t of_net(const std::string& name, const Term& net, std::uint32_t element_width);
    /// Nothing unless the machine would always read this value.
    std::optional<Bits> constant_value(std::uint32_t variable);

    /// Whether only the machine can change it, so that it sees each change at once.
    bool is_own(std::uint32_t variable) const;
    /// Nothing if that can never happen. `gate` is a variable, and counts only for one that is not its own.
    std::optional<std::uint32_t> watch(std::uint32_t variable, machine::Edge edge, Rail rail = Rail::bits,
                                       std::optional<std::uint32_t> gate = {});
    std::optional<std::uint32_t> sense(Term net, machine::Edge edge, const Term& gate = always);
    /// Lets a thread wait for it through a reference.
    void make_watchable(std::uint32_t variable);
    /// In ticks, if it is a generated clock or is wired to one.
    std::optional<std::uint64_t> period_of(std::uint32_t variable);

    /// Gives a flag to each variable whose first assignment wakes a thread.
    void add_wakening(const Thread& thread);
    /// The machine's number for that flag, if the variable has one.
    std::optional<std::uint32_t> known_flag(std::uint32_t variable);
    /// Those that stand for changes from x.
    std::vector<std::uint32_t> first_watches(const Thread& thread);
    bool runs_at_time_zero(const Thread& thread) const { return wakenings_.at(thread).at_time_zero; }

    /// The machine's numbers for LateState::inactive and LateState::resuming.
    std::pair<std::uint32_t, std::uint32_t> zero_delay_flags();
    /// Nothing unless those were asked for.
    std::optional<LateState> late_state() const;

    /// Room in the machine's memory, counted from where its variables start.
    std::uint32_t reserve(std::uint64_t words);
    /// A verbatim emit.
    std::uint32_t add_site(std::string_view ring, const Origin& origin = {});
    /// Returns the number of a variable whose every change counts once.
    std::uint32_t add_cover_point(const std::string& name, const Origin& origin);

    /// Adds the machine's memories to the netlist. All stamping must be over.
    Processes finish() &&;

private:
    enum class Use : std::uint8_t { state, copy, sample, scratch, reg };
    using Key = std::tuple<Use, std::uint32_t, Rail>;

    template <typename Make>
    std::uint32_t once(const Key& key, const Make& make);
    std::uint32_t add(Processes::Variable variable);
    Processes::Variable shaped(std::uint32_t variable, Processes::Variable::Home home, std::uint32_t index) const;
    std::uint32_t stored(std::uint32_t variable, Rail rail);
    Term net(std::uint32_t variable, Rail rail);
    std::uint32_t watches_of(std::uint32_t number);

    Netlist& netlist_;
    std::map<Key, std::uint32_t> known_;
    std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, Rail>, std::uint32_t> drivers_; ///< By thread too.
    std::map<std::tuple<std::uint32_t, machine::Edge, std::uint32_t>, std::uint32_t> senses_;
    std::map<Thread, Wakening> wakenings_;
    std::map<std::uint32_t, Term> known_flags_; ///< By variable.
    std::optional<LateState> late_;
    std::uint64_t reserved_ = 0;
};

} // namespace replay::process
