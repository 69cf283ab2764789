#include "kernels/hot_cold/hot_cold.hpp"

#include "kernels/hot_cold/schedule.hpp"
#include "kernels/ir/appender.hpp"
#include "kernels/ir/split.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

namespace replay::kernels {
namespace hot_cold {
namespace {

/// One test skips so many blocks.
constexpr std::uint32_t blocks_in_group = 8;

/// The bits of some cold blocks, by the variable that holds them.
using Sleepers = std::map<Word, Word>;

class Writer : Appender {
public:
    Writer(const Graph& graph, std::vector<Block> blocks)
        : Appender(graph.program()), graph_(graph), source_(graph.program()), blocks_(std::move(blocks)),
          bits_(blocks_.size()), block_of_(graph.size()), values_(graph.size()), homes_(graph.size()) {
        for (std::uint32_t block = 0; block < blocks_.size(); ++block)
            for (const Block::Step& step : blocks_[block].steps) block_of_[step.node] = block;
        for (std::uint32_t block = 0, count = 0; block < blocks_.size(); ++block) {
            if (blocks_[block].is_hot) continue;
            if (count % word_bits == 0) words_.push_back(add_variable({}));
            bits_[block] = {words_.back(), Word{1} << count++ % word_bits};
        }
        for (std::uint32_t block = 0; block < blocks_.size(); ++block)
            for (const Block::Step& step : blocks_[block].steps) note_reads(step.node, block);
        if (!blocks_[block_of_[graph.stop()]].is_hot) give_home(graph.stop());
    }

    /// `frame` is the program with an empty cycle.
    Program write(const Program& frame) {
        std::vector<Ref> moved_to;
        for (Instruction instruction : frame.code) {
            for (Ref& argument : instruction.args) argument = moved_to[index_of(argument)];
            if (instruction.code == Code::cycles)
                for (const Word word : words_) set(word, constant(~Word{0}));
            if (instruction.code == Code::next_cycle) {
                while (block_ < blocks_.size()) blocks_[block_].is_hot ? write_block() : write_group();
                instruction.args = {operand(Ref{graph_.stop()})};
            }
            moved_to.push_back(append(std::move(instruction)));
        }
        return std::move(result_);
    }

private:
    Word add_variable(const Variable& variable) {
        result_.variables.push_back(variable);
        return static_cast<Word>(result_.variables.size() - 1);
    }

    void give_home(std::uint32_t node) {
        if (!homes_[node])
            homes_[node] = add_variable({.flag = source_.code[node].flag, .possible = source_.code[node].possible});
    }

    /// A value outlasts its cycle if its block may sleep, or if one that may sleep watches it.
    void note_reads(std::uint32_t node, std::uint32_t block) {
        const auto is_foreign = [&](std::uint32_t input) { return graph_.is_node(input) && block_of_[input] != block; };
        for (const std::uint32_t input : graph_.inputs(node))
            if (is_foreign(input) && !blocks_[block_of_[input]].is_hot) give_home(input);
        if (blocks_[block].is_hot) return;
        const auto [word, bit] = bits_[block];
        for (const std::uint32_t input : graph_.watched(node)) {
            if (is_foreign(input)) give_home(input);
            if (is_foreign(input)) watchers_[*homes_[input]][word] |= bit;
            if (reads_image(source_, source_.code[input])) watchers_[source_.code[input].imm][word] |= bit;
        }
        if (source_.code[node].code == Code::load && !graph_[node].awake_if)
            readers_[source_.code[node].imm][word] |= bit;
    }

    Ref op(Code code, Ref a, Ref b) {
        return append({.code = code, .flag = code == Code::equal || result_[a].flag, .args = {a, b}});
    }
    Ref select(const Condition& condition, Ref if_holds, Ref otherwise) {
        if (!condition.value) std::swap(if_holds, otherwise);
        return append({.code = Code::select, .args = {condition.flag, if_holds, otherwise}});
    }

    Ref operand(Ref value) {
        const std::uint32_t node = index_of(value);
        if (!graph_.is_node(node)) return append(source_[value]);
        if (!homes_[node] || block_of_[node] == block_) return values_[node];
        const auto [entry, added] = fetched_.try_emplace(node);
        if (added) entry->second = get(*homes_[node], source_[value].possible);
        return entry->second;
    }
    Condition operand(const Condition& condition) { return {operand(condition.flag), condition.value}; }

    Ref all_hold(const Conditions& conditions) {
        Ref all = constant(1, true);
        for (const auto& [flag, value] : conditions)
            all = op(Code::bit_and, all, value ? operand(flag) : op(Code::bit_xor, operand(flag), constant(1, true)));
        return all;
    }

    Ref open(const Condition& condition) {
        return append({.code = Code::guard, .imm = Word{condition.value}, .args = {condition.flag}});
    }
    Ref open_for_bits(Word word, Word bits) {
        return open({op(Code::bit_and, get(word), constant(bits)), true}); // A word that is not 0 counts as set.
    }
    void close(Ref guard) {
        append({.code = Code::guard_end, .imm = result_[guard].imm, .args = {constant(0, true)}});
        fetched_.clear();
    }

