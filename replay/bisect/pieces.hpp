#pragma once

#include "state/image/signals.hpp"

#include <map>

namespace replay {

/// How each vector or memory among `wholes` is indexed by the names of its pieces. Synthesis flattens what the source
/// has packed, so that style comes first, unless only the other fits every piece.
std::map<const Element*, IndexStyle> piece_styles(std::span<const Element> pieces, std::span<const Element> wholes);

} // namespace replay
