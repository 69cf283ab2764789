#pragma once

#include "models/rtl/design_probe.hpp"
#include "runtime/model/explainer.hpp"

namespace replay {

struct Explained {
    const PlacedDesign& design;
    const DesignProbe& probe;
};

} // namespace replay
