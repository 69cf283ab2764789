#include "design/process/link/clock_generators.hpp"

#include <algorithm>

namespace replay::process {
namespace {

/// The variables that keep their first value, such as `int period = 10`.
using Settings = std::map<std::uint32_t, Bits>;

/// Runs a process whose whole state is its place and one bit, until all that it will ever do has been seen twice.
class Trial final : public Surroundings {
public:
    Trial(const Module& module, const Process& process, bool level, const Settings& settings)
        : level(level), settings_(settings), delay_unit_(module.delay_unit) {
        const Function& function = module.functions[process.function];
        delays_left_ = 4 * function.blocks.size() + 4;
        Diagnostics ignored(design_);
        try {
            for (std::size_t turns = delays_left_; turns > 0 && delays_left_ > 0 && !ignored.has_errors(); --turns) {
                Executor(module, terms_, *this, ignored, {.is_time_zero = true, .most_turns = 4 * delays_left_})
                    .run(process.function);
                if (process.kind == Process::Kind::initial) break;
            }
            goes_on = delays_left_ == 0;
        } catch (const Declined&) {
            goes_on = false;
        }
    }

    bool level;
    bool goes_on = false;
    std::uint64_t now = 0;
    std::vector<std::uint64_t> changes;
    std::set<bool> are_deferred; ///< After time zero.

private:
    bool is_memory(std::uint32_t /*variable*/) const override { return false; }
    Value read(const Span& bits, View /*view*/, bool /*wants_z*/) override {
        const auto setting = settings_.find(bits.variable);
        if (setting == settings_.end()) return {level ? always : never};
        return {terms_.slice(terms_.constant(setting->second), static_cast<std::uint32_t>(bits.offset),
                             static_cast<std::uint32_t>(bits.width))};
    }
    Term read_entry(std::uint32_t /*variable*/, const Term& /*entry*/, View /*view*/) override { throw Declined{}; }
    void write_entry(std::uint32_t, const Term&, const Value&, const Term&, bool) override {}
    Term act(const Instruction&, std::span<const Term>, const Term&) override { throw Declined{}; }
    void load_file(const std::string&, const MemoryLoad&, const Origin&, const StoreWord&) override {}

    bool write(const Span& /*bits*/, const Value& value, bool is_deferred) override {
        if (value.z || (now != 0 && std::exchange(written_at_, now) == now)) throw Declined{};
        if (now != 0) are_deferred.insert(is_deferred);
        if (std::exchange(level, value.bits == always) != level) changes.push_back(now);
        return true;
    }

    bool suspend(const Exit& exit, std::vector<Sense> /*events*/, const Term& delay) override {
        constexpr std::uint64_t longest = std::uint64_t{1} << 54;
        if (exit.kind != Exit::Kind::delay || delay.number == 0 || delay.number > longest / delay_unit_)
            throw Declined{};
        now += delay.number * delay_unit_;
        if (--delays_left_ == 0) throw Halt{};
        return true;
    }

