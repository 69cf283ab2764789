#pragma once

#include "design/netlist/netlist.hpp"
#include "state/file/catalog.hpp"

#include <functional>

namespace replay::interp {

/// Reads a file that the run has not stored yet, and stores it. `source` is the source file that names it. The result
/// lasts as long as the run. Only an engine that records has one: re-execution touches no file.
using FetchFile = std::function<std::optional<std::string_view>(const std::string& name, const std::string& source)>;

/// The files that a design may read: those of its Invocation, those that the run has logged since, and new ones.
class StoredFiles {
public:
    explicit StoredFiles(const Netlist& netlist) : netlist_(netlist) {}

    LiveInput live;
    FetchFile fetch;

    /// Nothing if there is no such file. `pc` is the instruction that asks.
    std::optional<std::string_view> contents(const std::string& name, std::uint32_t pc);

private:
    const Netlist& netlist_;
};

} // namespace replay::interp
