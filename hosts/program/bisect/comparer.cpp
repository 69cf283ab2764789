#include "hosts/program/bisect/comparer.hpp"

#include "hosts/program/bisect/calls.hpp"
#include "support/text/spelling.hpp"

#include "hosts/program/bisect/taints.hpp"
#include <algorithm>

namespace replay::program {
namespace {

class Comparer {
public:
    Comparer(std::array<Aligner::Side, 2> sides, const Names& a, const Names& b, const CompareOptions& options)
        : aligner_(std::move(sides), a, b), a_(a), b_(b), options_(options) {}

    Comparison run(const std::function<bool()>& host_reads_memory) {
        while (!has_shown_ && !(options_.exhaustive && !origins_.empty())) {
            const Aligner::Pair pair = aligner_.next();
            if (!pair.a && !pair.b) break;
            if (pair.a && pair.b)
                take(*pair.a, *pair.b, pair.is_lost);
            else
                take_extra(pair);
            if (pair.a && pair.a->is_launch()) ++result_.launches[0];
            if (pair.b && pair.b->is_launch()) ++result_.launches[1];
        }
        conclude(host_reads_memory());
        return std::move(result_);
    }

private:
    bool takes(std::uint64_t region) const {
        return region != 0 && (!options_.takes || options_.takes(a_.name_of({region})));
    }
    NumberType type_of(NumberType declared) const { return options_.type.is_known() ? options_.type : declared; }

    std::size_t add_origin(Origin::Of of, std::optional<Step> a, std::optional<Step> b) {
        Origin origin{.of = of, .a = std::move(a), .b = std::move(b), .from = result_.launches, .to = result_.launches};
        if (of != Origin::Of::gap && origin.a && origin.a->is_launch()) ++origin.to[0];
        if (of != Origin::Of::gap && origin.b && origin.b->is_launch()) ++origin.to[1];
        origins_.push_back(std::move(origin));
        return origins_.size() - 1;
    }

    void taint(const Range& range, std::size_t origin) {
        if (!takes(range.region)) return;
        taints_.clear(range);
        taints_.all.push_back({range, origin});
        is_vouched_for_ = false;
    }

    void take_state(const Step& a, const Step& b) {
        ++result_.states;
        std::map<std::uint64_t, std::uint64_t> excess;
        for (const RegionDigest& one : *a.state) excess[one.key] += one.digest;
        for (const RegionDigest& one : *b.state) excess[aligner_.in_a(one.key)] -= one.digest;
        std::erase_if(excess, [&](const auto& one) {
            return one.second == 0 || !takes(one.first) || only_a_.contains(one.first) ||
                   ((one.first & Region::named) != 0 && !b_.buffers().contains(one.first));
        });
        std::erase_if(taints_.all, [&](const Taint& one) { return !excess.contains(one.range.region); });
        std::erase_if(unseen_since_, [&](const auto& one) { return !excess.contains(one.first); });
        if (excess.empty()) result_.last_equal = result_.launches[0];

        std::optional<std::size_t> gap;
        for (const auto& [region, difference] : excess) {
            if (options_.tolerance) break;
            if (first_unprobed_) unseen_since_.try_emplace(region, *first_unprobed_);
            if (!taints_.origins_in({region}).empty()) continue;
            if (!gap && first_unprobed_) {
                gap = add_origin(Origin::Of::gap, a, b);
                origins_[*gap].from = *first_unprobed_;
                origins_[*gap].rebuilt = rebuilt_;
                origins_[*gap].rebuilt.is_complete = true;
                origins_[*gap].struct_difference = struct_difference_;
            }
            // With no gap it has differed from its start, as a variable that holds the addresses of code does.
            if (!gap) continue;
            origins_[*gap].buffers.push_back(a_.name_of({region}));
            taint({region}, *gap);
        }
        first_unprobed_.reset();
        rebuilt_ = {};
        struct_difference_.clear();
        if (a.follows_checkpoint)
            has_shown_ =
                std::ranges::any_of(taints_.all, [&](const Taint& one) { return origins_[one.origin].has_spread; });
    }

    void take(const Step& a, const Step& b, bool is_lost) {
        if (a.state && b.state) take_state(a, b);
        if (has_shown_) return;
        const CallDifference call = compare_calls(a, b, a_, b_, aligner_, options_.tolerance);
        if (is_lost) {
            origins_[add_call(a, b, {call.certain.empty() ? "the two programs part here" : call.certain, true})]
                .has_shown = true;
            has_shown_ = true;
        } else if (a.is_launch()) {
            take_launch(a, b, call);
        } else if (a.call.kind == Kind::release) {
            taints_.clear({a.call.head<Region>().key});
        } else if (a.call.kind == Kind::allocate) {
            if (!call.certain.empty()) taint({a.call.head<Region>().key}, add_call(a, b, call));
        } else {
            take_transfer(a, b, call);
        }
    }

