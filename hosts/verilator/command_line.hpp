#pragma once

#include "frontend/verilog/frontend.hpp"

namespace replay::verilator {

/// What Verilator's command line asks for.
struct Job {
    enum class Goal : std::uint8_t { none, model, lint, dpi_header };
    Goal goal = Goal::none;
    /// If set, it is all that there is to do: "--version", "-V", "--help", or "--getenv" or "--get-supported" with its
    /// value.
    std::vector<std::string> question;

    Sources sources;
    std::vector<std::filesystem::path> library_files;
    std::vector<std::string> extensions; ///< Beside .v and .sv.
    std::vector<std::filesystem::path> control_files;
    std::vector<std::filesystem::path> lists;

    std::filesystem::path folder = "obj_dir";
    std::string prefix; ///< Empty for the default.
    std::string executable;
    std::vector<std::filesystem::path> cpp_files;
    std::vector<std::string> compiler_flags;
    std::vector<std::string> linker_flags; ///< With the objects and libraries.
    std::vector<std::string> make_flags;
    std::optional<int> make_jobs; ///< 0 for one a core.
    bool is_executable = false;
    bool has_main = false;
    bool builds = false;
    bool verilates = true;
    bool writes_dependencies = true;
    bool writes_phony_targets = false;

    bool has_timing = false;
    bool all_are_public = false;
    bool starts_at_zero = false;
    bool flushes = false;
    bool traces_vcd = false;
    bool traces_fst = false;
    bool traces_underscores = false;
    int trace_depth = 0;
    int trace_max_array = 32;
};

/// Reads the file lists too. Throws Error for a flag that is unknown, or asks for what replay cannot do.
Job read_command_line(const std::vector<std::string>& words);

} // namespace replay::verilator
