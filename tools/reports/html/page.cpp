// Fills page.html. What page.js reads is no interface: both change together. Cycles are strings, as they have 64 bits.
#include "tools/reports/html/page.hpp"

#include "replay/run/injections.hpp"
#include "support/text/json.hpp"
#include "tools/reports/bisect_text.hpp"
#include "tools/reports/difference_text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace replay {

std::string_view report_source(std::string_view file_name);

namespace {

constexpr std::size_t most_listed = 200;
constexpr std::size_t most_rows = 600;
constexpr std::size_t most_ticks = 120;
constexpr std::size_t ring_context = 240; ///< Bytes on each side of a difference.
constexpr std::uint32_t widest_row = 1024;

std::string text_of(Cycle cycle) { return std::to_string(cycle.value); }

/// A side's values of one signal, by cycle.
class Trace {
public:
    explicit Trace(const SampledWaveform& wave) : wave_(wave) {
        for (std::size_t i = 0; i < wave.signals.size(); ++i) columns_.emplace(wave.signals[i].name, i);
    }
    static constexpr std::size_t absent = SIZE_MAX;
    std::size_t column_of(const std::string& name) const {
        const auto found = columns_.find(name);
        return found != columns_.end() ? found->second : absent;
    }
    const SampledWaveform::Value* at(std::size_t column, Cycle cycle) const {
        if (column == absent || cycle < wave_.from || cycle - wave_.from >= wave_.cycles.size()) return nullptr;
        const std::vector<std::size_t>& row = wave_.cycles[cycle - wave_.from];
        return row.empty() ? nullptr : &wave_.values[row[column]];
    }

private:
    const SampledWaveform& wave_;
    std::map<std::string, std::size_t> columns_;
};

bool differ(const SampledWaveform::Value* a, const SampledWaveform::Value* b) {
    if (a == nullptr || b == nullptr) return false;
    for (std::size_t i = 0; i < std::min(a->bits.words().size(), b->bits.words().size()); ++i)
        if (((a->bits.words()[i] ^ b->bits.words()[i]) & ~a->unknown.words()[i] & ~b->unknown.words()[i]) != 0)
            return true;
    return false;
}

/// The leading names first, then those that differ soonest, then the rest.
Json panel_json(const WavePanel& panel) {
    const std::vector<std::string>& leading = panel.leading;
    const Trace a(panel.a);
    const Trace b(panel.b);
    const Cycle from = panel.b.cycles.empty() ? panel.a.from : std::min(panel.a.from, panel.b.from);
    const Cycle end = std::max(panel.a.from + panel.a.cycles.size(), panel.b.from + panel.b.cycles.size());
    std::map<std::string, std::uint32_t> widths;
    for (const SampledWaveform* wave : {&panel.a, &panel.b})
        for (const Selection& signal : wave->signals) widths[signal.name] = std::max(widths[signal.name], signal.width);

    struct Row {
        std::size_t rank;
        Cycle first; ///< The cycle of its first difference.
        const std::string* name;
        std::size_t in_a;
        std::size_t in_b;
    };
    std::vector<Row> order;
    for (const auto& [name, width] : widths) {
        const auto rank = static_cast<std::size_t>(std::ranges::find(leading, name) - leading.begin());
        if (width <= widest_row) order.push_back({rank, end, &name, a.column_of(name), b.column_of(name)});
    }
    for (Cycle cycle = from; cycle < end; cycle = cycle + 1) {
        for (Row& one : order)
            if (one.first == end && differ(a.at(one.in_a, cycle), b.at(one.in_b, cycle))) one.first = cycle;
    }
    std::ranges::stable_sort(order, {}, [](const Row& one) { return std::pair(one.rank, one.first); });
    order.resize(std::min(order.size(), most_rows));

    Json rows = Json::array();
    for (const Row& one : order) {
        Json row{{"name", *one.name}, {"width", widths[*one.name]}, {"leads", one.rank < leading.size()}};
        for (Cycle cycle = from; cycle < end; cycle = cycle + 1) {
            const std::array values{a.at(one.in_a, cycle), b.at(one.in_b, cycle)};
            for (const auto& [key, value] : {std::pair("a", values[0]), std::pair("b", values[1])})
                row[key].push_back(value == nullptr ? Json()
                                                    : Json(hex_with_unknowns(value->bits, value->unknown).substr(2)));
            row["differs"].push_back(differ(values[0], values[1]) ? 1 : 0);
        }
        rows.push_back(std::move(row));
    }
    return {{"title", panel.title}, {"from", text_of(from)},   {"mark", panel.mark - from},
            {"cycles", end - from}, {"rows", std::move(rows)}, {"signals", widths.size()}};
}

Json side_json(const Run& run, const std::string& description) {
    std::vector<Cycle> all;
    run.file().for_each_checkpoint([&](const Checkpoint& checkpoint) { all.push_back(checkpoint.cycle); });
    Json side{{"description", description},
              {"from", text_of(run.file().first_cycle())},
              {"to", text_of(run.file().last_cycle())},
              {"checkpoints", all.size()},
              {"flips", Json::array()}};
    for (std::size_t i = 0; i < all.size(); i += all.size() / most_ticks + 1) side["ticks"].push_back(all[i].value);
    for (const Injection& flip : run.file().inputs().injections) {
        if (side["flips"].size() < most_ticks && flip.cycle <= run.file().last_cycle())
            side["flips"].push_back({{"cycle", flip.cycle.value}, {"text", describe(flip, run.layout())}});
    }
    return side;
}

/// What a ring recorded shortly before a cycle, and from then on.
std::pair<std::string, std::string> ring_round(const Run& run, const std::string& ring, std::uint64_t instance,
                                               Cycle cycle) {
    std::vector<Checkpoint> near;
    run.file().for_each_checkpoint([&](const Checkpoint& checkpoint) {
        if (checkpoint.cycle <= cycle) near.clear();
        if (near.size() < 3) near.push_back(checkpoint);
    });
    const ModelOutputs& rings = run.model().outputs();
    std::string before;
    std::string after;
    for (const Checkpoint& checkpoint : near) {
        run.file().for_each_entry(checkpoint, [&](const RingEntry& entry) {
            if (entry.instance != instance || after.size() >= ring_context ||
                run.layout().rings()[rings.ring_of(entry)] != ring)
                return;
            (entry.cycle < cycle ? before : after) += rings.text(entry);
            if (before.size() > 4 * ring_context) before.erase(0, before.size() - ring_context);
        });
    }
    return {before.substr(before.size() - std::min(before.size(), ring_context)), after};
}

/// Each cell is a letter, from "a" for the smallest error to "p" for the largest on a logarithmic scale. A space is for
/// no error, and "!" for one that is not finite.
Json map_json(const ArrayDifference& found) {
    constexpr int shades = 16;
    const ErrorMap& map = found.map;
    double least = INFINITY;
    double most = 0;
    for (const double cell : map.cells) {
        if (cell <= 0 || std::isinf(cell)) continue;
        least = std::min(least, cell);
        most = std::max(most, cell);
    }
    std::string cells;
    for (const double cell : map.cells) {
        const double share = cell <= 0 ? 0 : most == least ? 1 : std::log(cell / least) / std::log(most / least);
        cells += cell < 0 ? ' ' : std::isinf(cell) ? '!' : static_cast<char>('a' + std::lround(share * (shades - 1)));
    }
    return {{"rows", map.rows},
            {"columns", map.columns},
            {"cells", cells},
            {"least", least},
            {"most", most},
            {"axes", {map.row_axis, map.column_axis}},
            {"extents", {found.array.shape[map.row_axis], found.array.shape[map.column_axis]}}};
}

Json arrays_json(std::span<const ArrayDifference> arrays) {
    Json list = Json::array();
    for (const ArrayDifference& found : arrays) {
        Json json{{"name", found.array.name}, {"summary", array_summary(found)}};
        for (const Difference& one : examples_of(found, found.first.size())) {
            const auto text = [&](const Bits& value) { return number_text(one.numeric, value.width(), value.low64()); };
            const Distance distance = distance_between(one.numeric, one.a.width(), one.a.low64(), one.b.low64());
            json["entries"].push_back({one.name, text(one.a), text(one.b), distance_text(one.numeric, distance)});
        }
        if (found.map.rows > 0) json["map"] = map_json(found);
        list.push_back(std::move(json));
    }
    return list;
}

Json growth_json(std::span<const ErrorSample> growth) {
    Json json{{"from", text_of(growth.front().cycle)},
              {"to", text_of(growth.back().cycle)},
              {"series", Json::object()},
              {"arrays", arrays_json(growth.back().arrays)}};
    for (const ErrorSample& sample : growth) {
        for (const ArrayDifference& found : sample.arrays)
            json["series"][found.array.name].push_back(
                {text_of(sample.cycle), found.largest.absolute, array_summary(found)});
    }
    return json;
}

class PageData {
public:
    explicit PageData(const Findings& findings) : findings_(findings), report_(findings.report) {}

