#include "kernels/lower/lower.hpp"

#include "design/netlist/reserved_names.hpp"
#include "kernels/ir/in_context.hpp"
#include "kernels/ir/regroup.hpp"
#include "kernels/lower/clocks.hpp"
#include "kernels/lower/operations.hpp"
#include "kernels/lower/watcher.hpp"
#include "kernels/machine/placed.hpp"

#include "kernels/device/steps.hpp"
#include "kernels/lower/senses.hpp"
#include "kernels/lower/steps.hpp"
#include <map>

namespace replay::kernels {
namespace {

/// For each input, whether it takes work to find and yet is the same in every cycle, as a table's value is.
std::vector<bool> inputs_to_keep(const PlacedDesign& design) {
    enum Kind : std::uint8_t { plain, worked, varying };
    const Netlist& netlist = design.netlist;
    std::vector<Kind> kinds;
    kinds.reserve(netlist.cells.size());
    for (const Cell& cell : netlist.cells) {
        Kind kind = cell.op == Op::read || cell.op > Op::concat ? worked : plain;
        if (cell.op == Op::state || cell.op == Op::cycle || cell.op == Op::time || cell.op == Op::receive ||
            (cell.op == Op::read && design.map.memories[cell.index] != nullptr))
            kind = varying;
        for (const NetId argument : cell.args) kind = std::max(kind, kinds[index_of(argument)]);
        kinds.push_back(kind);
    }
    std::vector<bool> kept;
    kept.reserve(netlist.inputs.size());
    for (const Input& input : netlist.inputs) kept.push_back(kinds[index_of(input.value)] == worked);
    return kept;
}

bool has_senses(const Netlist& netlist) { return netlist.runs_processes() && !netlist.processes->senses.empty(); }

/// Only as the lane runs is it known which edges a harness makes.
bool has_harness(const Netlist& netlist) {
    return std::ranges::count(netlist.input_rings, inputs_stream, &InputRing::name) != 0;
}

class BatchWriter {
public:
    /// With `derive`, a latch that is always transparent between cycles, as a clock gate's is, is not kept up to date
    /// during a batch. Its logic would otherwise run twice a cycle: once for it, and once for the flops.
    BatchWriter(Program& program, const PlacedDesign& design, std::span<const std::uint32_t> tracked, bool keep_tables,
                bool derive)
        : design_(design), netlist_(design.netlist), as_(program), machine_(as_, design),
          effects_(machine_, design, tracked, keep_tables), settler_(machine_, effects_, design),
          clocks_(machine_, netlist_), watcher_(machine_, design), derive_(derive) {
        for (std::size_t offset = 0; offset < image_word::ring_count(0); ++offset) add_variable(offset, word_bits);
        for (const Element* reg : design.map.registers) {
            for (std::size_t i = 0; i < reg->words(); ++i)
                add_variable(reg->offset + i, reg->width - i * word_bits, reg->width == 1);
        }
        if (!has_pool()) return;
        add_variable(tables().next_free, word_bits);
        add_variable(tables().limit, word_bits);
    }

    /// Returns whether the program has a loop that might not settle.
    bool write() {
        clocks_.begin_batch(get(image_word::cycle, long_bits));
        keep_fixed_inputs();
        effects_.tallies().begin_batch();
        as_.open(Code::cycles);
        const Ref stops = write_cycle();
        const bool may_stick = as_.possible(effects_.stuck()) != 0;
        as_.close(Code::next_cycle, stops);
        effects_.tallies().end_batch();
        for (const std::uint32_t reg : read_image()) put_register(reg);
        as_.program().ring_words_per_cycle = machine_.ring_words();
        as_.program().slots_per_cycle = machine_.new_slots();
        return may_stick;
    }

