#include "design/process/link/logic.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_set>

namespace replay::process {
namespace {

constexpr std::uint64_t most_unrolled_turns = 1U << 22;
/// Beyond these, a thread is better off running its loops itself.
constexpr std::uint64_t most_guarded_turns = 256;
/// Of the entries of memories. A clocked block with more has a loop over a memory, which is to stay a loop.
constexpr std::uint64_t most_accesses = 1U << 13;

/// Gives equal leaves one cell.
class LeafTable {
public:
    explicit LeafTable(ModuleLogic& logic) : logic_(logic) {}

    Term term(const Leaf& leaf, std::uint32_t width) {
        const Key key{leaf.bits.variable,
                      leaf.bits.offset,
                      width,
                      leaf.kind,
                      leaf.rail,
                      leaf.is_deferred,
                      leaf.process,
                      leaf.operand ? 0 : leaf.index,
                      leaf.gate.net,
                      leaf.operand.net,
                      leaf.operand.number};
        const auto [entry, added] = terms_.try_emplace(key);
        if (!added) return entry->second;
        logic_.leaves.push_back(leaf);
        return entry->second =
                   logic_.terms.source(Op::state, width, static_cast<std::uint32_t>(logic_.leaves.size() - 1));
    }

    /// The first process with this clock. It stands for all, so that they share what they remember of the past.
    std::uint32_t first_on(const Sense& clock, std::uint32_t process) {
        return clocks_.try_emplace({clock.value.net, clock.edge, clock.enable.net}, process).first->second;
    }

private:
    using Key = std::tuple<std::uint32_t, std::uint64_t, std::uint32_t, Leaf::Kind, Rail, bool, std::uint32_t,
                           std::uint32_t, std::uint32_t, std::uint32_t, std::uint64_t>;
    ModuleLogic& logic_;
    std::map<Key, Term> terms_;
    std::map<std::tuple<std::uint32_t, Edge, std::uint32_t>, std::uint32_t> clocks_;
};

/// Runs one process on leaves.
class ProcessLowering final : public Surroundings {
public:
    ProcessLowering(const Module& module, std::uint32_t index, const Usage& usage, const std::vector<bool>& is_memory,
                    ModuleLogic& whole, LeafTable& leaves, Diagnostics& diagnostics, bool is_guarded = false)
        : module_(module), process_(module.processes[index]), index_(index), usage_(usage), is_memory_(is_memory),
          whole_(whole), terms_(whole.terms), leaves_(leaves), diagnostics_(diagnostics),
          executor_(module, terms_, *this, diagnostics,
                    {.is_clocked = usage.is_clocked,
                     .stores_z = !usage.is_clocked || usage.spells_z,
                     .drops_paths = is_guarded,
                     .most_turns = is_guarded ? most_guarded_turns : most_unrolled_turns}),
          out_{.process = &process_, .is_clocked = usage.is_clocked, .spells_z = usage.spells_z} {}

    Logic lower() && {
        executor_.run(process_.function);
        if (process_.kind == Process::Kind::final) out_.entry_writes.clear();
        if (process_.kind != Process::Kind::final) collect_writes();
        if (process_.kind == Process::Kind::always && !has_waited_ && !diagnostics_.has_errors()) check_endless();
        if (out_.is_clocked) order_events();
        if (!out_.is_clocked && !out_.events.empty()) find_unlisted();
        return std::move(out_);
    }

