#pragma once

#include "kernels/ir/program.hpp"

#include <functional>
#include <map>
#include <optional>

namespace replay::kernels {

/// A flag having a value.
struct Condition {
    Ref flag{};
    bool value = false;
    auto operator<=>(const Condition&) const = default;
};

/// When each instruction's value is needed. Conditions nest in a tree, and an instruction belongs to the innermost node
/// under which all its uses lie.
class Needs {
public:
    static constexpr std::uint32_t root = 0;
    struct Node {
        std::uint32_t parent = root;
        std::uint32_t depth = 0;
        Condition condition;
        std::uint32_t earliest = 0; ///< No instruction before this position belongs here.
    };

    /// How an instruction uses one of its arguments: whenever it is needed itself, unless something here says
    /// otherwise.
    struct Use {
        bool always = false;
        std::optional<Condition> only_if;
        std::uint32_t earliest = 0;
    };
    using Rule = std::function<Use(const Instruction& user, std::size_t position)>;

    Needs(const Program& program, const Rule& rule);

    const std::vector<Node>& nodes() const { return nodes_; }
    std::uint32_t node_of(std::uint32_t instruction) const { return node_of_[instruction]; }
    /// Moves the instructions of such nodes to their parents.
    void dissolve(const std::function<bool(std::uint32_t node)>& unwanted);

    /// The conditions of an instruction, the innermost first.
    std::vector<Condition> conditions_of(std::uint32_t instruction) const;

    /// The condition that a select, a store or an emit puts on this argument, if any.
    static std::optional<Condition> choice(const Instruction& user, std::size_t position);

private:
    std::uint32_t child(std::uint32_t parent, const Condition& condition, std::uint32_t earliest);
    std::uint32_t common(std::uint32_t a, std::uint32_t b) const;

    std::vector<Node> nodes_{Node{}};
    std::vector<std::uint32_t> node_of_;
    std::map<std::pair<std::uint32_t, Condition>, std::uint32_t> children_;
};

} // namespace replay::kernels