    Json all() const {
        Json b{
            {"description", report_.b}, {"from", text_of(report_.compared.from)}, {"to", text_of(report_.compared.to)}};
        if (findings_.b != nullptr) b = side_json(*findings_.b, report_.b);
        Json data{{"text", report_text(report_)},
                  {"clock", report_.clock},
                  {"sides", {side_json(findings_.a, report_.a), b}},
                  {"from", text_of(report_.compared.from)},
                  {"to", text_of(report_.compared.to)},
                  {"observedTo", text_of(report_.observed_to)},
                  {"extent", report_.extent},
                  {"inconclusive", report_.is_inconclusive()},
                  {"scope", scope_text(report_)},
                  {"obstacle", report_.obstacle ? obstacle_text(*report_.obstacle) : ""},
                  {"uninitialised", differences(report_.uninitialised)}};
        if (const std::optional<Tolerance>& tolerance = report_.tolerance) {
            data["tolerance"] = tolerance->text();
            if (tolerance->absolute) data["bound"] = *tolerance->absolute;
        }
        if (report_.divergence) data["divergence"] = divergence(*report_.divergence);
        if (report_.observable) data["observable"] = observable(*report_.observable);
        return data;
    }

private:
    const Model& model_b() const { return (findings_.b != nullptr ? *findings_.b : findings_.a).model(); }

