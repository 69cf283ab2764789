#include "kernels/intra/layers.hpp"

#include "kernels/intra/rom_tables.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <queue>
#include <ranges>
#include <unordered_map>

namespace replay::kernels {
namespace {

constexpr std::uint32_t warp = 32;
constexpr double layer_nanoseconds = 70;
constexpr double operation_nanoseconds = 0.3;

/// The branches of `execute` in layers.inc.
Word branch_of(Word work) {
    if (work < layers::add) return 0;
    return work < layers::load ? layers::add : work;
}

} // namespace

/// Adds the cones of posts to one part after another.
class Layers::Filler {
public:
    Filler(const Layers& owner, std::uint32_t stage)
        : nodes_(owner.operations_.nodes), stage_of_(owner.stages_.stage_of), stage_(stage) {}

    /// The longest run from the first post that needs at most `size` slots, or else that one alone.
    Part take(std::span<const Stages::Post> posts, std::size_t size) {
        depths_.clear();
        Part part;
        std::size_t count = 0;
        for (; count < posts.size(); ++count) {
            const std::size_t gathered = part.gathered.size();
            const std::size_t computed = part.computed.size();
            const std::uint32_t depth = add(posts[count].value.node, part);
            if (count > 0 && depths_.size() > std::max(size, gathered + computed)) {
                part.gathered.resize(gathered);
                part.computed.resize(computed);
                break;
            }
            part.depth = std::max(part.depth, depth);
        }
        part.posts = posts.first(count);
        return part;
    }

private:
    std::uint32_t add(std::uint32_t root, Part& part) {
        for (path_ = {root}; !path_.empty();) {
            const std::uint32_t node = path_.back();
            const std::size_t before = path_.size();
            const bool is_computed = nodes_[node].kind == Node::Kind::operation && stage_of_[node] == stage_;
            std::uint32_t depth = 0;
            for (const Operand& operand : nodes_[node].inputs().first(is_computed ? 4 : 0)) {
                if (const auto known = depths_.find(operand.node); known != depths_.end())
                    depth = std::max(depth, known->second + 1);
                else
                    path_.push_back(operand.node);
            }
            if (path_.size() != before) continue;
            if (depths_.try_emplace(node, depth).second) (is_computed ? part.computed : part.gathered).push_back(node);
            path_.pop_back();
        }
        return depths_[root];
    }

    const std::vector<Node>& nodes_;
    const std::vector<std::uint32_t>& stage_of_;
    std::uint32_t stage_;
    std::unordered_map<std::uint32_t, std::uint32_t> depths_; ///< Of the nodes in the part.
    std::vector<std::uint32_t> path_;
};

/// Writes the tables of one part. Every node has a slot of its own.
class Layers::PartWriter {
public:
    PartWriter(const Layers& owner, std::uint32_t stage, std::uint32_t threads)
        : owner_(owner), nodes_(owner.operations_.nodes), stage_(stage), threads_(threads) {}

    layers::Part write(const Part& part, std::vector<Word>& rom) {
        layers::Part row{};
        row.gather_table = append_table(rom, gather(part.gathered, row));
        const std::vector<layers::Operation> operations = schedule(part.computed);
        row.operation_table = append_table(rom, operations);
        row.layers = static_cast<Word>(operations.size() / threads_);
        std::vector<layers::Post> posts;
        for (const Stages::Post& post : part.posts) {
            posts.push_back({.offset = post.offset,
                             .source = slots_.at(post.value.node) | (post.as_bit ? layers::post_as_bit : 0) |
                                       (post.value.inverted ? layers::post_inverted : 0)});
        }
        row.post_table = append_table(rom, posts);
        row.posts = static_cast<Word>(posts.size());
        return row;
    }

private:
    Word give_slot(std::uint32_t node) {
        return slots_.try_emplace(node, static_cast<Word>(slots_.size() * sizeof(Word))).first->second;
    }

    /// In the order of their addresses, so that neighbouring threads read neighbouring words.
    std::vector<Word> gather(std::span<const std::uint32_t> gathered, layers::Part& row) {
        std::array<std::vector<std::pair<Word, std::uint32_t>>, 3> sections;
        auto& [constants, words, flags] = sections;
        for (const std::uint32_t index : gathered) {
            const Node& node = nodes_[index];
            const std::uint32_t stage = owner_.stages_.stage_of[index];
            if (node.kind == Node::Kind::constant)
                constants.emplace_back(node.value, index);
            else if (stage != stage_ && stage != Stages::anywhere)
                words.emplace_back(owner_.stages_.posted_at[index], index);
            else
                (owner_.program_.code[index].flag ? flags : words)
                    .emplace_back(owner_.words_.home_of(node.value), index);
        }
        std::vector<Word> table;
        for (auto& section : sections) {
            std::ranges::sort(section);
            for (const auto& [source, node] : section) {
                table.push_back(source);
                give_slot(node);
            }
        }
        row.constants_end = static_cast<Word>(constants.size());
        row.words_end = static_cast<Word>(constants.size() + words.size());
        row.flags_end = static_cast<Word>(table.size());
        return table;
    }

