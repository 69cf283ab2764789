// Which instances each virtual interface may stand for.
//
// An access through one becomes a choice among them, and each that it may write has one more writer. So the fewer, the
// better. Whatever may pass a value to each other, by an assignment or as an argument, is put in one group,
// without regard to order or direction. A group may stand for all the instances that are named in it.
#pragma once

#include "frontend/verilog/prepare/parsed_design.hpp"

#include <map>
#include <set>
#include <unordered_map>

namespace replay {

class InterfaceTargets {
public:
    explicit InterfaceTargets(const ast::RootSymbol& root);

    /// The value of a virtual interface that stands for it. 0, which is null, if nothing names it so.
    std::uint32_t number_of(const ast::InstanceSymbol& instance) const;
    std::vector<const ast::InstanceSymbol*> of(const ast::Expression& handle) const;

private:
    struct Grouper;

    std::uint32_t root_of(std::uint32_t group) const;

    std::vector<std::uint32_t> parents_;
    std::unordered_map<const ast::Expression*, std::uint32_t> groups_;
    std::vector<const ast::InstanceSymbol*> instances_;
    std::unordered_map<const ast::InstanceSymbol*, std::uint32_t> numbers_;
    std::map<std::uint32_t, std::set<std::uint32_t>> named_; ///< From the root of a group to numbers.
};

} // namespace replay