    void write_group() {
        const Word word = bits_[block_].first;
        Word bits = 0;
        std::size_t end = block_;
        for (; end < std::min<std::size_t>(blocks_.size(), block_ + blocks_in_group); ++end) {
            if (blocks_[end].is_hot || bits_[end].first != word) break;
            bits |= bits_[end].second;
        }
        const Ref group = open_for_bits(word, bits);
        while (block_ < end) {
            const Ref own = open_for_bits(word, bits_[block_].second);
            write_block();
            close(own);
        }
        close(group);
    }

    void write_block() {
        const std::span<const Block::Step> steps = blocks_[block_].steps;
        append({.code = Code::part});
        if (!blocks_[block_].is_hot) {
            const auto [word, bit] = bits_[block_];
            awake_[word] = op(Code::bit_and, get(word), constant(~bit));
        }
        for (std::size_t first = 0, end = 0; first < steps.size(); first = end) {
            const std::optional<Condition>& condition = steps[first].guard;
            // No store comes between the loads of a batch.
            const auto loads = [&](std::size_t i) { return is_load(source_.code[steps[i].node].code); };
            for (end = first + 1; end < steps.size() && steps[end].guard == condition; ++end)
                if (!condition && !(loads(first) && loads(end))) break;
            const Ref guard = condition ? open(operand(*condition)) : Ref();
            for (std::size_t i = first; i < end; ++i) write_node(steps[i].node);
            if (condition) close(guard);
            for (std::size_t i = first; i < end; ++i)
                if (const std::optional<Word> home = homes_[steps[i].node]) publish(*home, values_[steps[i].node]);
        }
        for (const auto& [word, bits] : std::exchange(awake_, {})) set(word, bits);
        append({.code = Code::part_end});
        fetched_.clear();
        keeping_awake_.clear();
        ++block_;
    }

    void write_node(std::uint32_t node) {
        Instruction instruction = source_.code[node];
        for (Ref& argument : instruction.args) argument = operand(argument);
        const std::optional<Condition>& control = graph_[node].awake_if;
        if (control && !blocks_[block_].is_hot && keeping_awake_.insert(*control).second)
            wake({bits_[block_]}, operand(*control));
        if (!graph_[node].loads_if.empty()) instruction.args.push_back(all_hold(graph_[node].loads_if));
        if (instruction.code == Code::set) return publish(instruction.imm, instruction.args[0]);
        values_[node] = append(instruction);
        if (instruction.code == Code::store) wake(readers_[instruction.imm], {instruction.args[0], true});
    }

    void wake(const Sleepers& sleepers, const Condition& condition) {
        for (const auto& [word, bits] : sleepers) {
            const auto [entry, added] = awake_.try_emplace(word);
            if (added) entry->second = get(word);
            entry->second = op(Code::bit_or, entry->second, select(condition, constant(bits), constant(0)));
        }
    }

    /// Gives a variable its value, and wakes its watchers if that is new.
    void publish(Word variable, Ref value) {
        if (const auto found = watchers_.find(variable); found != watchers_.end()) {
            const bool flag = result_.variables[variable].flag;
            const Ref old = get(variable, result_.variables[variable].possible);
            wake(found->second, {op(flag ? Code::bit_xor : Code::equal, old, value), flag});
        }
        set(variable, value);
    }

    const Graph& graph_;
    const Program& source_;
    std::vector<Block> blocks_;
    std::vector<Word> words_;                 ///< The variables that have the bits of the cold blocks.
    std::vector<std::pair<Word, Word>> bits_; ///< By block.
    std::vector<std::uint32_t> block_of_;
    std::vector<Ref> values_;
    std::vector<std::optional<Word>> homes_;
    std::unordered_map<Word, Sleepers> watchers_; ///< By variable.
    std::unordered_map<Word, Sleepers> readers_;  ///< By memory.

    // Of the block that is being written.
    std::uint32_t block_ = 0;
    std::unordered_map<std::uint32_t, Ref> fetched_;
    std::map<Word, Ref> awake_; ///< What it leaves in the variables of the bits.
    std::set<Condition> keeping_awake_;
};

/// All but the instructions of the cycle, in parts.
Program frame_of(Program program, std::uint32_t part_size) {
    std::vector<std::uint32_t> order;
    bool in_cycle = false;
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        Instruction& instruction = program.code[i];
        if (instruction.code == Code::next_cycle) instruction.args.clear();
        if (instruction.code == Code::next_cycle) in_cycle = false;
        if (!in_cycle || instruction.code == Code::constant) order.push_back(i);
        if (instruction.code == Code::cycles) in_cycle = true;
    }
    reorder(program, order);
    split(program, part_size);
    return program;
}

} // namespace
} // namespace hot_cold

bool can_split_hot_cold(const Program& program) {
    const auto first = std::ranges::find(program.code, Code::cycles, &Instruction::code);
    const auto last = std::ranges::find(program.code, Code::next_cycle, &Instruction::code);
    return !program.steps && std::ranges::find(first, last, Code::loop, &Instruction::code) == last;
}

Program split_hot_cold(Program program, const Profile& profile, const HotColdSizes& sizes) {
    const Program frame = hot_cold::frame_of(program, sizes.hot_part);
    const hot_cold::Graph graph(std::move(program), profile);
    return hot_cold::Writer(graph, hot_cold::schedule(graph, sizes)).write(frame);
}

} // namespace replay::kernels
