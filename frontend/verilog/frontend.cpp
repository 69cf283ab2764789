#include "frontend/verilog/frontend.hpp"

#include "design/netlist/append.hpp"
#include "design/netlist/builder.hpp"
#include "frontend/verilog/exchange.hpp"
#include "frontend/verilog/memory_files.hpp"
#include "support/files.hpp"
#include "support/installation.hpp"
#include "support/process.hpp"
#include "support/setup_error.hpp"

#include "design/passes/limits.hpp"
#include <algorithm>
#include <numeric>

namespace replay {
namespace {

/// A cached reply may have been made in another folder.
void rename_included_files(PrepareReply& reply) {
    std::map<std::string, std::string> renamed;
    for (const auto& [name, path] : reply.included) {
        std::error_code gone;
        const std::string now = std::filesystem::proximate(path, gone);
        if (!gone && now != name) renamed.emplace(name, now);
    }
    const auto rename = [&](std::string& name) {
        if (const auto found = renamed.find(name); found != renamed.end()) name = found->second;
    };
    std::ranges::for_each(reply.design.netlist.files, rename);
    for (Invocation::Read& read : reply.design.netlist.invocation.reads) rename(read.source);
    for (std::string& line : reply.warnings) {
        for (std::size_t at = 0; at < line.size(); at = std::min(line.find(' ', at), line.size()) + 1) {
            const auto found = renamed.find(line.substr(at, line.find(':', at) - at));
            if (found == renamed.end()) continue;
            line.replace(at, found->first.size(), found->second);
            at += found->second.size();
        }
    }
}

PrepareReply prepare(const PrepareRequest& request) {
    const auto program = helper_program("replay-prepare");
    if (!exists(program)) throw SetupError("compiling Verilog needs {}, which is missing", program.string());
    const TemporaryFolder folder;
    write_file(folder.path() / request_file, encode_request(request));
    ProcessResult result = run_process({program.string(), folder.path().string()});
    result.output.erase(result.output.find_last_not_of(" \n") + 1);
    if (result.status == 2) throw Error("{}", result.output);
    if (result.status != 0)
        throw Error("replay-prepare ended with status {}, which can mean that memory ran out: {}", result.status,
                    result.output);
    PrepareReply reply = decode_reply(read_file(folder.path() / reply_file));
    rename_included_files(reply);
    load_memory_files(reply, request.sources.data_dir);
    return reply;
}

} // namespace

std::vector<Port> import_module(const Sources& sources, const Placement& placement, Netlist& netlist,
                                const Warn& warn) {
    std::uint64_t grid = 0;
    for (const Clock& clock : netlist.clocks) grid = std::gcd(grid, std::gcd(clock.half_period, clock.phase));
    PrepareReply reply = prepare({sources, placement.path, netlist.tick_femtoseconds,
                                  placement.has_clocks ? grid * netlist.tick_femtoseconds : 0});
    if (placement.own_clocks == nullptr && (reply.design.netlist.processes || !reply.design.clocks.empty()))
        throw Error("the peripheral '{}' needs delays, waits or system tasks that only the design itself can have",
                    sources.top);
    const std::uint64_t finer = netlist.tick_femtoseconds / reply.design.netlist.tick_femtoseconds;
    netlist.tick_femtoseconds /= finer;
    for (Clock& clock : netlist.clocks) {
        if (std::max(clock.half_period, clock.phase) > max_clock_ticks / finer)
            throw Error("a clock is too slow for the design's precision of {} fs", netlist.tick_femtoseconds);
        clock = {clock.reg, clock.half_period * finer, clock.phase * finer};
    }
    if (sources.on_read) std::ranges::for_each(reply.files_read, sources.on_read);
    std::ranges::for_each(reply.warnings, warn);
    if (sources.hierarchy) *sources.hierarchy = std::move(reply.hierarchy);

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
    for (process::OwnClock& clock : reply.design.clocks) {
        clock.level = moved(clock.level);
        placement.own_clocks->push_back(clock);
    }
    if (netlist.top.empty() && placement.path.empty()) netlist.top = netlist.scopes[0].module;
    return std::move(reply.design.ports);
}

} // namespace replay
