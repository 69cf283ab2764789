// A signal that is marked `verilator public` is a member of its module's class, which a harness reaches as
// `top->cpu->alu->carry`. The modules round it have classes too.
#pragma once

#include "hosts/harness/variables.hpp"
#include "hosts/verilator/command_line.hpp"

namespace replay::verilator {

struct PublicModules {
    /// By the name of each header.
    std::map<std::string, std::string> headers;
    std::string definitions; ///< For the model's source.
    std::string top_class;   ///< Empty if no module is public.
};

/// `files` are the netlist's, as they can be opened.
PublicModules write_public_modules(const Job& job, const Netlist& netlist, std::span<const std::string> files,
                                   const SignalTable& table, std::span<const HarnessVariable> variables);

} // namespace replay::verilator
