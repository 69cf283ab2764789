// From a netlist and what the user has given to the model that a run starts from.
#pragma once

#include "frontend/verilog/frontend.hpp"
#include "replay/replay.hpp"
#include "replay/run/run.hpp"
#include "support/file_access.hpp"
#include <set>

namespace replay {

struct Start {
    Design::Arguments given;
    /// Of a run that the new one repeats or continues. It stands in for whatever is not given or on the disk.
    std::shared_ptr<const Invocation> earlier;
    std::set<std::string> written; ///< By that run. The disk no longer has what it read of those.
    HostSetup host;                ///< For HDL files, as is the next.
    std::shared_ptr<VpiHierarchy> hierarchy;

    bool is_empty() const { return given.plusargs.empty() && given.loads.empty() && given.table.empty(); }
};

/// With nothing given.
Start start_like(const Run& run);

/// `on_read` hears of loads and tables.
std::shared_ptr<const Model> start_model(Netlist netlist, FileAccess access, const Start& start, const Warn& warn,
                                         const OnRead& on_read);

// As Design::load(), Design::compile() and Design::with().
Design load_for(const Start& start, const std::filesystem::path& file, Observer& observer, const OnRead& on_read);
Design compile_for(const Start& start, const Design::Hdl& hdl, Observer& observer, const OnRead& on_read);
Design restart_for(const Start& start, const Design& design, Observer& observer, const OnRead& on_read = {});

} // namespace replay
