#pragma once

#include "design/netlist/builder.hpp"
#include "frontend/verilog/notes.hpp"
#include "frontend/verilog/wiring.hpp"
#include "support/error.hpp"

#include <deque>
#include <set>

namespace replay {

/// What the parts of an import share. It turns RTLIL signals into nets on demand, so that logic which nothing names or
/// uses never reaches the netlist, and neither do the temporaries that Yosys takes for registers.
class Importer {
public:
    Importer(const rtlil::Module& module, const Notes& notes, const Placement& placement, Netlist& netlist,
             const Warn& warn);

    const rtlil::Module& module;
    const Notes& notes;
    const Placement& placement;
    Netlist& netlist;
    Builder logic;
    Wiring wiring;

    /// Gives the net for the output of a cell that holds state.
    std::function<NetId(const rtlil::Cell&)> import_state;

    NetId net(rtlil::SigView bits);
    NetId net(rtlil::Bit bit) { return net(std::span(&bit, 1)); }
    /// The same value as net(), from one-bit multiplexers. Bits of an enable that always agree then give the same net.
    NetId enable(rtlil::Bit bit);
    /// Runs of bits that share an enable, as that enable and the run's width.
    std::vector<std::pair<NetId, std::uint32_t>> enable_runs(rtlil::SigView bits);
    /// One bit: whether anything drives this bit now.
    NetId is_driven(rtlil::Bit bit, int depth = 0);

    /// Bits that stand for a net, for use as a driver.
    rtlil::Bit add_source(NetId value);
    /// Replaces whatever drives these bits.
    void drive(rtlil::SigView target, NetId value);

    /// Work that must not start inside net(), as it may lead back to the net that is being built.
    void later(std::function<void()> work) { pending_.push_back(std::move(work)); }
    void run_pending();

    std::string qualified(std::string_view name) const { return join_path(placement.path, name); }
    /// A register that the source does not declare, which starts at 0.
    std::uint32_t hidden_register(const std::string& name, std::uint32_t width);
    /// A variable that slang's tree did not show counts as a temporary.
    const VariableNote& note(const std::string& name) const;
    Place place(const rtlil::Cell& cell) const;
    Origin origin(std::uint32_t scope, const Place& place);
    Origin origin(const VariableNote& variable) { return origin(variable.scope, variable.place); }
    /// Stamps what is built from now on. `scope` is an index into Notes::scopes.
    void move_to(std::uint32_t scope, const Place& place);
    /// A `case` is one cell, with the line of its last arm. The comparison that picks an arm has that arm's.
    void move_to_arm(const rtlil::Cell& choice, rtlil::Bit select);
    /// Each distinct warning is given once.
    void warn(const Place& place, const std::string& text);

private:
    struct Run {
        NetId net{};
        std::size_t width = 0;
    };

    Run first_run(rtlil::SigView resolved, rtlil::Bit unresolved);
    NetId source_net(std::uint32_t index, const rtlil::Wire* named);
    NetId build_cell(const rtlil::Cell& cell, std::uint32_t scope);
    NetId bus_bit(rtlil::Bit bit);

    const Warn& warn_;
    std::set<std::string> warned_;
    std::map<std::string, std::uint32_t> files_;
    std::map<std::string, std::uint32_t> hidden_names_;
    std::vector<std::uint32_t> scopes_; ///< For each of Notes::scopes, its index in the netlist.
    std::uint32_t scope_ = 0;
    Place place_;

    std::unordered_map<std::uint32_t, NetId> source_nets_;
    std::set<std::uint32_t> building_;
    std::unordered_map<rtlil::Bit, NetId> enables_;
    std::unordered_map<rtlil::Bit, NetId> buses_;
    std::deque<std::function<void()>> pending_;
    int enable_depth_ = 0;
};

/// The value of a cell that holds no state. Throws Error for a type that it does not know.
NetId lower_cell(Importer& importer, const rtlil::Cell& cell);

/// Constant bits as a value, with 0 for x and z.
Bits constant_bits(rtlil::SigView bits);

} // namespace replay