    std::size_t add_call(const Step& a, const Step& b, const CallDifference& call) {
        const std::size_t index = add_origin(Origin::Of::call, a, b);
        origins_[index].how_called = call.certain;
        origins_[index].is_other_call = call.is_other_call;
        origins_[index].is_only_moved = call.is_only_moved;
        return index;
    }

    void take_transfer(const Step& a, const Step& b, const CallDifference& call) {
        const auto transfer = a.call.head<Transfer>();
        const Range source = range_of(transfer.from, transfer.size);
        const std::set<std::size_t> read = taints_.origins_in(source);
        if (a.call.kind == Kind::download) {
            ++result_.downloads;
            is_vouched_for_ = true;
            if (call.certain.empty() && transfer.content == b.call.head<Transfer>().content) return;
            if (!takes(source.region)) return;
            const auto whole = [](const Step& step) { return Step::Written{{.end = step.data.size()}, step.data}; };
            const NumberType type =
                a_.buffers().contains(source.region) ? a_.buffers().at(source.region).type : NumberType();
            const auto values =
                compare_values(a_.name_of(transfer.from), type_of(type), whole(a), whole(b), options_.tolerance);
            if (!values && call.certain.empty()) return;
            if (values) result_.downloaded.push_back(*values);
            result_.download = {a, b};
            if (!call.certain.empty()) origins_[add_call(a, b, call)].has_shown = true;
            for (const std::size_t origin : read) origins_[origin].has_shown = true;
            has_shown_ = true;
            return;
        }
        const Range target = range_of(transfer.to, transfer.size);
        if (!call.certain.empty()) {
            const std::size_t origin = add_call(a, b, call);
            origins_[origin].has_leaked = target.region == 0;
            taint(target, origin);
        } else if (!read.empty()) {
            taint(target, *read.begin());
        } else {
            taints_.clear(target);
        }
    }

    void take_extra(const Aligner::Pair& pair) {
        const Step& step = pair.a ? *pair.a : *pair.b;
        const std::string what =
            std::format("only {} {} {}", pair.a ? 'a' : 'b', step.is_launch() ? "launches" : "makes",
                        (pair.a ? a_ : b_).describe(step.call));
        if (extra_calls_++ == 0) first_extra_ = std::format("after launch {}, {}", result_.launches[0], what);
        if (step.call.kind == Kind::allocate && pair.a) only_a_.insert(step.call.head<Region>().key);
        std::vector<Range> ranges;
        const auto add = [&](Range range) {
            if (pair.b) range.region = aligner_.in_a(range.region);
            if (takes(range.region) && !only_a_.contains(range.region)) ranges.push_back(range);
        };
        if (step.call.kind == Kind::upload || step.call.kind == Kind::change)
            add(range_of(step.call.head<Transfer>().to, step.call.head<Transfer>().size));
        for (const Step::Written& one : step.writes) add(range_of(one.effect.buffer, one.effect.end));
        if (!step.is_probed) {
            for (const auto& pointer : step.pointers) add({pointer.second.region, pointer.second.offset});
        }
        if (ranges.empty() || options_.tolerance || origins_.size() > most_origins) return;
        const std::size_t origin = add_origin(Origin::Of::call, pair.a, pair.b);
        origins_[origin].how_called = what;
        origins_[origin].is_other_call = true;
        for (const Range& range : ranges) taint(range, origin);
    }

    /// The buffers that the two launches leave different. It clears the taints of those that they leave equal.
    std::vector<Range> compare_writes(const Step& a, const Step& b, std::vector<ArrayDifference>& arrays) {
        std::map<std::pair<std::uint64_t, std::uint64_t>, std::array<const Step::Written*, 2>> buffers;
        for (const Step::Written& one : a.writes)
            buffers[{one.effect.buffer.region, one.effect.buffer.offset}][0] = &one;
        for (const Step::Written& one : b.writes)
            buffers[{aligner_.in_a(one.effect.buffer.region), one.effect.buffer.offset}][1] = &one;
        std::vector<Range> differing;
        for (const auto& [place, sides] : buffers) {
            const auto [ours, theirs] = sides;
            const Effect& any = (ours != nullptr ? ours : theirs)->effect;
            const Range range{place.first, place.second,
                              place.second + std::max(any.end, theirs != nullptr ? theirs->effect.end : 0)};
            if (!takes(range.region)) continue;
            bool differs = !options_.tolerance;
            if (ours != nullptr && theirs != nullptr && (differs = ours->effect.digest != theirs->effect.digest)) {
                const NumberType type = type_of(a_.signature_of(a.call).type_behind(any.argument));
                const auto values =
                    compare_values(a_.name_of({place.first, place.second}), type, *ours, *theirs, options_.tolerance);
                if (values) arrays.push_back(*values);
                // Equal values may have replaced different ones.
                const bool is_whole = std::ranges::all_of(sides, [&](const Step::Written* side) {
                    return side->effect.values_from <= std::min(ours->effect.first, theirs->effect.first) &&
                           side->effect.values_from + side->values.size() >= range.to - range.from;
                });
                differs = values || (!is_whole && !options_.tolerance);
            }
            if (differs) differing.push_back(range);
        }
        return differing;
    }

