#include "replay/bisect/comparison.hpp"

#include "state/file/heap_reader.hpp"
#include "state/read/entry_stream.hpp"
#include <algorithm>
#include <deque>
#include <format>
#include <map>
#include <utility>

namespace replay {
namespace {

/// The entries of one ring of one instance, on both sides.
struct Stream {
    struct Waiting {
        std::string content;
        RingDifference::Entry entry;
    };
    int ahead = 0; ///< The side whose entries wait for the other's.
    std::deque<Waiting> waiting;
    std::uint64_t surplus = 0;           ///< More of them, which were not kept since the other side has no more.
    std::array<std::uint64_t, 2> skip{}; ///< Entries from before the other run's first cycle.
    std::array<Cycle, 2> last;           ///< Of the last entry that each side was found to share.
    std::uint64_t longest_gap = 0;
    bool has_differed = false;
};

class ContentComparison {
public:
    ContentComparison(const Pairing& pairing, BisectReport& report) : pairing_(pairing), report_(report) {
        for (std::uint32_t pair = 0; pair < pairing.rings().size(); ++pair) {
            for (const int side : {0, 1}) pair_of_.at(side)[pairing.rings()[pair].numbers.at(side)] = pair;
        }
    }

    std::uint64_t compare() {
        // Reading on with the side that is behind keeps few entries waiting, however the two drift apart.
        while (!(is_read(0) && is_read(1)) && !is_decided()) {
            const bool a_is_behind = std::pair(waiting_[0], read_to(0)) <= std::pair(waiting_[1], read_to(1));
            read_some(!is_read(0) && (is_read(1) || a_is_behind) ? 0 : 1);
        }
        if (is_read(0) && is_read(1)) {
            for (const auto& [key, stream] : streams_) weigh_surplus(key, stream);
        }
        fill_report();
        return compared_;
    }

private:
    using Key = std::pair<std::uint32_t, std::uint64_t>; ///< Pair of rings, and instance.

    const Run& run(int side) const { return pairing_.run(side); }
    bool is_read(int side) const { return entries_.at(side).is_read(); }
    Cycle read_to(int side) const { return entries_.at(side).read_to(); }
    const std::string& ring_name(const Key& key) const { return pairing_.rings()[key.first].name; }

    /// Whether no entry that is still to be compared can differ earlier than one that has.
    bool is_decided() const {
        if (!report_.observable) return false;
        const Cycle found = report_.observable->cycle;
        return (is_read(0) || read_to(0) > found) && (is_read(1) || read_to(1) > found) &&
               std::ranges::none_of(streams_, [&](const auto& one) {
                   return !one.second.waiting.empty() && one.second.waiting.front().entry.cycle < found;
               });
    }

    Stream& stream_of(const Key& key) {
        const auto [place, added] = streams_.try_emplace(key);
        Stream& stream = place->second;
        if (!added) return stream;
        stream.last = {run(0).file().first_cycle(), run(1).file().first_cycle()};
        if (stream.last == std::array<Cycle, 2>{}) return stream;
        const auto count = [&](int side) {
            const Images start = run(side).images(run(side).file().first_checkpoint(), key.second, 1);
            return pairing_.rings()[key.first].count(side, start[0]);
        };
        const std::array counts{count(0), count(1)};
        for (const int side : {0, 1}) stream.skip.at(side) = std::max(counts[0], counts[1]) - counts.at(side);
        return stream;
    }

    void read_some(int side) {
        const Model& model = run(side).model();
        const bool other_is_read = is_read(1 - side);
        entries_.at(side).read_some([&](const RingEntry& entry) {
            const auto pair = pair_of_.at(side).find(model.outputs().ring_of(entry));
            const Window& all = report_.compared;
            if (pair == pair_of_.at(side).end() || entry.instance - all.first_instance >= all.instances) return;
            const Key key{pair->second, entry.instance};
            Stream& stream = stream_of(key);
            if (stream.has_differed) return;
            if (stream.skip.at(side) > 0) {
                --stream.skip.at(side);
                stream.last.at(side) = entry.cycle;
                return;
            }
            std::string content = entry_content(model, entry);
            const auto shown = [&] { return RingDifference::Entry{entry.cycle, model.outputs().text(entry)}; };
            // The sides may split the same text into other entries.
            while (!content.empty() && !stream.waiting.empty() && stream.ahead != side) {
                std::string& theirs = stream.waiting.front().content;
                const std::size_t common = std::min(content.size(), theirs.size());
                if (theirs.compare(0, common, content, 0, common) != 0) return differ(key, stream, shown());
                content.erase(0, common);
                if (theirs.erase(0, common).empty()) agree(stream, entry.cycle);
            }
            if (content.empty()) return;
            stream.ahead = side;
            if (other_is_read && !stream.waiting.empty()) {
                ++stream.surplus;
                return;
            }
            stream.waiting.push_back({std::move(content), shown()});
            ++waiting_.at(side);
        });
    }