    /// The second of Program::quiet.
    void write_check() {
        clocks_.begin_batch(get(image_word::cycle, long_bits));
        keep_fixed_inputs();
        as_.open(Code::cycles);
        read_image();
        clocks_.recall_edges();
        effects_.begin_cycle(get(image_word::outputs_digest, long_bits));
        const Ref calls = calls_machine(get(image_word::cycle, long_bits));
        as_.program().regions.push_back(tables().end);
        as_.store(tables().end, calls, as_.word(kept::signal), as_.word(kept::calls), as_.word(~Word{0}));
        as_.close(Code::next_cycle, as_.flag(true));
    }

private:
    /// A flag: whether a sense may fire in this cycle, which is the next. It leaves the registers as that cycle does.
    Ref calls_machine(const Value& cycle) {
        const Processes& processes = *netlist_.processes;
        const Word base = machine_.memories().base(processes.memory);
        std::vector<Slot> before;
        for (const Processes::Sense& sense : processes.senses)
            machine_.set(before.emplace_back(machine_.add_slot()), machine_.value(sense.net));
        machine_.begin_prediction();
        settler_.predict([&] {
            for (std::size_t i = 0; i < before.size(); ++i) {
                const Processes::Sense& sense = processes.senses[i];
                const Ref waiting = as_.load(Code::load, base, as_.word(processes.watches + sense.watch));
                const Ref fires = sense_fires(machine_, sense, machine_[before[i]], waiting);
                machine_.set(machine_.doubt, {as_.either(to_flag(as_, machine_[machine_.doubt]), fires), 1});
                machine_.set(before[i], machine_.value(sense.net));
            }
        });
        clocks_.begin_cycle(cycle);
        settler_.assume_settled();
        settler_.apply(false, [&] { take_inputs(cycle, as_.flag(false)); });
        clocks_.run_edges(settler_);
        settler_.predict({});
        return to_flag(as_, machine_[machine_.doubt]);
    }

    const PageTables& tables() { return machine_.memories().tables(); }
    bool has_pool() { return !tables().places.empty(); }

    void add_variable(std::size_t offset, std::uint64_t bits, bool flag = false) {
        variables_[offset] = as_.add_variable({.kind = Variable::Kind::image,
                                               .flag = flag,
                                               .possible = low_mask(bits),
                                               .offset = static_cast<Word>(offset)});
    }

    Value get(std::size_t offset, std::uint32_t width) {
        std::vector<Ref> parts;
        for (std::uint32_t bit = 0; bit < width; bit += word_bits) parts.push_back(as_.get(variables_.at(offset++)));
        return {parts, width};
    }

    void put(std::size_t offset, const Value& value) {
        for (const Ref part : to_natural(as_, value)) as_.set(variables_.at(offset++), part);
    }

    void put_register(std::uint32_t reg) { put(design_.map.registers[reg]->offset, machine_[static_cast<Slot>(reg)]); }

    /// Puts the machine between two cycles, and returns the registers that were derived rather than read.
    std::vector<std::uint32_t> read_image() {
        machine_.forget();
        for (std::uint32_t reg = 0; reg < netlist_.registers.size(); ++reg) {
            const Element& element = *design_.map.registers[reg];
            machine_.set(static_cast<Slot>(reg), get(element.offset, element.width));
        }
        settler_.assign({.reg = netlist_.clocks[0].reg}, {as_.flag(false), 1});
        const Value completed = get(image_word::cycle, long_bits);
        const Value started = resize(as_, {lower_any(as_, completed), 1}, long_bits);
        machine_.set(machine_.cycle, lower_binary(as_, Op::subtract, completed, started));
        machine_.set(machine_.seed, get(image_word::seed, long_bits));
        machine_.set(machine_.instance, get(image_word::instance, long_bits));
        clocks_.begin_cycle(completed);
        return derive_ ? derive_latches() : std::vector<std::uint32_t>();
    }

    std::vector<std::uint32_t> derive_latches() {
        std::vector<std::uint32_t> derived;
        std::map<std::uint32_t, std::uint32_t> bits;
        for (const Latch& latch : netlist_.latches) {
            if (as_.constant_of(machine_.flag(latch.enable)) != 1) continue;
            settler_.assign(latch.target, machine_.value(latch.data));
            const Element& element = *design_.map.registers[latch.target.reg];
            bits[latch.target.reg] += netlist_.width(latch.data);
            if (bits[latch.target.reg] < element.width) continue;
            derived.push_back(latch.target.reg);
            for (std::size_t i = 0; i < element.words(); ++i)
                as_.program().variables[variables_.at(element.offset + i)].kind = Variable::Kind::derived;
        }
        return derived;
    }

    /// Finds them once a batch. Their registers cannot stand in for them, since those may have been flipped.
    void keep_fixed_inputs() {
        const std::vector<bool> wanted = inputs_to_keep(design_);
        machine_.set(machine_.seed, get(image_word::seed, long_bits));
        machine_.set(machine_.instance, get(image_word::instance, long_bits));
        for (std::size_t i = 0; i < wanted.size(); ++i) {
            if (wanted[i]) kept_inputs_.try_emplace(i, as_, machine_.value(netlist_.inputs[i].value));
        }
    }

