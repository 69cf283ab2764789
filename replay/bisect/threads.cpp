// Where a thread waits, and its automatic variables, have no name, and an edit may change them harmlessly. So they are
// never a divergence, and are compared only to explain one.
#include "replay/bisect/comparison.hpp"
#include "replay/rerun/timeline.hpp"

namespace replay {

std::optional<Cause> explain_time_zero(const Pairing& pairing, const std::array<ConstImage, 2>& images,
                                       const Pairing::Effects& effects) {
    const Explainer* a = pairing.run(0).model().explainer();
    const Explainer* b = pairing.run(1).model().explainer();
    if (a == nullptr || b == nullptr || effects.empty() || cycle_of(images[0]) != Cycle{}) return std::nullopt;
    const auto start = [&](int side) {
        return Explainer::Start{images.at(side), pairing.run(side).live_input(), pairing.run(side).init()};
    };
    return a->explain(start(0), *b, start(1), pairing.matches(), effects);
}

void follow_threads_back(const Pairing& pairing, const Sides& sides, std::array<OwnedImage, 2> images, Cause& cause,
                         Observer& observer) {
    const Explainer& a = *pairing.run(0).model().explainer();
    const Explainer& b = *pairing.run(1).model().explainer();
    const std::uint64_t instance = instance_of(images[0]);
    const Cycle first = overlap(pairing.run(0), pairing.run(1)).from;
    Cycle differing = cycle_of(images[0]);
    std::optional<Cycle> equal;
    std::array<OwnedImage, 2> before;
    // Steps back double until the threads are equal, and then halve.
    for (std::uint64_t step = 1; equal ? differing - *equal > 1 : differing > first; step *= 2) {
        const Cycle cycle = differing - (equal ? (differing - *equal) / 2 : std::min(step, differing - first));
        std::array<OwnedImage, 2> there;
        for (const int side : {0, 1})
            there.at(side) =
                OwnedImage(seek(pairing.run(side), cycle, instance, 1, sides.at(side).backend, observer)[0]);
        const bool differs = a.thread_difference(there[0], b, there[1]).has_value();
        (differs ? images : before) = std::move(there);
        if (differs)
            differing = cycle;
        else
            equal = cycle;
    }
    const Pairing::Effects effects{{.kind = Explainer::Effect::Kind::threads}};
    std::optional<Cause> earlier;
    if (equal) {
        const std::array leaving{pairing.run(0).leaving(before[0]), pairing.run(1).leaving(before[1])};
        earlier = a.explain({leaving[0], pairing.run(0).live_input()}, b, {leaving[1], pairing.run(1).live_input()},
                            pairing.matches(), effects);
    } else {
        earlier = explain_time_zero(pairing, {images[0], images[1]}, effects);
    }
    if (!earlier || (earlier->kind > Cause::Kind::input && cause.kind <= Cause::Kind::input)) return;
    earlier->chain.insert(earlier->chain.end(), cause.chain.begin(), cause.chain.end());
    earlier->detail +=
        std::format("{}the thread differs from cycle {} on", earlier->detail.empty() ? "" : "; ", differing.value);
    earlier->time = cause.time;
    earlier->edge = cause.edge;
    cause = std::move(*earlier);
}

} // namespace replay
