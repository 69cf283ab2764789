#include "frontend/verilog/frontend.hpp"

#include "design/netlist/append.hpp"
#include "design/netlist/builder.hpp"
#include "frontend/verilog/exchange.hpp"
#include "support/files.hpp"
#include "support/installation.hpp"
#include "support/process.hpp"
#include "support/setup_error.hpp"

#include <algorithm>

namespace replay {
namespace {

PrepareReply prepare(const PrepareRequest& request) {
    const auto program = helper_program("replay-prepare");
    if (!exists(program)) throw SetupError("compiling Verilog needs {}, which is missing", program.string());
    const TemporaryFolder folder;
    write_request(folder.path(), request);
    ProcessResult result = run_process({program.string(), folder.path().string()});
    result.output.erase(result.output.find_last_not_of(" \n") + 1);
    if (result.status == 2) throw Error("{}", result.output);
    if (result.status != 0)
        throw Error("replay-prepare ended with status {}, which can mean that memory ran out: {}", result.status,
                    result.output);
    return read_reply(folder.path());
}

} // namespace

std::vector<Port> import_module(const Sources& sources, const Placement& placement, Netlist& netlist,
                                const Warn& warn) {
    PrepareReply reply = prepare({sources, placement.path, netlist.tick_femtoseconds});
    if (sources.on_read) std::ranges::for_each(reply.files_read, sources.on_read);
    std::ranges::for_each(reply.warnings, warn);

    const auto first_signal = static_cast<std::uint32_t>(netlist.signals.size());
    const auto moved = [first = netlist.cells.size()](NetId net) { return static_cast<NetId>(first + index_of(net)); };
    std::ranges::move(reply.design.netlist.invocation.reads, std::back_inserter(netlist.invocation.reads));
    append_netlist(netlist, std::move(reply.design.netlist));
    Builder(netlist).drive(moved(reply.design.cycle_clock), placement.cycle_clock);
    for (Port& port : reply.design.ports) {
        port.signal += first_signal;
        port.outside = moved(port.outside);
        port.outside_enable = moved(port.outside_enable);
    }
    return std::move(reply.design.ports);
}

} // namespace replay
