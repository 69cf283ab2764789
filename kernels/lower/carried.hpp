#pragma once

#include "kernels/lower/value.hpp"

namespace replay::kernels {

/// Temporary variables that carry a value round a loop or from cycle to cycle.
class Carried {
public:
    Carried(Assembler& as, const Value& first) : width_(first.width()) {
        for (std::size_t i = 0; i < words_for(width_); ++i)
            variables_.push_back(as.add_variable({.flag = width_ == 1, .possible = low_mask(width_ - i * word_bits)}));
        set(as, first);
    }

    Value get(Assembler& as) const {
        std::vector<Ref> parts;
        parts.reserve(variables_.size());
        for (const std::uint32_t variable : variables_) parts.push_back(as.get(variable));
        return {parts, width_};
    }

    void set(Assembler& as, const Value& value) const {
        const std::vector<Ref> parts = to_natural(as, value);
        for (std::size_t i = 0; i < parts.size(); ++i) as.set(variables_[i], parts[i]);
    }

private:
    std::uint32_t width_;
    std::vector<std::uint32_t> variables_;
};

} // namespace replay::kernels