    /// If it `holds`, nothing changes.
    void take_inputs(const Value& cycle, Ref holds) {
        const Value last_cycle = machine_[machine_.cycle];
        machine_.set(machine_.cycle, cycle);
        std::vector<Value> inputs;
        inputs.reserve(netlist_.inputs.size());
        for (std::size_t i = 0; i < netlist_.inputs.size(); ++i) {
            const auto kept = kept_inputs_.find(i);
            inputs.push_back(kept == kept_inputs_.end() ? machine_.value(netlist_.inputs[i].value)
                                                        : kept->second.get(as_));
        }
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            const Target target{.reg = netlist_.inputs[i].reg};
            settler_.assign(target, lower_mux(as_, holds, settler_.held(target, inputs[i].width()), inputs[i]));
        }
        machine_.set(machine_.cycle, lower_mux(as_, holds, last_cycle, cycle));
    }

    /// A harness gives no inputs ahead, so the quiet program finds out as a cycle starts that it must leave that one.
    /// It then takes no inputs, and so changes nothing.
    Ref leaves_cycle() {
        if (!has_senses(netlist_) || !netlist_.processes->time) return as_.flag(false);
        read_image();
        effects_.begin_cycle(get(image_word::outputs_digest, long_bits));
        return calls_machine(get(image_word::cycle, long_bits));
    }

    /// Pauses a running lane whose pool may not last another cycle.
    Ref status_after_cycle() {
        const Ref status = effects_.status();
        if (!has_pool()) return status;
        const Value& next_free = machine_[machine_.next_free];
        const Ref is_low = lower_less(as_, get(tables().limit, word_bits), next_free);
        put(tables().next_free, next_free);
        return as_.select(as_.test(status), status, as_.spread(is_low, PageTables::paused));
    }

    /// Returns the flag that ends the batch.
    Ref write_cycle() {
        const Ref leaves = leaves_cycle();
        const Ref runs = as_.invert(leaves);
        read_image();
        if (has_pool()) machine_.set(machine_.next_free, get(tables().next_free, word_bits));
        const std::vector<Value> at_start = machine_.snapshot().state.slots;
        effects_.begin_cycle(get(image_word::outputs_digest, long_bits));
        settler_.assume_settled();

        const Value cycle = get(image_word::cycle, long_bits);
        watcher_.sample(cycle, runs);
        settler_.apply(false, [&] { take_inputs(cycle, leaves); });
        if (!design_.tracks_outputs) effects_.add_outputs(runs);
        clocks_.recall_edges();
        clocks_.run_edges(settler_);
        clocks_.keep_edges();
        if (design_.tracks_outputs) effects_.add_outputs(runs);

        for (std::uint32_t reg = 0; reg < netlist_.registers.size(); ++reg) {
            const auto slot = static_cast<Slot>(reg);
            machine_.set(slot, lower_mux(as_, effects_.stuck(), at_start[reg], machine_[slot]));
        }
        effects_.add_tracked_registers(runs);
        effects_.tallies().end_cycle();
        const Value next = lower_binary(as_, Op::add, cycle, resize(as_, {runs, 1}, long_bits));
        const std::vector<Value> at_end = machine_.snapshot().state.slots;
        const Ref calls = has_senses(netlist_) && !netlist_.processes->time ? calls_machine(next) : leaves;
        for (std::uint32_t reg = 0; reg < netlist_.registers.size(); ++reg)
            put(design_.map.registers[reg]->offset, at_end[reg]);
        put(image_word::outputs_digest, effects_.digest());
        const Ref status = status_after_cycle();
        put(image_word::status, {status, word_bits});
        put(image_word::cause, {effects_.cause(), word_bits});
        put(image_word::cycle, next);
        return as_.either(as_.test(status), calls);
    }

