#include "kernels/machine/host_lane.hpp"

#include "kernels/machine/host.hpp"

#define LANE_PLATFORM_BASE : public Platform
#define LANE_OVERRIDE override
#define LANE_EMIT emit_
#define LANE_ENTRY

#include "kernels/machine/lane.inc"
#include "kernels/machine/serve_lane.inc"
