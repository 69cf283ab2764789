// Cycles as users give them: by number, or by simulated time. With a period P, cycle k covers the times (kP, (k+1)P],
// and the state at cycle k is that of time kP.
#pragma once

#include "replay/observer.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// Which way a time within a cycle goes. Stops and the ends of ranges go up, so that the time is covered. Starts and
/// single points go down, so that nothing later than the time has happened.
enum class Round : std::uint8_t { down, up };

/// Throws Error, which names `what`, unless the text is a whole number or a time with a unit. It needs no model.
void require_cycle_or_time(std::string_view what, std::string_view text);

/// Also throws Error for a time that the model has no cycle for. The observer hears of any rounding.
Cycle parse_cycle(const Model& model, std::string_view what, std::string_view text, Round round, Observer& observer);

/// "cycle 125 (1250ns)", or "cycle 125" in a model without time.
std::string cycle_and_time(const Model& model, Cycle cycle);

} // namespace replay