    Logic lower_guarded() && {
        executor_.run(process_.function);
        collect_writes();
        const std::vector<Sense> listed = out_.events;
        order_events();
        out_.events.resize(1);
        out_.controls = 0;
        Sense& clock = out_.events[0];
        const auto place = std::ranges::find_if(
            listed, [&](const Sense& each) { return each.value == clock.value && each.edge == clock.edge; });
        ThreadGuard guard{.gate = executor_.dropped(), .event = static_cast<std::uint32_t>(place - listed.begin())};
        if (!out_.writes.empty()) {
            guard.busy = leaves_.term({.kind = Leaf::Kind::busy, .process = index_}, 1);
            guard.gate = terms_.either(guard.gate, guard.busy);
            clock.enable = terms_.invert(guard.busy);
        }
        out_.guard = guard;
        return std::move(out_);
    }

private:
    /// Indices into Logic::entry_writes.
    struct WritesByEntry {
        std::vector<std::size_t> all;
        std::vector<std::size_t> unknown;
        std::unordered_map<std::uint64_t, std::vector<std::size_t>> known;
    };

    bool is_memory(std::uint32_t variable) const override { return is_memory_[variable]; }
    bool write(const Span& /*bits*/, const Value& /*value*/, bool /*is_deferred*/) override { return false; }
    void load_file(const std::string&, const MemoryLoad&, const Origin&, const StoreWord&) override {}

    Value read(const Span& bits, View view, bool wants_z) override {
        if (has_waited_ && out_.is_clocked && out_.events.size() > 1) reads_.push_back(bits);
        Leaf leaf{.bits = bits};
        const bool is_own =
            view == View::nonblocking || (view != View::others && usage_.blocking.contains(bits.variable));
        if (is_own && out_.is_clocked) {
            leaf = {
                .kind = Leaf::Kind::held, .is_deferred = view == View::nonblocking, .bits = bits, .process = index_};
        } else if (is_own && module_.variables[bits.variable].in_subroutine) {
            leaf.kind = Leaf::Kind::stale;
        } else if (view == View::partial) {
            leaf.kind = Leaf::Kind::latched;
        } else if (view == View::others && !is_strobing_) {
            leaf.kind = Leaf::Kind::sampled;
        }
        const auto width = static_cast<std::uint32_t>(bits.width);
        Value value{leaves_.term(leaf, width)};
        leaf.rail = Rail::z;
        if (wants_z) value.z = leaves_.term(leaf, width);
        return value;
    }

    void count_access() {
        if (++accesses_ > most_accesses && out_.is_clocked) throw Declined{};
    }

    Term read_entry(std::uint32_t variable, const Term& entry, View view) override {
        count_access();
        const Shape& shape = module_.variables[variable].shape;
        Term value = terms_.source(Op::read, shape.entry_width(), variable, entry);
        if (view == View::others || !usage_.blocking.contains(variable)) return value;
        for (const std::size_t index : blocking_writes(variable, entry)) {
            const EntryWrite& earlier = out_.entry_writes[index];
            const std::uint32_t width = std::max({entry.width, earlier.entry.width, word_bits + 1});
            const Term own = terms_.resize(entry, width);
            const Term hit = terms_.both(terms_.binary(Op::equal, own, terms_.resize(earlier.entry, width)),
                                         terms_.binary(Op::less, own, terms_.constant(width, shape.depth())));
            if (hit == never) continue;
            const Term kept = terms_.both(value, terms_.invert(earlier.mask));
            value = terms_.mux(hit, value, terms_.either(kept, terms_.both(earlier.data, earlier.mask)));
        }
        return value;
    }

    /// Those that may be to this entry, in order. A loop over a memory then looks at one, and not at all before it.
    std::vector<std::size_t> blocking_writes(std::uint32_t variable, const Term& entry) {
        WritesByEntry& writes = blocking_writes_[variable];
        if (!entry.is_small()) return writes.all;
        std::vector<std::size_t> some;
        std::ranges::merge(writes.unknown, writes.known[entry.number], std::back_inserter(some));
        return some;
    }

    void write_entry(std::uint32_t variable, const Term& entry, const Value& data, const Term& mask,
                     bool is_deferred) override {
        count_access();
        out_.entry_writes.push_back({variable, is_deferred, entry, data.bits, mask});
        if (is_deferred) return;
        WritesByEntry& writes = blocking_writes_[variable];
        writes.all.push_back(out_.entry_writes.size() - 1);
        (entry.is_small() ? writes.known[entry.number] : writes.unknown).push_back(writes.all.back());
    }

