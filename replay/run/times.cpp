#include "replay/run/times.hpp"

#include "support/error.hpp"
#include "support/text/literals.hpp"
#include "support/text/numbers.hpp"

namespace replay {

void require_cycle_or_time(std::string_view what, std::string_view text) {
    if (!parse_count(text) && !parse_time(text))
        throw Error("{} takes a whole number of cycles, such as 1000 or 1e6, or a time in fs, ps, ns, us, ms or s, "
                    "such as 1250ns, not '{}'",
                    what, text);
}

Cycle parse_cycle(const Model& model, std::string_view what, std::string_view text, Round round, Observer& observer) {
    require_cycle_or_time(what, text);
    const std::uint64_t period = model.traits().cycle_femtoseconds;
    Femtoseconds cycles = parse_count(text).value_or(0);
    bool is_exact = true;
    if (const std::optional<Femtoseconds> time = parse_time(text)) {
        if (period == 0)
            throw Error("{} cannot take the time {}: this model counts cycles, and has no simulated time", what, text);
        is_exact = *time % period == 0;
        cycles = *time / period + (!is_exact && round == Round::up ? 1 : 0);
    }
    if (cycles >= never.value) throw Error("{} must be at most {} cycles, not {}", what, never.value - 1, text);
    const Cycle cycle{static_cast<std::uint64_t>(cycles)};
    if (!is_exact)
        observer.note(std::format("{}: a cycle takes {}, so {} is rounded {} to {}", what, spell_time(period), text,
                                  round == Round::up ? "up" : "down", cycle_and_time(model, cycle)));
    return cycle;
}

std::string cycle_and_time(const Model& model, Cycle cycle) {
    const std::uint64_t period = model.traits().cycle_femtoseconds;
    if (period == 0) return std::format("cycle {}", cycle.value);
    return std::format("cycle {} ({})", cycle.value, spell_time(Femtoseconds{period} * cycle.value));
}

} // namespace replay
