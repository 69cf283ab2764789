#include "design/process/link/time_zero.hpp"

#include "design/netlist/display.hpp"
#include "design/process/link/messages.hpp"
#include "design/process/link/stamper.hpp"
#include "support/error.hpp"

namespace replay::process {
namespace {

/// What the initial blocks share. As a stamper's holders it gives constants, so that all logic folds away.
class TimeZero final : public Holders {
public:
    TimeZero(const Hierarchy& hierarchy, const Drivers& drivers, const FindFile& find_file, Contents& contents,
             Diagnostics& diagnostics)
        : hierarchy(hierarchy), drivers(drivers), find_file(find_file), contents(contents), diagnostics(diagnostics),
          stamper(hierarchy, drivers, terms, *this) {
        for (const Process::Kind kind : {Process::Kind::initializer, Process::Kind::initial})
            for (const Thread& thread : hierarchy.threads)
                if (hierarchy.process(thread).kind == kind && hierarchy.role(thread) == Role::compiled)
                    waiting_.push_back(thread);
        // Enough to fill every array a few times, and little enough that a long loop soon goes to the machine.
        for (std::uint32_t variable = 0; variable < hierarchy.variables(); ++variable)
            most_turns += 4 * hierarchy.declaration(variable).shape.elements();
        contents.before_use = [this](std::uint32_t variable) { catch_up(variable); };
    }
    ~TimeZero() override { contents.before_use = nullptr; }

    /// Those that have not started.
    void run_blocks();
    /// The same while a block waits. A waiting block stays on the stack, so only so many can.
    void yield() {
        constexpr std::uint32_t most_waiting = 1000;
        if (++suspended_ <= most_waiting) run_blocks();
        --suspended_;
    }

    void assign(const Span& bits, const Value& value, const Term& mask) {
        stamper.forget();
        if (!mask || terms.is_ones(mask)) return contents.put(terms, bits, value);
        const Bits enabled = terms.bits(mask);
        for (std::uint32_t first = 0, end = 0; first < mask.width; first = end) {
            while (end < mask.width && enabled.bit(end) == enabled.bit(first)) ++end;
            if (enabled.bit(first))
                contents.put(terms, {bits.variable, bits.offset + first, end - first},
                             Values(terms).slice(value, first, end - first));
        }
    }

    void load_file(const std::string& name, const MemoryLoad& load, const Origin& origin, const StoreWord& store) {
        if (name.empty()) return diagnostics.warn(origin, "the name of the memory file is empty, so nothing is loaded");
        const std::filesystem::path path = find_file(name, hierarchy.design.files[origin.file], true);
        if (path.empty()) throw Refusal{missing_memory_file(name)};
        try {
            for (const std::string& warning : load_memory_file(path, load, store))
                diagnostics.warn(origin, std::format("'{}' {}", name, warning));
        } catch (const Error& error) {
            diagnostics.error({}, error.what());
        }
    }

    /// Until something uses the memory.
    void put_off(const LateLoad& late) {
        stamper.forget();
        contents.note_assigned(late.memory);
        late_loads[late.memory].push_back(late);
    }

    Term entry(std::uint32_t variable, const Term& entry) override {
        const std::uint32_t width = hierarchy.declaration(variable).shape.entry_width();
        if (!terms.is_constant(entry)) return unknown(width);
        const std::optional<Span> bits = contents.entry(terms, variable, entry);
        return bits ? contents.get(terms, *bits) : terms.constant(width, 0);
    }

    Term undriven(const Span& bits, Rail rail, bool /*is_read*/) override {
        if (hierarchy.declaration(bits.variable).net != NetKind::none)
            return terms.constant(static_cast<std::uint32_t>(bits.width), rail == Rail::z ? -1 : 0);
        return contents.get(terms, bits, rail == Rail::z ? &Contents::Planes::floating : &Contents::Planes::value);
    }