    Term act(const Instruction& instruction, std::span<const Term> operands, const Term& enable) override {
        Leaf leaf{.index = instruction.index, .origin = instruction.origin};
        switch (instruction.code) {
        case Code::print: print(instruction, operands, enable); return {};
        case Code::strobe:
            is_strobing_ = true;
            executor_.run_nested(instruction.index);
            is_strobing_ = false;
            return {};
        case Code::format: throw Declined{};
        case Code::time: leaf.kind = Leaf::Kind::time; return leaves_.term(leaf, instruction.width);
        case Code::past: leaf.kind = Leaf::Kind::past; break;
        case Code::attempt: leaf.kind = Leaf::Kind::attempt; break;
        default: leaf.kind = Leaf::Kind::after_edge;
        }
        if (!out_.is_clocked || out_.events.empty())
            throw Refusal{"this needs a clock; use it in a clocked block, or in a property that has one"};
        leaf.process = out_.events.size() == 1 ? leaves_.first_on(out_.events[0], index_) : index_;
        leaf.operand = operands[0];
        leaf.gate = operands.size() > 1 ? operands[1] : always;
        return leaves_.term(leaf, instruction.width);
    }

    void print(const Instruction& instruction, std::span<const Term> values, const Term& taken) {
        const Term enable = terms_.both(taken, terms_.invert(halted_));
        if (enable == never) return;
        out_.effects.push_back(
            {instruction.index, instruction.origin, enable, {values.begin(), values.end()}, is_strobing_});
        if (module_.messages[instruction.index].halts) halted_ = terms_.either(halted_, enable);
    }

    bool suspend(const Exit& exit, std::vector<Sense> events, const Term& /*delay*/) override {
        const bool is_first = &exit == &module_.functions[process_.function].blocks[0].exit && !has_waited_;
        has_waited_ = true;
        if (!is_first || exit.kind != Exit::Kind::wait || process_.kind != Process::Kind::always ||
            !executor_.is_at_start())
            return false;
        out_.events = std::move(events);
        return true;
    }

    /// In a combinational process, `q = c ? d : q` is a latch too.
    std::pair<Term, Term> without_own_value(const Term& value, const Span& bits, int depth) {
        constexpr int deepest = 8;
        if (const Leaf* leaf = whole_.leaf(value); leaf != nullptr && leaf->kind == Leaf::Kind::variable &&
                                                   leaf->rail == Rail::bits && leaf->bits.variable == bits.variable &&
                                                   leaf->bits.offset == bits.offset)
            return {value, never};
        if (terms_.op(value) != Op::mux || depth == deepest) return {value, always};
        const Term select = terms_.argument(value, 0);
        const auto [low, low_written] = without_own_value(terms_.argument(value, 1), bits, depth + 1);
        const auto [high, high_written] = without_own_value(terms_.argument(value, 2), bits, depth + 1);
        if (low_written == always && high_written == always) return {value, always};
        terms_.builder().set_origin(terms_.cell(value).origin);
        return {terms_.mux(select, low_written == never ? high : low, high_written == never ? low : high),
                terms_.mux(select, low_written, high_written)};
    }

    void collect_writes() {
        executor_.for_each_write([&](std::uint32_t variable, bool is_deferred, const Segment& segment) {
            if (!out_.is_clocked && module_.variables[variable].in_subroutine) return;
            Write write{{variable, segment.offset, segment.value.width()},
                        is_deferred,
                        segment.value.bits,
                        segment.value.z,
                        segment.written};
            if (!out_.is_clocked && process_.kind != Process::Kind::continuous) {
                const auto [value, written] = without_own_value(write.value, write.bits, 0);
                write.value = value;
                write.written = terms_.both(write.written, written);
            }
            out_.writes.push_back(write);
        });
    }