    /// Each layer takes, of the operations that are ready, those with the longest way still to go.
    std::vector<layers::Operation> schedule(std::span<const std::uint32_t> computed) {
        struct Waiting {
            std::uint32_t height = 0;
            std::uint32_t missing = 0;
            std::vector<std::uint32_t> users;
        };
        std::unordered_map<std::uint32_t, Waiting> waiting;
        std::priority_queue<std::pair<std::uint32_t, std::uint32_t>> ready;
        for (const std::uint32_t node : std::views::reverse(computed)) {
            Waiting& user = waiting[node];
            for (const Operand& operand : nodes_[node].operands) {
                if (slots_.contains(operand.node)) continue;
                Waiting& source = waiting[operand.node];
                source.height = std::max(source.height, user.height + 1);
                source.users.push_back(node);
                ++user.missing;
            }
            if (user.missing == 0) ready.emplace(user.height, node);
        }
        std::vector<layers::Operation> table;
        while (!ready.empty()) {
            std::vector<std::uint32_t> layer;
            for (; !ready.empty() && layer.size() < threads_; ready.pop()) layer.push_back(ready.top().second);
            for (const std::uint32_t node : layer) {
                for (const std::uint32_t user : waiting[node].users) {
                    if (--waiting[user].missing == 0) ready.emplace(waiting[user].height, user);
                }
            }
            write_layer(layer, table);
        }
        return table;
    }

    /// Operations that take different branches go to different warps, where there is room.
    void write_layer(std::vector<std::uint32_t>& layer, std::vector<layers::Operation>& table) {
        const auto branch = [&](std::uint32_t node) { return branch_of(nodes_[node].value); };
        std::ranges::sort(layer, {}, [&](std::uint32_t node) { return std::pair(branch(node), node); });
        const std::size_t end = table.size() + threads_;
        for (std::size_t i = 0; i < layer.size(); ++i) {
            const std::size_t next_warp = (table.size() + warp - 1) / warp * warp;
            if (i > 0 && branch(layer[i]) != branch(layer[i - 1]) && next_warp + layer.size() - i <= end)
                table.resize(next_warp);
            table.push_back(encode(layer[i]));
        }
        table.resize(end);
    }

    layers::Operation encode(std::uint32_t index) {
        const Node& node = nodes_[index];
        const auto& [a, b, c, d] = node.operands;
        assert(b.rotation == 0 && d.rotation == 0);
        Word control = a.rotation | Word{c.rotation} << 8;
        Word bit = layers::first_inversion;
        for (const bool inverted : {a.inverted, b.inverted, c.inverted, d.inverted, node.inverted})
            control |= Word{inverted} << bit++;
        return {.ab = slots_.at(a.node) | slots_.at(b.node) << 16,
                .cd = slots_.at(c.node) | slots_.at(d.node) << 16,
                .result_and_work = give_slot(index) | node.value << 16,
                .control = control};
    }