    const PlacedDesign& design_;
    const Netlist& netlist_;
    Assembler as_;
    Machine machine_;
    Effects effects_;
    Settler settler_;
    Clocks clocks_;
    Watcher watcher_;
    bool derive_;
    std::map<std::size_t, std::uint32_t> variables_; ///< By offset in the image.
    std::map<std::size_t, Carried> kept_inputs_;     ///< By their index in the netlist.
};

void simplify(Program& program) {
    prune(program);
    // With strobes no clock edge is unrolled, and a second pass finds next to nothing.
    for (int pass = 0; pass < (program.has_strobes ? 1 : 3); ++pass) program = simplify_in_context(program);
}

/// The result is whether it has a loop that might not settle.
bool write_cycles(Program& program, const PlacedDesign& design, std::span<const std::uint32_t> tracked,
                  bool keep_tables) {
    // Tracking reads every latch in every cycle, and a cycle that does not settle needs them as they were.
    const bool derive = tracked.empty() && !design.netlist.latches.empty();
    const bool may_stick = BatchWriter(program, design, tracked, keep_tables, derive).write();
    if (may_stick && derive) {
        const bool has_strobes = program.has_strobes;
        program = {};
        program.has_strobes = has_strobes;
        BatchWriter(program, design, tracked, keep_tables, false).write();
    }
    return may_stick;
}

/// No number of cycles is sure to pass before such a timer is due.
bool has_timers_in_own_time(const Processes& processes) {
    return processes.time && std::ranges::any_of(processes.code, [](const replay::machine::Instruction& step) {
               using replay::machine::Code;
               return step.code == Code::delay || (step.code == Code::defer && step.c != replay::machine::none);
           });
}

/// They double the time that a design takes to compile, so only one that is likely to gain gets them.
void add_quiet_programs(Program& steps, const PlacedDesign& design, std::span<const std::uint32_t> tracked,
                        bool keep_tables) {
    const Netlist& netlist = design.netlist;
    const bool looks_ahead = has_senses(netlist) && !replay::machine::is_one_time_step(netlist);
    // A prediction must not read input that the batch has not been given.
    if (netlist.processes->is_busy || netlist.processes->runs_dry || has_timers_in_own_time(*netlist.processes) ||
        Clocks::needs_loop(netlist) || (looks_ahead && std::ranges::count(netlist.cells, Op::receive, &Cell::op) != 0))
        return;
    std::vector<Program> quiet(looks_ahead ? 2 : 1);
    quiet[0].has_strobes = steps.has_strobes && has_harness(netlist);
    if (write_cycles(quiet[0], design, tracked, keep_tables)) return;
    quiet[0].is_quiet = true;
    if (looks_ahead) BatchWriter(quiet[1], design, {}, false, false).write_check();
    for (Program& program : quiet) {
        program.image_words = steps.image_words;
        steps.ring_words_per_cycle = std::max(steps.ring_words_per_cycle, program.ring_words_per_cycle);
        steps.slots_per_cycle = std::max(steps.slots_per_cycle, program.slots_per_cycle);
        for (std::size_t i = 0; i < program.tables.size(); ++i)
            steps.tables[i].records_per_cycle =
                std::max(steps.tables[i].records_per_cycle, program.tables[i].records_per_cycle);
        simplify(program);
    }
    steps.quiet = std::move(quiet);
}

Program write_program(const PlacedDesign& design, std::span<const std::uint32_t> tracked, bool keep_tables,
                      bool has_strobes) {
    Program program;
    program.has_strobes = has_strobes;
    if (design.netlist.runs_processes())
        write_steps(program, design, tracked, keep_tables);
    else
        write_cycles(program, design, tracked, keep_tables);
    simplify(program);
    return program;
}

} // namespace

Program lower(const PlacedDesign& design, std::span<const std::uint32_t> tracked, bool keep_tables) {
    Program program = write_program(design, tracked, keep_tables, false);
    if (program.steps) add_quiet_programs(program, design, tracked, keep_tables);
    return program;
}

Program lower_for_one_lane(const PlacedDesign& design, std::span<const std::uint32_t> tracked, bool keep_tables) {
    // Beside the logic of a larger design, it costs little to go step by step.
    constexpr std::size_t most_quiet = 20'000;
    const bool has_strobes = design.netlist.runs_processes() || has_harness(design.netlist);
    Program program = write_program(design, tracked, keep_tables, has_strobes);
    if (program.steps && program.code.size() <= most_quiet) add_quiet_programs(program, design, tracked, keep_tables);
    for (Program& quiet : program.quiet) quiet = regroup_bits(quiet);
    return regroup_bits(program);
}

} // namespace replay::kernels
