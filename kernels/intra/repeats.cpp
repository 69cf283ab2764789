#include "kernels/intra/repeats.hpp"

#include "kernels/intra/reshape.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <ranges>
#include <set>
#include <utility>

namespace replay::kernels {
namespace {

constexpr std::uint32_t none = UINT32_MAX;
constexpr std::size_t most_steps = 6'000; ///< Of all shapes.
constexpr std::size_t most_shapes = 32;
constexpr std::size_t most_rare_repeats = 8;
constexpr std::size_t deepest_naming = 4;

/// One result of a cycle.
struct Sink {
    Instruction effect;
    const Element* element = nullptr;
    std::optional<std::uint64_t> entry; ///< Of a memory, or else the word of a register.
    std::uint32_t companion = 0;        ///< Tells apart those with no element. It is 0 for the emits and the status.
    bool adds = false;                  ///< For a set: whether the value is added to the variable.
};

struct Cycle {
    std::vector<Sink> sinks;
    std::vector<Word> sums;
    std::vector<std::uint32_t> outlines; ///< For each instruction, a hash of its logic without inputs and constants.
};

class CycleReader {
public:
    CycleReader(const Program& program, const Layout& layout) : program_(program), layout_(layout) {}

    std::optional<Cycle> read() {
        const auto first = std::ranges::find(program_.code, Code::cycles, &Instruction::code) + 1;
        const auto last = std::ranges::find(program_.code, Code::next_cycle, &Instruction::code);
        std::map<Word, const Instruction*> sets;
        std::set<Word> written;
        bool emits = false;
        for (const Instruction& instruction : std::span(first, last)) {
            const Code code = instruction.code;
            if (code == Code::loop || (code == Code::load && written.contains(instruction.imm)) ||
                (code == Code::get && sets.contains(instruction.imm)))
                return std::nullopt;
            if (code == Code::set) sets[instruction.imm] = &instruction;
            if (code == Code::store) written.insert(instruction.imm);
            if (code == Code::store)
                cycle_.sinks.push_back({.effect = instruction, .element = element_at(instruction.imm)});
            if (code == Code::emit) cycle_.sinks.push_back({.effect = instruction});
            emits = emits || code == Code::emit;
        }
        if (emits || program_[last->args[0]].code != Code::constant || program_[last->args[0]].imm != 0)
            cycle_.sinks.push_back({.effect = *last});
        add_sets(sets);
        add_outlines();
        return std::move(cycle_);
    }

private:
    const Element* element_at(std::size_t offset) const {
        const auto after = std::ranges::upper_bound(layout_.elements(), offset, {}, &Element::offset);
        return after == layout_.elements().begin() ? nullptr : &after[-1];
    }

    /// In the order of the image, which is the same in each instance of a module.
    void add_sets(const std::map<Word, const Instruction*>& sets) {
        std::vector<const Instruction*> ordered;
        for (const auto& [variable, set] : sets) ordered.push_back(set);
        std::ranges::stable_sort(ordered, {},
                                 [&](const Instruction* set) { return program_.variables[set->imm].offset; });
        for (const Instruction* set : ordered) {
            const Variable& variable = program_.variables[set->imm];
            const bool in_image = variable.kind != Variable::Kind::temporary;
            const bool is_status = variable.offset == image_word::status || variable.offset == image_word::cause;
            const bool is_digest = variable.offset / 2 == image_word::outputs_digest / 2;
            if (is_digest && split_sum(*set)) continue;
            Sink sink{.effect = *set, .companion = is_status ? 0 : 1 + set->imm};
            if (variable.offset == image_word::cycle + 1 || (in_image && variable.offset == image_word::cycle))
                sink.companion = none;
            sink.element = element_at(variable.offset);
            if (sink.element != nullptr) {
                const std::size_t words = sink.element->depth == 0 ? 1 : words_for(sink.element->width);
                if (sink.element->words() > 2) sink.entry = (variable.offset - sink.element->offset) / words;
            }
            cycle_.sinks.push_back(std::move(sink));
        }
    }

