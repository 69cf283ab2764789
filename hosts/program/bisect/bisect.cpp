#include "hosts/program/bisect/bisect.hpp"

#include "hosts/program/bisect/calls.hpp"
#include "support/text/spelling.hpp"

#include "hosts/program/explain.hpp"
#include <algorithm>
#include <csignal>

namespace replay::program {
namespace {

constexpr std::uint32_t attempts = 24;

/// A recording as one side, with its trails.
class RecordedSide {
public:
    RecordedSide(const Recording& recording, std::span<const Trail> trails)
        : reader_(recording), trace_([this](Entry& entry) { return reader_.next(entry); }) {
        for (const Trail& trail : trails)
            if (trail.is_of(recording)) trails_.push_back(&trail);
    }
    Trace& trace() { return trace_; }
    std::optional<Step> next() {
        std::optional<Step> step = trace_.next();
        for (const Trail* trail : trails_)
            if (step) trail->apply(*step);
        return step;
    }

private:
    Recording::Reader reader_;
    Trace trace_;
    std::vector<const Trail*> trails_;
};

/// What running b again has shown of the launches in an origin's range.
struct Examination {
    std::optional<Step> culprit; ///< The first that races, or that a member of a struct has changed.
    std::string kernel;          ///< Of `culprit`.
    std::string member;          ///< In words. Empty if it races.
    std::vector<ArrayDifference> arrays;
    std::vector<SourceLine> places;
    std::vector<SourceLine> rebuilt_places; ///< Of the last launch whose code differs.
    bool has_repeated = false;
};

class Bisector {
public:
    Bisector(const BisectRequest& request, Observer& observer) : request_(request), observer_(observer) {}

    Bisection run() {
        compare_sides();
        BisectReport& report = result_.report;
        report.a = std::format("{}, recorded on {}", request_.a.name(), names_[0].device());
        report.b = request_.b != nullptr ? std::format("{}, recorded on {}", request_.b->name(), names_[1].device())
                                         : std::format("{}, run on {}", request_.command[0], names_[1].device());
        report.compared = {.to = {found_.launches[0]}};
        report.observed_to = {found_.launches[0]};
        report.points = found_.states;
        report.matching = {.state = names_[0].buffers().size(), .rings = 1};
        report.notes = found_.notes;
        report.tolerance = request_.options.tolerance;
        report.program = {
            .compared =
                std::format("{}, {} of them with all that they wrote; {}; all memory at {}",
                            found_.launches[0] == 1 ? "1 launch" : std::format("{} launches", found_.launches[0]),
                            found_.probes, counted(found_.downloads, "download"), counted(found_.states, "cycle")),
            .guarantee = "every call, and all that the host was given, agrees. Memory agrees where it was "
                         "compared, but for what a note lists."};
        if (request_.options.tolerance)
            report.program->guarantee =
                "all downloads, and the values that both sides kept of their launches, were compared.";
        if (found_.origin)
            explain(*found_.origin);
        else if (found_.shorter)
            explain_ending(*found_.shorter);
        if (found_.download) add_download();
        if (!report.divergence && found_.states + found_.downloads == 0)
            report.doubt = "no memory and no download was compared";
        return std::move(result_);
    }

private:
    void compare_sides() {
        RecordedSide a(request_.a, request_.trails);
        const auto compare_with = [&](const Aligner::Side& side, const Trace& b) {
            const auto host_reads_memory = [&] {
                return std::ranges::any_of(std::array{request_.a.limit(), b.limit()}, [](const std::string& limit) {
                    return limit.find("managed") != std::string::npos || limit.find("mapped") != std::string::npos;
                });
            };
            found_ = compare({[&] { return a.next(); }, side}, a.trace().names(), b.names(), request_.options,
                             host_reads_memory);
            names_ = {a.trace().names(), b.names()};
        };
        if (request_.b != nullptr) {
            RecordedSide b(*request_.b, request_.trails);
            compare_with([&] { return b.next(); }, b.trace());
            endings_[1] = ending_of(*request_.b);
        } else {
            Plan plan{.samples = true, .goes_on = true};
            for (const Trail& trail : request_.trails) {
                plan.from = std::min(plan.from, trail.from());
                plan.to = plan.to == Plan::never ? trail.to() : std::max(plan.to, trail.to());
            }
            Rerun b(request_.a, request_.command, plan, 0, observer_);
            compare_with([&] { return b.trace().next(); }, b.trace());
            if (found_.shorter == 1) endings_[1] = b.session().ending();
        }
        endings_[0] = ending_of(request_.a);
    }