    /// A process that never waits would hang a simulator. Verilator takes it for `always @*`, which is what it means
    /// unless it feeds on its own results.
    void check_endless() {
        const auto is_own = [&](const Term& input) {
            const Leaf* leaf = whole_.leaf(input);
            return leaf != nullptr &&
                   (usage_.blocking.contains(leaf->bits.variable) || usage_.deferred.contains(leaf->bits.variable));
        };
        if (std::ranges::any_of(whole_.inputs(out_), is_own))
            diagnostics_.error(process_.origin, "this process never waits; give it an event control, such as @*");
        else
            diagnostics_.warn(process_.origin, "this process never waits, so it is taken for `always @*`");
    }

    /// The clock is the event that the statements do not test, or test last.
    void order_events() {
        if (out_.events.size() < 2) return;
        const auto first_test = [&](const Sense& event) {
            std::size_t first = reads_.size();
            for (const Term& input : whole_.inputs({event.value})) {
                const Leaf* leaf = whole_.leaf(input);
                for (std::size_t i = 0; leaf != nullptr && i < first; ++i)
                    if (overlap(leaf->bits, reads_[i])) first = i;
            }
            return first;
        };
        std::vector<std::pair<std::size_t, Sense>> ranked;
        for (const Sense& event : out_.events)
            ranked.emplace_back(event.edge == Edge::change ? 0 : 1 + first_test(event), event);
        const auto clock = std::ranges::max_element(ranked, {}, &std::pair<std::size_t, Sense>::first);
        out_.events = {clock->second};
        ranked.erase(clock);
        for (const bool controls : {true, false}) {
            for (const auto& [rank, event] : ranked)
                if ((rank > 0 && rank <= reads_.size()) == controls) out_.events.push_back(event);
            if (controls) out_.controls = static_cast<std::uint32_t>(out_.events.size() - 1);
        }
    }

    void find_unlisted() {
        std::vector<Term> listed;
        for (const Sense& event : out_.events) listed.push_back(event.value);
        std::multimap<std::pair<std::uint32_t, std::uint64_t>, std::uint64_t> spans; // From variable and start to end.
        for (std::size_t i = 0; i < listed.size(); ++i) {
            const Term term = listed[i];
            if (const Leaf* leaf = whole_.leaf(term))
                spans.emplace(std::pair(leaf->bits.variable, leaf->bits.offset), leaf->bits.offset + leaf->bits.width);
            for (std::size_t part = 0; terms_.op(term) == Op::concat && part < terms_.cell(term).args.size(); ++part)
                listed.push_back(terms_.argument(term, part));
        }
        std::vector<Term> carried;
        for (const Term& input : whole_.inputs(out_, listed)) {
            const Leaf* leaf = whole_.leaf(input);
            if (leaf == nullptr) out_.unlisted.push_back({.variable = terms_.cell(input).index});
            if (leaf == nullptr) continue;
            const Span& bits = leaf->bits;
            std::uint64_t covered = bits.offset;
            for (auto each = spans.lower_bound({bits.variable, 0});
                 each != spans.end() && each->first <= std::pair(bits.variable, covered); ++each)
                covered = std::max(covered, each->second);
            if (covered >= bits.offset + bits.width) continue;
            out_.unlisted.push_back(bits);
            for (Write& write : out_.writes) {
                if (!overlap(write.bits, bits)) continue;
                write.is_carried = true;
                carried.push_back(input);
            }
        }
        if (!carried.empty()) mark_made_from(carried);
    }

    void mark_made_from(std::span<const Term> carried) {
        const std::vector<Cell>& cells = whole_.netlist.cells;
        std::vector<bool> marks(cells.size());
        for (const Term& leaf : carried) marks[leaf.net] = true;
        for (std::size_t index = 0; index < cells.size(); ++index)
            for (const NetId argument : cells[index].args) marks[index] = marks[index] || marks[index_of(argument)];
        for (Write& write : out_.writes)
            for (const Term& term : {write.value, write.written})
                write.is_carried |= term.net != Term::no_net && marks[term.net];
    }

