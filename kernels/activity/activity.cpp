#include "kernels/activity/activity.hpp"

#include "kernels/activity/placement.hpp"
#include "kernels/ir/appender.hpp"
#include "state/image/layout.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace replay::kernels {
namespace {

/// A branch that is taken less often than this, or more than all but this, is marked so.
constexpr double seldom = 0.1;
constexpr double rare_change = 0.1;
/// In machine instructions.
constexpr double comparison_cost = 2.5;

class Writer : Appender {
public:
    Writer(const Graph& graph, const Placement& placement)
        : Appender(graph.program()), graph_(graph), placement_(placement), source_(graph.program()),
          values_(graph.size()), homes_(graph.size()) {
        first_word_ = static_cast<Word>(result_.variables.size());
        result_.variables.resize(first_word_ + placement.words());
    }

    Program write(Word owner) {
        write_first_wakings(owner);
        return write_sections();
    }

    ConnectedProgram write(const Connections& connections) {
        ConnectedProgram connected{.first_word = first_word_, .first_note = first_word_ + placement_.words()};
        for (const Instruction& input : connections.inputs)
            connected.woken.push_back(sleepers_on(graph_.place_of(input)));
        std::unordered_map<std::uint32_t, std::uint32_t> outputs;
        for (const Instruction& output : connections.outputs) outputs.emplace(graph_.place_of(output), outputs.size());
        const auto note = [&](const Instruction& access) {
            const auto output = outputs.find(graph_.place_of(access));
            if (output != outputs.end() && notes_.emplace(output->first, notes_.size()).second)
                connected.noted.push_back(output->second);
        };
        // In the order of the code, so that a block sets bits of one word. A register that only holds comes last.
        for (const Block& each : placement_.blocks())
            for (const std::uint32_t node : each.nodes)
                if (const Code code = source_.code[node].code; code == Code::set || code == Code::store)
                    note(source_.code[node]);
        std::ranges::for_each(connections.outputs, note);
        result_.variables.resize(connected.first_note + words_for(outputs.size()));
        connected.program = write_sections();
        return connected;
    }

private:
    Program write_sections() {
        const std::vector<Placement::Placed>& blocks = placement_.blocks();
        for (std::uint32_t section = 0; section < graph_.sections().size(); ++section) {
            while (block_ < blocks.size() && blocks[block_].section == section) write_domain();
            const std::optional<std::uint32_t> mark = graph_.sections()[section].mark;
            if (!mark) continue;
            Instruction instruction = source_.code[*mark];
            for (Ref& flag : instruction.args)
                flag = source_[flag].code == Code::constant ? constant(source_[flag].imm, true) : get(home_of(flag));
            append(std::move(instruction));
        }
        return std::move(result_);
    }

    /// The code within one guard, which wakes others as it ends.
    struct Scope {
        Condition condition; ///< As the graph has it.
        Instruction guard;
        Samples runs;
        Sleepers woken;
        std::map<Sleepers, Ref> differences; ///< Not 0 if those must wake.
    };

    const Placement::Placed& block() const { return placement_.blocks()[block_]; }

    Ref op(Code code, Ref a, Ref b) {
        const bool flag = code == Code::equal || (result_[a].flag && result_[b].flag);
        return append({.code = code, .flag = flag, .args = {a, b}});
    }
    void update_word(std::uint32_t word, Code code, Ref bits) {
        set(first_word_ + word, op(code, get(first_word_ + word), bits));
    }

    /// The temporary in which a node's value is kept.
    Word home_of(Ref node) {
        std::optional<Word>& home = homes_[index_of(node)];
        if (!home) {
            home = static_cast<Word>(result_.variables.size());
            result_.variables.push_back({.flag = source_[node].flag, .possible = source_[node].possible});
        }
        return *home;
    }

    Ref operand(Ref value, bool as_guard = false) {
        value = placement_.source(value, block_, as_guard);
        const Instruction& instruction = source_[value];
        const std::uint32_t node = index_of(value);
        if (instruction.code == Code::constant) return constant(instruction.imm, instruction.flag);
        if (graph_[node].is_read_at_use) return get(instruction.imm);
        return placement_.is_kept(node) && placement_.block_of(node) != block_ ? get(home_of(value)) : values_[node];
    }

