#pragma once

#include "design/process/link/hierarchy.hpp"

namespace replay::process {

/// Sets an emit's format and fields from a message of an instance, and returns its payload, which may be none.
Term set_text(Emit& emit, const Hierarchy& hierarchy, std::uint32_t instance, const Message& message,
              std::span<const Term> values, Terms& terms);

/// The scope of a message, below the top module.
std::string scope_of(const Hierarchy& hierarchy, std::uint32_t instance, const Message& message);
/// With the top module's name,
std::string full_scope_of(const Hierarchy& hierarchy, std::uint32_t instance, const Message& message);
/// and as %m prints it.
Bits printed_scope_of(const Hierarchy& hierarchy, std::uint32_t instance, const Message& message);

} // namespace replay::process