    const Hierarchy& hierarchy;
    const Drivers& drivers;
    const FindFile& find_file;
    Contents& contents;
    Diagnostics& diagnostics;
    Netlist scratch;
    Terms terms{scratch};
    Stamper stamper;
    std::uint64_t most_turns = 1'000'000;
    TimeZeroResult result;
    std::vector<std::tuple<Span, Value, Term>> deferred;
    std::vector<std::pair<Thread, std::uint32_t>> strobes;
    std::map<std::uint32_t, std::vector<LateLoad>> late_loads; ///< By their variables.

private:
    void catch_up(std::uint32_t variable) {
        const auto node = late_loads.extract(variable);
        if (!node) return;
        for (const LateLoad& late : node.mapped()) {
            const auto store = [&](std::int64_t address, std::uint64_t /*word_in_row*/, const MemoryWord& word) {
                const Term number = terms.constant(Term::small_bits, address + late.bias);
                if (const std::optional<Span> bits = contents.entry(terms, variable, number))
                    contents.put(terms, *bits, {terms.constant(word.value(late.load.width))});
            };
            load_file(late.name, late.load, late.origin, store);
        }
    }

    Term unknown(std::uint32_t width) { return terms.source(Op::state, width); }

    Term state(const Piece& piece, Rail rail) override {
        const Term held = undriven(piece.bits, rail, false);
        const Driver& driver = piece.drivers.back();
        const Thread& thread = hierarchy.threads[driver.thread];
        if (hierarchy.logic(thread).is_clocked || drivers.is_event_driven(thread, &piece)) return held;
        const Term written = stamper.value(thread.instance, driver.write->written);
        return written == never ? held : terms.mux(written, held, stamper.driven(piece, driver, rail));
    }

    Term outside(std::uint32_t /*number*/, Rail /*rail*/) override { return unknown(1U << 24); }
    Term charge(const Piece& /*piece*/, const Term& value, const Term& /*floating*/) override { return value; }

    Term special(std::uint32_t instance, const Leaf& leaf, std::uint32_t width) override {
        if (leaf.kind == Leaf::Kind::stale) return undriven(hierarchy.bound(instance, leaf.bits), leaf.rail, false);
        return terms.constant(width, 0);
    }

    std::deque<Thread> waiting_;
    std::uint32_t suspended_ = 0;
};

class InitialBlock final : public Surroundings {
public:
    InitialBlock(TimeZero& shared, const Thread& thread)
        : shared_(shared), hierarchy_(shared.hierarchy), terms_(shared.terms), thread_(thread),
          module_(*hierarchy_.instances[thread.instance].module), process_(module_.processes[thread.process]) {}

    void run() { run(process_.function); }
    void run(std::uint32_t function) {
        try {
            Executor(module_, terms_, *this, shared_.diagnostics,
                     {.is_time_zero = true, .most_turns = shared_.most_turns})
                .run(function);
        } catch (const Declined&) {
            shared_.result.declined.push_back(thread_);
        }
    }

private:
    bool is_memory(std::uint32_t variable) const override {
        return hierarchy_.is_memory(hierarchy_.bound(thread_.instance, variable));
    }

    /// Nothing unless the bit is an asynchronous control in this module. One from outside acts only after the initial
    /// blocks, which is why Chisel's `initial if (reset) r = 0;` need not know its level.
    Term inactive_level(const Span& own) const {
        const ModuleLogic& whole = *hierarchy_.instances[thread_.instance].logic;
        for (const Logic& logic : whole.processes) {
            for (std::size_t event = 1; logic.is_control(event); ++event) {
                const Leaf* leaf = whole.leaf(logic.events[event].value);
                if (leaf != nullptr && leaf->bits == own)
                    return logic.events[event].edge == Edge::rising ? never : always;
            }
        }
        return {};
    }

    Value read(const Span& own, View /*view*/, bool wants_z) override {
        const Span bits = hierarchy_.bound(thread_.instance, own);
        const bool is_stored = shared_.contents.is_assigned(bits.variable);
        const auto get = [&](Rail rail) {
            return is_stored ? shared_.undriven(bits, rail, true) : shared_.stamper.read(bits, rail);
        };
        const Value value{get(Rail::bits), wants_z ? Values(terms_).mask(get(Rail::z)) : Term()};
        if (terms_.is_constant(value.bits) && terms_.is_constant(value.z)) return value;
        if (const Term level = inactive_level(own)) return {level};
        if (process_.kind == Process::Kind::initial) throw Declined{};
        shared_.diagnostics.warn(process_.origin,
                                 "an initial value that depends on an input of the design is ignored; to "
                                 "follow a net, use `wire` or `assign`");
        throw Halt{};
    }

