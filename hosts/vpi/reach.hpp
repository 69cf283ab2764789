#pragma once

#include "design/netlist/boundary.hpp"
#include "hosts/vpi/objects.hpp"

namespace replay::vpi {

/// Numbers the slots that a testbench uses. A new one can be used at once, but the design must then be compiled again.
class Reach {
public:
    /// Those of a design. Any that it had before come first among them.
    void use(const std::vector<VpiSlot>& slots);
    const std::vector<VpiSlot>& slots() const { return slots_; }
    bool has_grown() const { return slots_.size() > compiled_; }

    std::uint32_t to_watch(Variable& variable);
    const Object::Part& to_write(Object& object);
    /// Throws Error if it cannot be forced.
    const Object::Part& to_force(Object& object);

    /// A test that has gone beyond the reach several times is likely to again. So this adds the neighbours of the new
    /// slots, four times as many each time.
    void add_guesses(Objects& objects, const std::string& top);

private:
    using Key = std::tuple<std::string, VpiSlot::Access, std::uint64_t, std::uint32_t, std::uint32_t>;
    std::uint32_t number_of(const VpiSlot& slot);

    std::vector<VpiSlot> slots_;
    std::map<Key, std::uint32_t> numbers_;
    std::size_t compiled_ = 0;
    std::size_t guesses_ = 0;
};

} // namespace replay::vpi