    /// Empty if the recording was only cut short.
    static std::string ending_of(const Recording& recording) {
        const Recording::Mark& last = recording.marks().back();
        if (last.status == Status::running || last.exit_status == 128 + SIGKILL || last.exit_status == 128 + SIGTERM)
            return {};
        return std::format("the program of {} ended with status {}", recording.name(), last.exit_status);
    }

    void explain_ending(std::size_t side) {
        BisectReport& report = result_.report;
        if (endings_[side].empty()) {
            report.extent =
                std::format("up to launch {}, where the recording of {} ends", found_.launches[side], "ab"[side]);
            return;
        }
        const std::uint64_t launches = found_.launches[0];
        const std::string detail =
            std::format("{} goes on with {}, but {}", "ba"[side], found_.left_over, endings_[side]);
        report.divergence = {.cycle = {launches + 1}, .last_equal = Cycle{launches}};
        report.divergence->launch = {.kind = LaunchCause::Kind::models,
                                     .launch = found_.left_over.substr(0, found_.left_over.find("<<<")),
                                     .detail = detail,
                                     .verdict = "the host did something else: " + detail};
        report.guarantee = Guarantee::first_in_interval;
    }

    void add_download() {
        const auto& [a, b] = *found_.download;
        const auto entry = [&](const Step& step, std::size_t side) {
            std::string text = names_[side].describe(step.call);
            for (const ArrayDifference& found : found_.downloaded) {
                const ArrayDifference::Entry& first = found.first.at(0);
                text += std::format(", whose element {} is {}", first.entry,
                                    number_text(found.array.numeric, found.array.width, side == 0 ? first.a : first.b));
            }
            return RingDifference::Entry{{step.launches}, text};
        };
        result_.report.observable = {.cycle = {a.launches}, .rings = {{"downloads", entry(a, 0), entry(b, 1)}}};
    }

    /// A program that does not keep to a's log can only start from the beginning.
    Examination examine(const Origin& origin) const {
        if (request_.b != nullptr || origin.from[1] == origin.to[1]) return {};
        try {
            return examine_from(origin, origin.from[0] == origin.from[1] ? origin.from[1] : 0);
        } catch (const Rerun::Mismatch&) {
            return examine_from(origin, 0);
        }
    }