    const Settings& settings_;
    Design design_;
    Netlist scratch_;
    Terms terms_{scratch_};
    std::size_t delays_left_;
    std::uint64_t delay_unit_;
    std::uint64_t written_at_ = 0;
};

/// The constant that a block of time zero is sure to give the variable at once, if it does nothing else to it.
std::optional<std::uint64_t> first_value(const Hierarchy& hierarchy, const Thread& thread, std::uint32_t variable) {
    const Module& module = hierarchy.module(thread);
    const std::uint32_t root = hierarchy.process(thread).function;
    std::optional<std::uint64_t> first;
    bool is_sure = hierarchy.process(thread).kind <= Process::Kind::initial;
    for_each_reached(module, root, [&](std::uint32_t index) {
        const Function& function = module.functions[index];
        bool is_at_once = index == root;
        BlockId joined = 0; // Paths may still be apart before this block.
        for (BlockId block = 0; block < function.blocks.size(); ++block) {
            for (ValueId id = start_of(function, block); id < function.blocks[block].end; ++id) {
                const Instruction& each = function.instructions[id];
                is_at_once &= each.code != Code::call;
                if (each.code != Code::store && each.code != Code::defer) continue;
                const Place& place = function.places[each.index];
                if (place.root != Place::Root::variable || hierarchy.bound(thread.instance, place.index) != variable)
                    continue;
                const std::optional<std::uint64_t> value = fixed_delay(module, function, each.operands[0]);
                is_sure &= value && is_at_once && block >= joined && each.operands.size() == 1 && !first;
                first = value;
            }
            is_at_once &= !function.blocks[block].exit.suspends();
            for (const BlockId target : function.blocks[block].exit.targets) joined = std::max(joined, target);
        }
    });
    return is_sure ? first : std::nullopt;
}

/// Nothing unless only its declaration assigns the variable, and that a whole number.
std::optional<Bits> lasting_value(const Hierarchy& hierarchy, const Flow& flow, std::uint32_t variable) {
    const Variable& declared = hierarchy.declaration(variable);
    const std::span<const std::uint32_t> writers = flow.writers(flow.node(variable));
    if (writers.size() != 1 || declared.is_port || !declared.shape.unpacked.empty() ||
        declared.shape.width() > Term::small_bits)
        return {};
    const Thread& writer = hierarchy.threads[writers[0]];
    if (hierarchy.process(writer).kind != Process::Kind::initializer) return {};
    const std::optional<std::uint64_t> value = first_value(hierarchy, writer, variable);
    return value ? std::optional(Bits(declared.shape.element_width, *value)) : std::nullopt;
}

std::optional<ClockGenerator> as_generator(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                                           const Thread& thread) {
    const Habits& own = habits[thread];
    const Function& function = hierarchy.module(thread).functions[hierarchy.process(thread).function];
    if (own.grid == 0 || own.written.size() != 1 || !own.awaited.empty() || !own.delays.empty() || own.has_effects ||
        !function.locals.empty() || !function.calls.empty() || hierarchy.process(thread).in_program)
        return {};
    ClockGenerator clock{.thread = thread, .variable = hierarchy.bound(thread.instance, *own.written.begin())};
    const Variable& declared = hierarchy.declaration(clock.variable);
    if (declared.shape.width() != 1 || !declared.shape.unpacked.empty() || declared.net != NetKind::none) return {};

    Settings settings;
    for (const std::uint32_t each : own.read) {
        if (own.written.contains(each)) continue;
        const std::optional<Bits> value = lasting_value(hierarchy, flow, hierarchy.bound(thread.instance, each));
        if (!value) return {};
        settings.emplace(each, *value);
    }

    bool declared_high = false;
    std::optional<bool> assigned;
    for (const std::uint32_t index : flow.writers(flow.node(clock.variable))) {
        const Thread& other = hierarchy.threads[index];
        if (other.instance == thread.instance && other.process == thread.process) continue;
        const auto is_it = [&](std::uint32_t each) { return hierarchy.bound(other.instance, each) == clock.variable; };
        const std::optional<std::uint64_t> level = first_value(hierarchy, other, clock.variable);
        if (!level || std::ranges::any_of(habits[other].lent, is_it) ||
            std::ranges::any_of(habits[other].overridden, is_it))
            return {};
        if (hierarchy.process(other).kind == Process::Kind::initializer)
            declared_high = *level != 0;
        else if (std::exchange(assigned, *level != 0))
            return {};
    }

    Trial trial(hierarchy.module(thread), hierarchy.process(thread), assigned.value_or(declared_high), settings);
    const auto at_zero = std::erase(trial.changes, 0);
    if (!trial.goes_on || trial.changes.size() < 3 || at_zero > 1 || trial.are_deferred.size() != 1) return {};
    clock.half_period = trial.changes[1] - trial.changes[0];
    clock.phase = trial.changes[0] - clock.half_period;
    for (std::size_t i = 1; i < trial.changes.size(); ++i)
        if (trial.changes[i] - trial.changes[i - 1] != clock.half_period) return {};
    if (trial.changes[0] < clock.half_period || trial.now - trial.changes.back() > clock.half_period) return {};
    clock.starts_high = assigned.value_or(declared_high) != (at_zero == 1);
    if (declared_high && !clock.starts_high) return {};
    clock.rises_at_zero = clock.starts_high && !declared_high;
    clock.is_deferred = *trial.are_deferred.begin();
    return clock;
}

} // namespace

std::vector<ClockGenerator> find_clock_generators(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow) {
    std::vector<ClockGenerator> clocks;
    for (const Thread& thread : hierarchy.threads) {
        if (hierarchy.role(thread) != Role::machine || hierarchy.process(thread).timed) continue;
        if (const std::optional<ClockGenerator> clock = as_generator(hierarchy, habits, flow, thread))
            clocks.push_back(*clock);
    }
    // All clocks turn together, so those that would turn later in a time step stay with the machine.
    if (!std::ranges::all_of(clocks, &ClockGenerator::is_deferred))
        std::erase_if(clocks, [](const ClockGenerator& clock) { return clock.is_deferred; });
    std::ranges::stable_sort(clocks, {}, &ClockGenerator::half_period);
    return clocks;
}

} // namespace replay::process
