// How a command declares itself. Only main.cpp sees the argument parser, whose header is slow to compile.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace replay {

enum class Exit : std::uint8_t {
    success = 0,
    found = 1,   ///< A divergence, no match, or a failure of the design.
    stopped = 2, ///< Anything that stopped the tool.
    // With `bisect --git`, as `git bisect run` reads them. The second takes the place of `stopped`.
    skip_revision = 125,
    abort_search = 128,
};

struct Option {
    std::string name;  ///< "--cycles", "-o,--output", or with no dash a positional argument.
    std::string value; ///< What help calls its value; empty for a flag.
    std::string help;
    bool required = false;
    bool repeats = false;
    bool is_left_out = false; ///< The command does not take it, but shares code that asks for it.
};

/// What the user gave, by the first name of each option.
class Arguments {
public:
    explicit Arguments(std::map<std::string, std::vector<std::string>> values) : values_(std::move(values)) {}

    const std::vector<std::string>& all(const std::string& name) const { return values_.at(name); }
    bool has(const std::string& name) const { return !all(name).empty(); }
    /// Whether the command has such an option at all. The other calls throw if it has not.
    bool takes(const std::string& name) const { return values_.contains(name); }
    void set(const std::string& name, std::vector<std::string> values) { values_[name] = std::move(values); }
    std::string text(const std::string& name, const std::string& otherwise = {}) const;
    /// Throws Error unless the value is a whole number in the range.
    std::optional<std::uint64_t> number(const std::string& name, std::uint64_t least = 0,
                                        std::uint64_t most = UINT64_MAX - 1) const;
    /// Throws Error unless the value is a size in bytes.
    std::optional<std::uint64_t> size(const std::string& name) const;

private:
    std::map<std::string, std::vector<std::string>> values_;
};

struct Command {
    std::string name;
    std::string summary;
    std::string examples;
    std::vector<Option> options;
    Exit (*run)(const Arguments&) = nullptr;
};

Command backends_command();
Command bisect_command();
Command compile_command();
Command fork_command();
Command find_command();
Command info_command();
Command log_command();
Command merge_command();
Command prune_command();
Command repair_command();
Command resume_command();
Command run_command();
Command show_command();
Command verify_command();
Command vpi_command();
Command wave_command();

/// Adds `record`. If the command line is about a GPU program, it puts that command's form for programs in the place of
/// the usual one, and takes the words after `--` off the command line and returns them.
std::vector<std::string> adapt_to_programs(std::vector<Command>& commands, int& argc, char** argv);

} // namespace replay
