#pragma once

#include "runtime/model/model.hpp"
#include "state/file/catalog.hpp"

namespace replay {

/// Reads "NAME[BIT]@CYCLE", or "NAME[ADDRESS][BIT]@CYCLE" for a memory. A one-bit value needs no [BIT].
Injection parse_injection(const Model& model, std::string_view text);

/// As parse_injection() reads it.
std::string describe(const Injection& injection, const Layout& layout);

bool fits(const Injection& injection, const Layout& layout);

/// The first cycle after `cycle` that has an injection, or `never`.
Cycle next_injection(std::span<const Injection> injections, Cycle cycle);

/// Applies the injections of the image's own cycle, if it still runs. Call it once, on arriving at that cycle.
/// Returns whether settling undid a flip at once.
bool inject(const Model& model, std::span<const Injection> injections, Image image);

} // namespace replay
