#pragma once

#include "hosts/program/session.hpp"
#include "replay/observer.hpp"

namespace replay::program {

struct RecordOptions {
    std::vector<std::string> command;
    std::optional<std::uint64_t> every;  ///< On a resume, that of the recording by default.
    std::optional<std::uint64_t> probed; ///< See Plan::probed.
    bool driver_addresses = false;
    Structs structs = Structs::prove;
};

/// Both return the program's exit status. Once the observer wants to stop, they commit a checkpoint and send the
/// program a SIGTERM.
int record(File draft, const RecordOptions& options, Observer& observer);
/// `file` must be open to write. It throws Error, and leaves the file as it was, if the program does not do as it did.
int resume(File file, const RecordOptions& options, Observer& observer);

} // namespace replay::program
