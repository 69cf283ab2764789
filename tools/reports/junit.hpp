// A run's results as JUnit XML, with a test case for each instance.
#pragma once

#include "replay/record/recorder.hpp"
#include "tools/reports/instance_output.hpp"

namespace replay {

/// Throws Error unless a report can be written there. It removes an earlier one, which would otherwise stand for a run
/// that is killed.
void make_room_for_junit(const std::filesystem::path& file, bool force);

/// The summary must list the instances. If `requires_scripts`, those that are unfinished fail a case of their own.
void write_junit(const std::filesystem::path& file, const Model& model, const RunSummary& summary,
                 bool requires_scripts, OutputSpool& output);

} // namespace replay