    const Layers& owner_;
    const std::vector<Node>& nodes_;
    std::uint32_t stage_;
    std::uint32_t threads_;
    std::unordered_map<std::uint32_t, Word> slots_; ///< In bytes.
};

Layers::Layers(Program program, const Room& room)
    : program_(std::move(program)), room_(room),
      slots_(std::min<std::uint32_t>(layers::most_slots, room.shared_bytes / sizeof(Word))),
      operations_(to_operations(program_, rom_start)), words_(program_) {
    // The size of a cone is only estimated there, so one may turn out not to fit.
    for (std::uint32_t cone = slots_ / 2; fewest_parts_.empty(); cone /= 2) {
        words_ = LaneWords(program_);
        stages_ = cut_into_stages(program_, operations_, cone, words_);
        for (std::uint32_t stage = 0; stage < stages_.stages.size(); ++stage) {
            const std::optional<std::vector<Part>> parts = fill(stage, slots_, SIZE_MAX);
            if (!parts) break;
            fewest_parts_.push_back(parts->size());
        }
        if (fewest_parts_.size() == stages_.stages.size()) break;
        fewest_parts_.clear();
    }
    // The counter has a line of the cache to itself, as waiting blocks read it all the time.
    arrivals_ = words_.take(2 * warp) + warp;
    full_ = words_.take(1);
}

/// Posts come in the order of their variables' names, so neighbours share much of their logic.
std::optional<std::vector<Layers::Part>> Layers::fill(std::uint32_t stage, std::size_t size,
                                                      std::size_t most_parts) const {
    std::vector<Part> parts;
    Filler filler(*this, stage);
    for (std::span<const Stages::Post> posts = stages_.stages[stage].posts; !posts.empty();) {
        if (parts.size() == most_parts) return std::nullopt;
        const Part& part = parts.emplace_back(filler.take(posts, size));
        if (part.gathered.size() + part.computed.size() > slots_) return std::nullopt;
        posts = posts.subspan(part.posts.size());
    }
    return parts;
}

/// Finds about the least size of a part at which no block gets more parts than it must.
std::vector<Layers::Part> Layers::share(std::uint32_t stage, std::uint32_t blocks) const {
    const std::size_t most_parts = (fewest_parts_[stage] + blocks - 1) / blocks * blocks;
    std::vector<Part> best = fill(stage, slots_, most_parts).value();
    for (std::size_t low = 2, high = slots_; most_parts > 1 && high > low + low / 8 + 1;) {
        const auto size = static_cast<std::size_t>(std::ceil(std::sqrt(low * high)));
        std::optional<std::vector<Part>> parts = fill(stage, size, most_parts);
        (parts ? high : low) = size;
        if (parts) best = std::move(*parts);
    }
    return best;
}

Team Layers::team_of(std::uint32_t blocks) const {
    std::vector<Team> teams;
    for (std::uint32_t threads = std::min(128U, room_.most_threads); threads <= room_.most_threads; threads *= 2)
        teams.push_back({.blocks = blocks, .threads = threads});
    for (std::uint32_t stage = stages_.first_of_cycle; stage < stages_.end_of_cycle; ++stage) {
        const std::vector<Part> parts = share(stage, blocks);
        // Traces fire in most cycles, and other emits seldom.
        const auto records =
            std::ranges::count(stages_.stages[stage].emits, layers::to_record, &layers::Emit::destination);
        for (Team& team : teams) {
            std::vector<double> times(blocks);
            const auto fetching = [&](std::size_t words) {
                return fetch_nanoseconds * std::ceil(static_cast<double>(words) / 8 / team.threads);
            };
            for (std::size_t i = 0; i < parts.size(); ++i) {
                const auto operations = static_cast<double>(parts[i].computed.size());
                const double layers = std::hypot(parts[i].depth, operations / team.threads);
                times[i % blocks] += layers * (layer_nanoseconds + team.threads / 16.0) +
                                     operations * operation_nanoseconds + 2 * fetching(parts[i].gathered.size()) +
                                     fetching(parts[i].posts.size());
            }
            team.nanoseconds += room_.turns(blocks) * (std::ranges::max(times) + 2 * room_.barrier_nanoseconds(blocks) +
                                                       fetching(stages_.stages[stage].sets.size() / blocks) +
                                                       static_cast<double>(4 + 3 * records) * fetch_nanoseconds);
        }
    }
    return std::ranges::min(teams, {}, &Team::nanoseconds);
}

std::vector<Word> Layers::write(Team& team) const {
    std::vector<Word> rom(rom_start);
    rom.insert(rom.end(), program_.rom.begin(), program_.rom.end());
    std::size_t slots = team.threads / warp; // For the emits.
    std::vector<layers::Stage> rows;
    for (const Stages::Stage& stage : stages_.stages) {
        const auto number = static_cast<std::uint32_t>(rows.size());
        std::vector<layers::Part> parts;
        for (const Part& part : share(number, team.blocks)) {
            parts.push_back(PartWriter(*this, number, team.threads).write(part, rom));
            slots = std::max(slots, part.gathered.size() + part.computed.size());
        }
        layers::Stage& row = rows.emplace_back(stage.row);
        row.part_table = append_table(rom, parts);
        row.parts = static_cast<Word>(parts.size());
        row.set_table = append_table(rom, stage.sets);
        row.sets = static_cast<Word>(stage.sets.size());
        row.store_table = append_table(rom, stage.stores);
        row.stores = static_cast<Word>(stage.stores.size());
        row.emit_table = append_table(rom, stage.emits);
        row.emits = static_cast<Word>(stage.emits.size());
    }
    const layers::Header header{.stage_table = append_table(rom, rows),
                                .first_of_cycle = stages_.first_of_cycle,
                                .end_of_cycle = stages_.end_of_cycle,
                                .stages = static_cast<Word>(rows.size()),
                                .arrivals = arrivals_,
                                .full = full_};
    std::memcpy(rom.data(), &header, sizeof header);
    append_table(rom, std::vector<layers::Operation>(std::size_t{2} * layers::fetched_ahead * team.threads));
    team.shared_bytes = std::max(team.shared_bytes, static_cast<std::uint32_t>(slots * sizeof(Word)));
    return rom;
}

} // namespace replay::kernels