    /// Where something is written on each side, and what that line says.
    Json lines(const SourceLine& source, const SourceLine& source_b) const {
        const auto line = [](const Model& model, const SourceLine& place) {
            return place.empty() ? Json() : Json{{"source", place}, {"code", model.source_text(place)}};
        };
        return {{"a", line(findings_.a.model(), source)}, {"b", line(model_b(), source_b)}};
    }

    Json differences(std::span<const Difference> all) const {
        constexpr std::size_t longest_text = 200;
        Json list = Json::array();
        for (const Difference& one : all.first(std::min(all.size(), most_listed)))
            list.push_back(
                {{"name", one.name},
                 {"a", one.texts ? shortened(one.texts->at(0), longest_text) : one.a.hex()},
                 {"b", one.texts ? shortened(one.texts->at(1), longest_text) : hex_with_unknowns(one.b, one.unknown_b)},
                 {"bits", one.a.width() > 1 && !one.texts ? differing_bits(one) : ""},
                 {"names", {one.name_a, one.name_b}},
                 {"members", differences(one.members)},
                 {"cell", lines(one.cell, {})},
                 {"lines", one.assigned.empty() ? lines(one.source, one.source_b) : lines({}, one.assigned)}});
        return list;
    }

    /// Where only one design has the operation at fault, the other's line of that number, if it reads much the same.
    Json blamed_lines(const Cause& found) const {
        std::array sources{found.source, found.source_b};
        const std::array declared{found.chain[0].source, found.chain[0].source_b};
        const std::array models{&findings_.a.model(), &model_b()};
        const std::size_t lacking = sources[0].empty() ? 0 : 1;
        const SourceLine& known = sources.at(1 - lacking);
        if (sources.at(lacking).empty() && !known.empty() && !declared.at(lacking).empty()) {
            const SourceLine guess{declared.at(lacking).file, known.line};
            const std::string ours = models.at(lacking)->source_text(guess);
            const std::string theirs = models.at(1 - lacking)->source_text(known);
            const auto shared = static_cast<std::size_t>(std::ranges::mismatch(ours, theirs).in1 - ours.begin());
            if (2 * shared > std::min(ours.size(), theirs.size())) sources.at(lacking) = guess;
        }
        return lines(sources[0], sources[1]);
    }

