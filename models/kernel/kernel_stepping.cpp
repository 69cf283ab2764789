#include "models/kernel/kernel_stepping.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace replay::kernel_model {
namespace {

std::string listed(const std::vector<std::string>& names) {
    std::string text;
    for (const std::string& name : names) text += (text.empty() ? "" : &name == &names.back() ? " and " : ", ") + name;
    return text;
}

/// One side, which can go through its cycle again and again.
struct Walk {
    Walk(const Description& description, const Layout& of_images, const Stepping::Start& from)
        : layout(of_images), start(from), moment(Workbench::Moment::of(from.image)),
          bench(description, open_device(from.backend)), beginning(bench) {
        const Recipe& recipe = bench.recipe();
        for (std::size_t step = 0; step < recipe.steps.size(); ++step) {
            if ((step < recipe.init_steps) == start.from_nothing.has_value() &&
                moment.cycle.value % recipe.steps[step].every == 0)
                steps.push_back(step);
        }
        for (std::uint32_t region = 0; region < bench.outline().regions.size(); ++region) {
            if (bench.outline().poisons && bench.outline().regions[region].scratch) poisoned.insert(region);
        }
    }

    void begin() {
        start.from_nothing ? beginning.apply(moment, *start.from_nothing) : bench.load(layout, start.image);
        for (const std::uint32_t region : poisoned) bench.poison(region);
        done = 0;
    }

    const Step& step(std::size_t position) const { return bench.recipe().steps[steps[position]]; }
    const Element& array(std::uint32_t region) const { return bench.outline().regions[region].array; }

    /// Adds the names of the regions that it may have written.
    void run_next(std::set<std::string>& touched) {
        const auto touch = [&](std::uint64_t region) { touched.insert(array(region).name); };
        for (const std::uint32_t region : step(done).regions) touch(region);
        for (std::uint32_t region = 0; region < bench.recipe().storage.size(); ++region) {
            if (!bench.recipe().storage[region].variable.empty()) touch(region);
        }
        for (const Constant& constant : bench.recipe().constants)
            for_each_leaf(constant.value, [&](const Argument& leaf) {
                leaf.kind == Argument::Kind::region ? touch(leaf.whole) : void();
            });
        bench.run(steps[done++], moment);
    }

    /// Whether the region is state, or is moved whole into some.
    bool holds_state(std::uint32_t region) const {
        return !bench.outline().regions[region].scratch ||
               std::ranges::any_of(bench.recipe().steps, [&](const Step& one) {
                   return one.kind >= Step::Kind::copy && std::ranges::count(one.regions, region) > 0;
               });
    }