    void take_launch(const Step& a, const Step& b, const CallDifference& call) {
        const std::string& kernel = a_.signature_of(a.call).name;
        const bool is_rebuilt = a.call.head<Launch>().code != b.call.head<Launch>().code;
        std::set<std::size_t> read = taints_.origins_read_by(a);
        std::erase_if(read, [&](std::size_t origin) { return origins_[origin].is_only_moved; });
        if (!a.is_probed || !b.is_probed) {
            if (!first_unprobed_) first_unprobed_ = result_.launches;
            if (is_rebuilt) rebuilt_.add(kernel, result_.launches);
            if (struct_difference_.empty() && !call.in_struct.empty())
                struct_difference_ = std::format("in launch {}, {}", result_.launches[0] + 1, call.in_struct);
            for (const std::size_t origin : read)
                origins_[origin].has_leaked |= !origins_[origin].absorbers.contains(kernel);
            if (call.certain.empty() || origins_.size() > most_origins) return;
            const std::size_t origin = add_call(a, b, call);
            origins_[origin].has_leaked = true;
            for (const auto& pointer : a.pointers) taint({pointer.second.region, pointer.second.offset}, origin);
            return;
        }
        ++result_.probes;
        // What an indirect launch reaches depends on where it starts, so one that absorbs vouches only for its like.
        std::string reader = kernel;
        for (const auto& pointer : a.pointers) reader += is_indirect(a) ? raw(pointer.second) : "";
        std::vector<ArrayDifference> arrays;
        const std::vector<Range> differing = compare_writes(a, b, arrays);
        if (differing.empty()) {
            if (!a.writes.empty())
                for (const std::size_t origin : read) origins_[origin].absorbers.insert({kernel, reader});
            return;
        }
        // A taint explains this unless the kernel has absorbed it before, or has made it itself.
        std::optional<std::size_t> cause;
        std::optional<std::size_t> own;
        for (const std::size_t index : read) {
            const Origin& origin = origins_[index];
            if (origin.of == Origin::Of::launch && !origin.has_spread && a_.signature_of(origin.a->call).name == kernel)
                own = own.value_or(index);
            else if (origin.has_spread || !origin.absorbers.contains(reader))
                cause = !cause || (!is_potent(origins_[*cause]) && is_potent(origin)) ? index : *cause;
        }
        if (cause) origins_[*cause].has_spread = true;
        if (cause && options_.tolerance) has_shown_ = true; // A sum that is downloaded may never pass the bound.
        if (!cause && call.certain.empty()) cause = own;
        if (!cause && origins_.size() > most_origins) return;
        if (!cause) {
            cause = add_origin(Origin::Of::launch, a, b);
            Origin& origin = origins_.back();
            origin.how_called = call.certain;
            origin.is_other_call = call.is_other_call;
            origin.struct_difference = call.in_struct;
            origin.arrays = std::move(arrays);
            if (is_rebuilt) origin.rebuilt.add(kernel, result_.launches);
            if (!is_rebuilt && call.certain.empty()) origin.suspect = first_in_memory();
            for (const Range& range : differing) origin.buffers.push_back(a_.name_of({range.region, range.from}));
            // In a region that differs anyway, digests do not show whether a launch in a gap has changed its inputs.
            for (const auto& pointer : a.pointers) {
                const auto since = unseen_since_.find(pointer.second.region);
                if (since != unseen_since_.end() && call.certain.empty())
                    origin.from = std::min(origin.from, since->second);
            }
        }
        for (const Range& range : differing) taint(range, *cause);
    }

    std::shared_ptr<const Origin> first_in_memory() const {
        std::size_t first = SIZE_MAX;
        for (const Taint& one : taints_.all)
            if (is_potent(origins_[one.origin])) first = std::min(first, one.origin);
        if (first == SIZE_MAX) return nullptr;
        const Origin& origin = origins_[first];
        return origin.suspect ? origin.suspect : std::make_shared<const Origin>(origin);
    }

