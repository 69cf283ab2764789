// Which launches are probed, and what is logged of them.
#include "hosts/program/stand_in/agent.hpp"

namespace replay::program {
namespace {

using Seconds = std::chrono::duration<double>;

} // namespace

/// Another build can be compared with a recording only where that has probes, since its kernels are not there to run.
/// So a recording probes all its first launches for a quarter of a second, and then the 1st, 2nd, 3rd, 4th, 6th, 8th,
/// 12th... launch of each kernel, which are the same in any two runs, for a hundredth of its time.
bool Agent::wants_sample(const Kernel& kernel) const {
    constexpr Seconds dense{0.25};
    constexpr Seconds sparse{0.35};
    constexpr Seconds for_new_kernels{2};
    constexpr Seconds after_parting{5};
    const Plan& plan = link_.plan();
    if (!plan.samples || player_->is_playing()) return false;
    if (plan.every != 0 && (launches_ + 1) % plan.every == 0) return true;
    const bool has_budget = plan.probed == Plan::never;
    if (has_budget ? probing_ < (plan.follows ? after_parting : dense) : launches_ < plan.probed) return true;
    const std::uint64_t count = kernel.launches + 1;
    if (!is_sparse_count(count)) return false;
    return plan.follows || !has_budget ||
           probing_ < (count == 1 ? for_new_kernels : sparse) + (Clock::now() - started_) / 100;
}

int Agent::run_probed(const Pending& pending, std::string& entry, const Entry* recorded) {
    constexpr std::size_t least_values = 1 << 10;
    constexpr std::size_t most_values = 4 << 20;
    const Plan& plan = link_.plan();
    const auto timed = [&](const auto& work) {
        return attempt([&] {
            const Clock::time_point start = Clock::now();
            work();
            if (!player_->is_playing()) probing_ += Clock::now() - start;
        });
    };
    std::optional<Probe> probe;
    const bool is_real = plan.wants_nonfinite && plan.type.numeric == Numeric::real;
    timed(
        [&] { probe.emplace(*workshop_, regions_, *probe_spare_, pending.pointers(), is_real ? plan.type.width : 0); });
    const int result = pending.real();
    std::memcpy(&entry[offsetof(Call, result)], &result, sizeof result);

    // Each buffer's values take a share of what is left for them, so the earliest launches keep the most.
    const auto log_effects = [&](std::vector<Effect> effects, std::uint32_t attempt) {
        const double allowed = (plan.samples && !plan.follows ? 64 << 20 : 512 << 20) +
                               Seconds(Clock::now() - started_).count() * (256 << 10);
        for (Effect& effect : effects) {
            const auto share =
                static_cast<std::size_t>(std::max(allowed - static_cast<double>(value_bytes_), 0.0) / 32);
            std::size_t most = std::clamp(share / least_values * least_values, least_values, most_values);
            if (plan.follows && player_->is_playing()) most = most_values;
            if (plan.wants_nonfinite) most = effect.nonfinite != Effect::none ? 2 * least_values : 0;
            if (plan.attempts > 1) most = attempt > 0 || launches_ + 1 == plan.to ? 16 * most_values : 0;
            effect.attempt = attempt;
            value_bytes_ += probe->log(link_, effect, most);
        }
    };
    std::vector<Effect> first;
    const bool is_probed = probe && probe->is_ready() && result == 0 && timed([&] {
                               first = probe->effects();
                               log_state(link_, {.is_probe = 1}, probe->before());
                               link_.log(Kind::launch, entry);
                               log_effects(first, 0);
                           });
    if (!is_probed) link_.log(Kind::launch, entry);
    if (probe && !probe->is_ready() && is_in_window())
        throw Error("the GPU has no room for a second copy of the program's memory, which examining a launch takes");

    if (!is_probed || !is_in_window() || plan.attempts == 1) return result;

    // The first result's values are gone by the time that another shows, so two further results are logged.
    const auto differs_again = [&](std::uint32_t tries, std::uint32_t number) {
        for (std::vector<Effect> again; tries > 0; --tries) {
            probe->undo();
            if (pending.real() != 0 || !attempt([&] { again = probe->effects(); })) return false;
            if (are_alike(first, again)) continue;
            log_effects(first = again, number);
            return true;
        }
        return false;
    };
    constexpr std::uint64_t thorough_launches = 4;
    const bool is_thorough = pending.kernel.repeated++ < thorough_launches || launches_ + 1 == plan.to;
    if (differs_again(is_thorough ? plan.attempts - 1 : 1, 1)) {
        differs_again(plan.attempts, 2);
    } else if (recorded != nullptr && pending.parameters != nullptr) {
        if (const std::optional<std::string> other = find_changed_member(*probe, pending, *recorded, entry)) {
            log_effects(run_again(*probe, pending, *other).value_or(std::vector<Effect>()), 1);
            log_effects(run_again(*probe, pending, entry.substr(sizeof(Launch))).value_or(std::vector<Effect>()), 2);
        }
    }
    return result;
}

} // namespace replay::program
