#pragma once

#include "models/rtl/design_probe.hpp"
#include "runtime/model/explainer.hpp"

namespace replay {

/// Both arguments must outlive it.
std::unique_ptr<Explainer> make_design_explainer(const PlacedDesign& design, const DesignProbe& probe);

} // namespace replay