    const Layout& layout;
    Stepping::Start start;
    Workbench::Moment moment;
    Workbench bench;
    Beginning beginning;
    std::vector<std::size_t> steps; ///< Those that are due.
    std::set<std::uint32_t> poisoned;
    std::size_t done = 0;
};

struct Parting {
    std::array<std::size_t, 2> positions{}; ///< Among each side's steps.
    std::vector<ArrayDifference> arrays;
    std::vector<std::string> unmatched; ///< The launches of one side alone that came just before.
};

std::optional<ArrayDifference> compare_region(Walk& a, Walk& b, const std::string& name,
                                              const Stepping::Question& question) {
    const auto find = [&](const Walk& walk) {
        const std::vector<Region>& regions = walk.bench.outline().regions;
        const auto found = std::ranges::find(regions, name, [](const Region& one) { return one.array.name; });
        return found == regions.end() ? std::nullopt
                                      : std::optional(static_cast<std::uint32_t>(found - regions.begin()));
    };
    const std::optional<std::uint32_t> in_a = find(a);
    const std::optional<std::uint32_t> in_b = find(b);
    if (!in_a || !in_b || array_text(a.array(*in_a)) != array_text(b.array(*in_b))) return std::nullopt;
    const bool is_scratch = a.bench.outline().regions[*in_a].scratch;
    if ((question.takes && !question.takes(name)) || (question.tolerance && !a.holds_state(*in_a))) return std::nullopt;

    const Element& array = a.array(*in_a);
    const bool may_be_unwritten = is_scratch && (!a.poisoned.empty() || !b.poisoned.empty());
    return compare_arrays(array, a.bench.read(*in_a), b.bench.read(*in_b), [&](const ArrayDifference::Entry& one) {
        if (may_be_unwritten && (one.a == poison_of(array) || one.b == poison_of(array))) return false;
        return !question.tolerance || !question.tolerance->allows(array.numeric, array.width, one.a, one.b);
    });
}

/// Runs both, and compares them after each launch that they share by name.
std::optional<Parting> compare(Walk& a, Walk& b, const Stepping::Question& question) {
    a.begin();
    b.begin();
    Parting parting;
    std::set<std::string> touched;
    const auto differs = [&] {
        for (const std::string& name : std::exchange(touched, {})) {
            if (auto found = compare_region(a, b, name, question)) parting.arrays.push_back(std::move(*found));
        }
        parting.positions = {a.done - 1, b.done - 1};
        return !parting.arrays.empty();
    };
    const auto run_alone = [&](Walk& walk) {
        parting.unmatched.push_back(walk.step(walk.done).name);
        walk.run_next(touched);
    };
    while (a.done < a.steps.size()) {
        std::size_t twin = b.done;
        while (twin < b.steps.size() && b.step(twin).name != a.step(a.done).name) ++twin;
        if (twin == b.steps.size()) {
            run_alone(a);
            continue;
        }
        while (b.done < twin) run_alone(b);
        a.run_next(touched);
        b.run_next(touched);
        if (differs()) return parting;
        parting.unmatched.clear();
    }
    while (b.done < b.steps.size()) run_alone(b);
    return a.done > 0 && b.done > 0 && differs() ? std::optional(parting) : std::nullopt;
}

/// The earliest launch that gives another result in any of several tries.
std::optional<Parting> compare_with_itself(const Description& description, Walk& walk) {
    constexpr std::uint64_t words_to_try = 1 << 26;
    // The CPU has one order, so only what a kernel leaves in shared memory could change its result.
    const std::uint64_t tries =
        walk.bench.is_host() ? 2 : std::clamp<std::uint64_t>(words_to_try / description.outline.cycle_words, 4, 64);
    Walk again(description, walk.layout, walk.start);
    std::optional<Parting> earliest;
    for (std::uint64_t attempt = 0; attempt < tries && !(earliest && earliest->positions[0] == 0); ++attempt) {
        std::optional<Parting> found = compare(walk, again, {});
        if (found && (!earliest || found->positions[0] < earliest->positions[0])) earliest = std::move(found);
    }
    return earliest;
}

/// The regions whose poison alone changes the cycle.
std::vector<std::string> stale_regions(Walk& clean, Walk& poisoned, const Stepping::Question& question) {
    std::vector<std::string> names;
    for (const std::uint32_t region : std::set(poisoned.poisoned)) {
        poisoned.poisoned = {region};
        if (compare(clean, poisoned, question)) names.push_back(poisoned.array(region).name);
    }
    return names;
}

LaunchCause cause_at(const Walk& walk, std::size_t position, Parting parting) {
    const Step& step = walk.step(position);
    LaunchCause cause{.launch = step.name, .place = step.place, .arrays = std::move(parting.arrays)};
    const DeviceCode code = device_code(walk.bench.recipe().source, Platform::cuda, {});
    const std::string stem = step.kernel.substr(0, step.kernel.find('<'));
    if (const auto found = code.kernels.find(stem.substr(stem.rfind(':') + 1)); found != code.kernels.end())
        cause.source = found->second;
    return cause;
}

bool starts_differ(const Walk& a, const Walk& b) {
    if (a.moment.seed != b.moment.seed || a.start.from_nothing != b.start.from_nothing) return true;
    return !a.start.from_nothing && std::ranges::any_of(a.layout.elements(), [&](const Element& ours) {
        const Element* theirs = b.layout.find(ours.name);
        return theirs != nullptr && !std::ranges::equal(a.start.image.subspan(ours.offset, ours.words()),
                                                        b.start.image.subspan(theirs->offset, theirs->words()));
    });
}

const KernelStepping& same_kind(const Stepping& other) { return dynamic_cast<const KernelStepping&>(other); }

} // namespace

std::string changed_parts(const Outline& before, const Outline& now) {
    std::vector<std::string> names;
    for (const Part& part : now.parts) {
        if (std::ranges::count(before.parts, part.digest, &Part::digest) == 0) names.push_back(part.name);
    }
    if (names.empty() && before.digest() != now.digest()) names.emplace_back("the set of files");
    return listed(names);
}

Beginning::Beginning(Workbench& bench) : bench_(bench) {
    for (std::uint32_t region = 0; region < bench.recipe().storage.size(); ++region)
        variables_.push_back(bench.recipe().storage[region].variable.empty() ? std::vector<Word>()
                                                                             : bench.read(region));
}

