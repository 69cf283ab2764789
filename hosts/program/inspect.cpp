#include "hosts/program/inspect.hpp"

#include "state/image/arrays.hpp"
#include "support/text/spelling.hpp"

#include "hosts/program/explain.hpp"
#include <cmath>

namespace replay::program {
namespace {

Plan following(const Recording& recording, Plan plan) {
    plan.follows = true;
    plan.structs = Structs::trust;
    plan.driver_addresses = recording.limit().find("the driver chooses") != std::string::npos;
    return plan;
}

} // namespace

Rerun::Rerun(const Recording& recording, const std::vector<std::string>& command, Plan plan, std::uint64_t start,
             Observer& observer)
    : recording_(recording), observer_(observer),
      feed_{&recording, recording.limit().empty() ? recording.mark_before(start) : 0},
      session_(command, following(recording, plan), feed_, Session::Streams::hidden),
      trace_([this](Entry& entry) { return next(entry); }) {
    launches_ = recording.marks()[feed_.mark].directory.launches;
    trace_.start_at(launches_);
    skipped_.emplace(recording, feed_.mark);
}

bool Rerun::next(Entry& entry) {
    // The stand-in does not log the allocations that it has made while skipping.
    while (skipped_ && skipped_->next(entry)) {
        if (entry.kind == Kind::allocate || entry.kind == Kind::release) trace_.learn(entry);
    }
    skipped_.reset();
    const auto tick = [&] {
        observer_.progress("running the program", static_cast<double>(launches_),
                           static_cast<double>(recording_.launches()));
        if (session_.channel().signal != 0) session_.signal(session_.channel().signal);
    };
    if (!session_.next(entry, std::ref(tick))) {
        session_.require_gpu();
        if (session_.has_ended_early())
            throw Mismatch("{} before it had done what it did when it was recorded", session_.ending());
        return false;
    }
    if (entry.kind == Kind::mismatch) throw Mismatch("{}", mismatch_text(entry, recording_, trace_.names()));
    if (entry.kind == Kind::launch) ++launches_;
    if (listener) listener(entry);
    return true;
}

Element array_of(std::string name, NumberType type, std::uint64_t bytes) {
    if (!type.is_known()) type = {Numeric::unsigned_integer, bytes % 4 == 0 ? 32U : 8U};
    const std::uint64_t count = bytes * 8 / type.width;
    return {.name = std::move(name), .width = type.width, .depth = count, .numeric = type.numeric, .shape = {count}};
}

std::vector<Word> words_of(std::string_view bytes) {
    std::vector<Word> words(bytes.size() / sizeof(Word) + 2);
    bytes.copy(reinterpret_cast<char*>(words.data()), bytes.size());
    return words;
}

Names names_at(const Recording& recording, std::uint64_t launches) {
    if (launches > recording.launches())
        throw Error("cycle {} is outside {}, which holds cycles 0 to {}", launches, recording.name(),
                    recording.launches());
    // A checkpoint may lie some calls after its launch.
    const std::size_t mark = recording.mark_before(launches);
    const bool is_at_mark = mark > 0 && recording.marks()[mark].directory.launches == launches;
    Recording::Reader reader(recording, is_at_mark ? mark : SIZE_MAX);
    Trace trace([&](Entry& entry) { return reader.next(entry); });
    for (std::optional<Step> step; launches > 0 && (step = trace.next());) {
        if (!is_at_mark && step->is_launch() && step->launches + 1 == launches) break;
    }
    return trace.names();
}

Shown show(const Recording& recording, const ShowRequest& request, Observer& observer) {
    const Names names = names_at(recording, request.at);
    const Place place = names.find(request.name);
    const Names::Buffer& buffer = names.buffers().at(place.region);
    const NumberType type = request.type.is_known() ? request.type : buffer.type;
    Element array = array_of(request.name, type, buffer.region.size - place.offset);
    if (request.count > array.depth) throw Error("{} has only {}", request.name, counted(array.depth, "element"));
    array.shape = {array.depth = request.count.value_or(array.depth)};
    const std::uint64_t size = array.depth * array.width / 8;

    std::string bytes;
    const Recording::Mark& mark = recording.marks()[recording.mark_before(request.at)];
    if (mark.has_memory && mark.directory.launches == request.at) {
        bytes.resize(size);
        Recording::Memory memory(recording, mark, place.region);
        for (auto [at, chunk] = memory.next(); !chunk.empty(); std::tie(at, chunk) = memory.next()) {
            const std::uint64_t first = std::max(at.offset, place.offset);
            if (first - at.offset < chunk.size() && first - place.offset < size)
                chunk.copy(&bytes[first - place.offset], size - (first - place.offset), first - at.offset);
        }
        return {array, words_of(bytes)};
    }
    if (request.command.empty())
        throw Error("{} has no checkpoint at cycle {}; give its program after --, to compute that", recording.name(),
                    request.at);
    Rerun rerun(recording, request.command, {.checks_code = true, .to = request.at, .shown = place, .shown_size = size},
                request.at - 1, observer);
    Recording::Reader reader(recording);
    Trace recorded([&](Entry& entry) { return reader.next(entry); });
    std::optional<Step> expected;
    while (std::optional<Step> step = rerun.trace().next()) {
        if (!step->is_launch()) continue;
        while ((expected = recorded.next()) && !(expected->is_launch() && expected->launches == step->launches)) {
        }
        if (!expected || expected->call.head<Call>().identity != step->call.head<Call>().identity)
            throw Error(
                "at launch {}, the program does not do what it did when it was recorded; `replay bisect` tells why",
                step->launches + 1);
        bytes = std::move(step->data);
    }
    if (bytes.size() != size) throw Error("{} before launch {}", rerun.session().ending(), request.at);
    return {array, words_of(bytes)};
}

SourceLine site_of(const Recording& recording, const std::vector<std::string>& command, std::uint64_t launch,
                   Observer& observer) try {
    Rerun rerun(recording, command, {.from = launch, .to = launch + 1, .wants_sites = true}, launch, observer);
    std::string kernel;
    while (const std::optional<Step> step = rerun.trace().next())
        if (step->is_launch()) kernel = rerun.trace().names().signature_of(step->call).name;
    const auto found = rerun.trace().sites().find(launch);
    const auto places = places_of_site(found != rerun.trace().sites().end() ? found->second : "", kernel);
    return places.empty() ? SourceLine() : places[0];
} catch (const Rerun::Mismatch&) {
    return {};
}

std::optional<Nonfinite> find_nonfinite(const Recording& recording, const NonfiniteSearch& search, Observer& observer) {
    const Plan plan{
        .checks_code = true, .from = search.from, .to = search.to, .wants_nonfinite = true, .type = search.type};
    std::optional<Nonfinite> found;
    std::uint64_t untyped = 0;
    for (Rerun rerun(recording, search.command, plan, search.from, observer); !found;) {
        const std::optional<Step> step = rerun.trace().next();
        if (!step) break;
        if (!step->is_launch() || step->launches < search.from) continue;
        const Names& names = rerun.trace().names();
        const Signature& signature = names.signature_of(step->call);
        for (const auto& [effect, values] : step->writes) {
            const NumberType type = search.type.is_known() ? search.type : signature.type_behind(effect.argument);
            untyped += type.is_known() ? 0 : 1;
            if (effect.nonfinite == Effect::none || found) continue;
            const std::vector<Word> words = words_of(values);
            const std::uint64_t first = effect.values_from * 8 / type.width;
            for (std::uint64_t i = effect.nonfinite * 8 / type.width - first;
                 i < values.size() * 8 / type.width && !found; ++i) {
                const std::uint64_t bits = entry_bits(words, type.width, i);
                const std::string value = number_text(type.numeric, type.width, bits);
                // No arithmetic makes the NaN that is all ones, but an integer -1 behind a guessed type reads as it.
                const bool is_minus_one = type.width > 16 && ~bits << (64 - type.width) == 0;
                if ((value.ends_with("nan") || value.ends_with("inf")) && !is_minus_one)
                    found = {step->launches + 1, signature.name, {}, names.name_of(effect.buffer), first + i, value};
            }
        }
    }
    if (untyped > 0)
        observer.note(std::format("{} had no known type, and went unsearched; --type names one",
                                  counted(untyped, "written buffer")));
    if (found) found->place = site_of(recording, search.command, found->launch - 1, observer);
    return found;
}

} // namespace replay::program
