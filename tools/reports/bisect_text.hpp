#pragma once

#include "replay/bisect/report.hpp"

namespace replay {

/// All of a report, as `bisect` prints it.
std::string report_text(const BisectReport& report);

/// Its last paragraph, on what was compared. Each line starts with a label and a colon.
std::string scope_text(const BisectReport& report);
std::string obstacle_text(const Obstacle& obstacle);

// Some of its sentences, with no line end.
std::string cause_text(const Cause& cause);
std::string launch_text(const LaunchCause& cause);
std::string compared_text(const BisectReport& report);
std::string guarantee_text(const BisectReport& report);

/// The command that makes a trail, for the machine that recorded the run.
std::string trail_command(const Obstacle& obstacle);

} // namespace replay
