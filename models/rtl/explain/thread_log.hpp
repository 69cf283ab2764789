#pragma once

#include "models/rtl/design_probe.hpp"
#include "runtime/interp/host_machine.hpp"

#include <map>

namespace replay::explain {

/// A round of settling. Step 0 is before the cycle, step 1 follows the inputs, and each other a change of clocks or a
/// timer.
struct Moment {
    std::uint64_t step = 0;
    std::uint64_t round = 0;
    auto operator<=>(const Moment&) const = default;
};

/// What the threads of one side did in one cycle, by the name of the register, memory entry or ring.
class ThreadLog {
public:
    /// The name under which the end of the instance stands.
    static constexpr const char* ending = "the end of the run";
    static std::string name_of_ring(const std::string& ring) { return "ring " + ring; }

    struct Act {
        Moment moment; ///< It follows this.
        std::uint32_t order = 0;
        std::uint32_t pc = machine::none;
        Bits value;       ///< Empty if it has handles, or is no variable.
        std::string text; ///< In its place.

        bool gives_as(const Act& other) const { return value == other.value && text == other.text; }
    };
    struct History {
        std::optional<Selection> variable;
        std::vector<Act> acts;
    };

    ThreadLog(const PlacedDesign& design, const DesignProbe& probe) : design_(design), probe_(probe) {}

    /// The image is as the deed has left it.
    void add(const interp::HostMachine::Deed& deed, ConstImage image, Moment moment);
    void add_ending(ConstImage image, Moment moment);
    /// Must follow each call of the machine.
    void flush(ConstImage image);

    /// False if there was too much to keep.
    bool is_whole() const { return count_ <= most_acts; }
    const std::map<std::string, History>& histories() const { return histories_; }
    std::span<const Act> acts(const std::string& name) const;
    /// What a variable holds in an image. Nothing if there is none of that name.
    std::optional<Act> read(const std::string& name, ConstImage image) const;

private:
    static constexpr std::uint32_t most_acts = 1 << 22;

    void add_write(const Element& element, std::uint64_t entry, Act act, ConstImage image);
    void read_into(Act& act, const Selection& variable, ConstImage image) const;

    const PlacedDesign& design_;
    const DesignProbe& probe_;
    std::map<std::string, History> histories_;
    std::uint32_t count_ = 0;
    std::uint64_t text_bytes_ = 0;
    std::vector<History*> unread_; ///< Whose last act still lacks its text.
};

} // namespace replay::explain