    /// The history is a sum that no logic reads, so each term can add up on its own until the batch ends.
    bool split_sum(const Instruction& set) {
        if (program_[set.args[0]].code != Code::add) return false;
        std::vector<Ref> terms = terms_of(program_, set.args[0], [](Ref) { return true; });
        const auto before = std::ranges::find_if(
            terms, [&](Ref term) { return program_[term].code == Code::get && program_[term].imm == set.imm; });
        if (before == terms.end()) return false;
        terms.erase(before);
        const auto variables = static_cast<std::uint32_t>(program_.variables.size());
        for (const Ref term : terms) {
            const Ref low = program_[term].code == Code::mix_high ? program_[term].args[1] : term;
            const Word part = variables + static_cast<Word>(cycle_.sums.size());
            cycle_.sinks.push_back({.effect = {.code = Code::set, .imm = part, .args = {term}},
                                    .companion = 1 + variables + index_of(low),
                                    .adds = true});
            cycle_.sums.push_back(program_.variables[set.imm].offset);
        }
        return true;
    }

    void add_outlines() {
        for (const Instruction& instruction : program_.code) {
            std::uint32_t hash = 2 * static_cast<std::uint32_t>(instruction.code) + Word{instruction.flag};
            for (const Ref argument : instruction.args) hash += cycle_.outlines[index_of(argument)];
            hash *= 0x9e3779b1;
            cycle_.outlines.push_back(hash ^ hash >> 15);
        }
    }

    const Program& program_;
    const Layout& layout_;
    Cycle cycle_;
};

using Group = std::vector<const Sink*>;

/// Sinks go together if their names agree up to the number at `depth`, as those in `row[3].column[5]` do at 2. At depth
/// 0 all numbers count and nothing else, for `a[3][5]` and `b[3][5]`.
std::vector<Group> group_by_name(const Cycle& cycle, std::size_t depth) {
    std::map<std::pair<std::string, std::vector<std::uint64_t>>, Group> groups;
    for (const Sink& sink : cycle.sinks) {
        const std::string_view name = sink.element != nullptr ? sink.element->name : std::string_view();
        std::string text;
        std::vector<std::uint64_t> numbers;
        for (std::size_t i = 0; i < name.size() && (depth == 0 || numbers.size() < depth);) {
            if (std::isdigit(static_cast<unsigned char>(name[i])) == 0) {
                text += name[i++];
                continue;
            }
            text += '\0';
            numbers.push_back(0);
            for (; i < name.size() && std::isdigit(static_cast<unsigned char>(name[i])) != 0; ++i)
                numbers.back() = 10 * numbers.back() + static_cast<std::uint64_t>(name[i] - '0');
        }
        if (sink.element == nullptr) numbers = {sink.companion};
        if (depth == 0 && sink.entry) numbers.push_back(*sink.entry);
        if (sink.element != nullptr && !numbers.empty())
            text = depth == 0 ? "[]" : text.substr(0, text.rfind('\0') + 1);
        groups[{std::move(text), std::move(numbers)}].push_back(&sink);
    }
    std::vector<Group> list;
    list.reserve(groups.size());
    for (auto& [key, group] : groups) list.push_back(std::move(group));
    return list;
}

class ShapeFinder {
public:
    ShapeFinder(const Program& program, const Cycle& cycle, std::span<const Group> groups)
        : program_(program), cycle_(cycle), groups_(groups), steps_of_(program.code.size(), {none, Ref{}}) {
        result_.sums = cycle.sums;
        result_.places.resize(program.variables.size() + cycle.sums.size(), {.repeat = none});
        for (std::uint32_t i = 0; i < groups.size(); ++i) {
            std::uint32_t own = 0;
            for (const Sink* sink : groups[i]) {
                if (sink->effect.code == Code::set) result_.places[sink->effect.imm] = {.repeat = i, .own = own++};
                if (sink->effect.code == Code::store) writers_[sink->effect.imm] = i;
                if (sink->effect.code == Code::next_cycle) result_.effects = i;
            }
        }
        result_.stores = !writers_.empty();
    }