    /// `passes` and `reached` are shares of all cycles.
    Instruction guard_on(Ref flag, bool value, double passes, double reached) {
        Instruction guard{.code = Code::guard, .imm = Word{value}, .args = {flag}};
        if (passes < seldom * reached) guard.args.push_back(constant(Word{!value}, true));
        if (passes > (1 - seldom) * reached) guard.args.push_back(constant(Word{value}, true));
        return guard;
    }
    void end_guard(const Instruction& guard) {
        append({.code = Code::guard_end, .imm = guard.imm, .args = {guard.args[0]}});
    }

    void open(const Condition& condition, Ref flag, const Samples& runs) {
        const Samples outer = scopes_.back().runs;
        scopes_.push_back({.condition = condition,
                           .guard = guard_on(flag, condition.value, share_of(runs), share_of(outer)),
                           .runs = runs});
        append(scopes_.back().guard);
    }

    void open_for_bits(std::uint32_t word, Word bits, const Samples& awake) {
        const Ref none = op(Code::equal, op(Code::bit_and, get(first_word_ + word), constant(bits)), constant(0));
        open({.flag = Ref{UINT32_MAX}}, none, awake);
    }

    void close_to(std::size_t depth) {
        for (; scopes_.size() > depth; scopes_.pop_back()) {
            write_wakings();
            end_guard(scopes_.back().guard);
        }
    }

    /// Leaves just these conditions open beyond `depth`.
    void nest(std::size_t depth, std::vector<Condition> conditions, bool as_guards) {
        while (depth < scopes_.size() && std::erase(conditions, scopes_[depth].condition) != 0) ++depth;
        close_to(depth);
        for (const Condition& condition : conditions)
            open(condition, operand(condition.flag, as_guards), scopes_.back().runs & graph_.holds(condition));
    }

    /// Whether the fixed code round a program, or the host, may change what this names and leave the owner.
    bool is_volatile(const Instruction& access) const {
        if (access.code != Code::get && access.code != Code::set) return access.code == Code::load_input;
        const Variable& variable = source_.variables[access.imm];
        return variable.kind != Variable::Kind::temporary &&
               (variable.offset < image_word::ring_count(0) ||
                (source_.steps && variable.offset >= source_.steps->kept));
    }

    void write_first_wakings(Word owner) {
        scopes_ = {Scope{.runs = ~Samples()}};
        for (std::uint32_t node = 0; node < graph_.size(); ++node) {
            const Instruction& access = source_.code[node];
            if (!is_volatile(access)) continue;
            if (access.code == Code::get) wake(sleepers_on(graph_.place_of(access)));
            if (graph_[node].is_read_at_use) continue;
            const Placement::Placed& own = placement_.blocks()[placement_.block_of(node)];
            if (own.bit != 0) wake({{own.word, own.bit}});
        }
        write_wakings();

        const auto variable = static_cast<Word>(result_.variables.size());
        result_.variables.push_back({.kind = Variable::Kind::image, .offset = source_.image_words});
        if (owner != 0) open({.value = false}, op(Code::equal, get(variable), constant(owner)), Samples());
        if (owner != 0) set(variable, constant(owner));
        for (std::uint32_t word = 0; word < placement_.words(); ++word) set(first_word_ + word, constant(~Word{0}));
        close_to(1);
    }

    /// The blocks from here on that have one domain, or none.
    void write_domain() {
        const std::vector<Placement::Placed>& blocks = placement_.blocks();
        const Placement::Placed& first = block();
        scopes_ = {Scope{.runs = ~Samples()}};
        if (first.domain) {
            const Instruction guard{.code = Code::guard, .imm = 1, .args = {operand(*first.domain)}};
            append(scopes_.emplace_back(Scope{.guard = guard, .runs = ~Samples()}).guard);
        }
        const std::size_t depth = scopes_.size();
        while (block_ < blocks.size() && block().section == first.section && block().domain == first.domain) {
            if (block().group)
                write_group(depth);
            else
                write_block(depth);
        }
        close_to(1);
    }

    void write_group(std::size_t depth) {
        const std::vector<Placement::Placed>& blocks = placement_.blocks();
        std::uint32_t end = block_;
        Word bits = 0;
        Samples awake;
        for (; end < blocks.size() && blocks[end].group == block().group; ++end) {
            bits |= blocks[end].bit;
            awake |= blocks[end].awake;
        }
        close_to(depth);
        open_for_bits(block().word, bits, awake);
        while (block_ < end) write_block(depth + 1);
        close_to(depth);
    }

