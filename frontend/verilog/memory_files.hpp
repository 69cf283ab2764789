// The memory files of initial blocks that are compiled. The cached netlist leaves out those that only fill a memory,
// so that other firmware compiles nothing.
#pragma once

#include "design/process/link/linked.hpp"

#include <array>

namespace replay {

/// Where a file that a statement in the source `from` names is looked for, in order.
inline std::array<std::filesystem::path, 3> places_of_memory_file(const std::string& name,
                                                                  const std::filesystem::path& from,
                                                                  const std::filesystem::path& data_dir) {
    return {data_dir / name, name, from.parent_path() / name};
}

struct PrepareReply;

/// Does the design's `late_loads`, and adds their warnings and files to the reply's. Throws Error.
void load_memory_files(PrepareReply& reply, const std::filesystem::path& data_dir);

} // namespace replay
