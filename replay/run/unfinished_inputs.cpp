#include "replay/run/unfinished_inputs.hpp"

#include "support/text/spelling.hpp"

#include <format>
#include <map>

namespace replay {
namespace {

std::string unmet_text(const ModelInputs::Goal& goal, Word reached) {
    if (goal.awaited.empty())
        return std::format("the input of '{}' is unfinished: it has got through {} of its {} bytes or entries",
                           goal.peripheral, reached, goal.count);
    std::string text;
    for (const char letter : goal.awaited) text += letter == '\n' ? "\\n" : std::string(1, letter);
    return std::format(R"(the script of '{}' is unfinished: it still waits for "{}")", goal.peripheral, text);
}

} // namespace

std::vector<std::string> unfinished_inputs(const ModelInputs& inputs, Engine& engine) {
    if (inputs.goals.empty()) return {};
    const std::vector<Identity> lanes = engine.identities();
    std::map<std::string_view, std::vector<bool>> reported; // For each peripheral, by lane.
    std::vector<Word> counts(lanes.size());
    const Element* counter = nullptr;
    std::vector<std::string> lines;
    for (const ModelInputs::Goal& goal : inputs.goals) {
        if (goal.counter != counter) engine.read_words(Lane{0}, goal.counter->offset, 1, counts);
        counter = goal.counter;
        std::vector<bool>& is_reported = reported.try_emplace(goal.peripheral, lanes.size()).first->second;
        std::size_t stuck = 0;
        std::size_t first = 0;
        for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
            if (counts[lane] >= goal.count || is_reported[lane] || status_of(lanes[lane]) >= Status::failed) continue;
            is_reported[lane] = true;
            if (stuck++ == 0) first = lane;
        }
        if (stuck == 0) continue;
        lines.push_back(unmet_text(goal, counts[first]));
        if (lanes.size() > 1)
            lines.back() +=
                std::format(" ({}, first in instance {})", counted(stuck, "instance"), instance_of(lanes[first]));
    }
    return lines;
}

} // namespace replay