    void write_block(std::size_t depth) {
        if (block().waking != Block::Waking::never_sleeps) {
            close_to(depth++);
            open_for_bits(block().word, block().bit, block().awake);
            update_word(block().word, Code::bit_and, constant(~block().bit));
        }
        nest(depth, block().guards, true);
        depth = scopes_.size();
        if (block().waking == Block::Waking::on_guards) stay_awake();
        for (const std::uint32_t node : order_of_block()) {
            nest(depth, conditions_left(node), false);
            write_node(node);
        }
        close_to(depth);
        write_wakings();
        ++block_;
    }

    std::vector<Condition> conditions_left(std::uint32_t node) const {
        std::vector<Condition> conditions = graph_[node].required;
        for (const Condition& guard : block().guards) std::erase(conditions, guard);
        return conditions;
    }

    /// A set comes as soon as it can, which frees a register, unless it has conditions that others may share.
    std::vector<std::uint32_t> order_of_block() const {
        std::unordered_map<std::uint32_t, std::size_t> positions;
        std::vector<std::tuple<std::size_t, std::vector<Condition>, bool, std::uint32_t>> keyed;
        for (const std::uint32_t node : block().nodes) {
            const Instruction& instruction = source_.code[node];
            if (has_value(instruction.code) && !placement_.is_used(node)) continue;
            if (instruction.code != Code::set) {
                positions[node] = keyed.size() + 1;
                keyed.emplace_back(positions[node], std::vector<Condition>(), false, node);
                continue;
            }
            std::vector<Condition> conditions = conditions_left(node);
            std::size_t position = conditions.empty() ? positions[index_of(instruction.args[0])] : SIZE_MAX;
            for (const std::uint32_t earlier : graph_[node].after) position = std::max(position, positions[earlier]);
            keyed.emplace_back(position, std::move(conditions), true, node);
        }
        std::ranges::sort(keyed);
        std::vector<std::uint32_t> order;
        order.reserve(keyed.size());
        for (const auto& key : keyed) order.push_back(std::get<3>(key));
        return order;
    }

    void write_node(std::uint32_t node) {
        Instruction instruction = source_.code[node];
        for (Ref& argument : instruction.args) argument = operand(argument);
        if (graph_[node].unwatched != 0 && block().waking == Block::Waking::on_reads) {
            if (has_value(instruction.code))
                stay_awake_on(instruction.args[0], graph_[node].stays_awake_on);
            else
                stay_awake();
        }
        if (instruction.code == Code::set)
            return publish(graph_.place_of(instruction), instruction.imm, instruction.args[0]);
        values_[node] = append(instruction);
        if (placement_.is_kept(node)) publish(node, home_of(Ref{node}), values_[node]);
        if (instruction.code == Code::store) wake(sleepers_on(graph_.place_of(instruction)));
    }

    Sleepers sleepers_on(std::uint32_t signal) const {
        Sleepers sleepers;
        for (const std::uint32_t watcher : placement_.watchers(signal))
            sleepers[placement_.blocks()[watcher].word] |= placement_.blocks()[watcher].bit;
        if (const auto note = notes_.find(signal); note != notes_.end())
            sleepers[placement_.words() + note->second / word_bits] = Word{1} << note->second % word_bits;
        return sleepers;
    }

    void wake(const Sleepers& sleepers) {
        for (const auto& [word, bits] : sleepers) scopes_.back().woken[word] |= bits;
    }

    void stay_awake() { wake({{block().word, block().bit}}); }

    void stay_awake_on(Ref flag, bool value) {
        const Instruction& source = result_[flag];
        if (!keeping_awake_
                 .emplace(block_, source.code == Code::get, source.code == Code::get ? source.imm : index_of(flag),
                          value)
                 .second)
            return;
        wake_unless_zero({{block().word, block().bit}}, value ? flag : op(Code::bit_xor, flag, constant(1, true)));
    }

    void wake_unless_zero(const Sleepers& sleepers, Ref value) {
        const auto [entry, added] = scopes_.back().differences.try_emplace(sleepers, value);
        if (!added) entry->second = op(Code::bit_or, entry->second, value);
    }

