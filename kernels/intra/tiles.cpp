#include "kernels/intra/tiles.hpp"

#include <algorithm>
#include <numeric>

namespace replay::kernels {
namespace {

using List = std::vector<Word>;

constexpr std::array<std::uint32_t, 10> strides{1, 2, 3, 4, 6, 8, 12, 16, 24, 32};
constexpr std::uint32_t most_per_thread = 8;
constexpr std::uint32_t registers_per_block = 1 << 16;
constexpr double gigahertz = 1.8;

std::vector<List> sources_of(const Repeats& repeats) {
    std::vector<List> sources;
    sources.reserve(repeats.all.size());
    for (const Repeat& repeat : repeats.all) {
        List& list = sources.emplace_back();
        for (const std::uint32_t variable : repeat.inputs) list.push_back(repeats.places[variable].repeat);
        std::ranges::sort(list);
        list.erase(std::unique(list.begin(), list.end()), list.end());
    }
    return sources;
}

/// Orders repeats so that each half, quarter and so on is compact. It needs no coordinates: it cuts a set where the
/// distances to its two farthest members are equal.
class Bisector {
public:
    explicit Bisector(std::span<const List> sources)
        : neighbours_(sources.size()), order_(sources.size()), distances_(sources.size()), keys_(sources.size()) {
        // A signal that goes everywhere, such as a reset, says nothing of what is near.
        constexpr std::size_t most_links = 24;
        std::vector<std::size_t> readers(sources.size());
        for (const List& list : sources) {
            for (const Word source : list) ++readers[source];
        }
        for (Word repeat = 0; repeat < sources.size(); ++repeat) {
            for (const Word source : sources[repeat]) {
                if (readers[source] > most_links || sources[repeat].size() > most_links) continue;
                neighbours_[repeat].push_back(source);
                neighbours_[source].push_back(repeat);
            }
        }
        std::iota(order_.begin(), order_.end(), 0);
    }

    List order(std::uint32_t tiles) {
        for (std::uint32_t count = 1; count < tiles; count *= 2) {
            for (std::uint32_t tile = 0; tile < count; ++tile) sort_along(tile_of(std::span(order_), tile, count));
        }
        return order_;
    }

    template <typename T>
    static std::span<T> tile_of(std::span<T> order, std::size_t tile, std::size_t count) {
        const std::size_t first = order.size() * tile / count;
        return order.subspan(first, order.size() * (tile + 1) / count - first);
    }

private:
    static constexpr std::int32_t outside = 0;
    static constexpr std::int32_t unreached = -1;

    /// The unreached repeats that are linked to `start`, the nearest first. Distances count from 1.
    List reach(Word start) {
        List found{start};
        distances_[start] = 1;
        for (std::size_t i = 0; i < found.size(); ++i) {
            for (const Word next : neighbours_[found[i]]) {
                if (distances_[next] != unreached) continue;
                distances_[next] = distances_[found[i]] + 1;
                found.push_back(next);
            }
        }
        return found;
    }

    void mark(std::span<const Word> repeats, std::int32_t distance) {
        for (const Word repeat : repeats) distances_[repeat] = distance;
    }

    void sort_along(std::span<Word> set) {
        mark(set, unreached);
        for (std::size_t piece = 0; piece < set.size(); ++piece) {
            if (distances_[set[piece]] != unreached) continue;
            List linked = reach(set[piece]);
            for (const int end : {0, 1}) {
                mark(linked, unreached);
                linked = reach(linked.back());
                for (const Word repeat : linked) {
                    auto& [of_piece, along, from_first] = keys_[repeat];
                    of_piece = piece;
                    if (end == 0) from_first = distances_[repeat];
                    along = from_first - distances_[repeat];
                }
            }
        }
        mark(set, outside);
        std::ranges::stable_sort(set, {}, [&](Word repeat) { return keys_[repeat]; });
    }

    std::vector<List> neighbours_;
    List order_;
    std::vector<std::int32_t> distances_;
    std::vector<std::tuple<std::size_t, std::int32_t, std::int32_t>> keys_;
};

/// Of one repeat.
struct Cost {
    double instructions = 0;
    std::uint32_t exports = 0;
    std::uint32_t accesses = 0; ///< To shared memory.
    std::uint32_t registers = 0;
    std::uint32_t variables = 0;
    bool loads = false;

