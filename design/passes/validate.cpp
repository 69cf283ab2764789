#include "design/passes/validate.hpp"

#include "design/netlist/boundary.hpp"
#include "design/netlist/display.hpp"
#include "design/netlist/reserved_names.hpp"
#include "design/netlist/ring_text.hpp"
#include "design/passes/limits.hpp"
#include "state/image/sparse_memory.hpp"
#include "support/error.hpp"

#include "design/passes/validate_processes.hpp"
#include <algorithm>
#include <utility>

namespace replay {

namespace {

/// Parts are checked after those that they refer to, so a checked index can be followed. The limits hold
/// already, so products of sizes do not wrap.
class Validator {
public:
    explicit Validator(const Netlist& netlist) : n_(netlist) {}

    void run() {
        if (n_.tick_femtoseconds == 0 || n_.files.empty() || n_.scopes.empty() || n_.clocks.empty())
            throw Error("the netlist lacks its tick, files, scopes or clock");
        check_all("scope", n_.scopes);
        check_all("register", n_.registers);
        for (const Register& reg : n_.registers) driven_.emplace_back(reg.initial.width());
        check_all("input ring", n_.input_rings);
        for (; known_nets_ < n_.cells.size(); ++known_nets_)
            if (!valid(n_.cells[known_nets_])) throw Error("cell {} of the netlist is not valid", known_nets_);
        check_all("signal", n_.signals);
        check_all("flop", n_.flops);
        check_all("latch", n_.latches);
        check_all("memory", n_.memories);
        check_all("loop", n_.loops);
        check_all("cover point", n_.covers);
        check_all("clock", n_.clocks);
        check_all("input", n_.inputs);
        check_all("ring", n_.rings);
        check_all("emit", n_.emits);
        check_all("table", n_.tables);
        check_all("tally", n_.tallies);
        check_all("live link", n_.live_links);
        check_all("script", n_.script_waits);
        check_all("load", n_.invocation.loads);
        check_all("test", n_.invocation.tests);
        if (n_.boundary && !is_valid(*n_.boundary))
            throw Error("the netlist's description of its host code is not valid");
        if (const auto time = n_.processes ? n_.processes->time : std::nullopt;
            time && (index_of(*time) >= n_.cells.size() || n_.width(*time) != 64))
            throw Error("the time of the netlist's processes is not valid");
        check_order();
        check_formats();
        if (!n_.lines.empty() && n_.lines.rbegin()->first.first >= n_.files.size())
            throw Error("the netlist has a line of no file");
    }

private:
    template <typename Part>
    void check_all(std::string_view kind, const std::vector<Part>& parts) {
        for (std::size_t i = 0; i < parts.size(); ++i) {
            if (valid(parts[i])) continue;
            if constexpr (requires { parts[i].name; }) throw Error("{} '{:.200}' is not valid", kind, parts[i].name);
            throw Error("{} {} of the netlist is not valid", kind, i);
        }
    }

    template <typename Part>
    bool all_valid(const std::vector<Part>& parts) {
        return std::ranges::all_of(parts, [&](const Part& part) { return valid(part); });
    }

    static bool all_below(const std::vector<std::uint32_t>& indices, std::size_t limit) {
        return std::ranges::all_of(indices, [&](std::uint32_t index) { return index < limit; });
    }

    void check_order() const {
        const auto name = [&](std::uint32_t signal) { return std::string_view(n_.signals[signal].name); };
        if (!all_below(n_.outputs, n_.signals.size()) ||
            std::ranges::adjacent_find(n_.outputs, std::ranges::greater_equal{}, name) != n_.outputs.end())
            throw Error("the netlist's outputs are not signals in order");
        if (std::ranges::adjacent_find(n_.rings, std::ranges::greater_equal{}, &Ring::name) != n_.rings.end())
            throw Error("the netlist's rings are not in order");
    }

    void check_formats() const {
        for (const Emit& emit : n_.emits) {
            if (n_.rings[emit.ring].kind != RingKind::text || emit.is_verbatim) continue;
            if (const std::string fault = format_fault(emit); !fault.empty())
                throw Error("the message at {} {}", emit.origin.line == 0 ? "no line" : n_.source(emit.origin).text(),
                            fault);
        }
    }

    static bool is_width(std::uint64_t width) { return width > 0; }
    static bool numbers(const BitNumbering& numbering, std::uint32_t width) {
        return std::int64_t{numbering.lowest} + width - 1 <= INT32_MAX;
    }
    bool has_width(NetId net, std::uint64_t width) const { return valid(net) && n_.width(net) == width; }
    bool valid(NetId net) const { return index_of(net) < known_nets_; }
    bool valid(const Trigger& trigger) const { return has_width(trigger.net, 1); }
    bool valid(const ScriptWait& wait) const {
        return wait.reg < n_.registers.size() && n_.registers[wait.reg].initial.width() <= word_bits;
    }