    /// Nothing if the repeats would do too much twice.
    std::optional<Repeats> find() {
        std::size_t budget = 4 * program_.code.size() + 10 * most_steps;
        for (const Group& group : groups_) {
            result_.all.emplace_back();
            shape_ = {};
            for (const Sink* sink : group) add_sink(*sink);
            if (shape_.steps.size() > std::min(most_steps, budget)) return std::nullopt;
            budget -= shape_.steps.size();
            classify();
        }
        for (const Repeat& reader : result_.all) {
            for (const std::uint32_t variable : reader.inputs) {
                const Repeats::Place& place = result_.places[variable];
                result_.shapes[result_.all[place.repeat].shape].exported[place.own] = true;
            }
        }
        return std::move(result_);
    }

private:
    using Source = Shape::Source;

    std::uint32_t current() const { return static_cast<std::uint32_t>(result_.all.size() - 1); }

    static Word append(std::vector<Word>& list, Word item) {
        list.push_back(item);
        return static_cast<Word>(list.size() - 1);
    }

    Ref add_step(Instruction instruction, Source source = Source::none) {
        shape_.steps.push_back({std::move(instruction), source});
        return static_cast<Ref>(shape_.steps.size() - 1);
    }

    void add_sink(const Sink& sink) {
        Repeat& repeat = result_.all.back();
        Instruction step = sink.effect;
        for (Ref& argument : step.args) argument = visit(argument, 0);
        if (step.code == Code::store) step.imm = append(repeat.numbers, step.imm);
        if (step.code == Code::set) step.imm = append(repeat.own, step.imm);
        if (sink.adds) {
            const Ref before = add_step({.code = Code::get, .imm = step.imm}, Source::own);
            step.args = {add_step({.code = Code::add, .args = {step.args[0], before}})};
        }
        add_step(std::move(step));
    }

    Ref add_get(const Instruction& get) {
        Repeat& repeat = result_.all.back();
        const Repeats::Place& place = result_.places[get.imm];
        if (place.repeat == current()) return add_step({Code::get, get.flag, place.own}, Source::own);
        if (place.repeat == none) return add_step({Code::get, get.flag, append(repeat.kept, get.imm)}, Source::kept);
        return add_step({Code::get, get.flag, append(repeat.inputs, get.imm)}, Source::input);
    }

    /// The order of the steps depends on the logic alone. Each use of a constant is a number of its own, since two may
    /// be equal by chance.
    Ref visit(Ref ref, std::size_t depth) {
        if (shape_.steps.size() + depth > most_steps) return add_step({});
        auto& [visitor, known] = steps_of_[index_of(ref)];
        Instruction step = program_[ref];
        if (step.code == Code::constant)
            return add_step({step.code, step.flag, append(result_.all.back().numbers, step.imm)});
        if (visitor == current()) return known;
        visitor = current();
        if (step.code == Code::get) return known = add_get(step);

        const bool commutes = (step.code >= Code::bit_and && step.code <= Code::add) || step.code == Code::multiply ||
                              step.code == Code::equal;
        if (commutes) std::ranges::stable_sort(step.args, {}, [&](Ref arg) { return cycle_.outlines[index_of(arg)]; });
        for (Ref& argument : step.args) argument = visit(argument, depth + 1);
        if (commutes) std::ranges::sort(step.args);
        if (const auto writer = writers_.find(step.imm); step.code == Code::load && writer != writers_.end())
            result_.shares_memories = result_.shares_memories || writer->second != current();
        if (step.code == Code::load || step.code == Code::load_rom)
            step.imm = append(result_.all.back().numbers, step.imm);
        return known = add_step(std::move(step));
    }

