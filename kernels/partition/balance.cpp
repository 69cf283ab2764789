// The image is in the order of names, so a run of its lines is a piece of one module. The tasks are cut into such
// *chunks* of equal work, and annealing then moves chunks between partitions. Instructions that the same chunks need
// count as one *cluster*, of which even a design of millions has only thousands.
#include "kernels/partition/balance.hpp"

#include <cmath>
#include <numeric>
#include <random>
#include <unordered_map>

namespace replay::kernels {
namespace {

constexpr std::uint32_t chunk_count = 256;
using Chunks = std::bitset<chunk_count>;

// In machine instructions.
constexpr float message_work = 25;
constexpr float set_work = 6;
constexpr float idle_work = 0.01F; ///< So that what was idle in the profile is spread too.

constexpr std::uint64_t most_moves = 200'000;
constexpr std::uint64_t most_cluster_visits = 100'000'000;
/// At first, a move may raise the cost by about this share.
constexpr double first_temperature = 0.002;

/// A register that changes costs each partition that reads it a message, and its own a set.
void add_changes(const Program& program, const Profile& profile, std::span<float> work) {
    for (std::uint32_t i = 0; i < work.size(); ++i) {
        const Code code = program.code[i].code;
        if (code != Code::get && code != Code::set) continue;
        const auto share = static_cast<float>(share_of(profile.patterns[profile.changes[i]]));
        work[i] = idle_work + share * (code == Code::get ? message_work : set_work);
    }
}

std::vector<std::uint32_t> cut_into_chunks(const Turn& turn, std::vector<float> work) {
    std::vector<std::uint32_t> uses(work.size());
    for (const Turn::Task& task : turn.tasks()) ++uses[task.instruction];
    for (auto i = static_cast<std::uint32_t>(work.size()); i-- > 0;)
        if (uses[i] != 0)
            for (const std::uint32_t source : turn.sources(i)) ++uses[source];
    double total = 0;
    for (std::uint32_t i = 0; i < work.size(); ++i) {
        if (uses[i] == 0) continue;
        total += work[i];
        for (const std::uint32_t source : turn.sources(i)) work[i] += work[source];
        work[i] /= static_cast<float>(uses[i]);
    }
    std::vector<std::uint32_t> chunks;
    double before = 0;
    for (const Turn::Task* last = nullptr; const Turn::Task& task : turn.tasks()) {
        const auto due = std::min(static_cast<std::uint32_t>(before / total * chunk_count), chunk_count - 1);
        chunks.push_back(last != nullptr && last->line == task.line ? chunks.back() : due);
        before += work[task.instruction];
        last = &task;
    }
    return chunks;
}

std::unordered_map<Chunks, double> find_clusters(const Turn& turn, std::span<const std::uint32_t> chunks,
                                                 std::span<const float> work) {
    std::vector<Chunks> users(work.size());
    for (std::size_t i = 0; i < chunks.size(); ++i) {
        users[turn.tasks()[i].instruction].set(chunks[i]);
        for (const Condition& condition : turn.tasks()[i].conditions) users[index_of(condition.flag)].set(chunks[i]);
    }
    std::unordered_map<Chunks, double> clusters;
    for (auto i = static_cast<std::uint32_t>(work.size()); i-- > 0;) {
        if (users[i].none()) continue;
        clusters[users[i]] += work[i];
        for (const std::uint32_t source : turn.sources(i)) users[source] |= users[i];
    }
    return clusters;
}

class Annealer {
public:
    Annealer(const std::unordered_map<Chunks, double>& clusters, std::uint32_t partitions)
        : users_(partitions, std::vector<std::uint16_t>(clusters.size())), loads_(partitions) {
        for (const auto& [chunks, work] : clusters) {
            for (std::uint32_t chunk = 0; chunk < chunk_count; ++chunk)
                if (chunks[chunk]) clusters_of_[chunk].push_back(static_cast<std::uint32_t>(work_.size()));
            work_.push_back(work);
        }
        for (std::uint32_t chunk = 0; chunk < chunk_count; ++chunk) add(chunk, chunk * partitions / chunk_count);
    }

    std::array<std::uint32_t, chunk_count> run() {
        std::uint64_t pairs = 1;
        for (const auto& clusters : clusters_of_) pairs += clusters.size();
        const std::uint64_t moves = std::min({most_moves, most_cluster_visits * chunk_count / (4 * pairs), 20 * pairs});
        std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same design must give the same code.
        std::exponential_distribution<double> heat;
        double least = cost();
        for (std::uint64_t left = moves; left > 0; --left) {
            const auto chunk = static_cast<std::uint32_t>(random() % chunk_count);
            const std::uint32_t from = partition_of_[chunk];
            move(chunk, static_cast<std::uint32_t>(random() % loads_.size()));
            const double temperature = first_temperature * static_cast<double>(left) / static_cast<double>(moves);
            if (const double now = cost(); now < least * (1 + temperature * heat(random)))
                least = now;
            else
                move(chunk, from);
        }
        return partition_of_;
    }

private:
    void add(std::uint32_t chunk, std::uint32_t partition) {
        partition_of_[chunk] = partition;
        for (const std::uint32_t cluster : clusters_of_[chunk])
            loads_[partition] += users_[partition][cluster]++ == 0 ? work_[cluster] : 0;
    }

    void move(std::uint32_t chunk, std::uint32_t to) {
        const std::uint32_t from = partition_of_[chunk];
        for (const std::uint32_t cluster : clusters_of_[chunk])
            loads_[from] -= --users_[from][cluster] == 0 ? work_[cluster] : 0;
        add(chunk, to);
    }

    /// Between the sum of the loads and the greatest, as the busiest partition differs from turn to turn.
    double cost() const {
        const auto add_power = [](double sum, double load) { return sum + load * load * load * load; };
        return std::sqrt(std::sqrt(std::accumulate(loads_.begin(), loads_.end(), 0.0, add_power)));
    }

    std::array<std::vector<std::uint32_t>, chunk_count> clusters_of_;
    std::vector<double> work_;                      ///< By cluster.
    std::vector<std::vector<std::uint16_t>> users_; ///< By partition and cluster: how many chunks there need it.
    std::vector<double> loads_;
    std::array<std::uint32_t, chunk_count> partition_of_{};
};

} // namespace

std::vector<std::uint32_t> balance(const Program& program, const Profile& profile, std::vector<float> work,
                                   const Turn& turn, std::uint32_t partitions) {
    add_changes(program, profile, work);
    std::vector<std::uint32_t> places = cut_into_chunks(turn, work);
    const auto partition_of = Annealer(find_clusters(turn, places, work), partitions).run();
    for (std::uint32_t& place : places) place = partition_of[place];
    return places;
}

} // namespace replay::kernels
