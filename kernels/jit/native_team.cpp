#include "kernels/jit/native_team.hpp"

#include "kernels/activity/activity.hpp"
#include "kernels/jit/native_code.hpp"
#include "kernels/partition/partition.hpp"
#include "support/parallel.hpp"

#include <ranges>

namespace replay::kernels {
namespace {

/// Processors fetch lines of the cache in pairs.
constexpr Word pair_words = 32;

struct Planned {
    std::vector<Shared> sent;
    std::vector<Shared> received;
    Connections connections;
    std::optional<Word> stop;
    ConnectedProgram code;
};

Planned plan(Member member, std::uint32_t most_nodes) {
    Planned planned{.stop = member.stop};
    for (auto& [shared, access] : member.sent) {
        planned.sent.push_back(shared);
        planned.connections.outputs.push_back(std::move(access));
    }
    for (auto& [shared, access] : member.received) {
        planned.received.push_back(shared);
        planned.connections.inputs.push_back(std::move(access));
    }
    planned.code =
        follow_activity(std::move(member.program), std::move(member.profile), most_nodes, planned.connections);
    return planned;
}

/// Exports and mirrors go to the scratch. The notes lie together, so that few loads find a change.
void place_variables(Planned& planned, Word notes) {
    std::vector<Variable>& variables = planned.code.program.variables;
    for (std::size_t i = 0; i < planned.sent.size(); ++i)
        if (planned.sent[i].kind == Shared::Kind::exported)
            variables[planned.connections.outputs[i].imm].kind = Variable::Kind::temporary;
    for (const Instruction& input : planned.connections.inputs)
        if (input.code == Code::get) variables[input.imm].kind = Variable::Kind::temporary;
    for (Word i = 0; i < words_for(planned.sent.size()); ++i)
        variables[planned.code.first_note + i] = {.kind = Variable::Kind::image, .offset = notes + i};
}

class Wirer {
public:
    void add(const Planned& planned, std::span<const Word> offsets, std::uint32_t entry, Word notes) {
        const auto member = count(wiring_.members);
        const auto offset_of = [&](const Instruction& access) {
            return access.code == Code::get ? offsets[access.imm] : 0;
        };
        const auto add_input = [&](Word offset, const Sleepers& sleepers) {
            wiring_.inputs.push_back({offset, count(wiring_.wakes)});
            for (const auto& [word, bits] : sleepers)
                wiring_.wakes.push_back({offsets[planned.code.first_word + word], bits});
        };
        wiring_.members.push_back({entry, notes, count(wiring_.outputs), count(wiring_.inputs)});
        for (const std::uint32_t i : planned.code.noted) {
            wiring_.outputs.push_back({.offset = offset_of(planned.connections.outputs[i])});
            sent_.push_back(planned.sent[i]);
        }
        Sleepers all;
        for (Word word = 0; word < planned.code.first_note - planned.code.first_word; ++word) all[word] = ~Word{0};
        add_input(0, all);
        for (std::size_t i = 0; i < planned.received.size(); ++i) {
            const Instruction& access = planned.connections.inputs[i];
            if (access.code == Code::get && offset_of(access) == 0) continue; // Its code never reads that.
            routes_[planned.received[i]].push_back({member, count(wiring_.inputs)});
            add_input(offset_of(access), planned.code.woken[i]);
        }
        if (planned.stop) wiring_.stop = offsets[*planned.stop];
    }

    TeamWiring finish() {
        for (std::size_t i = 0; i < sent_.size(); ++i) {
            wiring_.outputs[i].first_route = count(wiring_.routes);
            std::ranges::copy(routes_[sent_[i]], std::back_inserter(wiring_.routes));
        }
        wiring_.members.push_back({.first_output = count(wiring_.outputs), .first_input = count(wiring_.inputs)});
        wiring_.outputs.push_back({.first_route = count(wiring_.routes)});
        wiring_.inputs.push_back({.first_wake = count(wiring_.wakes)});
        return std::move(wiring_);
    }

private:
    template <typename Item>
    static std::uint32_t count(const std::vector<Item>& list) {
        return static_cast<std::uint32_t>(list.size());
    }

    TeamWiring wiring_;
    std::vector<Shared> sent_; ///< By output.
    std::map<Shared, std::vector<TeamWiring::Route>> routes_;
};

} // namespace

TeamWiring assemble_team(const Program& program, const Profile& profile, std::vector<float> work,
                         const TeamOrder& order, std::uint32_t most_nodes, Word& scratch, std::string& bytes) {
    const Partitioning partitioning(program, profile, std::move(work), order.partitions, most_nodes / 4);
    std::vector<Planned> members(partitioning.members());
    parallel_for(members.size(), order.workers, [&](std::size_t i, unsigned /*worker*/) {
        members[i] = plan(partitioning.member(static_cast<std::uint32_t>(i)), most_nodes);
    });
    Wirer wirer;
    for (Planned& planned : members) {
        const Word notes = (scratch + pair_words - 1) / pair_words * pair_words;
        const auto entry = static_cast<std::uint32_t>(bytes.size());
        place_variables(planned, notes);
        // The notes are read in pairs.
        const Assembled assembled =
            assemble(planned.code.program, notes + static_cast<Word>(words_for(planned.sent.size()) + 1), bytes);
        wirer.add(planned, assembled.offsets, entry, notes);
        scratch = assembled.scratch_end;
        planned = {};
    }
    return wirer.finish();
}

} // namespace replay::kernels
