#pragma once

#include "hosts/program/stand_in/link.hpp"

#include <list>
#include <span>
#include <unordered_set>

namespace replay::program {

/// Asks `replay` which bytes one kernel's launches can load, and keeps the answers. See launch_loads.hpp.
class Followed {
public:
    Followed(std::string name, std::uint64_t code) : name_(std::move(name)), code_(code) {}

    /// False only if it is certain that this launch loads none of these bytes.
    bool may_load(Link& link, std::string_view arguments, Grid blocks, std::span<const std::uint32_t> offsets);

private:
    struct Answer {
        std::string bytes;
        std::vector<Parameter> pieces;
        bool uses_blocks = false;
        std::vector<bool> is_loaded;
        std::unordered_set<std::uint64_t> launches; ///< The key_of() each that it was given for.

        std::uint64_t key_of(std::string_view arguments, Grid blocks) const;
    };
    /// Null if there is none.
    const Answer* answer_for(Link& link, std::string_view arguments, Grid blocks);

    std::string name_;
    std::uint64_t code_;
    bool has_failed_ = false;
    std::list<Answer> answers_; ///< The latest first.
};

/// For each of so many bytes, whether one of the ranges holds it.
std::vector<bool> bytes_within(std::span<const Parameter> ranges, std::size_t size);

} // namespace replay::program
