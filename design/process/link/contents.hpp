#pragma once

#include "design/process/link/hierarchy.hpp"

namespace replay::process {

/// The values of variables at time zero. A memory's bits are counted as in an image (entry_stride), from entry 0.
class Contents {
public:
    /// Each may be shorter than its variable, and the rest is 0.
    struct Planes {
        std::vector<Word> value;
        std::vector<Word> defined;
        std::vector<Word> floating;
    };
    using Plane = std::vector<Word> Planes::*;

    explicit Contents(const Hierarchy& hierarchy) : hierarchy_(hierarchy), held_(hierarchy.variables()) {}

    /// If set, it hears of each variable before its contents are read or written.
    std::function<void(std::uint32_t variable)> before_use;

    void note_assigned(std::uint32_t variable) { made(variable).is_assigned = true; }
    /// By a statement or an initializer, as opposed to its type's default.
    bool is_assigned(std::uint32_t variable) const { return held_[variable] && held_[variable]->is_assigned; }
    /// Gives up those of a memory.
    void move_into(Memory& memory, std::uint32_t variable);
    Term get(Terms& terms, const Span& whole, Plane plane = &Planes::value);
    /// The value must be a constant.
    void put(Terms& terms, const Span& bits, const Value& value);
    /// Sets a large memory to zeros. Returns false, and does nothing, for anything else.
    bool clear(std::uint32_t variable);
    /// Nothing if the entry, a constant, is out of range.
    std::optional<Span> entry(Terms& terms, std::uint32_t variable, const Term& entry) const;

private:
    /// A large memory is cut into pages, of which only those that are written exist. Anything else is all in page 0.
    struct Held {
        std::uint64_t page_bits = UINT64_MAX;
        std::map<std::uint64_t, Planes> pages;
        bool is_cleared = false; ///< As in a Memory.
        bool is_assigned = false;
    };
    Held& of(std::uint32_t variable);
    Held& made(std::uint32_t variable);

    const Hierarchy& hierarchy_;
    std::vector<std::unique_ptr<Held>> held_;
};

} // namespace replay::process