    bool valid(const Origin& origin) const { return origin.scope < n_.scopes.size() && origin.file < n_.files.size(); }
    bool valid(const Signal& signal) const {
        return valid(signal.net) && numbers(signal.numbering, n_.width(signal.net)) && valid(signal.origin);
    }
    bool valid(const Scope& scope) const { return valid(scope.origin); }
    bool valid(const CoverPoint& cover) const { return valid(cover.origin); }
    static bool valid(const Ring& ring) { return ring.kind <= last_ring_kind; }

    /// Claims bits of a register for one driver.
    bool claim(const Target& target, std::uint32_t width) {
        if (target.reg >= driven_.size()) return false;
        Bits& driven = driven_[target.reg];
        if (std::uint64_t{target.offset} + width > driven.width() || !driven.slice(target.offset, width).is_zero())
            return false;
        driven.insert(target.offset, Bits::ones(width));
        return true;
    }

    bool claim_whole(std::uint32_t reg, std::uint32_t width) {
        return claim({reg, 0}, width) && driven_[reg].width() == width;
    }

    bool valid(const Register& reg) const {
        return is_width(reg.initial.width()) && reg.defined.width() == reg.initial.width() &&
               numbers(reg.numbering, reg.initial.width()) && valid(reg.origin);
    }

    bool valid(const InputRing& ring) const {
        if (is_stream(ring.name) && (!ring.preset.empty() || ring.width % word_bits != 0)) return false;
        if (ring.name == calls_stream && (!n_.processes || !n_.boundary)) return false;
        const auto fits = [&](const InputEntry& entry) { return entry.payload.width() == ring.width; };
        return is_width(ring.width) && std::ranges::all_of(ring.preset, fits) &&
               std::ranges::is_sorted(ring.preset, {}, &InputEntry::cycle);
    }

    bool valid(const Cell& cell) {
        if (!is_width(cell.width) || !valid(cell.origin) || !all_valid(cell.args)) return false;
        if (cell.op == Op::concat) {
            std::uint64_t total = 0;
            for (const NetId part : cell.args) total += n_.width(part);
            return total == cell.width;
        }
        switch (cell.args.size()) {
        case 0: return valid_source(cell);
        case 1: return valid_unary(cell, n_.width(cell.args[0]));
        case 2: return valid_binary(cell, n_.width(cell.args[0]), n_.width(cell.args[1]));
        case 3:
            return cell.op == Op::mux && has_width(cell.args[0], 1) && has_width(cell.args[1], cell.width) &&
                   has_width(cell.args[2], cell.width);
        default: return false;
        }
    }

    bool valid_source(const Cell& cell) const {
        if (cell.op == Op::constant)
            return cell.index < n_.constants.size() && n_.constants[cell.index].width() == cell.width;
        if (cell.op == Op::state)
            return cell.index < n_.registers.size() && n_.registers[cell.index].initial.width() == cell.width;
        return cell.op >= Op::cycle && cell.op <= Op::time && cell.width == 64;
    }

    bool valid_unary(const Cell& cell, std::uint32_t a) const {
        switch (cell.op) {
        case Op::read: return cell.index < n_.memories.size() && n_.memories[cell.index].width == cell.width;
        case Op::receive:
            if (cell.index >= n_.input_rings.size()) return false;
            if (!is_stream(n_.input_rings[cell.index].name))
                return a == 32 && n_.input_rings[cell.index].width + 1 == cell.width;
            return n_.input_rings[cell.index].name == inputs_stream && a == 64 &&
                   n_.cell(cell.args[0]).op == Op::state && n_.input_rings[cell.index].width == cell.width;
        case Op::slice: return std::uint64_t{cell.index} + cell.width <= a;
        case Op::sign_extend: return a < cell.width;
        case Op::bit_not: return a == cell.width;
        case Op::parity: return cell.width == 1;
        default: return false;
        }
    }

    static bool valid_binary(const Cell& cell, std::uint32_t a, std::uint32_t b) {
        if (cell.op >= Op::bit_and && cell.op <= Op::signed_remainder) return a == cell.width && b == cell.width;
        if (cell.op >= Op::shift_left && cell.op <= Op::signed_shift_right) return a == cell.width;
        return cell.op >= Op::equal && cell.op <= Op::signed_less && a == b && cell.width == 1;
    }

    bool valid(const Flop& flop) {
        const auto fits = [&](const AsyncLoad& load) {
            return has_width(load.active, 1) && has_width(load.value, n_.width(flop.data));
        };
        return valid(flop.trigger) && valid(flop.data) && claim(flop.target, n_.width(flop.data)) &&
               std::ranges::all_of(flop.loads, fits);
    }