    Examination examine_from(const Origin& origin, std::uint64_t start) const {
        const Plan plan{.from = origin.from[1], .to = origin.to[1], .attempts = attempts, .wants_sites = true};
        Rerun rerun(request_.a, request_.command, plan, start, observer_);
        const Names& names = rerun.trace().names();
        Examination found;
        while (const std::optional<Step> step = rerun.trace().next()) {
            if (!step->is_launch() || step->launches < plan.from) continue;
            const Signature& signature = names.signature_of(step->call);
            const bool is_last = step->launches + 1 == plan.to;
            const bool has_two_results = step->member || std::ranges::any_of(step->writes, [](const auto& one) {
                                             return one.effect.attempt > 0;
                                         });
            const bool is_culprit = has_two_results && (!found_.harmless_kernels.contains(signature.name) ||
                                                        (is_last && origin.of == Origin::Of::launch));
            const auto places = [&] {
                const auto site = rerun.trace().sites().find(step->launches);
                return places_of_site(site != rerun.trace().sites().end() ? site->second : "", signature.name);
            };
            if (!origin.is_exact() && origin.rebuilt.is_single() && step->launches == origin.rebuilt.last[1])
                found.rebuilt_places = places();
            if (!is_culprit && !is_last) continue;
            found.places = places();
            found.has_repeated = !is_culprit;
            if (!is_culprit) break;
            found.culprit = step;
            if (step->member) found.member = member_text(signature, *step->member);
            found.kernel = signature.name;
            for (const Step::Written& one : step->writes) {
                for (const Step::Written& other : step->writes) {
                    const Place& buffer = one.effect.buffer;
                    if (one.effect.attempt != 1 || other.effect.attempt != 2 || raw(buffer) != raw(other.effect.buffer))
                        continue;
                    const NumberType given = request_.options.type;
                    if (auto values = compare_values(
                            names.name_of(buffer),
                            given.is_known() ? given : signature.type_behind(one.effect.argument), one, other, {}))
                        found.arrays.push_back(std::move(*values));
                }
            }
            break;
        }
        return found;
    }

    /// Why one launch, with equal inputs, gives two results.
    void judge(const Origin& origin, const Examination& seen, LaunchCause& cause) const {
        using enum LaunchCause::Kind;
        const auto say = [&](LaunchCause::Kind kind, const std::string& headline, const std::string& detail) {
            cause.kind = kind;
            cause.detail = detail;
            cause.verdict = headline + ": " + detail;
        };
        const std::string repeats =
            seen.has_repeated ? std::format(", and b repeats its own result in {} tries", attempts) : "";
        if (origin.is_other_call)
            say(models, "the host launched something else", origin.how_called);
        else if (!origin.how_called.empty())
            say(inputs, "the inputs differed", origin.how_called);
        else if (names_[0].device() != names_[1].device())
            say(backends, "two GPUs differ on equal inputs",
                std::format("a ran on {} and b on {}{}", names_[0].device(), names_[1].device(), repeats));
        else if (!origin.rebuilt.empty())
            say(models, "two builds differ on equal inputs",
                "the kernel's machine code differs" + repeats +
                    (origin.struct_difference.empty() ? "" : "; also, " + origin.struct_difference));
        else if (!origin.struct_difference.empty() && (seen.has_repeated || request_.b != nullptr))
            say(inputs, "the inputs differed",
                origin.struct_difference + (seen.has_repeated ? "" : ", unless that is padding and the kernel races"));
        else
            say(itself, "the kernel differs from itself",
                "the same code gave a and b other results from equal inputs" +
                    (seen.has_repeated ? std::format(", though b then gave one result in {} tries", attempts) : ""));
    }