    void assign(const Span& bits, const Value& value, const Term& mask, bool is_deferred) {
        if (is_deferred)
            shared_.deferred.emplace_back(bits, value, mask);
        else
            shared_.assign(bits, value, mask);
    }

    bool write(const Span& bits, const Value& value, bool is_deferred) override {
        assign(hierarchy_.bound(thread_.instance, bits), value, {}, is_deferred);
        return true;
    }

    Term read_entry(std::uint32_t variable, const Term& entry, View /*view*/) override {
        return shared_.entry(hierarchy_.bound(thread_.instance, variable), entry);
    }

    void write_entry(std::uint32_t variable, const Term& entry, const Value& data, const Term& mask,
                     bool is_deferred) override {
        if (const auto bits = shared_.contents.entry(terms_, hierarchy_.bound(thread_.instance, variable), entry))
            assign(*bits, data, mask, is_deferred);
    }

    bool clear(std::uint32_t variable) override {
        shared_.stamper.forget();
        return shared_.contents.clear(hierarchy_.bound(thread_.instance, variable));
    }

    Term act(const Instruction& instruction, std::span<const Term> operands, const Term& /*enable*/) override {
        switch (instruction.code) {
        case Code::time: return terms_.constant(instruction.width, 0);
        case Code::strobe: shared_.strobes.emplace_back(thread_, instruction.index); return {};
        case Code::format: return format(instruction, operands);
        case Code::print: break;
        default: throw Refusal{"this needs a clock; use it in a clocked block, or in a property that has one"};
        }
        EarlyEffect& effect =
            shared_.result.effects.emplace_back(EarlyEffect{thread_.instance, instruction.index, instruction.origin});
        for (const Term& operand : operands) effect.values.push_back(terms_.bits(operand));
        if (module_.messages[instruction.index].halts) throw Halt{};
        return {};
    }

    Term format(const Instruction& instruction, std::span<const Term> operands) {
        Emit emit;
        const Term payload =
            set_text(emit, hierarchy_, thread_.instance, module_.messages[instruction.index], operands, terms_);
        const std::string text = format_display({}, emit, terms_.bits(payload).words());
        return terms_.resize(terms_.constant(text_bits(text)), instruction.width);
    }

    /// `#0` lets the other blocks go first. Generated code is full of it.
    bool suspend(const Exit& exit, std::vector<Sense> /*events*/, const Term& delay) override {
        if (exit.kind != Exit::Kind::delay || !terms_.is_zero(delay)) return false;
        shared_.yield();
        return true;
    }

    void load_file(const std::string& name, const MemoryLoad& load, const Origin& origin,
                   const StoreWord& store) override {
        shared_.load_file(name, load, origin, store);
    }

    bool load_entries(std::uint32_t variable, std::int64_t bias, const std::string& name, const MemoryLoad& load,
                      const Origin& origin) override {
        if (name.empty() || shared_.find_file(name, hierarchy_.design.files[origin.file], false).empty()) return false;
        shared_.put_off({hierarchy_.bound(thread_.instance, variable), bias, name, load, origin});
        return true;
    }

    TimeZero& shared_;
    const Hierarchy& hierarchy_;
    Terms& terms_;
    Thread thread_;
    const Module& module_;
    const Process& process_;
};

void TimeZero::run_blocks() {
    while (!waiting_.empty()) {
        const Thread thread = waiting_.front();
        waiting_.pop_front();
        InitialBlock(*this, thread).run();
    }
}

} // namespace

TimeZeroResult run_time_zero(const Hierarchy& hierarchy, const Drivers& drivers, const FindFile& find_file,
                             Contents& contents, Diagnostics& diagnostics) {
    TimeZero shared(hierarchy, drivers, find_file, contents, diagnostics);
    shared.run_blocks();
    for (const auto& [bits, value, mask] : shared.deferred) shared.assign(bits, value, mask);
    for (const auto& [thread, function] : shared.strobes) InitialBlock(shared, thread).run(function);
    for (const auto& [variable, loads] : shared.late_loads)
        shared.result.late_loads.insert(shared.result.late_loads.end(), loads.begin(), loads.end());
    return std::move(shared.result);
}

} // namespace replay::process
