// Design and run files are passed on to other people, so they must not show where on a disk their sources lay.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace replay {

/// The path from the current folder, if it was given that way or lies below that folder. Otherwise just the file's
/// name.
std::string stored_path(const std::string& path);

/// The same, but a name keeps as many of its folders as it takes to tell it from the others.
std::vector<std::string> stored_paths(std::span<const std::string> paths);

/// A command line in which each absolute path is cut to its last part.
std::string without_folders(std::string_view words);

} // namespace replay