    Json cause(const std::optional<Cause>& found) const {
        if (!found || found->chain.empty()) return {};
        const Cause without_lines{.kind = found->kind, .chain = {found->chain[0]}, .detail = found->detail};
        return {{"summary", cause_text(without_lines)},
                {"edge", found->edge},
                {"time", found->time},
                {"lines", blamed_lines(*found)},
                {"chain", differences(found->chain)}};
    }

    Json divergence(const Divergence& found) const {
        Json json{{"cycle", text_of(found.cycle)},
                  {"exact", report_.guarantee != Guarantee::interval},
                  {"time", found.time},
                  {"timeB", found.time_b},
                  {"count", found.state.count},
                  {"signals", differences(found.state.listed)},
                  {"cause", cause(found.cause)}};
        if (!found.arrays.empty()) json["arrays"] = arrays_json(found.arrays);
        if (!found.growth.empty()) json["growth"] = growth_json(found.growth);
        if (const std::optional<LaunchCause>& launch = found.launch) {
            json["launch"] = {{"name", launch->launch},
                              {"summary", launch_text(*launch)},
                              {"lines", lines({}, launch->source)},
                              {"arrays", arrays_json(launch->arrays)}};
        }
        if (findings_.a.instances() > 1) json["instance"] = std::to_string(found.instance);
        if (report_.guarantee == Guarantee::interval) json["lastEqual"] = text_of(found.interval_from);
        if (found.last_equal) json["lastEqual"] = text_of(*found.last_equal);
        if (found.healing) json["lookedTo"] = text_of(found.healing->looked_to);
        if (found.healing) json["endsEqual"] = found.healing->equal_at_end;
        if (found.healing && found.healing->cycle) json["healed"] = text_of(*found.healing->cycle);
        return json;
    }

    static Json ring_side(const Run* run, const std::string& ring, const std::optional<RingDifference::Entry>& entry,
                          const Observable& observable) {
        Json side{{"before", ""}, {"after", entry ? entry->text : ""}};
        if (entry) side["cycle"] = text_of(entry->cycle);
        if (run != nullptr && std::ranges::count(run->layout().rings(), ring) > 0)
            std::tie(side["before"], side["after"]) =
                ring_round(*run, ring, observable.instance, entry ? entry->cycle : observable.cycle);
        return side;
    }

    Json observable(const Observable& found) const {
        Json json{{"cycle", text_of(found.cycle)},
                  {"time", found.time},
                  {"outputs", differences(found.outputs)},
                  {"rings", Json::array()},
                  {"cause", cause(found.cause)}};
        for (const RingDifference& one : found.rings)
            json["rings"].push_back({{"name", one.ring},
                                     {"a", ring_side(&findings_.a, one.ring, one.a, found)},
                                     {"b", ring_side(findings_.b, one.ring, one.b, found)}});
        return json;
    }

    const Findings& findings_;
    const BisectReport& report_;
};

/// JSON that no text in it can end, or turn into markup.
std::string script_data(const Json& data) {
    std::string safe;
    for (const char letter : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
        if (letter == '<' || letter == '>' || letter == '&')
            safe += std::format("\\u{:04x}", static_cast<int>(letter));
        else
            safe += letter;
    }
    return safe;
}

} // namespace

std::string report_page(const Findings& findings, std::span<const WavePanel> panels,
                        std::span<const Companion> companions) {
    Json data = PageData(findings).all();
    data["panels"] = data["files"] = Json::array();
    for (const WavePanel& panel : panels) data["panels"].push_back(panel_json(panel));
    std::string stamps;
    for (const Companion& file : companions) {
        data["files"].push_back({{"name", file.name}, {"purpose", file.purpose}, {"command", file.command}});
        stamps += (stamps.empty() ? "" : " ") + file.stamp;
    }

    // From the end, so that nothing that has been filled in is searched.
    std::string page(report_source("page.html"));
    const std::string json = script_data(data);
    const std::string script = std::string(report_source("arrays.js")).append(report_source("page.js"));
    const std::pair<std::string_view, std::string_view> parts[] = {
        {"@SCRIPT@", script}, {"@DATA@", json}, {"@STYLE@", report_source("page.css")}, {"@STAMPS@", stamps}};
    for (const auto& [marker, text] : parts) page.replace(page.find(marker), marker.size(), text);
    return page;
}

} // namespace replay
