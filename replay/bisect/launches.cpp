#include "replay/bisect/launches.hpp"

#include "runtime/backend_traits.hpp"
#include "support/text/spelling.hpp"

#include <algorithm>
#include <utility>

namespace replay {
namespace {

/// One side on its way through the cycle.
struct Walk {
    explicit Walk(const LaunchSide& of) : side(of), stepper(open()) {
        for (std::uint32_t region = 0; region < stepper->regions().size(); ++region) {
            if (kernels().flags().poisons && stepper->regions()[region].is_scratch) poisoned.insert(region);
        }
    }

    std::unique_ptr<Stepper> open() const { return side.model.stepping()->open(side.start); }
    const UserKernels& kernels() const { return *side.model.user_kernels(); }
    std::size_t size() const { return stepper->launches().size(); }
    const std::string& name(std::size_t launch) const { return stepper->launches()[launch].name; }

    std::optional<std::uint32_t> find_region(const std::string& wanted) const {
        const std::span<const Stepper::Region> regions = stepper->regions();
        const auto found = std::ranges::find(regions, wanted, [](const auto& region) { return region.array.name; });
        return found == regions.end() ? std::nullopt
                                      : std::optional(static_cast<std::uint32_t>(found - regions.begin()));
    }

    void begin() {
        stepper->begin(poisoned);
        done = 0;
    }
    void run_next(std::set<std::string>& touched) { stepper->run(done++, touched); }