    bool valid(const Latch& latch) {
        return has_width(latch.enable, 1) && valid(latch.data) && claim(latch.target, n_.width(latch.data));
    }

    /// Whether the packed words stay inside the memory, with zeros between its entries.
    static bool is_packed(const Memory& memory, const std::vector<Word>& words, std::uint64_t first = 0) {
        if (first + words.size() > words_for(memory.depth * entry_stride(memory.width))) return false;
        return std::ranges::none_of(
            words, [&](Word word) { return (word & ~used_bits(memory.width, memory.depth, first++)) != 0; });
    }

    static bool has_valid_pages(const Memory& memory) {
        if (!memory.is_sparse) return !memory.is_cleared && memory.pieces.empty();
        std::uint64_t end = memory.initial.size();
        return memory.width <= Paging::widest_entry &&
               std::ranges::all_of(memory.pieces, [&](const MemoryPiece& piece) {
                   return piece.first_word >= std::exchange(end, piece.first_word + piece.initial.size()) &&
                          piece.first_word <= max_memory_bits && is_packed(memory, piece.initial, piece.first_word) &&
                          is_packed(memory, piece.defined, piece.first_word);
               });
    }

    bool valid(const Memory& memory) const {
        const auto fits = [&](const WritePort& port) {
            return valid(port.trigger) && valid(port.entry) && has_width(port.data, memory.width) &&
                   has_width(port.mask, memory.width);
        };
        return is_width(memory.width) && memory.depth > 0 && memory.base >= -max_memory_base &&
               memory.base <= max_memory_base && valid(memory.origin) && is_packed(memory, memory.initial) &&
               is_packed(memory, memory.defined) && has_valid_pages(memory) && std::ranges::all_of(memory.writes, fits);
    }

    bool valid(const Loop& loop) const {
        return all_below(loop.registers, n_.registers.size()) && all_below(loop.signals, n_.signals.size());
    }

    bool valid(const Clock& clock) {
        const Clock& first = n_.clocks[0];
        const std::uint64_t most = std::min(max_clock_ticks, UINT64_MAX / n_.tick_femtoseconds);
        return claim_whole(clock.reg, 1) && first.phase == 0 && clock.phase <= most && clock.half_period > 0 &&
               clock.half_period <= most && 2 * first.half_period / clock.half_period <= max_edges_per_cycle;
    }

    bool valid(const Input& input) { return valid(input.value) && claim_whole(input.reg, n_.width(input.value)); }

    bool valid(const Emit& emit) const {
        std::uint64_t total = 0;
        for (const Field& field : emit.fields) {
            if (field.width == 0) return false;
            total += field.width;
        }
        return (emit.payload ? has_width(*emit.payload, total) : total == 0) && valid(emit.trigger) &&
               has_width(emit.enable, 1) && emit.ending <= Ending::failure && valid(emit.origin) &&
               emit.ring < n_.rings.size() && fields_suit(n_.rings[emit.ring].kind, emit.fields) && suits_ring(emit);
    }

    bool suits_ring(const Emit& emit) const {
        const RingKind kind = n_.rings[emit.ring].kind;
        if (!emit.is_verbatim) return kind != RingKind::files;
        return (kind == RingKind::text || kind == RingKind::files) && fields_suit(RingKind::files, emit.fields);
    }

    bool valid(const Invocation::Use& use) const { return use.given < n_.invocation.given.size(); }
    bool valid(const Invocation::Test& test) { return all_valid(test.loads) && all_valid(test.files); }

    static bool valid(const TableHeading& table) {
        return is_width(table.key_bits()) && table.key_bits() <= max_key_bits &&
               std::ranges::all_of(table.columns, is_width, &TableColumn::width);
    }

    bool valid(const Tally& tally) const {
        return tally.table < n_.tables.size() && valid(tally.trigger) && has_width(tally.enable, 1) &&
               has_width(tally.key, n_.tables[tally.table].key_bits());
    }

    bool valid(const LiveLink& link) const {
        return (link.kind == LiveLink::Kind::terminal || link.kind == LiveLink::Kind::socket) &&
               link.input_ring < n_.input_rings.size() && n_.input_rings[link.input_ring].width == 8 &&
               (!link.reply_ring || *link.reply_ring < n_.rings.size());
    }

    const Netlist& n_;
    std::size_t known_nets_ = 0;
    std::vector<Bits> driven_;
};

} // namespace

void validate(const Netlist& netlist) {
    check_limits(netlist);
    Validator(netlist).run();
    if (netlist.processes) validate_processes(netlist);
}

} // namespace replay
