#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/model/probe.hpp"

namespace replay::interp {

__extension__ using Femtoseconds = unsigned __int128;

/// Exact, in the largest unit up to nanoseconds that makes it a whole number.
std::string time_text(Femtoseconds time);

/// In quotes, with nothing that could steer a terminal.
std::string string_literal(std::string_view letters);

/// Reads what the process machine keeps in an image, however damaged that is.
class MachineReader {
public:
    MachineReader(const PlacedDesign& design, ConstImage image) : design_(design), image_(image) {}

    /// As in Probe.
    std::string text(const Selection& selected, const Bits& value, const Probe::Part& part = {});
    Bits drawn(DataType::Kind kind, Word handle) const;

    /// A thread, or a nonblocking assignment that waits for its time.
    struct Thread {
        std::vector<std::uint32_t> calls; ///< The instruction at which it waits, and then those that called it.
        std::optional<std::uint64_t> due; ///< In ticks.
        std::vector<Word> locals;         ///< Of all its frames. They hold intermediate values too.
    };
    std::vector<Thread> threads() const;

private:
    struct Shape {
        bool is_signed = false;
        std::span<const Dimension> dimensions;
        const DataType* type = nullptr;
    };
    static Shape shape_of(const Member& member) { return {member.is_signed, member.dimensions, member.type.get()}; }

    Word word(Word address) const;
    Bits bits(Word address, std::uint32_t width) const;
    std::string letters(Word handle) const;
    std::string text_of(const Shape& shape, const Bits& value, const std::string& path);
    std::string leaf_text(const Shape& shape, const Bits& value) const;
    std::vector<std::string> items_of(const Shape& shape, const Bits& value, const std::string& path);
    std::vector<std::string> list_items(const Member& element, Word handle, const std::string& path);
    std::vector<std::string> entry_items(const DataType& type, Word handle, const std::string& path);
    void charge(std::uint64_t bytes) const;

    const PlacedDesign& design_;
    ConstImage image_;
    const Probe::Part* part_ = nullptr;
    mutable std::uint64_t spent_ = 0;
};

/// The function that has this instruction.
std::uint32_t function_at(const Processes& processes, std::uint32_t pc);

} // namespace replay::interp
