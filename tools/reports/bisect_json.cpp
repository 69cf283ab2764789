#include "tools/reports/bisect_json.hpp"

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text/json.hpp"
#include "tools/reports/bisect_text.hpp"

namespace replay {
namespace {

// Each in the order of its enumeration.
constexpr std::array guarantees{"first-in-interval", "edge",         "interval", "checkpoints",
                                "every-cycle",       "ring-content", "dump"};
constexpr std::array cause_kinds{"logic", "operation", "input", "state", "unseen", "injection"};
constexpr std::array launch_kinds{"backends", "models", "itself", "scratch", "inputs"};
constexpr std::array statuses{"running", "finished", "failed", "unsettled"};

template <typename Enum>
const char* name_of(Enum value, std::span<const char* const> names) {
    return names[static_cast<std::size_t>(value)];
}

template <typename Enum>
Enum value_named(const Json& name, std::span<const char* const> names) {
    const auto found = std::ranges::find(names, name.get<std::string>());
    if (found == names.end()) throw Error("{} is not a value that this version knows", name.dump());
    return static_cast<Enum>(found - names.begin());
}

Json json_of(const std::optional<Cycle>& cycle) { return cycle ? Json(cycle->value) : Json(); }

Json json_of(const std::vector<Difference>& differences, bool whole) {
    Json list = Json::array();
    for (const Difference& one : differences) {
        list.push_back({{"name", one.name},
                        {"a", one.a.hex()},
                        {"b", one.b.hex()},
                        {"bits", differing_bits(one)},
                        {"source", one.source},
                        {"source_b", one.source_b}});
        if (one.unknown_b.width() > 0) list.back()["b_unknown"] = one.unknown_b.hex();
        if (one.texts) list.back().update({{"a_text", one.texts->at(0)}, {"b_text", one.texts->at(1)}});
        if (one.texts && one.a.width() == 0) list.back().update({{"a", nullptr}, {"b", nullptr}});
        if (!one.assigned.empty()) list.back()["statement"] = one.assigned;
        if (!one.name_a.empty()) list.back()["a_name"] = one.name_a;
        if (!one.name_b.empty()) list.back()["b_name"] = one.name_b;
        if (!one.members.empty()) list.back()["members"] = json_of(one.members, whole);
        if (!one.cell.empty()) list.back()["instance_source"] = one.cell;
        if (whole) list.back()["range"] = {one.a.width(), one.numbering.lowest, one.numbering.ascending};
    }
    return list;
}

Json json_of(const std::optional<Cause>& cause, bool whole) {
    if (!cause) return {};
    return {{"kind", name_of(cause->kind, cause_kinds)},
            {"source", cause->source_b.empty() ? cause->source : cause->source_b},
            {"source_a", cause->source},
            {"detail", cause->detail},
            {"time", cause->time},
            {"edge", cause->edge},
            {"chain", json_of(cause->chain, whole)}};
}

Json json_of(const std::optional<RingDifference::Entry>& entry) {
    return entry ? Json{{"cycle", entry->cycle.value}, {"text", entry->text}} : Json();
}

/// An infinite one is null.
Json ulps_json(const Distance& distance) { return distance.ulps == Distance::infinite ? Json() : Json(distance.ulps); }

Json json_of(const Element& array, const ArrayDifference::Entry& one) {
    return {{"index", Json::parse("[" + index_text(array, one.entry) + "]")},
            {"a", Bits(array.width, one.a).hex()},
            {"b", Bits(array.width, one.b).hex()},
            {"a_value", number_text(array.numeric, array.width, one.a)},
            {"b_value", number_text(array.numeric, array.width, one.b)},
            {"ulps", ulps_json(distance_between(array.numeric, array.width, one.a, one.b))}};
}

Json json_of(std::span<const ArrayDifference> arrays) {
    Json list = Json::array();
    for (const ArrayDifference& found : arrays) {
        list.push_back({{"name", found.array.name},
                        {"count", found.count},
                        {"max_ulps", ulps_json(found.largest)},
                        {"max_error", found.largest.absolute},
                        {"furthest", json_of(found.array, found.furthest)}});
        for (const ArrayDifference::Entry& one : found.first) list.back()["first"].push_back(json_of(found.array, one));
    }
    return list;
}

Json json_of(const std::optional<LaunchCause>& cause) {
    if (!cause) return {};
    return {{"name", cause->launch},
            {"kind", name_of(cause->kind, launch_kinds)},
            {"place", cause->place},
            {"source", cause->source},
            {"detail", cause->detail},
            {"backends", cause->backends},
            {"regions", json_of(cause->arrays)}};
}

/// The keys that a trail has too. With `whole`, they hold all that it takes to read them back.
Json findings_json(const BisectReport& report, bool whole) {
    const Divergence none;
    const Divergence& found = report.divergence ? *report.divergence : none;
    const Observable observable = report.observable.value_or(Observable());
    Json json{{"diverged", report.divergence.has_value()},
              {"cycle", report.divergence ? Json(found.cycle.value) : Json()},
              {"instance", report.divergence ? Json(found.instance) : Json()},
              {"last_equal_cycle", json_of(found.last_equal)},
              {"time", found.time.empty() ? Json() : Json(found.time)},
              {"signals", json_of(found.state.listed, whole)},
              {"signal_count", found.state.count},
              {"uncounted", found.state.has_uncounted},
              {"cause", json_of(found.cause, whole)},
              {"agrees_again", json_of(found.healing ? found.healing->cycle : std::nullopt)},
              {"guarantee", name_of(report.guarantee, guarantees)},
              {"observable_cycle", report.observable ? Json(observable.cycle.value) : Json()},
              {"outputs", json_of(observable.outputs, whole)},
              {"rings", Json::array()},
              {"entries", Json::array()},
              {"observable_cause", json_of(observable.cause, whole)},
              {"status", {name_of(found.state.status_a, statuses), name_of(found.state.status_b, statuses)}},
              {"observed_to", report.observable ? observable.cycle.value : report.observed_to.value},
              {"reproducible", !report.obstacle || report.obstacle->kind != Obstacle::Kind::not_reproducible}};
    for (const RingDifference& ring : observable.rings) {
        json["rings"].push_back(ring.ring);
        json["entries"].push_back({{"ring", ring.ring}, {"a", json_of(ring.a)}, {"b", json_of(ring.b)}});
    }
    return json;
}

/// Paths and the design's text need not be UTF-8.

Cycle cycle_from(const Json& json) { return {json.get<std::uint64_t>()}; }

Bits bits_from(const Json& json, std::uint32_t width) {
    if (json.is_null() && width == 0) return {};
    const std::string text = json;
    if (text.size() != 2 + (std::size_t{width} + 3) / 4) throw Error("{} is not a value of {} bits", text, width);
    Bits bits(width);
    for (std::uint32_t bit = 0; bit < width; ++bit)
        bits.set_bit(bit, (std::stoul(text.substr(text.size() - 1 - bit / 4, 1), nullptr, 16) >> bit % 4 & 1U) != 0);
    return bits;
}

std::vector<Difference> differences_from(const Json& list) {
    std::vector<Difference> differences;
    for (const Json& one : list) {
        const Json& range = one.at("range");
        differences.push_back({.name = one.at("name"),
                               .a = bits_from(one.at("a"), range.at(0)),
                               .b = bits_from(one.at("b"), range.at(0)),
                               .source = one.at("source"),
                               .source_b = one.at("source_b"),
                               .numbering = {.lowest = range.at(1), .ascending = range.at(2)}});
        if (one.contains("a_text")) differences.back().texts = {{one.at("a_text"), one.at("b_text")}};
    }
    return differences;
}

std::optional<Cause> cause_from(const Json& json) {
    if (json.is_null()) return std::nullopt;
    if (json.at("chain").empty()) throw Error("a cause has no chain");
    return Cause{.kind = value_named<Cause::Kind>(json.at("kind"), cause_kinds),
                 .chain = differences_from(json.at("chain")),
                 .source = json.at("source_a"),
                 .source_b = json.at("source"),
                 .detail = json.at("detail"),
                 .time = json.at("time"),
                 .edge = json.at("edge")};
}

std::optional<RingDifference::Entry> entry_from(const Json& json) {
    if (json.is_null()) return std::nullopt;
    return RingDifference::Entry{.cycle = cycle_from(json.at("cycle")), .text = json.at("text")};
}

Divergence divergence_from(const Json& json, Cycle from) {
    Divergence divergence{.interval_from = from,
                          .cycle = cycle_from(json.at("cycle")),
                          .instance = json.at("instance"),
                          .state = {.listed = differences_from(json.at("signals")),
                                    .count = json.at("signal_count"),
                                    .status_a = value_named<Status>(json.at("status").at(0), statuses),
                                    .status_b = value_named<Status>(json.at("status").at(1), statuses)},
                          .time = json.at("time").is_null() ? "" : json.at("time"),
                          .cause = cause_from(json.at("cause"))};
    if (!json.at("last_equal_cycle").is_null()) divergence.last_equal = cycle_from(json.at("last_equal_cycle"));
    if (const Json& healing = json.at("healing"); !healing.is_null()) {
        divergence.healing = {.looked_to = cycle_from(healing.at(0)), .equal_at_end = healing.at(1)};
        if (!json.at("agrees_again").is_null()) divergence.healing->cycle = cycle_from(json.at("agrees_again"));
    }
    return divergence;
}

Observable observable_from(const Json& json) {
    const Json& more = json.at("observable");
    Observable observable{.cycle = cycle_from(json.at("observable_cycle")),
                          .instance = more.at(0),
                          .outputs = differences_from(json.at("outputs")),
                          .status_a = value_named<Status>(more.at(1), statuses),
                          .status_b = value_named<Status>(more.at(2), statuses),
                          .time = more.at(3),
                          .cause = cause_from(json.at("observable_cause"))};
    for (const Json& ring : json.at("entries"))
        observable.rings.push_back(
            {.ring = ring.at("ring"), .a = entry_from(ring.at("a")), .b = entry_from(ring.at("b"))});
    return observable;
}

Trail trail_from(const Json& json) {
    if (json.at("trail") != 1)
        throw Error("it is of version {}, and this program reads version 1", json.at("trail").dump());
    Trail trail{
        .from = cycle_from(json.at("from")), .recorded = json.at("recorded"), .reference = json.at("reference")};
    BisectReport& report = trail.report;
    report.b = json.at("b");
    report.guarantee = value_named<Guarantee>(json.at("guarantee"), guarantees);
    report.observed_to = cycle_from(json.at("observed_to"));
    if (json.at("diverged")) report.divergence = divergence_from(json, trail.from);
    if (!json.at("observable_cycle").is_null()) report.observable = observable_from(json);
    if (!json.at("reproducible"))
        report.obstacle = {.kind = Obstacle::Kind::not_reproducible, .engine = json.at("engine"), .from = trail.from};
    return trail;
}

} // namespace

std::string bisect_json(const BisectReport& report) {
    const Matching& matching = report.matching;
    Json json = findings_json(report, false);
    json["uninitialised"] = json_of(report.uninitialised, false);
    json["regions"] = report.divergence ? json_of(report.divergence->arrays) : Json::array();
    json["launch"] = report.divergence ? json_of(report.divergence->launch) : Json();
    json["setup"] = report.setup;
    json["notes"] = report.notes;
    json["inconclusive"] = report.doubt.empty() ? Json() : Json(report.doubt);
    if (!report.doubt.empty()) json["notes"].push_back("inconclusive: " + report.doubt);
    const bool is_elsewhere =
        report.obstacle && report.obstacle->kind == Obstacle::Kind::elsewhere && !report.obstacle->backends_may_differ;
    json["command"] = is_elsewhere ? Json(trail_command(*report.obstacle)) : Json();
    json["compared"] = {{"from", report.compared.from.value},
                        {"to", report.compared.to.value},
                        {"instances", report.compared.instances}};
    json["matched"] = {{"state", matching.state},   {"outputs", matching.outputs}, {"rings", matching.rings},
                       {"only_a", matching.only_a}, {"only_b", matching.only_b},   {"resized", Json::array()},
                       {"in_part", matching.tied},  {"left_out", matching.ignored}};
    for (const Matching::Resized& one : matching.resized) json["matched"]["resized"].push_back(one.name);
    return json_line(json);
}

std::string trail_json(const Trail& trail) {
    const BisectReport& report = trail.report;
    Json json = findings_json(report, true);
    json.update({{"trail", 1},
                 {"from", trail.from.value},
                 {"recorded", trail.recorded},
                 {"reference", trail.reference},
                 {"b", report.b},
                 {"healing", nullptr}});
    if (report.obstacle) json["engine"] = report.obstacle->engine;
    if (const std::optional<Healing> healing = report.divergence ? report.divergence->healing : std::nullopt)
        json["healing"] = {healing->looked_to.value, healing->equal_at_end};
    if (const std::optional<Observable>& one = report.observable)
        json["observable"] = {one->instance, name_of(one->status_a, statuses), name_of(one->status_b, statuses),
                              one->time};
    return json_line(json);
}

bool is_trail(std::string_view start) {
    const std::size_t first = start.find_first_not_of(" \t\r\n\xef\xbb\xbf");
    return first != std::string_view::npos && start[first] == '{';
}

Trail read_trail(const std::filesystem::path& path) {
    constexpr std::uint64_t most_mebibytes = 64;
    if (file_size(path) > most_mebibytes << 20)
        throw Error("{} is not a trail: it is larger than the limit of {} MiB", path.string(), most_mebibytes);
    const std::string text = read_file(path);
    try {
        return trail_from(Json::parse(text));
    } catch (const std::exception& error) {
        throw Error("{} is not a whole trail, as `replay bisect --trail` prints one: {}", path.string(), error.what());
    }
}

} // namespace replay