    void explain(const Origin& origin) {
        BisectReport& report = result_.report;
        Examination seen = examine(origin);
        // A launch that is the same in all that can be seen, and does not race, has read what none of its arguments
        // names.
        if (const Origin* earlier = origin.suspect.get();
            earlier != nullptr && !seen.culprit && !request_.options.tolerance &&
            names_[0].device() == names_[1].device() &&
            (seen.has_repeated || !earlier->how_called.empty() || !earlier->rebuilt.empty()))
            return explain(*earlier);
        const bool is_called_otherwise = !origin.how_called.empty();
        Divergence divergence{.interval_from = {origin.from[0]}, .cycle = {std::max(origin.to[0], origin.from[0] + 1)}};
        LaunchCause cause{.place = seen.places.empty() ? SourceLine() : seen.places[0],
                          .backends = {names_[0].device(), names_[1].device()},
                          .arrays = origin.arrays};
        const std::size_t side = origin.a ? 0 : 1;
        const Step& step = side == 0 ? *origin.a : *origin.b;
        cause.launch = step.is_launch() ? names_[side].signature_of(step.call).name : names_[side].describe(step.call);
        report.guarantee = Guarantee::first_in_interval;
        report.program->guarantee = "no earlier call differs in a way that reached the host, among those compared.";
        if (request_.options.tolerance && origin.of == Origin::Of::launch) {
            cause.kind = LaunchCause::Kind::inputs;
            cause.verdict = "this is the first launch, of those whose values both sides have, to leave a larger error; "
                            "without --tolerance, bisect finds where the error began";
        } else if (seen.culprit && !is_called_otherwise) {
            const bool races = seen.member.empty();
            divergence.cycle = {seen.culprit->launches - origin.from[1] + origin.from[0] + 1};
            cause.kind = races ? LaunchCause::Kind::itself : LaunchCause::Kind::inputs;
            cause.side = 'b';
            cause.launch = seen.kernel;
            cause.detail = races ? "from equal inputs, it gives one result (a) and then another (b)" : seen.member;
            cause.verdict = (races ? "the kernel differs from itself: " : "the inputs differed: ") + cause.detail;
            if (!seen.arrays.empty()) cause.arrays = seen.arrays;
        } else if (origin.is_exact()) {
            judge(origin, seen, cause);
            if (cause.arrays.empty() && !origin.buffers.empty())
                report.notes.push_back(std::format(
                    "it leaves {} different, beyond the values that the recording kept; a trail of it holds more",
                    some_of(origin.buffers)));
        } else if (seen.has_repeated && origin.rebuilt.is_single() && names_[0].device() == names_[1].device()) {
            // The other launches have the same code and arguments on both sides, and none of them races.
            divergence.cycle = {origin.rebuilt.last[0] + 1};
            cause.kind = LaunchCause::Kind::models;
            cause.launch = *origin.rebuilt.kernels.begin();
            cause.detail =
                std::format("of launches {} to {}, where the sides part, only this one has other machine code",
                            origin.from[0] + 1, origin.to[0]);
            cause.verdict = "two builds differ on equal inputs: " + cause.detail;
            seen.places = std::move(seen.rebuilt_places);
            cause.place = seen.places.empty() ? SourceLine() : seen.places[0];
            report.notes.push_back("the recording has no values of this launch; a trail of it holds them");
        } else {
            explain_gap(origin, divergence);
            return;
        }
        std::string callers;
        for (std::size_t i = 1; i < seen.places.size(); ++i)
            callers += (i > 1 ? ", from " : "") + seen.places[i].text();
        if (!callers.empty()) report.notes.push_back("the launch is reached from " + callers);
        divergence.last_equal = divergence.cycle - 1;
        divergence.launch = std::move(cause);
        report.divergence = std::move(divergence);
    }

    void explain_gap(const Origin& origin, Divergence divergence) {
        BisectReport& report = result_.report;
        report.guarantee = Guarantee::interval;
        report.program->guarantee =
            std::format("only that the sides part in launches {} to {}, of which the recording has no details.",
                        origin.from[0] + 1, divergence.cycle.value);
        divergence.last_equal = divergence.interval_from;
        divergence.arrays = origin.arrays.empty() ? found_.downloaded : origin.arrays;
        if (!origin.buffers.empty()) report.notes.push_back("these differ by then: " + some_of(origin.buffers));
        if (!origin.rebuilt.empty())
            report.notes.push_back("in those launches, the code of these kernels differs: " +
                                   some_of({origin.rebuilt.kernels.begin(), origin.rebuilt.kernels.end()}));
        if (!origin.struct_difference.empty())
            report.notes.push_back(origin.struct_difference + ", which may be padding");
        report.divergence = std::move(divergence);
        if (origin.to[0] > origin.from[0]) result_.gap = {origin.from, origin.to};
    }

    const BisectRequest& request_;
    Observer& observer_;
    Comparison found_;
    std::array<Names, 2> names_;
    std::array<std::string, 2> endings_;
    Bisection result_;
};

} // namespace

Bisection bisect(const BisectRequest& request, Observer& observer) { return Bisector(request, observer).run(); }

} // namespace replay::program