    const Module& module_;
    const Process& process_;
    std::uint32_t index_;
    const Usage& usage_;
    const std::vector<bool>& is_memory_;
    ModuleLogic& whole_;
    Terms& terms_;
    LeafTable& leaves_;
    Diagnostics& diagnostics_;
    Executor executor_;
    Logic out_;
    std::vector<Span> reads_;
    std::unordered_map<std::uint32_t, WritesByEntry> blocking_writes_; ///< By variable.
    std::uint64_t accesses_ = 0;
    Term halted_ = never;
    bool has_waited_ = false;
    bool is_strobing_ = false;
};

} // namespace

ModuleLogic::ModuleLogic(const Module& module, std::span<const Usage> usages, const std::vector<bool>& is_memory,
                         std::span<const Role> roles, const std::vector<bool>& is_guarded, Diagnostics& diagnostics)
    : processes(module.processes.size()) {
    LeafTable table(*this);
    for (std::uint32_t index = 0; index < processes.size(); ++index) {
        const Process& process = module.processes[index];
        processes[index].process = &process;
        if (process.kind <= Process::Kind::initial || (roles[index] != Role::compiled && !is_guarded[index])) continue;
        Diagnostics own(diagnostics.design());
        if (is_guarded[index]) {
            try {
                Logic logic =
                    ProcessLowering(module, index, usages[index], is_memory, *this, table, own, true).lower_guarded();
                if (!own.has_errors()) processes[index] = std::move(logic);
            } catch (const Declined&) {
                continue; // With no guard, the thread takes every edge.
            } catch (const Dropped&) {
                continue;
            }
            continue;
        }
        // A final block only reports, so the design is still worth running without it.
        Diagnostics& told = process.kind == Process::Kind::final ? own : diagnostics;
        try {
            processes[index] = ProcessLowering(module, index, usages[index], is_memory, *this, table, told).lower();
        } catch (const Declined&) {
            processes[index].is_declined = true;
        }
        if (!own.has_errors()) continue;
        const auto [origin, text] = own.first_error();
        diagnostics.warn(origin, "this final block does not run: " + text);
        processes[index] = {.process = &process};
    }
}

const Leaf* ModuleLogic::leaf(const Term& term) const {
    return terms.op(term) == Op::state ? &leaves[terms.cell(term).index] : nullptr;
}

std::vector<Term> ModuleLogic::inputs(std::vector<Term> roots, std::span<const Term> known) const {
    std::unordered_set<std::uint32_t> seen{Term::no_net};
    for (const Term& term : known) seen.insert(term.net);
    std::vector<Term> found;
    while (!roots.empty()) {
        const Term term = roots.back();
        roots.pop_back();
        if (!seen.insert(term.net).second) continue;
        const Leaf* source = leaf(term);
        if (terms.op(term) == Op::read ||
            (source != nullptr && (source->kind == Leaf::Kind::variable || source->kind == Leaf::Kind::held)))
            found.push_back(term);
        for (const NetId argument : terms.cell(term).args) roots.push_back(terms.term(argument));
    }
    return found;
}

std::vector<Term> ModuleLogic::inputs(const Logic& logic, std::span<const Term> known) const {
    std::vector<Term> roots;
    for (const Write& write : logic.writes) roots.insert(roots.end(), {write.value, write.written});
    for (const EntryWrite& write : logic.entry_writes) roots.insert(roots.end(), {write.entry, write.data, write.mask});
    for (const Effect& effect : logic.effects) {
        roots.push_back(effect.enable);
        roots.insert(roots.end(), effect.values.begin(), effect.values.end());
    }
    return inputs(std::move(roots), known);
}

} // namespace replay::process