    bool is_earlier_turn(const Origin& one, const Origin& later) const {
        return one.of == Origin::Of::launch && later.of == Origin::Of::launch && is_potent(one) &&
               one.buffers == later.buffers && one.how_called == later.how_called &&
               one.a->call.head<Launch>().kernel == later.a->call.head<Launch>().kernel;
    }

    static bool is_potent(const Origin& origin) {
        return origin.has_spread || (origin.absorbers.empty() && !origin.is_only_moved);
    }
    static bool may_matter(const Origin& origin) {
        return origin.has_spread || origin.has_shown || (origin.has_leaked && origin.absorbers.empty());
    }

    void conclude(bool host_reads_memory) {
        if (!has_shown_ && !(options_.exhaustive && !origins_.empty())) {
            for (const std::size_t side : {0, 1}) {
                const Step* step = aligner_.left_over(side);
                if (step == nullptr) continue;
                result_.shorter = 1 - side;
                result_.left_over = (side == 0 ? a_ : b_).describe(step->call);
            }
        }
        const auto is_live = [&](const Origin& origin) {
            return std::ranges::count(taints_.all, &origin - origins_.data(), &Taint::origin) > 0;
        };
        auto answer = origins_.end();
        if (options_.exhaustive) {
            answer = origins_.begin();
        } else if (has_shown_ || !is_vouched_for_ || host_reads_memory || options_.tolerance) {
            answer = std::ranges::find_if(origins_, may_matter);
            if (answer == origins_.end())
                answer = std::ranges::find_if(
                    origins_, [&](const Origin& one) { return is_potent(one) && (is_live(one) || !has_shown_); });
        }
        // A benchmark's loop overwrites all but its last result, and yet the kernel has differed from its first launch.
        if (answer != origins_.end())
            result_.origin = *std::find_if(origins_.begin(), answer,
                                           [&](const Origin& one) { return is_earlier_turn(one, *answer); });
        if (answer == origins_.end() && result_.download) {
            const auto since = unseen_since_.find((*result_.download)[0].call.head<Transfer>().from.region);
            result_.origin = origins_[add_origin(Origin::Of::gap, (*result_.download)[0], (*result_.download)[1])];
            result_.origin->from =
                since != unseen_since_.end() ? since->second : first_unprobed_.value_or(result_.launches);
            result_.origin->rebuilt = rebuilt_;
            result_.origin->rebuilt.is_complete = since == unseen_since_.end();
            result_.origin->struct_difference = struct_difference_;
        }
        note_harmless();
    }

    void note_harmless() {
        if (extra_calls_ > 0)
            result_.notes.push_back(std::format("{} had no partner, and step was found again; {}",
                                                counted(extra_calls_, "call"), first_extra_));
        std::vector<std::string> harmless;
        for (const Origin& origin : origins_) {
            if (result_.origin && (may_matter(origin) || origin.to >= result_.origin->to)) continue;
            if (origin.of == Origin::Of::launch) result_.harmless_kernels.insert(a_.signature_of(origin.a->call).name);
            if (harmless.size() == 3 || origin.is_other_call) continue;
            harmless.push_back(origin.buffers.empty()
                                   ? std::format("after launch {}, {}", origin.from[0], origin.how_called)
                                   : std::format("{} by launch {}", origin.buffers[0], origin.to[0]));
        }
        if (!harmless.empty())
            result_.notes.push_back(
                std::format("differences that never reached the host, such as padding or scratch: {}; "
                            "--exhaustive reports the first",
                            listed(harmless)));
    }

    static constexpr std::size_t most_origins = 4096;

    Aligner aligner_;
    const Names& a_;
    const Names& b_;
    const CompareOptions& options_;
    Comparison result_;
    std::vector<Origin> origins_;
    Taints taints_;
    std::set<std::uint64_t> only_a_;
    bool has_shown_ = false;
    bool is_vouched_for_ = true; ///< Whether an equal download has followed the last difference.
    std::uint64_t extra_calls_ = 0;
    std::string first_extra_;

    // Since memory was last compared.
    std::optional<std::array<std::uint64_t, 2>> first_unprobed_;
    Rebuilt rebuilt_;
    std::string struct_difference_;
    /// For each region that differs, the first launch that may have added to that unseen.
    std::map<std::uint64_t, std::array<std::uint64_t, 2>> unseen_since_;
};

} // namespace

Comparison compare(std::array<Aligner::Side, 2> sides, const Names& a, const Names& b, const CompareOptions& options,
                   const std::function<bool()>& host_reads_memory) {
    return Comparer(std::move(sides), a, b, options).run(host_reads_memory);
}

} // namespace replay::program
