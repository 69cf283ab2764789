#include "replay/bisect/comparison.hpp"
#include "state/image/entry_ranges.hpp"
#include "state/image/signals.hpp"

#include <algorithm>
#include <format>

namespace replay {
namespace {

/// A register, or an entry of a memory, by its place among all the candidates'.
using Atom = std::uint64_t;

/// Runs a's first image with some of b's values in it, and sees whether that shows by the observable cycle.
class Trials {
public:
    Trials(const Pairing& pairing, std::vector<const Element*> candidates, std::array<Images, 2> starts,
           const Window& watched, const EngineOptions& options, Observer& observer)
        : pairing_(pairing), run_(pairing.run(0)), candidates_(std::move(candidates)), starts_(std::move(starts)),
          watched_(watched), observer_(observer), lanes_(run_, options), plain_(advance(starts_[0])) {
        for (const Element* element : candidates_) ends_.push_back(size() + std::max<std::uint64_t>(element->depth, 1));
    }

    Atom size() const { return ends_.empty() ? 0 : ends_.back(); }
    std::uint32_t width() { return lanes_.engine().lanes(); }

    /// The atoms that one trial takes from b: some single ones, and all below a bound.
    struct Set {
        std::vector<Atom> atoms;
        Atom below = 0;
    };
    /// The index of the first of at most width() sets that causes a difference, or their number.
    std::size_t first_that_shows(std::span<const Set> sets) {
        Images images(run_.model().layout(), sets.size());
        for (std::size_t i = 0; i < sets.size(); ++i) mix(sets[i], images[i]);
        double done = 0;
        images = advance(std::move(images), [&](std::uint64_t cycles, const RingEntries&) {
            done += static_cast<double>(cycles);
            observer_.progress("trying initial values", done, static_cast<double>(watched_.to.value * sets.size()));
        });
        std::size_t index = 0;
        while (index < sets.size() && !pairing_.history_differs(plain_[0], images[index])) ++index;
        return index;
    }
    bool shows(const Set& set) { return first_that_shows({&set, 1}) == 0; }

    Difference describe(Atom atom) const {
        const auto [element, entry] = place_of(atom);
        return {entry_name(*element, entry),
                value_of(starts_[0][0], *element, entry),
                value_of(starts_[1][0], *element, entry),
                element->source,
                element->source,
                element->numbering};
    }

private:
    Images advance(Images images, const Lanes::OnBatch& on_batch = {}) {
        if (watched_.from > Cycle{}) images = lanes_.advance(images, {.to = watched_.from}, on_batch);
        clear_history(images);
        return lanes_.advance(images, {.from = watched_.from, .to = watched_.to}, on_batch);
    }

    std::pair<const Element*, std::uint64_t> place_of(Atom atom) const {
        const auto index = static_cast<std::size_t>(std::ranges::upper_bound(ends_, atom) - ends_.begin());
        return {candidates_[index], atom - (index == 0 ? 0 : ends_[index - 1])};
    }

    void mix(const Set& set, Image image) const {
        copy_image(starts_[0][0], image);
        const auto take = [&](const Element& element, std::uint64_t entry, std::uint64_t count) {
            if (element.is_sparse && count > 1)
                return image.memory(element).take_prefix(starts_[1][0].memory(element), count);
            const std::uint64_t bits = element.entry_bit(count - 1) + element.width;
            std::vector<Word> words(words_for(bits));
            read_bits(words, 0, starts_[1][0], element, element.entry_bit(entry), bits);
            write_bits(image, element, element.entry_bit(entry), words, 0, bits);
        };
        for (Atom first = 0; first < set.below;) {
            const Element& element = *place_of(first).first;
            const std::uint64_t count = std::min(std::max<std::uint64_t>(element.depth, 1), set.below - first);
            take(element, 0, count);
            first += count;
        }
        for (const Atom atom : set.atoms) take(*place_of(atom).first, place_of(atom).second, 1);
        run_.model().images().settle(image);
    }

