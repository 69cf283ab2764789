// The numbers and types that a model.toml may have.
#pragma once

#include "frontend/config/setting.hpp"
#include "models/kernel/description.hpp"

namespace replay::kernel_model {

bool is_identifier(std::string_view text);

/// Its text in lower case.
std::string keyword_of(const Setting& value);

/// A type's number, and how many make one element: 4 for "float4", and otherwise 1.
std::pair<Element, std::uint64_t> type_of(const Setting& type);

/// Named numbers, and sums and products of them.
class Parameters {
public:
    /// Their values may name each other.
    void add(const Setting& parameter);
    bool has(std::string_view name) const;

    /// A whole or a real number. `others` are more names to suggest, if it has one that is unknown.
    Argument number(const Setting& value, std::span<const std::string_view> others = {}) const;
    std::uint64_t count(const Setting& value, std::uint64_t least, std::uint64_t most) const;

private:
    class Parser;
    std::vector<const Setting*> all_;
};

} // namespace replay::kernel_model
