#pragma once

#include "replay/observer.hpp"
#include "runtime/model/model.hpp"
#include "state/file/catalog.hpp"

namespace replay {

/// Reads "NAME[BIT]@CYCLE", or "NAME[ADDRESS][BIT]@CYCLE" for a memory. A one-bit value needs no [BIT], and CYCLE may
/// be a time.
Injection parse_injection(const Model& model, std::string_view text, Observer& observer);

/// As parse_injection() reads it.
std::string describe(const Injection& injection, const Layout& layout);

bool fits(const Injection& injection, const Layout& layout);

} // namespace replay
