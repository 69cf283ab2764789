// The one boundary behind which Verilog and slang stay.
#pragma once

#include "design/process/link/linked.hpp"

#include <filesystem>
#include <functional>
#include <map>

namespace replay {

struct VpiHierarchy;

/// Hears of each file that a compilation reads. It may throw.
using OnRead = std::function<void(const std::filesystem::path&)>;

/// HDL to read. Relative paths start from the current folder.
struct Sources {
    std::string top;
    std::vector<std::filesystem::path> files;
    std::vector<std::filesystem::path> file_lists;
    std::vector<std::filesystem::path> include_dirs;
    std::vector<std::filesystem::path> library_dirs;
    std::map<std::string, std::string> defines;
    std::map<std::string, std::string> parameters; ///< Of the top module, each a Verilog constant expression.
    std::filesystem::path data_dir;                ///< Searched first for $readmem files, if set.
    std::map<std::string, std::string> texts;      ///< More source files, held in memory, by name.
    HostSetup host;
    OnRead on_read;                          ///< It may be empty.
    std::shared_ptr<VpiHierarchy> hierarchy; ///< If set, the compilation fills it.
};

/// Defining it leaves out assertions, and the checks of `unique` and `priority`. As a macro, every interface has it.
inline constexpr const char* no_assert_macro = "REPLAY_NO_ASSERT";
/// The same for all delays.
inline constexpr const char* no_timing_macro = "REPLAY_NO_TIMING";

/// By its name. Among the sources, a compilation only tells OnRead of such a file.
bool is_c_source(const std::filesystem::path& path);

using process::Direction;
using process::Port;

/// Where an imported module goes.
struct Placement {
    std::string path;       ///< Its instance path, which prefixes every name; empty for the user's design.
    NetId cycle_clock{};    ///< The first clock. Combinational cover statements count at its rising edge.
    bool has_clocks = true; ///< Whether the netlist's clocks are ones that the user has asked for.
    /// Gets the clocks that the module generates. If it is null, the module may have no delays and no processes.
    std::vector<process::OwnClock>* own_clocks = nullptr;
};

/// Takes a warning for the user: one line, with no prefix.
using Warn = std::function<void(const std::string&)>;

/// Elaborates `sources` and adds the result to an unfinished netlist, whose tick may become finer. Text goes to the
/// ring named "display". Returns the top module's ports. Throws Error with file, line and a way forward.
std::vector<Port> import_module(const Sources& sources, const Placement& placement, Netlist& netlist, const Warn& warn);

} // namespace replay