    const Pairing& pairing_;
    const Run& run_;
    std::vector<const Element*> candidates_;
    std::vector<Atom> ends_;
    std::array<Images, 2> starts_;
    Window watched_;
    Observer& observer_;
    Lanes lanes_;
    Images plain_;
};

/// The last atom of the shortest prefix that shows along with `needed`. The first `shown` do, and none do not.
Atom next_needed(Trials& trials, const std::vector<Atom>& needed, Atom shown) {
    for (Atom hidden = 0; shown - hidden > 1;) {
        std::vector<Trials::Set> sets(std::min<Atom>(trials.width(), shown - hidden - 1), {.atoms = needed});
        for (std::size_t i = 0; i < sets.size(); ++i)
            sets[i].below = hidden + (shown - hidden) * (i + 1) / (sets.size() + 1);
        const std::size_t first = trials.first_that_shows(sets);
        if (first > 0) hidden = sets[first - 1].below;
        if (first < sets.size()) shown = sets[first].below;
    }
    return shown - 1;
}

std::vector<Atom> minimal_set(Trials& trials) {
    std::vector<Atom> needed;
    if (!trials.shows({.below = trials.size()})) return needed;
    do {
        needed.push_back(next_needed(trials, needed, needed.empty() ? trials.size() : needed.back()));
    } while (needed.back() > 0 && !trials.shows({.atoms = needed}));

    // Values can cancel, so an atom that was needed beside a prefix may not be beside the rest.
    for (std::size_t i = 0; i < needed.size() && needed.size() > 1;) {
        std::vector<Atom> fewer = needed;
        fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i++));
        if (!trials.shows({.atoms = fewer})) continue;
        needed = std::move(fewer);
        i = 0;
    }
    std::ranges::sort(needed);
    return needed;
}

/// The elements that differ as the runs start, and that --init can change.
std::vector<const Element*> candidates_of(const Run& run, ConstImage a, ConstImage b) {
    const auto start = [&](Init init) { return run.initial_images(automatic_backend, init, instance_of(a), 1); };
    const std::array plain{start(Init::zero), start(Init::ones)};
    std::vector<const Element*> candidates;
    for (const Element& element : run.layout().elements()) {
        const auto differ = [&](ConstImage x, ConstImage y) { return !same_entries({x, element}, {y, element}); };
        if (differ(a, b) && differ(plain[0][0], plain[1][0])) candidates.push_back(&element);
    }
    return candidates;
}

} // namespace

void find_uninitialised(const Pairing& pairing, const BisectOptions& options, BisectReport& report,
                        Observer& observer) {
    const Run& a = pairing.run(0);
    const Run& b = pairing.run(1);
    const RunSetup& setup = a.file().setup();
    const bool starts_alike =
        setup.init == b.file().setup().init && (a.init() != Init::random || setup.seed == b.file().setup().seed);
    if (!report.observable || starts_alike || overlap(a, b).from != Cycle{} || !pairing.same_layout() ||
        !pairing.same_logic())
        return;
    const std::uint64_t instance = report.observable->instance;
    std::array starts{a.images(a.file().first_checkpoint(), instance, 1),
                      b.images(b.file().first_checkpoint(), instance, 1)};
    std::vector<const Element*> candidates = candidates_of(a, starts[0][0], starts[1][0]);
    if (candidates.empty()) return;

    constexpr Cycle early{16};
    if (report.compared.from == Cycle{} && report.observable->cycle < early)
        report.notes.emplace_back("The first observable difference may only be from before the reset. To look past "
                                  "that, add --from N with the first cycle after the reset.");

    const Cycle stop = report.observable->cycle + 1;
    constexpr std::uint64_t operations_for_a_trial = std::uint64_t{1} << 35; // Some seconds.
    if (!options.exhaustive && stop.value > operations_for_a_trial / a.model().traits().cycle_cost) {
        report.notes.push_back(std::format("--exhaustive would name the uninitialised state that is responsible, by "
                                           "running the first {} cycles about ten times more.",
                                           stop.value));
        return;
    }
    constexpr std::uint32_t trials_at_once = 16;
    constexpr std::uint64_t usual_rounds = 10;
    EngineOptions engine{
        .backend = resolve_backend(a.model(), options.backend, {.cycles = usual_rounds * stop.value}, observer),
        .keep_entries = false};
    // The interpreter takes lanes in turn, and halving needs the fewest trials.
    if (traits_of(engine.backend).batches_lanes) engine.lanes = comparison_width(pairing, trials_at_once);
    pairing.observe(0, engine);
    Trials trials(pairing, std::move(candidates), std::move(starts), {.from = report.compared.from, .to = stop}, engine,
                  observer);
    for (const Atom atom : minimal_set(trials)) report.uninitialised.push_back(trials.describe(atom));
    if (report.uninitialised.empty())
        report.notes.emplace_back("Uninitialised state does not explain the first observable difference: with b's "
                                  "initial values, a's outputs and rings are still its own up to there.");
}

} // namespace replay
