#pragma once

#include "design/netlist/netlist.hpp"
#include "state/file/file_log.hpp"

namespace replay::interp {

using replay::FetchFile;

/// The files that a design may read: those of its Invocation, those that the run has logged since, and new ones.
class StoredFiles {
public:
    explicit StoredFiles(const Netlist& netlist) : netlist_(netlist) {}

    LiveInput live;
    FetchFile fetch;
    std::uint64_t instance = 0; ///< That asks. Its test may have files of its own.

    /// Nothing if there is no such file. `pc` is the instruction that asks.
    std::optional<std::string_view> contents(const std::string& name, std::uint32_t pc);

private:
    const Netlist& netlist_;
    FileContents logged_;
    const Log<LiveEntry>* ring_ = nullptr; ///< From which those come,
    std::uint64_t entries_ = 0;            ///< and how much of it has been read.
};

} // namespace replay::interp