    explicit Cost(const Shape& shape) : variables(static_cast<Word>(shape.exported.size())) {
        for (const Shape::Step& step : shape.steps) {
            if (step.code > Code::get && step.code != Code::set) ++instructions;
            if (step.code == Code::mix_low || step.code == Code::mix_high) instructions += 4;
            if (step.code == Code::divide || step.code == Code::remainder || step.code == Code::divide64)
                instructions += 30;
            loads = loads || (step.code >= Code::load && step.code <= Code::load_input);
            registers += step.code == Code::store ? 4 : Word{step.source == Shape::Source::kept};
        }
        for (std::size_t i = 0; i < variables; ++i) {
            exports += Word{shape.exported[i]};
            registers += Word{shape.reread[i] || !shape.exported[i]};
        }
        accesses = shape.inputs + exports;
        instructions += accesses;
        registers += std::min(shape.inputs, 16U) + 2;
    }
};

class Tiler {
public:
    Tiler(const Repeats& repeats, const Room& room)
        : repeats_(repeats), room_(room), sources_(sources_of(repeats)), is_taken_(repeats.all.size()) {
        for (const Shape& shape : repeats.shapes) costs_.emplace_back(shape);
    }

    std::optional<Tiling> find(std::span<const std::uint32_t> team_sizes) {
        order_ = Bisector(sources_).order(team_sizes.back());
        for (const std::uint32_t blocks : team_sizes) {
            if (blocks <= order_.size() && order_.size() / blocks <= capacity()) try_team(blocks);
        }
        if (!best_) return std::nullopt;
        best_->owners.resize(order_.size());
        for (std::uint32_t block = 0; block < best_->team.blocks; ++block) {
            const std::vector<List> rings = rings_of(block, best_->team.blocks, best_->stride);
            for (const Word repeat : rings[0]) best_->owners[repeat] = block;
            List& members = best_->members.emplace_back();
            for (const List& ring : rings) members.insert(members.end(), ring.begin(), ring.end());
            std::ranges::sort(members);
        }
        return std::move(best_);
    }

private:
    /// What a block has with one stride.
    struct Load {
        List counts; ///< Of each shape.
        std::size_t ghosts = 0;
        std::size_t variables = 0;
    };

    std::size_t capacity() const { return std::size_t{room_.most_threads} * most_per_thread; }

    /// What a block owns, what that reads, and so on. There are fewer than `count` if they would be far too much.
    std::vector<List> rings_of(std::uint32_t block, std::uint32_t blocks, std::uint32_t count) {
        const std::span<const Word> owned = Bisector::tile_of(std::span<const Word>(order_), block, blocks);
        std::vector<List> rings{List(owned.begin(), owned.end())};
        for (const Word repeat : owned) is_taken_[repeat] = true;
        for (std::size_t size = owned.size(); rings.size() < count && size <= capacity(); size += rings.back().size()) {
            List ring;
            for (const Word repeat : rings.back()) {
                for (const Word source : sources_[repeat]) {
                    if (!is_taken_[source]) ring.push_back(source);
                    is_taken_[source] = true;
                }
            }
            rings.push_back(std::move(ring));
        }
        for (const List& ring : rings) {
            for (const Word repeat : ring) is_taken_[repeat] = false;
        }
        return rings;
    }

    void try_team(std::uint32_t blocks) {
        // A memory cannot be borrowed, nor a store be taken back.
        const std::uint32_t longest = blocks == 1 || repeats_.stores ? 1 : strides.back();
        std::vector<std::vector<Load>> loads(longest + 1); // By stride and block.
        for (std::uint32_t block = 0; block < blocks; ++block) {
            const std::vector<List> rings = rings_of(block, blocks, longest + 1);
            Load load{.counts = List(costs_.size())};
            for (std::size_t stride = 1; stride < rings.size(); ++stride) {
                for (const Word repeat : rings[stride - 1]) {
                    ++load.counts[repeats_.all[repeat].shape];
                    load.variables += repeats_.all[repeat].own.size();
                }
                load.ghosts = 0;
                for (const Word repeat : rings[stride]) load.ghosts += costs_[repeats_.all[repeat].shape].exports;
                loads[stride].push_back(load);
            }
        }
        for (const std::uint32_t stride : strides) {
            if (stride > longest || loads[stride].size() != blocks) break;
            for (std::uint32_t most = 1; most <= most_per_thread; ++most) try_plan(loads[stride], stride, most);
        }
    }