    void agree(Stream& stream, Cycle behind) {
        for (const int side : {0, 1}) {
            const Cycle cycle = side == stream.ahead ? stream.waiting.front().entry.cycle : behind;
            stream.longest_gap = std::max(stream.longest_gap, cycle - std::exchange(stream.last.at(side), cycle));
        }
        stream.waiting.pop_front();
        --waiting_.at(stream.ahead);
        ++compared_;
    }

    void differ(const Key& key, Stream& stream, RingDifference::Entry behind) {
        take(key, stream, std::move(behind));
        stream.has_differed = true;
        waiting_.at(stream.ahead) -= stream.waiting.size();
        stream.waiting.clear();
    }

    void take(const Key& key, const Stream& stream, std::optional<RingDifference::Entry> behind) {
        RingDifference difference{.ring = ring_name(key), .a = stream.waiting.front().entry, .b = std::move(behind)};
        const Cycle cycle = std::min(difference.a->cycle, difference.b ? difference.b->cycle : never);
        if (stream.ahead == 1) std::swap(difference.a, difference.b);
        const std::optional<Observable>& first = report_.observable;
        if (!first || std::pair(cycle, key.second) < std::pair(first->cycle, first->instance))
            report_.observable = {.cycle = cycle, .instance = key.second, .rings = {std::move(difference)}};
    }

    /// A side that lacks an entry may only be slower. It is not if it has ended, or has been silent for far too long.
    void weigh_surplus(const Key& key, const Stream& stream) {
        if (stream.waiting.empty()) return;
        const Run& behind = run(1 - stream.ahead);
        const Cycle next = stream.waiting.front().entry.cycle;
        const std::uint64_t patience = 2 * std::max(stream.longest_gap, next - stream.last.at(stream.ahead));
        const bool is_overdue =
            behind.file().last_cycle() - stream.last.at(1 - stream.ahead) > std::max<std::uint64_t>(patience, 64);
        if (is_overdue || pairing_.rings()[key.first].numbers.at(1 - stream.ahead) == RingPair::absent ||
            status_of(behind.images(behind.file().last_checkpoint(), key.second, 1)[0]) != Status::running)
            take(key, stream, std::nullopt);
        else
            left_over_[{ring_name(key), stream.ahead}] += stream.waiting.size() + stream.surplus;
    }

    void fill_report() {
        report_.guarantee = Guarantee::ring_content;
        report_.matching = {.rings = report_.matching.rings};
        report_.points = compared_;
        report_.observed_to = report_.compared.to = std::max(read_to(0), read_to(1));
        report_.extent = "in the ring entries that both sides hold";
        for (const auto& [where, count] : left_over_) {
            report_.notes.push_back(std::format(
                "{} stops before it has the last {} that {} has in ring {}.", where.second == 0 ? 'b' : 'a',
                count == 1 ? "entry" : std::format("{} entries", count), where.second == 0 ? 'a' : 'b', where.first));
        }
        if (!report_.observable) return;
        Observable& observable = *report_.observable;
        if (const Explainer* explainer = run(0).model().explainer())
            observable.time = explainer->time_of(observable.cycle);
        report_.divergence = {.interval_from = report_.compared.from,
                              .cycle = observable.cycle,
                              .instance = observable.instance,
                              .time = observable.time};
    }

    const Pairing& pairing_;
    BisectReport& report_;
    std::array<std::map<std::uint32_t, std::uint32_t>, 2> pair_of_; ///< By each side's own number of a ring.
    std::map<Key, Stream> streams_;
    std::array<EntryStream, 2> entries_{EntryStream(run(0).file(), run(0).file().first_cycle()),
                                        EntryStream(run(1).file(), run(1).file().first_cycle())};
    std::array<std::uint64_t, 2> waiting_{}; ///< In all streams.
    std::uint64_t compared_ = 0;
    std::map<std::pair<std::string, int>, std::uint64_t> left_over_;
};

} // namespace

std::uint64_t compare_ring_content(const Pairing& pairing, BisectReport& report) {
    constexpr std::size_t few_frames = 4 << 20; // Each is read once.
    for (const int side : {0, 1}) pairing.run(side).file().heap().keep_at_most(few_frames);
    return ContentComparison(pairing, report).compare();
}

} // namespace replay
