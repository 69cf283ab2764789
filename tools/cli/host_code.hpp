#pragma once

#include "hosts/dpi/dpi_library.hpp"
#include "replay/run/run.hpp"
#include "tools/cli/command.hpp"

namespace replay {

std::vector<Option> with_dpi_options(std::vector<Option> others);

/// Adds to --dpi the DPI code among the sources, and that which their file lists name.
Arguments with_dpi_files(Arguments arguments, std::span<const std::filesystem::path> listed);
/// For a `resume` that is suggested: those files and their flags, each after a space.
std::string dpi_words(const Arguments& arguments);

/// Null for a model that needs none, and for a recording that goes on from its log. Throws Error if the model needs a
/// testbench that is a program of its own.
std::unique_ptr<HostCode> load_host_code(const Arguments& arguments, const Model& model, const Run* resumed);

/// The cycle at which a run must stop, as its log of such a testbench ends there. Otherwise `never`.
Cycle end_of_stimulus(const Run& run);

} // namespace replay
