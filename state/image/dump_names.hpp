// Finds a design's signals among the variables of a value change dump, for a stimulus and for a comparison alike.
#pragma once

#include "state/image/signals.hpp"
#include "support/text/vcd_reader.hpp"

namespace replay {

/// Says that a scope of the dump shows a module instance of the design. Both are dotted paths, and may be empty.
struct ScopeMap {
    std::string dumped;
    std::string instance;
};

/// What one variable of the dump is in the design.
struct DumpedVariable {
    const VcdVariable* variable = nullptr;
    std::string path;             ///< Below the top module.
    std::optional<SignalRef> ref; ///< Nothing if the design has no such name.
    /// The position of its least significant bit in that signal. Nothing if it does not fit there.
    std::optional<std::uint32_t> offset;
    /// Whether it may stand for all of the signal, in another width too: no index or member selects within that.
    bool names_whole = false;
};

/// The variables within the scopes, each under the innermost that has it.
std::vector<DumpedVariable> place_variables(std::span<const Element> signals, const VcdReader& vcd,
                                            std::vector<ScopeMap> scopes);

/// The scope that shows the top module: the one with the most of the signals that `is_needed` marks, if any, and then
/// with the most of all signals. Of nested equals it is the innermost, since a testbench's variables often have the
/// names of the ports.
struct TopScope {
    std::optional<std::string> scope; ///< Nothing if none has any signal.
    std::optional<std::string> rival; ///< An equal that shows other wires, so that the user must choose.
};
TopScope find_top_scope(std::span<const Element> signals, const VcdReader& vcd,
                        const std::vector<bool>& is_needed = {});

/// Throws Error, which offers the nearest, unless the dump has the scope.
void require_scope(const VcdReader& vcd, const std::string& scope);

/// What is left of a dotted path below `outer`, if it is within that.
std::optional<std::string_view> path_below(std::string_view path, std::string_view outer);

} // namespace replay
