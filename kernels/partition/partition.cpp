#include "kernels/partition/partition.hpp"

#include "kernels/partition/balance.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <ranges>

namespace replay::kernels {

Partitioning::Partitioning(const Program& program, const Profile& profile, std::vector<float> work,
                           std::uint32_t partitions, std::uint32_t largest_export)
    : program_(program), profile_(profile), turn_(program, largest_export), partitions_(partitions),
      partition_of_(balance(program, profile, std::move(work), turn_, partitions)), holders_(program.code.size()),
      owners_(program.variables.size()), mirrors_(program.variables.size()) {
    for (std::size_t i = 0; i < partition_of_.size(); ++i) {
        const Turn::Task& task = turn_.tasks()[i];
        holders_[task.instruction] |= 1U << partition_of_[i];
        for (const Condition& condition : task.conditions) holders_[index_of(condition.flag)] |= 1U << partition_of_[i];
    }
    for (auto i = static_cast<std::uint32_t>(holders_.size()); i-- > 0;)
        for (const std::uint32_t source : turn_.sources(i)) holders_[source] |= holders_[i];
    for (std::uint32_t i = 0; i < holders_.size(); ++i) {
        const Instruction& instruction = program.code[i];
        if (instruction.code == Code::store) loaders_[instruction.imm];
        if (turn_.is_in_tail(i)) holders_[i] |= 1U << partitions;
        if (instruction.code == Code::set && program.variables[instruction.imm].kind != Variable::Kind::temporary)
            owners_[instruction.imm] = holders_[i];
    }
    for (std::uint32_t i = 0; i < holders_.size(); ++i) {
        const Instruction& instruction = program.code[i];
        if (instruction.code == Code::get && owners_[instruction.imm] != 0)
            mirrors_[instruction.imm] |= holders_[i] & ~owners_[instruction.imm];
        if (instruction.code == Code::load && loaders_.contains(instruction.imm))
            loaders_[instruction.imm] |= holders_[i] & ~(1U << partitions);
    }
}

class Partitioning::Writer {
public:
    Writer(const Partitioning& whole, std::uint32_t index)
        : whole_(whole), source_(whole.program_), index_(index), own_(1U << index) {
        Program& program = member_.program;
        program.has_strobes = source_.has_strobes;
        program.regions = source_.regions;
        program.sites = source_.sites;
        program.tables = source_.tables;
        program.image_words = source_.image_words;
        member_.profile = {.patterns = whole.profile_.patterns, .steps = whole.profile_.steps};
    }

    Member write() {
        append({.code = Code::cycles}, 0);
        // A partition sets its registers last, so that an export of one has its old value.
        std::vector<std::uint32_t> sets;
        for (std::uint32_t i = 0; i < source_.code.size(); ++i) {
            const Instruction& instruction = source_.code[i];
            if ((whole_.holders_[i] & own_) == 0) continue;
            if (instruction.code == Code::set && !is_tail() && whole_.owners_[instruction.imm] != 0)
                sets.push_back(i);
            else if (instruction.code == Code::next_cycle)
                write_stop(i);
            else
                copy(i);
        }
        for (std::size_t i = 0; i < whole_.partition_of_.size(); ++i) {
            const Turn::Task& task = whole_.turn_.tasks()[i];
            if (whole_.partition_of_[i] == index_ && has_value(source_.code[task.instruction].code)) write_export(task);
        }
        for (const std::uint32_t set : sets) copy(set);
        const Ref ends = append({.code = Code::constant, .flag = true, .imm = 1, .possible = 1}, 0);
        append({.code = Code::next_cycle, .args = {ends}}, 0);
        return std::move(member_);
    }

private:
    bool is_tail() const { return index_ == whole_.partitions_; }

    /// It gets the profile of the whole program's instruction `like`.
    Ref append(Instruction instruction, std::uint32_t like) {
        member_.profile.changes.push_back(whole_.profile_.changes[like]);
        member_.profile.holds.push_back(whole_.profile_.holds[like]);
        member_.profile.is_restless.push_back(whole_.profile_.is_restless[like]);
        member_.program.code.push_back(std::move(instruction));
        return static_cast<Ref>(member_.program.code.size() - 1);
    }

