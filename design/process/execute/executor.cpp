#include "design/process/execute/executor.hpp"

#include <algorithm>

namespace replay::process {
namespace {

/// Turns of loops that a signal could have ended. Each makes logic, so a loop with no bound must be found soon.
constexpr std::uint64_t most_conditional_turns = 70'000;
constexpr std::uint64_t most_work = std::uint64_t{1} << 35;
constexpr std::uint32_t deepest_call = 2000;

} // namespace

Executor::Executor(const Module& module, Terms& terms, Surroundings& surroundings, Diagnostics& diagnostics,
                   Options options)
    : module_(module), terms_(terms), surroundings_(surroundings), diagnostics_(diagnostics), options_(options),
      values_(terms), selects_(terms), assignments_(terms, std::bind_front(&Executor::before, this)),
      paths_(terms, assignments_), path_(paths_.start()),
      next_region_(2 * static_cast<std::uint32_t>(module.variables.size())), first_work_(terms.work()) {}

void Executor::run(std::uint32_t function) {
    try {
        call(function, {}, {});
    } catch (const Halt&) {
        // What it has assigned so far stands, and any error has been reported.
        depth_ = 0;
    }
}

void Executor::refuse(const Origin& origin, std::string text) {
    diagnostics_.error(origin, std::move(text));
    has_refused_ = true;
}

void Executor::call(std::uint32_t function, std::span<const Value> arguments, std::span<const Location> references) {
    const Function& code = module_.functions[function];
    Frame frame{.function = code, .arguments = arguments, .references = references};
    frame.values.resize(code.instructions.size());
    if (!code.locals.empty()) {
        const auto [regions, added] = first_regions_.try_emplace({function, depth_}, next_region_);
        if (added) next_region_ += static_cast<std::uint32_t>(code.locals.size());
        frame.first_region = regions->second;
    }
    ++depth_;
    for (BlockId at = 0;;) {
        const Block& block = code.blocks[at];
        const bool goes_on = run_block(frame, at);
        if (goes_on && block.exit.targets.empty()) break;
        if (!goes_on && frame.waiting.empty()) {
            --depth_;
            throw Dropped{};
        }
        const std::optional<BlockId> next = goes_on ? leave(frame, block.exit) : std::nullopt;
        if (next && *next <= at) count_turn(!frame.waiting.empty());
        if (next && (frame.waiting.empty() || *next < frame.waiting.begin()->first)) {
            at = *next;
            continue;
        }
        if (next) frame.waiting[*next].push_back(std::move(path_));
        auto earliest = frame.waiting.extract(frame.waiting.begin());
        at = earliest.key();
        path_ = paths_.join(std::move(earliest.mapped()));
    }
    --depth_;
    for (std::uint32_t local = 0; local < code.locals.size(); ++local)
        assignments_.forget(path_.state, {.id = frame.first_region + local});
}

bool Executor::run_block(Frame& frame, BlockId at) {
    const Function& code = frame.function;
    const auto drop = [&] {
        dropped_ = terms_.either(dropped_, paths_.condition(path_));
        return false;
    };
    try {
        for (ValueId id = at == 0 ? 0 : code.blocks[at - 1].end; id < code.blocks[at].end; ++id) {
            if (options_.drops_paths && !is_plain(frame, code.instructions[id])) return drop();
            frame.values[id] = execute(frame, code.instructions[id]);
        }
    } catch (const Dropped&) {
        return false; // A call has dropped all its paths.
    }
    const bool is_first = depth_ == 1 && at == 0;
    return !options_.drops_paths || is_first || !code.blocks[at].exit.suspends() || drop();
}

bool Executor::is_plain(const Frame& frame, const Instruction& instruction) const {
    const auto is_fixed = [&](std::uint32_t index) {
        const Place& place = frame.function.places[index];
        return std::ranges::all_of(place.steps, [](const Step& step) { return step.kind == Step::Kind::fixed; });
    };
    const auto is_bits = [&](std::uint32_t index, bool writes) {
        if (!is_fixed(index)) return false;
        const Location location = locate(frame, index);
        if (location.is_local) return true;
        const Variable& variable = module_.variables[location.index];
        return !variable.has_handles && !variable.is_event && !(writes && is_memory(location));
    };
    switch (instruction.code) {
    case Code::load: return is_bits(instruction.index, false);
    case Code::store:
    case Code::defer: return instruction.operands.size() == 1 && is_bits(instruction.index, true);
    case Code::select: return is_fixed(instruction.index);
    case Code::call: return std::ranges::all_of(frame.function.calls[instruction.index].references, is_fixed);
    case Code::argument:
    case Code::result:
    case Code::give: return true;
    default: return instruction.code <= Code::time && instruction.code != Code::sample;
    }
}

void Executor::count_turn(bool is_conditional) {
    if (has_refused_) throw Halt{};
    const std::uint64_t work = terms_.work() - first_work_;
    // A design that has failed already is not worth much more time.
    if (diagnostics_.has_errors() && work > most_work / 64) throw Halt{};
    const bool has_deepened = is_conditional && path_.guard->depth > most_conditional_turns;
    if (work > most_work || ++turns_ > options_.most_turns || has_deepened) throw Declined{};
}

std::optional<BlockId> Executor::leave(Frame& frame, const Exit& exit) {
    if (exit.kind == Exit::Kind::branch) return branch(frame, exit);
    std::vector<Sense> events;
    for (const Event& event : exit.events)
        events.push_back(
            {frame.values[event.value].bits, event.edge, event.enable ? frame.values[*event.enable].bits : always});
    const Term delay = exit.operands.empty() ? Term() : frame.values[exit.operands[0]].bits;
    if (!surroundings_.suspend(exit, std::move(events), delay)) throw Declined{};
    is_at_start_ = false;
    return exit.targets[0];
}

std::optional<BlockId> Executor::branch(Frame& frame, const Exit& exit) {
    std::vector<std::pair<Term, Origin>> conditions;
    std::vector<BlockId> targets;
    Term any = never;
    for (std::size_t arm = 0; arm < exit.operands.size(); ++arm) {
        const Term condition = frame.values[exit.operands[arm]].bits;
        if (condition == always) return exit.targets[arm];
        if (condition == never) continue;
        const bool is_case = exit.operands.size() > 1;
        conditions.emplace_back(condition,
                                is_case ? frame.function.instructions[exit.operands[arm]].origin : exit.origin);
        targets.push_back(exit.targets[arm]);
        terms_.builder().set_origin(exit.origin);
        any = terms_.either(any, condition);
    }
    if (conditions.empty()) return exit.targets.back();
    is_at_start_ = false;
    conditions.emplace_back(terms_.invert(any), exit.origin);
    targets.push_back(exit.targets.back());
    std::vector<Path> arms = paths_.branch(path_, conditions);
    path_ = {};
    for (std::size_t arm = 0; arm < arms.size(); ++arm) frame.waiting[targets[arm]].push_back(std::move(arms[arm]));
    return std::nullopt;
}

Value Executor::execute(Frame& frame, const Instruction& instruction) {
    const auto operand = [&](std::size_t index) -> const Value& { return frame.values[instruction.operands[index]]; };
    const auto operands = [&] {
        std::vector<Value> all;
        all.reserve(instruction.operands.size());
        for (const ValueId id : instruction.operands) all.push_back(frame.values[id]);
        return all;
    };
    const std::uint32_t width = instruction.width;
    terms_.builder().set_origin(diagnostics_.at = instruction.origin);
    switch (instruction.code) {
    case Code::constant: return values_.constant(module_.constants[instruction.index]);
    case Code::load:
    case Code::sample: return load(locate(frame, instruction.index), instruction);
    case Code::store:
    case Code::defer:
        if (options_.is_time_zero && instruction.operands.size() > 1 && !terms_.is_zero(operand(1).bits))
            throw Declined{};
        store(locate(frame, instruction.index), operand(0), instruction.code == Code::defer);
        return {};
    case Code::select: {
        std::vector<Select> path;
        add_selects(frame, frame.function.places[instruction.index].steps, path);
        return selects_.read(operand(0), path);
    }
    case Code::concat: return values_.concat(operands());
    case Code::replicate:
        return values_.moved(operand(0), [&](const Term& term) { return terms_.replicate(term, width / term.width); });
    case Code::resize:
        return values_.moved(operand(0),
                             [&](const Term& term) { return terms_.resize(term, width, instruction.is_signed); });
    case Code::two_state:
    case Code::buffer: return {operand(0).bits};
    case Code::operate:
        if (instruction.op == Op::bit_not) return {terms_.invert(operand(0).bits)};
        if (instruction.op == Op::parity) return {terms_.parity(operand(0).bits)};
        return {terms_.binary(instruction.op, operand(0).bits, operand(1).bits)};
    case Code::any: return {terms_.any(operand(0).bits)};
    case Code::power:
        return {values_.power(operand(0).bits, instruction.is_signed, operand(1).bits, instruction.index != 0)};
    case Code::match: return {values_.match(static_cast<Match>(instruction.index), operand(0), operand(1))};
    case Code::choose: return values_.mux(operand(0).bits, operand(2), operand(1));
    case Code::count_ones: return {values_.count_ones(operand(0).bits, width)};
    case Code::ceil_log2: return {values_.ceil_log2(operand(0).bits, width)};
    case Code::is_unknown: return {operand(0).x ? always : terms_.any(values_.or_zeros(operand(0).z, 1))};
    case Code::clear:
        if (instruction.is_signed) throw Declined{};
        return {surroundings_.clear(frame.function.places[instruction.index].index) ? always : never};
    case Code::renew: return {};
    case Code::argument: return frame.arguments[instruction.index];
    case Code::result: return results_[instruction.index];
    case Code::give: results_ = operands(); return {};
    case Code::call: {
        const Call& callee = frame.function.calls[instruction.index];
        if (depth_ > deepest_call) throw Declined{};
        std::vector<Location> references;
        for (const std::uint32_t place : callee.references) references.push_back(locate(frame, place));
        call(callee.function, operands(), references);
        return {};
    }
    default: return act(frame, instruction);
    }
}

/// The instructions that may be refused. One that is gives zeros, so that the errors after it are found too.
Value Executor::act(Frame& frame, const Instruction& instruction) {
    if (instruction.code == Code::builtin && instruction.is_signed) return values_.zeros(instruction.width);
    if (instruction.code >= Code::builtin) throw Declined{};
    try {
        if (instruction.code == Code::refuse) throw Refusal{module_.texts[instruction.index]};
        if (instruction.code == Code::load_file) {
            load_file(frame, instruction);
            return {};
        }
        std::vector<Term> operands;
        for (const ValueId id : instruction.operands) operands.push_back(frame.values[id].bits);
        const bool is_effect = instruction.width == 0;
        if (is_effect) is_at_start_ = false;
        return {surroundings_.act(instruction, operands, is_effect ? paths_.condition(path_) : always)};
    } catch (Refusal& refusal) {
        refuse(instruction.origin, std::move(refusal.text));
        return values_.zeros(instruction.width);
    }
}

void Executor::for_each_write(const std::function<void(std::uint32_t, bool, const Segment&)>& visit) const {
    assignments_.for_each(path_.state, [&](const Region& region, const Segment& segment) {
        if (region.unassigned != Region::Unassigned::unused) visit(region.id / 2, region.id % 2 != 0, segment);
    });
}

} // namespace replay::process
