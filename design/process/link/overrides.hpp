// `force` and procedural `assign`.
//
// Each such statement has a register, which the machine sets, with a bit for each bit that the statement now holds.
// All that reads those bits sees the statement's source in their place. Starting one takes the bits from the others.
// A deposit of a VPI testbench is an `assign` whose bits a latch clears again once their driver changes.
#pragma once

#include "design/process/link/events.hpp"
#include "design/process/link/habits.hpp"

namespace replay::process {

class Overrides {
public:
    struct Statement {
        std::uint32_t source = 0;
        bool is_assign = false;
        Term mask;
    };

    Overrides(const Hierarchy& hierarchy, const Drivers& drivers, Terms& terms)
        : hierarchy_(hierarchy), drivers_(drivers), terms_(terms) {}

    /// Before anything is stamped.
    void add_all(HabitTable& habits, Events& events, Stamper& stamper, Diagnostics& diagnostics);

    bool applies_to(std::uint32_t variable) const;
    Term apply(const Span& bits, Rail rail, Term value, Stamper& stamper) const;

    /// Null if it could not be added.
    const Statement* statement(std::uint32_t instance, const Override& own) const;
    /// The registers of the statements of one kind that can hold any of these bits, each with its own bits that do.
    std::map<std::uint32_t, Bits> holders(const Span& bits, bool is_assign) const;

private:
    struct Part {
        const Statement* statement;
        Span bits; ///< Under their outermost name.
        std::uint32_t offset;
    };
    void end_with_change(const Part& part, const Piece* piece, Events& events, Stamper& stamper);
    /// Calls `visit(part, offset in the bits, offset in its mask, count)`, for assigns first.
    template <typename Visit>
    void for_each_overlap(const Span& bits, const Visit& visit) const;

    const Hierarchy& hierarchy_;
    const Drivers& drivers_;
    Terms& terms_;
    std::map<std::pair<std::uint32_t, const Override*>, Statement> statements_;
    std::map<std::uint32_t, std::vector<Part>> parts_; ///< By variable.
};

} // namespace replay::process
