// Each net is hashed from what it computes, and state by its name, so the order of cells and registers does not count.
#include "design/file/design_file.hpp"
#include "design/file/message.hpp"

namespace replay {

namespace {

class LogicHasher {
public:
    explicit LogicHasher(const Netlist& netlist) : netlist_(netlist) {
        nets_.reserve(netlist.cells.size());
        for (const Cell& cell : netlist.cells) nets_.push_back(hash(cell));
    }

    Digest total() {
        std::string bytes;
        const Netlist& n = netlist_;
        put(bytes, n.tick_femtoseconds, n.clocks, n.rings, n.emits, as_set(n.input_rings), as_set(n.registers),
            as_set(n.flops), as_set(n.latches), as_set(n.memories), as_set(n.inputs));
        for (const std::uint32_t output : n.outputs) put(bytes, n.signals[output].name, n.signals[output].net);
        // Only if there are any, so that a design from before there were tables keeps its digest.
        if (!n.tables.empty()) put(bytes, n.tables, as_set(n.tallies));
        if (n.processes) add(bytes, *n.processes);
        return Digest::of(bytes);
    }

private:
    template <typename Item>
    Digest hash(const Item& item) {
        std::string bytes;
        add(bytes, item);
        return Digest::of(bytes);
    }

    /// A sum, which is the same in any order.
    template <typename Item>
    Digest as_set(const std::vector<Item>& items) {
        Digest sum;
        for (const Item& item : items) {
            const Digest part = hash(item);
            sum = {sum.high + part.high, sum.low + part.low};
        }
        return sum;
    }

    template <typename... Items>
    void put(std::string& out, const Items&... items) {
        (add(out, items), ...);
    }

    template <typename Item>
    void add(std::string& out, const std::vector<Item>& items) {
        add(out, items.size());
        for (const Item& item : items) add(out, item);
    }

    static void add(std::string& out, std::uint64_t value) { out.append(reinterpret_cast<const char*>(&value), 8); }
    void add(std::string& out, const Digest& digest) { put(out, digest.high, digest.low); }
    void add(std::string& out, const std::string& text) { add(out, Digest::of(text)); }
    void add(std::string& out, std::span<const Word> words) { add(out, Digest::of(std::as_bytes(words))); }
    void add(std::string& out, const Bits& bits) { put(out, bits.width(), bits.words()); }
    void add(std::string& out, NetId net) { add(out, nets_[index_of(net)]); }
    void add(std::string& out, const Trigger& trigger) { put(out, trigger.net, trigger.rising); }
    void add(std::string& out, const Target& target) { put(out, name_of(target.reg), target.offset); }
    void add(std::string& out, const AsyncLoad& load) { put(out, load.active, load.value); }
    void add(std::string& out, const Register& reg) { put(out, reg.name, reg.initial, reg.defined); }
    void add(std::string& out, const Flop& flop) { put(out, flop.target, flop.trigger, flop.data, flop.loads); }
    void add(std::string& out, const Latch& latch) { put(out, latch.target, latch.enable, latch.data); }
    void add(std::string& out, const WritePort& port) { put(out, port.trigger, port.entry, port.data, port.mask); }
    void add(std::string& out, const Input& input) { put(out, name_of(input.reg), input.value); }
    void add(std::string& out, const Clock& clock) { put(out, name_of(clock.reg), clock.half_period, clock.phase); }
    void add(std::string& out, const Ring& ring) { put(out, ring.name, static_cast<unsigned>(ring.kind)); }
    void add(std::string& out, const Field& field) { put(out, field.width, field.is_signed); }
    void add(std::string& out, const TableColumn& column) { put(out, column.name, column.width); }
    void add(std::string& out, const TableHeading& table) { put(out, table.name, table.columns); }
    void add(std::string& out, const Tally& tally) { put(out, tally.table, tally.trigger, tally.enable, tally.key); }
    void add(std::string& out, const InputEntry& entry) { put(out, entry.cycle.value, entry.payload); }
    void add(std::string& out, const InputRing& ring) { put(out, ring.name, ring.width, ring.preset); }

    void add(std::string& out, const Memory& memory) {
        put(out, memory.name, memory.width, memory.depth, std::span(memory.initial), std::span(memory.defined),
            memory.writes);
        if (memory.is_sparse) put(out, static_cast<unsigned>(memory.is_cleared), memory.pieces);
        if (memory.is_variable) add(out, 1);
    }

    void add(std::string& out, const MemoryPiece& piece) {
        put(out, piece.first_word, std::span(piece.initial), std::span(piece.defined));
    }

    void add(std::string& out, const Emit& emit) {
        put(out, emit.ring, emit.trigger, emit.enable, emit.fields, emit.format, static_cast<unsigned>(emit.ending),
            static_cast<unsigned>(emit.when_settled));
        if (emit.payload) add(out, *emit.payload);
        if (emit.is_verbatim) add(out, 1);
    }

    void add(std::string& out, const Processes::Input& input) { put(out, input.net, input.address); }
    void add(std::string& out, const Processes::Sample& sample) { put(out, name_of(sample.reg), sample.net); }

    void add(std::string& out, const Processes::Sense& sense) {
        put(out, sense.net, static_cast<unsigned>(sense.edge), sense.gate, sense.watch);
    }

    void add(std::string& out, const Processes::Variable& variable) {
        using enum Processes::Variable::Home;
        put(out, static_cast<unsigned>(variable.home), variable.width, variable.count, variable.watch,
            static_cast<unsigned>(variable.is_reversed), static_cast<unsigned>(variable.has_handles));
        if (variable.home == own) add(out, variable.index);
        if (variable.home == memory) add(out, netlist_.memories[variable.index].name);
        for (std::uint32_t i = 0; variable.home == registers && i < variable.count; ++i)
            add(out, name_of(variable.index + i));
    }

    void add(std::string& out, const Processes& p) {
        put(out, words_of_rows(p.code), words_of_rows(p.functions), words_of_rows(p.operands), std::span(p.constants),
            words_of_rows(p.scopes), p.variables, words_of_rows(p.starts), p.inputs, p.senses, p.samples,
            netlist_.memories[p.memory].name, netlist_.memories[p.heap].name, p.watches, p.watch_count, p.arena,
            p.display_site, p.warning_site, p.file_site, p.precision);
        for (const bool flag : {p.runs_dry, p.watches_boxes, p.lasts, p.clocks_are_late})
            add(out, static_cast<unsigned>(flag));
    }

    void add(std::string& out, const Cell& cell) {
        put(out, static_cast<unsigned>(cell.op), cell.width, cell.args);
        switch (cell.op) {
        case Op::constant: return add(out, netlist_.constants[cell.index]);
        case Op::state: return add(out, name_of(cell.index));
        case Op::read: return add(out, netlist_.memories[cell.index].name);
        case Op::receive: return add(out, netlist_.input_rings[cell.index].name);
        default: return add(out, cell.index);
        }
    }

    const std::string& name_of(std::uint32_t reg) const { return netlist_.registers[reg].name; }

    const Netlist& netlist_;
    std::vector<Digest> nets_;
};

} // namespace

Digest logic_digest(const Netlist& netlist) { return LogicHasher(netlist).total(); }

} // namespace replay
