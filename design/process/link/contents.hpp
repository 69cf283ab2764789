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
        bool is_assigned = false; ///< By a statement or an initializer, as opposed to its type's default.
    };
    using Plane = std::vector<Word> Planes::*;

    explicit Contents(const Hierarchy& hierarchy) : hierarchy_(hierarchy), planes_(hierarchy.variables()) {}

    Planes& of(std::uint32_t variable);
    bool is_assigned(std::uint32_t variable) const { return planes_[variable] && planes_[variable]->is_assigned; }
    Term get(Terms& terms, const Span& bits, Plane plane = &Planes::value);
    /// The value must be a constant.
    void put(Terms& terms, const Span& bits, const Value& value);
    /// Nothing if the entry, a constant, is out of range.
    std::optional<Span> entry(Terms& terms, std::uint32_t variable, const Term& entry) const;

private:
    const Hierarchy& hierarchy_;
    std::vector<std::unique_ptr<Planes>> planes_;
};

} // namespace replay::process