    void classify() {
        std::vector<Word> signature;
        for (const Shape::Step& step : shape_.steps) {
            signature.insert(signature.end(),
                             {Word(step.code) << 16 | Word(step.source) << 8 | Word{step.flag}, step.imm});
            for (const Ref argument : step.args) signature.push_back(index_of(argument));
        }
        Repeat& repeat = result_.all.back();
        const auto [entry, added] = shapes_.try_emplace(std::move(signature), static_cast<Word>(shapes_.size()));
        repeat.shape = entry->second;
        if (!added) return;
        shape_.inputs = static_cast<Word>(repeat.inputs.size());
        shape_.exported.resize(repeat.own.size());
        shape_.reread.resize(repeat.own.size());
        for (const Shape::Step& step : shape_.steps) {
            if (step.source == Source::own) shape_.reread[step.imm] = true;
        }
        result_.shapes.push_back(std::move(shape_));
    }

    const Program& program_;
    const Cycle& cycle_;
    std::span<const Group> groups_;
    Repeats result_;
    Shape shape_; ///< Of the last repeat.
    std::vector<std::pair<std::uint32_t, Ref>>
        steps_of_;                          ///< For each instruction: the last repeat to use it, and where.
    std::map<Word, std::uint32_t> writers_; ///< Of each memory.
    std::map<std::vector<Word>, std::uint32_t> shapes_;
};

/// A shape takes a warp, however few its repeats. So where many are rare, as in a controller, those are joined.
std::optional<std::vector<Group>> join_rare(std::span<const Group> groups, const Repeats& repeats) {
    constexpr std::size_t rare = 4;
    std::vector<std::size_t> counts(repeats.shapes.size());
    for (const Repeat& repeat : repeats.all) ++counts[repeat.shape];
    if (std::cmp_less_equal(std::ranges::count_if(counts, [](std::size_t n) { return n < rare; }), most_rare_repeats))
        return std::nullopt;
    std::size_t total = 0;
    for (std::size_t i = 0; i < counts.size(); ++i)
        total += counts[i] < rare ? counts[i] * repeats.shapes[i].steps.size() : 0;

    std::vector<Group> joined(most_rare_repeats);
    std::size_t so_far = 0;
    for (std::size_t i = 0; i < groups.size(); ++i) {
        const std::uint32_t shape = repeats.all[i].shape;
        Group& into = counts[shape] < rare ? joined[so_far * most_rare_repeats / total] : joined.emplace_back();
        into.insert(into.end(), groups[i].begin(), groups[i].end());
        if (counts[shape] < rare) so_far += repeats.shapes[shape].steps.size();
    }
    std::erase(joined, Group());
    return joined;
}

bool is_compact(const Repeats& repeats) {
    std::size_t steps = 0;
    for (const Shape& shape : repeats.shapes) steps += shape.steps.size();
    return repeats.shapes.size() <= most_shapes && steps <= most_steps;
}

} // namespace

std::vector<Repeats> find_repeats(const Program& program, const Layout& layout) {
    std::vector<Repeats> found;
    const std::optional<Cycle> cycle = CycleReader(program, layout).read();
    std::set<std::size_t> tried;
    for (std::size_t depth = 0; cycle && depth <= deepest_naming; ++depth) {
        const std::vector<Group> groups = group_by_name(*cycle, depth);
        if (!tried.insert(groups.size()).second) continue;
        std::optional<Repeats> repeats = ShapeFinder(program, *cycle, groups).find();
        if (const auto fewer = repeats ? join_rare(groups, *repeats) : std::nullopt)
            repeats = ShapeFinder(program, *cycle, *fewer).find();
        if (repeats && is_compact(*repeats)) found.push_back(std::move(*repeats));
    }
    return found;
}

} // namespace replay::kernels
