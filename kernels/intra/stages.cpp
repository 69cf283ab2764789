#include "kernels/intra/stages.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

namespace replay::kernels {
namespace {

/// Estimates the size of a set from the least values that some hashes take on it. Unions cost a few instructions.
class SizeSketch {
public:
    SizeSketch() { least_.fill(UINT32_MAX); }

    void add(std::uint32_t item) {
        std::uint64_t hash = item;
        for (std::uint32_t& least : least_) {
            hash = ((hash ^ hash >> 29) + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
            least = std::min(least, static_cast<std::uint32_t>(hash >> 32));
        }
    }
    void add(const SizeSketch& other) {
        for (std::size_t i = 0; i < least_.size(); ++i) least_[i] = std::min(least_[i], other.least_[i]);
    }
    bool exceeds(std::uint32_t size) const {
        return std::accumulate(least_.begin(), least_.end(), std::uint64_t{0}) * size < least_.size() << 32;
    }

private:
    std::array<std::uint32_t, 16> least_;
};

class Cutter {
public:
    Cutter(const Program& program, const Operations& operations, std::uint32_t largest_cone, LaneWords& words)
        : program_(program), operations_(operations), largest_cone_(largest_cone), words_(words),
          sketches_(program.code.size()), variables_(program.variables.size()), is_live_(operations.nodes.size()) {
        result_.stage_of.resize(operations.nodes.size(), Stages::anywhere);
        result_.posted_at.resize(operations.nodes.size());
    }

    Stages run() {
        for (std::uint32_t i = 0; i < program_.code.size(); ++i) place(i);
        end_run();
        for (std::uint32_t stage = 0; stage < result_.stages.size(); ++stage) add_effects(stage);
        pass_between_stages();
        return std::move(result_);
    }

private:
    /// The first stages in which a variable or a memory may be read, and written.
    struct Order {
        std::uint32_t read = 0;
        std::uint32_t write = 0;
    };

    std::uint32_t stage_of(const Operand& operand) const {
        const std::uint32_t stage = result_.stage_of[operand.node];
        return stage == Stages::anywhere ? first_ : std::max(stage, first_);
    }

    void reach(std::uint32_t stage) {
        if (stage < effects_.size()) return;
        effects_.resize(stage + 1);
        result_.stages.resize(stage + 1);
    }

    SizeSketch sketch_in(std::uint32_t index, std::uint32_t stage) const {
        SizeSketch sketch;
        sketch.add(index);
        for (const Operand& operand : operations_.nodes[index].inputs()) {
            if (result_.stage_of[operand.node] == stage)
                sketch.add(sketches_[operand.node]);
            else
                sketch.add(operand.node);
        }
        return sketch;
    }

    void place_node(std::uint32_t index, Order* reads) {
        std::uint32_t stage = std::max(first_, reads != nullptr ? reads->read : 0);
        for (const Operand& operand : operations_.nodes[index].inputs()) stage = std::max(stage, stage_of(operand));
        sketches_[index] = sketch_in(index, stage);
        if (sketches_[index].exceeds(largest_cone_)) sketches_[index] = sketch_in(index, ++stage);
        if (reads != nullptr) reads->write = std::max(reads->write, stage);
        result_.stage_of[index] = stage;
        reach(stage);
    }

    void place_effect(std::uint32_t index, Order& order) {
        std::uint32_t stage = std::max(first_, order.write);
        for (const Ref argument : program_.code[index].args) stage = std::max(stage, stage_of(value_of(argument)));
        order = {.read = stage + 1, .write = stage};
        reach(stage);
        effects_[stage].push_back(index);
    }

    /// The image's variables change last, so any stage of a cycle can read them.
    void end_run() {
        if (!image_sets_.empty()) {
            reach(first_);
            effects_.back().insert(effects_.back().end(), image_sets_.begin(), image_sets_.end());
            image_sets_.clear();
        }
        first_ = static_cast<std::uint32_t>(effects_.size());
    }

    void place(std::uint32_t index) {
        const Instruction& instruction = program_.code[index];
        const bool names_variable = instruction.code == Code::get || instruction.code == Code::set;
        if (names_variable && program_.variables[instruction.imm].kind != Variable::Kind::temporary) {
            if (instruction.code == Code::set) image_sets_.push_back(index);
            return;
        }
        if (instruction.code == Code::repeat) {
            reach(first_);
            effects_.back().push_back(index);
            result_.stages.back().row.loop_start = loops_.back();
            loops_.pop_back();
        }
        if (is_loop_mark(instruction.code)) end_run();
        switch (instruction.code) {
        case Code::get: return place_node(index, &variables_[instruction.imm]);
        case Code::load: return place_node(index, &regions_[instruction.imm]);
        case Code::set: return place_effect(index, variables_[instruction.imm]);
        case Code::store: return place_effect(index, regions_[instruction.imm]);
        case Code::emit: return place_effect(index, rings_);
        case Code::loop: return loops_.push_back(first_);
        case Code::cycles: result_.first_of_cycle = first_; return;
        case Code::next_cycle: result_.end_of_cycle = first_; return;
        default:
            if (operations_.nodes[index].kind == Node::Kind::operation) place_node(index, nullptr);
        }
    }

