// A module's processes as logic: what each would assign and print, as a function of what it reads.
//
// This is worked out once for a module, and its cells are then stamped for each instance. They start from leaves, which
// stand for whatever an instance finds in its variables.
#pragma once

#include "design/process/execute/executor.hpp"
#include "design/process/link/usage.hpp"

namespace replay::process {

inline bool overlap(const Span& a, const Span& b) {
    return a.variable == b.variable && a.offset < b.offset + b.width && b.offset < a.offset + a.width;
}

/// Which of a Value's masks.
enum class Rail : std::uint8_t { bits, z };

struct Leaf {
    enum class Kind : std::uint8_t {
        variable,
        latched, ///< The same, where the process itself leaves the bits alone on some paths.
        sampled, ///< The same, as they were before this time step.
        held,    ///< The bits as the writers that go before this process on the same edge have left them.
        stale,   ///< A subroutine's variable that a combinational process reads before it assigns it.
        time,
        past,
        attempt,
        after_edge,
        busy, ///< The flag of a guarded thread.
    };
    Kind kind = Kind::variable;
    Rail rail = Rail::bits;
    bool is_deferred = false;
    Span bits;
    std::uint32_t process = 0;
    std::uint32_t index = 0; ///< That of the instruction.
    Term operand;
    Term gate;
    Origin origin;
};

struct Write {
    Span bits;
    bool is_deferred = false;
    Term value;
    Term z;
    Term written; ///< For a clocked process always 1, as the value has the old bits wherever they stay.
    /// Under a list of levels: whether it carries something from one run to the next, or is made from what is carried.
    bool is_carried = false;
};

struct EntryWrite {
    std::uint32_t variable = 0;
    bool is_deferred = false;
    Term entry;
    Term data;
    Term mask;
};

struct Effect {
    std::uint32_t message = 0;
    Origin origin;
    Term enable;
    std::vector<Term> values;
    bool is_strobe = false;
};

/// What runs a process.
enum class Role : std::uint8_t {
    compiled, ///< It is logic, or the compilation runs it if it is of time zero.
    machine,
    clock, ///< It only generates a clock, which takes its place.
    idle,  ///< Nothing ever wakes it.
};

/// See guards.hpp.
struct ThreadGuard {
    Term gate;
    Term busy;               ///< None if the logic assigns nothing.
    std::uint32_t event = 0; ///< Of the thread's first wait. The others always wake it.
};

struct Logic {
    const Process* process = nullptr;
    bool is_declined = false; ///< Whether it has turned out that only the machine can run it.
    bool is_clocked = false;
    bool spells_z = false;
    /// Of a clocked process, the clock comes first, and then the `controls` events that its statements test.
    std::vector<Sense> events;
    std::uint32_t controls = 0;
    /// Of a process with a list of levels: what it reads besides. It is combinational if all that is constant.
    std::vector<Span> unlisted;
    std::vector<Write> writes;
    std::vector<EntryWrite> entry_writes;
    std::vector<Effect> effects;
    std::optional<ThreadGuard> guard; ///< If it is the share of a thread that needs no machine.

    bool is_control(std::size_t event) const { return event > 0 && event <= controls; }
};

/// In its cells, Op::state is the leaf with that index, and Op::read reads the variable with that index.
struct ModuleLogic {
    ModuleLogic(const Module& module, std::span<const Usage> usages, const std::vector<bool>& is_memory,
                std::span<const Role> roles, const std::vector<bool>& is_guarded, Diagnostics& diagnostics);

    /// The leaves and memory reads on which these depend, apart from what lies behind `known`.
    std::vector<Term> inputs(std::vector<Term> roots, std::span<const Term> known = {}) const;
    /// All that decides what the process does.
    std::vector<Term> inputs(const Logic& logic, std::span<const Term> known = {}) const;
    /// Null unless the term is a leaf.
    const Leaf* leaf(const Term& term) const;

    Netlist netlist;
    Terms terms{netlist};
    std::vector<Leaf> leaves;
    std::vector<Logic> processes; ///< Empty for those that are not logic.
};

} // namespace replay::process
