#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace replay {

struct ProcessResult {
    int status = 0;     ///< The exit status, or 128 plus the signal that ended it.
    std::string output; ///< Standard output and standard error together.
};

/// Runs a program to its end, with no shell and no input, in `folder` if one is given. Throws Error if it cannot start.
ProcessResult run_process(const std::vector<std::string>& arguments, const std::filesystem::path& folder = {});

/// Where PATH has this program. A name with a slash is taken as a path.
std::optional<std::filesystem::path> find_program(const std::string& name);

} // namespace replay
