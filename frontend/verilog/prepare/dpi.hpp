// The design's side of DPI. docs/internals/host-code.md has the messages.
#pragma once

#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {

/// The function that stands for an import, and is called like any other. It takes each open array by reference, and
/// `open_arrays` has the types of those.
std::uint32_t import_function(ModuleTranslator& module, const ast::SubroutineSymbol& import,
                              std::span<const ast::Type* const> open_arrays);

/// Once all modules have been translated: lists the exports, and if host code can call them, gives `root` the function
/// that does so. Under a harness, it also gives that module the pins that the design needs.
void add_host_processes(ModuleTranslator& root);

} // namespace replay
