#include "frontend/peripherals/uart_script.hpp"

#include <algorithm>

namespace replay {

namespace {

constexpr std::size_t byte_values = 256;

/// Extends the automaton as Knuth, Morris and Pratt do, so that a match may begin inside one that failed.
void await(UartScript& script, const Setting& text) {
    const std::size_t start = script.released.size() - 1;
    if (text.text().empty()) text.fail("the text to wait for is empty");
    if (start + text.literal.size() > UINT16_MAX) text.fail("a script can wait for {} bytes in all", UINT16_MAX);
    std::size_t fallback = start;
    for (const unsigned char byte : text.literal) {
        const std::size_t state = script.released.size() - 1;
        const auto row = [&](std::size_t of) { return std::span(script.next).subspan(of * byte_values, byte_values); };
        if (state != start) std::ranges::copy(row(fallback), row(state).begin());
        fallback = row(state)[byte];
        row(state)[byte] = static_cast<std::uint16_t>(state + 1);
        script.next.resize(script.next.size() + byte_values, static_cast<std::uint16_t>(state + 1));
        script.released.push_back(script.released.back());
    }
}

} // namespace

UartScript compile_script(std::span<const Setting> steps) {
    UartScript script{.next = std::vector<std::uint16_t>(byte_values), .released = {0}};
    for (const Setting& step : steps) {
        step.allow({"wait", "send", "stop"});
        if (step.members().size() != 1) step.fail("a step has one of the keys 'wait', 'send' and 'stop'");
        if (script.stops) step.fail("no step can follow 'stop'");
        const Setting& text = step.members()[0];
        if (text.key == "send") {
            script.sent += text.text();
            script.released.back() = static_cast<std::uint32_t>(script.sent.size());
        } else {
            await(script, text);
            script.waits.push_back(
                {.count = static_cast<std::uint32_t>(script.released.size() - 1), .text = text.literal});
            script.stops = text.key == "stop";
        }
    }
    return script;
}

} // namespace replay
