#include "kernels/activity/profile.hpp"

#include "kernels/activity/trial.hpp"

#include <algorithm>
#include <random>

namespace replay::kernels {
namespace {

/// A trial takes about as long as so many cycles in which every instruction runs, or until the last sample.
constexpr std::uint64_t full_cycles = 400;
constexpr std::uint64_t full_cycles_of_glance = 20;
constexpr std::uint64_t least_work = 2'000'000;
constexpr std::uint32_t last_sample = 20'000;
/// As a trial starts, every value seems to change.
constexpr std::uint32_t first_sample = 2;

struct Rows {
    std::vector<Row> changes;
    std::vector<Row> holds;
    std::uint64_t samples = 0; ///< That were run.
};

void add_samples(Trial& trial, std::size_t wanted, std::uint32_t last, Rows& rows) {
    const std::size_t first = rows.changes.size();
    std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same design must give the same code.
    for (std::uint32_t sample = 0; sample < last && trial.run_sample(); ++sample, ++rows.samples) {
        if (sample < first_sample) continue;
        if (rows.changes.size() < first + wanted) {
            rows.changes.push_back(trial.changed());
            rows.holds.push_back(trial.holding());
        } else if (const std::size_t draw = random() % sample; draw < 3 * wanted) {
            // A reservoir in which a sample's weight is the square of its number, as a start-up says little.
            rows.changes[first + draw % wanted] = trial.changed();
            rows.holds[first + draw % wanted] = trial.holding();
        }
    }
}

/// Gives each instruction its pattern. Too few rows are repeated.
std::vector<std::uint32_t> transpose(std::span<const Row> rows, std::size_t instructions, Profile& profile) {
    std::vector<std::uint32_t> numbers(instructions);
    std::unordered_map<Samples, std::uint32_t> known;
    std::vector<std::uint64_t> words(rows.size());
    for (std::size_t first = 0; first < instructions && !rows.empty(); first += 64) {
        std::uint64_t ever = 0;
        std::uint64_t always = UINT64_MAX;
        for (std::size_t i = 0; i < rows.size(); ++i) {
            words[i] = rows[i].words()[first / 64];
            ever |= words[i];
            always &= words[i];
        }
        std::array<Samples, 64> columns;
        for (std::size_t sample = 0; ever != always && sample < Samples().size(); ++sample)
            for (std::uint64_t bits = words[sample % rows.size()] & ~always; bits != 0; bits &= bits - 1)
                columns[std::countr_zero(bits)][sample] = true;
        for (std::size_t k = 0; k < 64 && first + k < instructions; ++k) {
            numbers[first + k] = always >> k & 1;
            if (((ever ^ always) >> k & 1) == 0) continue;
            const auto [entry, added] = known.try_emplace(columns[k], profile.patterns.size());
            if (added) profile.patterns.push_back(columns[k]);
            numbers[first + k] = entry->second;
        }
    }
    return numbers;
}

} // namespace

double share_of(const Samples& samples) {
    return static_cast<double>(samples.count()) / static_cast<double>(samples.size());
}

Profile take_profile(const Program& program, std::span<std::vector<Word>> lanes, bool is_glance) {
    const std::size_t size = program.code.size();
    const bool is_brief = is_glance && size <= most_glanced_briefly;
    const std::uint64_t work = std::max(least_work, (is_brief ? full_cycles_of_glance : full_cycles) * size);
    Trial trial(program);
    Rows rows;
    for (std::vector<Word>& lane : lanes) {
        trial.start(lane, work / lanes.size());
        add_samples(trial, Samples().size() / lanes.size(), last_sample / lanes.size(), rows);
    }
    Profile profile{.is_restless = std::vector<bool>(size), .is_glance = is_glance};
    profile.changes = transpose(rows.changes, size, profile);
    profile.holds = transpose(rows.holds, size, profile);
    if (!program.steps || rows.samples == 0) return profile;

    // Where a sample ends, such a flag always has the same value, which says nothing of the other steps.
    profile.steps = static_cast<double>(trial.turns()) / static_cast<double>(rows.samples + lanes.size());
    Samples& alternating = profile.patterns.emplace_back();
    for (std::size_t sample = 0; sample < alternating.size(); sample += 2) alternating[sample] = true;
    for (std::uint32_t i = 0; i < size; ++i) {
        profile.is_restless[i] = 2 * std::uint64_t{trial.changes_of(i)} > 3 * rows.samples + 8 * lanes.size();
        if (profile.is_restless[i]) profile.holds[i] = static_cast<std::uint32_t>(profile.patterns.size() - 1);
    }
    return profile;
}

} // namespace replay::kernels
