#pragma once

#include "kernels/ir/needs.hpp"

#include <array>
#include <set>
#include <unordered_map>

namespace replay::kernels {

/// Whether nothing may move across it.
bool is_barrier(const Program& program, const Instruction& instruction);

/// Orders the instructions of one node of a Needs tree, and adds the guards of its children. Their instructions wait
/// until something needs them, and so does what only consumes their results, so that each guard opens seldom.
class Arranger {
public:
    struct Plan {
        Program& program;
        const Needs& needs;
        std::vector<std::uint8_t> tries = std::vector<std::uint8_t>(program.code.size()); ///< To place each one.
        std::vector<std::uint32_t> order;                                                 ///< The result.
    };
    Arranger(Plan& plan, std::uint32_t depth) : plan_(plan), program_(plan.program), depth_(depth) {}

    void arrange(std::span<const std::uint32_t> instructions);

private:
    /// All that waits for the guards on one flag. The arrays go by the flag's value.
    struct Group {
        std::array<std::vector<std::uint32_t>, 2> guarded;
        std::vector<std::uint32_t> after;
    };
    struct Waiting {
        Ref flag;
        std::optional<bool> guard; ///< The one that it stands in, if any.
    };

    std::optional<Waiting> waiting(Ref ref) const;
    void add_guarded(std::uint32_t index, std::span<const Condition> conditions);
    void add_own(std::uint32_t index);
    void flush(Ref flag);
    void write_guard(const Condition& condition, std::span<const std::uint32_t> guarded);
    void flush_all();
    void append(Instruction instruction);

    Plan& plan_;
    Program& program_;
    std::uint32_t depth_;
    std::map<Ref, Group> groups_;
    std::unordered_map<std::uint32_t, Waiting> waiting_;
};

} // namespace replay::kernels