    Word add_variable(const Variable& variable) {
        member_.program.variables.push_back(variable);
        return static_cast<Word>(member_.program.variables.size() - 1);
    }

    /// Of a new variable that holds an exported value.
    Instruction get_of_export(std::uint32_t value) {
        const Instruction& source = source_.code[value];
        const Word variable = add_variable({Variable::Kind::image, source.flag, source.possible});
        return {.code = Code::get, .flag = source.flag, .imm = variable, .possible = source.possible};
    }

    /// What the tail has not computed, it receives.
    Ref operand(Ref value) {
        const auto [entry, added] = values_.try_emplace(value);
        if (!added) return entry->second;
        const Shared shared{Shared::Kind::exported, index_of(value)};
        return entry->second = append(member_.received[shared] = get_of_export(shared.id), shared.id);
    }

    void copy(std::uint32_t index) {
        Instruction instruction = source_.code[index];
        if (instruction.code == Code::loop) receive_for_loop(index);
        for (Ref& argument : instruction.args) argument = operand(argument);
        const Word id = instruction.imm;
        if (instruction.code == Code::get || instruction.code == Code::set) {
            const auto [entry, added] = variables_.try_emplace(id);
            instruction.imm = added ? entry->second = add_variable(source_.variables[id]) : entry->second;
            if (whole_.mirrors_[id] != 0 && ((whole_.mirrors_[id] | whole_.owners_[id]) & own_) != 0)
                (whole_.owners_[id] == own_ ? member_.sent : member_.received)[{Shared::Kind::variable, id}] = {
                    .code = Code::get, .imm = instruction.imm};
        }
        if (instruction.code == Code::load || instruction.code == Code::store) {
            const auto loaders = whole_.loaders_.find(id);
            if (loaders != whole_.loaders_.end() && loaders->second != 0)
                (is_tail() ? member_.sent : member_.received)[{Shared::Kind::region, id}] = {.code = Code::load,
                                                                                             .imm = id};
        }
        values_[Ref{index}] = append(std::move(instruction), index);
    }

    /// A value that is first read within a loop would end with it.
    void receive_for_loop(std::uint32_t start) {
        for (std::uint32_t i = start + 1, depth = 1; depth != 0; ++i) {
            const Instruction& instruction = source_.code[i];
            if (instruction.code == Code::loop) ++depth;
            if (instruction.code == Code::repeat) --depth;
            for (const Ref argument : instruction.args)
                if (index_of(argument) < start) operand(argument);
        }
    }

    void write_stop(std::uint32_t end) {
        member_.stop = add_variable({.flag = true, .possible = 1});
        append({.code = Code::set, .imm = *member_.stop, .args = {operand(whole_.turn_.stop())}}, end);
    }

    /// As a register with an enable, so that its logic runs only when the tail will look.
    void write_export(const Turn::Task& task) {
        const Instruction get = member_.sent[{Shared::Kind::exported, task.instruction}] =
            get_of_export(task.instruction);
        const Ref held = append(get, task.instruction);
        Ref value = operand(Ref{task.instruction});
        for (const Condition& condition : std::views::reverse(task.conditions)) {
            const Args args{operand(condition.flag), condition.value ? value : held, condition.value ? held : value};
            value = append({.code = Code::select, .flag = get.flag, .args = args, .possible = get.possible},
                           task.instruction);
        }
        append({.code = Code::set, .imm = get.imm, .args = {value}}, task.instruction);
    }

    const Partitioning& whole_;
    const Program& source_;
    std::uint32_t index_;
    Members own_;
    Member member_;
    boost::unordered_flat_map<Ref, Ref> values_;
    boost::unordered_flat_map<Word, Word> variables_;
};

Member Partitioning::member(std::uint32_t index) const { return Writer(*this, index).write(); }

} // namespace replay::kernels
