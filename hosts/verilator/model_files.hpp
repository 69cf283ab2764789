#pragma once

#include "hosts/verilator/command_line.hpp"

namespace replay::verilator {

/// By name, in the order in which to write them.
using Files = std::vector<std::pair<std::string, std::string>>;

/// The C++ of a model, with the names that Verilator gives it. `files` are the netlist's, as the command line has them.
Files write_model(const Job& job, const Netlist& netlist, std::span<const std::string> files);
std::string write_dpi_header(const Job& job, const Netlist& netlist);

/// `root` is what $VERILATOR_ROOT names.
Files write_makefiles(const Job& job, const std::filesystem::path& root);
/// As a makefile must spell it in a rule.
std::string make_word(const std::filesystem::path& path);

} // namespace replay::verilator