    /// What it would cost to wake a signal's watchers whenever it is written, in an average cycle.
    double waste_of_waking(std::uint32_t signal) const {
        const Samples& runs = scopes_.back().runs;
        const double unchanged = std::max(0.0, share_of(runs) - share_of(graph_.changes(signal)));
        double waste = 0;
        for (const std::uint32_t index : placement_.watchers(signal)) {
            const Block& watcher = placement_.blocks()[index];
            // A variable's watchers run in the next cycle, which is not among the samples.
            waste += (watcher.work + 4) *
                     (signal < graph_.size() ? share_of(runs & ~watcher.awake) : unchanged * share_of(~watcher.awake));
            // Code outside the domains is reached in every step.
            if (block().waking == Block::Waking::never_sleeps && graph_.visits(watcher.domain) > 1)
                waste += (watcher.work + 4) * (graph_.visits(block().domain) - 1) * share_of(runs);
        }
        return waste;
    }

    /// Gives a variable its value, and wakes those that watch the signal if that is new. What the profile never saw
    /// running always compares, or blocks that read each other could keep each other awake. So does an output, as a
    /// message costs far more.
    void publish(std::uint32_t signal, Word variable, Ref value) {
        const Sleepers sleepers = sleepers_on(signal);
        const double runs = share_of(scopes_.back().runs);
        if (sleepers.empty() || (!notes_.contains(signal) && waste_of_waking(signal) < comparison_cost * runs)) {
            set(variable, value);
            return wake(sleepers);
        }
        const double changes = std::min(runs, share_of(graph_.changes(signal)));
        if (changes < rare_change * runs) {
            const Instruction guard = guard_on(op(Code::equal, get(variable), value), false, changes, runs);
            append(guard);
            set(variable, value);
            for (const auto& [word, bits] : sleepers) update_word(word, Code::bit_or, constant(bits));
            return end_guard(guard);
        }
        const Ref difference = op(Code::bit_xor, get(variable), value);
        set(variable, value);
        wake_unless_zero(sleepers, difference);
    }

    void write_wakings() {
        Scope& scope = scopes_.back();
        std::map<std::uint32_t, Ref> bits;
        for (const auto& [word, mask] : scope.woken) bits[word] = constant(mask);
        for (const auto& [sleepers, difference] : scope.differences) {
            for (const auto& [word, mask] : sleepers) {
                const Word rest = scope.woken.contains(word) ? mask & ~scope.woken.at(word) : mask;
                if (rest == 0) continue;
                const bool is_flag = result_[difference].flag;
                const Ref tested = is_flag ? difference : op(Code::equal, difference, constant(0));
                const Ref chosen =
                    append({.code = Code::select,
                            .args = {tested, constant(is_flag ? rest : 0), constant(is_flag ? 0 : rest)}});
                bits[word] = bits.contains(word) ? op(Code::bit_or, bits[word], chosen) : chosen;
            }
        }
        for (const auto& [word, value] : bits) update_word(word, Code::bit_or, value);
        scope.woken.clear();
        scope.differences.clear();
    }

    const Graph& graph_;
    const Placement& placement_;
    const Program& source_;
    Word first_word_ = 0; ///< The variable that holds the first blocks' bits.
    std::vector<Ref> values_;
    std::vector<std::optional<Word>> homes_;
    std::vector<Scope> scopes_;                              ///< The first has no guard.
    std::unordered_map<std::uint32_t, std::uint32_t> notes_; ///< The bit of each signal that is an output.
    std::uint32_t block_ = 0;
    std::set<std::tuple<std::uint32_t, bool, Word, bool>>
        keeping_awake_; ///< The flags that already keep a block awake.
};

} // namespace

FollowedProgram follow_activity(Program program, Profile profile, std::uint32_t most_nodes, Word owner) {
    std::vector<float> work(program.code.size());
    const Graph graph(std::move(program), std::move(profile));
    const Placement placement(graph, find_blocks(graph, most_nodes));
    for (const Block& block : placement.blocks()) {
        const double each = block.cost / static_cast<double>(block.nodes.size());
        for (const std::uint32_t node : block.nodes)
            if (node < work.size()) work[node] = static_cast<float>(each);
    }
    return {Writer(graph, placement).write(owner), std::move(work)};
}

ConnectedProgram follow_activity(Program program, Profile profile, std::uint32_t most_nodes,
                                 const Connections& connections) {
    const Graph graph(std::move(program), std::move(profile));
    const Placement placement(graph, find_blocks(graph, most_nodes));
    return Writer(graph, placement).write(connections);
}

} // namespace replay::kernels