    const Operand& value_of(Ref ref) const { return operations_.values[index_of(ref)]; }

    /// Each is posted by the stage that has it.
    Word post(std::span<const Ref> values, std::uint32_t user) {
        const Word first = words_.take(values.size());
        for (Word i = 0; i < values.size(); ++i) {
            const Operand& value = value_of(values[i]);
            const std::uint32_t stage = result_.stage_of[value.node];
            result_.stages[stage == Stages::anywhere ? user : stage].posts.push_back(
                {.value = value, .offset = first + i, .as_bit = program_[values[i]].flag});
            is_live_[value.node] = true;
        }
        return first;
    }

    layers::Emit emit_of(const Instruction& emit, std::uint32_t stage) {
        const Site& site = program_.sites[emit.imm];
        layers::Emit row{.arguments = post(std::span(emit.args).subspan(1), stage),
                         .words = static_cast<Word>(emit.args.size() - 1),
                         .destination = layers::to_ring,
                         .site = site.table.value_or(emit.imm),
                         .count_offset = site.count_offset,
                         .key = site.key};
        if (site.table)
            row.destination = program_.tables[*site.table].counters != 0 ? layers::to_counter : layers::to_record;
        return row;
    }

    void add_effects(std::uint32_t number) {
        Stages::Stage& stage = result_.stages[number];
        std::map<Word, Ref> sets; // By home. The last one stands.
        std::map<Word, std::vector<const Instruction*>> stores;
        std::vector<Ref> values;
        for (const std::uint32_t index : effects_[number]) {
            const Instruction& effect = program_.code[index];
            if (effect.code == Code::set) sets[words_.home_of(effect.imm)] = effect.args[0];
            if (effect.code == Code::store) stores[effect.imm].push_back(&effect);
            if (effect.code == Code::repeat) stage.row.again = post(effect.args, number);
            if (effect.code != Code::emit) continue;
            stage.emits.push_back(emit_of(effect, number));
            values.push_back(effect.args[0]);
        }
        stage.row.emit_flags = post(values, number);

        values.clear();
        for (const auto& [home, value] : sets) {
            stage.sets.push_back(home);
            values.push_back(value);
        }
        stage.row.set_values = post(values, number);

        values.clear();
        for (const auto& [base, ports] : stores) {
            auto later = static_cast<Word>(ports.size());
            for (const Instruction* port : ports) {
                stage.stores.push_back({.base = base, .later = --later});
                values.insert(values.end(), port->args.begin(), port->args.end());
            }
        }
        stage.row.store_arguments = post(values, number);
    }

    void pass_between_stages() {
        std::vector<bool> passes(program_.code.size());
        for (std::size_t user = program_.code.size(); user-- > 0;) {
            for (const Operand& operand : operations_.nodes[user].inputs()) {
                if (!is_live_[user] || result_.stage_of[operand.node] == Stages::anywhere) continue;
                is_live_[operand.node] = true;
                if (result_.stage_of[operand.node] != result_.stage_of[user]) passes[operand.node] = true;
            }
        }
        for (std::uint32_t node = 0; node < passes.size(); ++node) {
            if (!passes[node]) continue;
            result_.posted_at[node] = words_.take(1);
            result_.stages[result_.stage_of[node]].posts.push_back(
                {.value = {node}, .offset = result_.posted_at[node]});
        }
    }

    const Program& program_;
    const Operations& operations_;
    std::uint32_t largest_cone_;
    LaneWords& words_;
    Stages result_;
    std::vector<SizeSketch> sketches_; ///< Of each node's cone, within its stage.
    std::vector<Order> variables_;
    std::map<Word, Order> regions_;
    Order rings_;
    std::uint32_t first_ = 0;                         ///< The first stage since the last loop mark.
    std::vector<std::uint32_t> image_sets_;           ///< Since then.
    std::vector<std::uint32_t> loops_;                ///< Where those that are open start.
    std::vector<std::vector<std::uint32_t>> effects_; ///< Of each stage.
    std::vector<bool> is_live_;
};

} // namespace

LaneWords::LaneWords(const Program& program) : size_(program.image_words) {
    homes_.reserve(program.variables.size());
    for (const Variable& variable : program.variables)
        homes_.push_back(variable.kind == Variable::Kind::temporary ? take(1) : variable.offset);
}

Word LaneWords::take(std::size_t count) {
    if (size_ + count > UINT32_MAX) throw Error("this design is too large for --schedule intra");
    size_ += static_cast<Word>(count);
    return size_ - static_cast<Word>(count);
}

Stages cut_into_stages(const Program& program, const Operations& operations, std::uint32_t largest_cone,
                       LaneWords& words) {
    return Cutter(program, operations, largest_cone, words).run();
}

} // namespace replay::kernels