    /// A thread runs up to `most` repeats of the shapes that have plenty.
    void try_plan(std::span<const Load> loads, std::uint32_t stride, std::uint32_t most) {
        Tiling plan{.team = {.blocks = static_cast<Word>(loads.size())}, .stride = stride};
        for (std::size_t shape = 0; shape < costs_.size(); ++shape) {
            Word count = 0;
            for (const Load& load : loads) count = std::max(count, load.counts[shape]);
            plan.per_thread.push_back(std::clamp<Word>(count / (room_.most_threads / 8), 1, most));
        }
        std::size_t most_slots = 0;
        for (const Load& load : loads) {
            std::size_t slots = load.ghosts;
            Word threads = 0;
            for (std::size_t shape = 0; shape < costs_.size(); ++shape) {
                const Word rows = rows_of(load, shape, plan);
                threads += rows * row_threads;
                slots += std::size_t{rows} * row_threads * plan.per_thread[shape] * costs_[shape].exports;
            }
            plan.team.threads = std::max(plan.team.threads, threads);
            most_slots = std::max(most_slots, slots);
        }
        if (plan.team.threads > room_.most_threads || 2 * most_slots * sizeof(Word) > room_.shared_bytes) return;
        plan.team.shared_bytes = static_cast<Word>(2 * most_slots * sizeof(Word));
        for (const Load& load : loads) plan.team.nanoseconds = std::max(plan.team.nanoseconds, time_of(load, plan));
        plan.team.nanoseconds *= room_.turns(plan.team.blocks);
        if (!best_ || plan.team.nanoseconds < best_->team.nanoseconds) best_ = std::move(plan);
    }

    static Word rows_of(const Load& load, std::size_t shape, const Tiling& plan) {
        const Word per_row = row_threads * plan.per_thread[shape];
        return (load.counts[shape] + per_row - 1) / per_row;
    }

    /// A processor issues for four warps at once, and reaches shared memory for one.
    double time_of(const Load& load, const Tiling& plan) const {
        const Word spare_registers = std::min(registers_per_block / plan.team.threads, 255U) - 32;
        double issuing = 0;
        double accessing = 0;
        double longest = 0;
        for (std::size_t shape = 0; shape < costs_.size(); ++shape) {
            const Cost& cost = costs_[shape];
            const Word rows = rows_of(load, shape, plan);
            const Word each = plan.per_thread[shape];
            const double spills = 2.0 * (std::max(each * cost.registers, spare_registers) - spare_registers);
            const double instructions = each * cost.instructions + spills + 12;
            issuing += rows * instructions * 0.4;
            accessing += rows * (each * cost.accesses + spills) * 1.3;
            if (rows != 0) longest = std::max(longest, 2.5 * instructions + (cost.loads ? 300 : 0));
        }
        const double cycle = (std::max({issuing, accessing, longest}) + 80) / gigahertz;
        const double barrier = room_.barrier_nanoseconds(plan.team.blocks);
        const double exchange = barrier + 2 * fetch_nanoseconds + 0.1 * static_cast<double>(load.variables);
        return cycle + (repeats_.shares_memories ? barrier : 0) + (plan.team.blocks == 1 ? 0 : exchange / plan.stride);
    }

    const Repeats& repeats_;
    const Room& room_;
    std::vector<List> sources_; ///< For each repeat, the others that it reads.
    std::vector<Cost> costs_;   ///< For each shape.
    List order_;
    std::vector<bool> is_taken_;
    std::optional<Tiling> best_;
};

} // namespace

std::optional<Tiling> find_tiling(const Repeats& repeats, const Room& room, std::span<const std::uint32_t> team_sizes) {
    return Tiler(repeats, room).find(team_sizes);
}

} // namespace replay::kernels