    const LaunchSide& side;
    std::unique_ptr<Stepper> stepper;
    std::set<std::uint32_t> poisoned;
    std::size_t done = 0;
};

struct LaunchParting {
    std::array<std::size_t, 2> launches{}; ///< On each side.
    std::vector<ArrayDifference> arrays;
    std::vector<std::string> unmatched; ///< The launches of one side alone that came just before.
};

std::optional<ArrayDifference> compare_region(Walk& a, Walk& b, const std::string& name,
                                              const LaunchQuestion& question) {
    const std::optional<std::uint32_t> in_a = a.find_region(name);
    const std::optional<std::uint32_t> in_b = b.find_region(name);
    if (!in_a || !in_b) return std::nullopt;
    const Stepper::Region& region = a.stepper->regions()[*in_a];
    const Element& array = region.array;
    if (array_text(array) != array_text(b.stepper->regions()[*in_b].array)) return std::nullopt;
    if ((question.takes && !question.takes(name)) || (question.tolerance && !region.holds_state)) return std::nullopt;

    const bool may_be_unwritten = region.is_scratch && (!a.poisoned.empty() || !b.poisoned.empty());
    return compare_arrays(
        array, a.stepper->read(*in_a), b.stepper->read(*in_b), [&](const ArrayDifference::Entry& one) {
            if (may_be_unwritten && (one.a == region.poison || one.b == region.poison)) return false;
            return !question.tolerance || !question.tolerance->allows(array.numeric, array.width, one.a, one.b);
        });
}

/// Runs both, and compares them after each launch that they share by name.
std::optional<LaunchParting> compare_walks(Walk& a, Walk& b, const LaunchQuestion& question) {
    a.begin();
    b.begin();
    LaunchParting parting;
    std::set<std::string> touched;
    const auto differs = [&] {
        for (const std::string& name : std::exchange(touched, {})) {
            if (auto found = compare_region(a, b, name, question)) parting.arrays.push_back(std::move(*found));
        }
        parting.launches = {a.done - 1, b.done - 1};
        return !parting.arrays.empty();
    };
    const auto run_alone = [&](Walk& walk) {
        parting.unmatched.push_back(walk.name(walk.done));
        walk.run_next(touched);
    };
    while (a.done < a.size()) {
        std::size_t twin = b.done;
        while (twin < b.size() && b.name(twin) != a.name(a.done)) ++twin;
        if (twin == b.size()) {
            run_alone(a);
            continue;
        }
        while (b.done < twin) run_alone(b);
        a.run_next(touched);
        b.run_next(touched);
        if (differs()) return parting;
        parting.unmatched.clear();
    }
    while (b.done < b.size()) run_alone(b);
    return a.done > 0 && b.done > 0 && differs() ? std::optional(parting) : std::nullopt;
}

/// The earliest launch that gives another result in any of several tries.
std::optional<LaunchParting> compare_with_itself(Walk& walk) {
    Walk again(walk.side);
    std::optional<LaunchParting> earliest;
    for (std::uint64_t left = walk.stepper->tries(); left > 0 && !(earliest && earliest->launches[0] == 0); --left) {
        std::optional<LaunchParting> found = compare_walks(walk, again, {});
        if (found && (!earliest || found->launches[0] < earliest->launches[0])) earliest = std::move(found);
    }
    return earliest;
}

/// The regions whose poison alone changes the cycle.
std::vector<std::string> stale_regions(Walk& clean, Walk& poisoned, const LaunchQuestion& question) {
    std::vector<std::string> names;
    for (const std::uint32_t region : std::set(poisoned.poisoned)) {
        poisoned.poisoned = {region};
        if (compare_walks(clean, poisoned, question)) names.push_back(poisoned.stepper->regions()[region].array.name);
    }
    return names;
}

LaunchCause cause_at(const Walk& walk, std::size_t launch, LaunchParting parting) {
    return {.launch = walk.name(launch),
            .place = walk.stepper->launches()[launch].place,
            .source = walk.stepper->kernel_source(launch),
            .arrays = std::move(parting.arrays)};
}

bool starts_differ(const LaunchSide& a, const LaunchSide& b) {
    if (read64(a.start.image, image_word::seed) != read64(b.start.image, image_word::seed) ||
        a.start.from_nothing != b.start.from_nothing)
        return true;
    return !a.start.from_nothing && std::ranges::any_of(a.model.layout()->elements(), [&](const Element& ours) {
        const Element* theirs = b.model.layout()->find(ours.name);
        return theirs != nullptr && !std::ranges::equal(a.start.image.subspan(ours.offset, ours.words()),
                                                        b.start.image.subspan(theirs->offset, theirs->words()));
    });
}

} // namespace

std::optional<LaunchCause> find_launch(const LaunchSide& side_a, const LaunchSide& side_b,
                                       const LaunchQuestion& question) {
    const bool has_other_start = starts_differ(side_a, side_b); // While no side holds its regions yet.
    Walk a(side_a);
    Walk b(side_b);
    const std::optional<LaunchParting> parting = compare_walks(a, b, question);

    // A side that does not repeat itself is the cause, unless the sides have parted before it fails to.
    std::string nondeterministic;
    for (const int side : {0, 1}) {
        Walk& walk = side == 0 ? a : b;
        Walk& other = side == 0 ? b : a;
        other.stepper.reset(); // Each holds all the regions.
        std::optional<LaunchParting> own = compare_with_itself(walk);
        other.stepper = other.open();
        if (!own) continue;
        const std::string& backend = walk.side.start.backend;
        const std::size_t launch = own->launches[0];
        if (parting && (question.tolerance || launch > parting->launches.at(side))) {
            nondeterministic = std::format("{} also differs from itself in the launch {}", backend, walk.name(launch));
            continue;
        }
        LaunchCause cause = cause_at(walk, launch, std::move(*own));
        cause.kind = LaunchCause::Kind::itself;
        cause.side = side == 0 ? 'a' : 'b';
        cause.backends = {backend, backend};
        return cause;
    }
    if (!parting) return std::nullopt;

    LaunchCause cause = cause_at(b, parting->launches[1], *parting);
    cause.backends = {side_a.start.backend, side_b.start.backend};
    cause.detail = nondeterministic;
    if (!parting->unmatched.empty()) cause.detail = "only one side has " + listed(parting->unmatched);
    if (has_other_start) {
        cause.kind = LaunchCause::Kind::inputs;
    } else if (side_a.model.logic_digest() != side_b.model.logic_digest()) {
        cause.kind = LaunchCause::Kind::models;
    } else if (cause.backends[0] != cause.backends[1]) {
        const bool is_one_backend =
            std::ranges::is_permutation(cause.backends, std::array<std::string_view, 2>{"cpu", reversed_backend});
        cause.kind = is_one_backend ? LaunchCause::Kind::itself : LaunchCause::Kind::backends;
    } else if (a.poisoned != b.poisoned) {
        cause.kind = LaunchCause::Kind::scratch;
        cause.detail = listed(a.poisoned.empty() ? stale_regions(a, b, question) : stale_regions(b, a, question));
    } else {
        cause.kind = LaunchCause::Kind::itself;
    }
    return cause;
}

std::vector<std::string> kernel_differences(const UserKernels& a, const UserKernels& b) {
    std::vector<std::string> lines;
    if (const std::string parts = b.changes_since(a); !parts.empty()) lines.push_back("the models differ in " + parts);
    if (a.flags().arithmetic != b.flags().arithmetic)
        lines.push_back(std::format("float is {} in a and {} in b", a.flags().arithmetic, b.flags().arithmetic));
    if (a.flags().poisons != b.flags().poisons)
        lines.push_back(std::format("only {} poisons scratch regions", a.flags().poisons ? 'a' : 'b'));
    return lines;
}

} // namespace replay