void Beginning::apply(const Workbench::Moment& moment, Init init) const {
    for (std::uint32_t region = 0; region < variables_.size(); ++region) {
        const Region& declared = bench_.outline().regions[region];
        const std::vector<Word>& of_file = bench_.recipe().storage[region].initial;
        const std::vector<Word>& given = of_file.empty() ? variables_[region] : of_file;
        if (declared.scratch || given.empty())
            bench_.fill(region, !declared.scratch && init == Init::ones ? UINT64_MAX : 0);
        if (declared.scratch) continue;
        if (!given.empty()) bench_.upload(bench_.address(region), given);
        if (!given.empty() || init != Init::random) continue;

        std::vector<Word> drawn(declared.array.words());
        std::array<std::uint64_t, 4> key{moment.seed, moment.instance, Digest::of(declared.array.name).low, 0};
        for (const std::span bytes(reinterpret_cast<char*>(drawn.data()),
                                   declared.array.depth * declared.array.width / 8);
             key[3] < bytes.size(); key[3] += sizeof(Digest)) {
            const Digest bits = Digest::of(as_bytes(std::span(key)));
            std::memcpy(&bytes[key[3]], &bits, std::min(sizeof bits, bytes.size() - key[3]));
        }
        bench_.upload(bench_.address(region), drawn);
    }
}

std::optional<LaunchCause> KernelStepping::find_launch(const Start& start_a, const Stepping& other,
                                                       const Start& start_b, const Question& question) const {
    const std::array sides{this, &same_kind(other)};
    Walk a(description_, layout_, start_a);
    Walk b(sides[1]->description_, sides[1]->layout_, start_b);
    const std::optional<Parting> parting = compare(a, b, question);
    const Outline& of_b = sides[1]->description_.outline;
    const bool is_same_model =
        description_.outline.digest() == of_b.digest() && description_.outline.arithmetic == of_b.arithmetic;

    std::string nondeterministic;
    for (const int side : {0, 1}) {
        Walk& walk = side == 0 ? a : b;
        std::optional<Parting> own = compare_with_itself(sides.at(side)->description_, walk);
        if (!own) continue;
        const std::size_t position = own->positions[0];
        if (parting && (question.tolerance || position > parting->positions.at(side))) {
            nondeterministic = std::format("{} also differs from itself in the launch {}", walk.start.backend,
                                           walk.step(position).name);
            continue;
        }
        LaunchCause cause = cause_at(walk, position, std::move(*own));
        cause.kind = LaunchCause::Kind::itself;
        cause.side = side == 0 ? 'a' : 'b';
        cause.backends = {walk.start.backend, walk.start.backend};
        return cause;
    }
    if (!parting) return std::nullopt;

    LaunchCause cause = cause_at(b, parting->positions[1], *parting);
    cause.backends = {start_a.backend, start_b.backend};
    cause.detail = nondeterministic;
    if (!parting->unmatched.empty()) cause.detail = "only one side has " + listed(parting->unmatched);
    if (starts_differ(a, b)) {
        cause.kind = LaunchCause::Kind::inputs;
    } else if (!is_same_model) {
        cause.kind = LaunchCause::Kind::models;
    } else if (start_a.backend != start_b.backend) {
        cause.kind = LaunchCause::Kind::backends;
    } else if (a.poisoned != b.poisoned) {
        cause.kind = LaunchCause::Kind::scratch;
        cause.detail = listed(a.poisoned.empty() ? stale_regions(a, b, question) : stale_regions(b, a, question));
    } else {
        cause.kind = LaunchCause::Kind::itself;
    }
    return cause;
}

std::vector<std::string> KernelStepping::differences_from(const Stepping& other) const {
    const Outline& a = description_.outline;
    const Outline& b = same_kind(other).description_.outline;
    std::vector<std::string> lines;
    if (const std::string parts = changed_parts(a, b); !parts.empty()) lines.push_back("the models differ in " + parts);
    if (a.arithmetic != b.arithmetic) {
        lines.push_back(std::format("float is {} in a and {} in b", arithmetic_names.at(std::size_t(a.arithmetic)),
                                    arithmetic_names.at(std::size_t(b.arithmetic))));
    }
    if (a.poisons != b.poisons) lines.push_back(std::format("only {} poisons scratch regions", a.poisons ? 'a' : 'b'));
    return lines;
}

} // namespace replay::kernel_model
