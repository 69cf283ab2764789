#include "models/self_test/self_test.hpp"

#include "models/rtl/design_backends.hpp"
#include "models/rtl/design_model.hpp"
#include "models/self_test/designs.hpp"
#include "models/self_test/random_netlist.hpp"
#include "runtime/backends.hpp"
#include "runtime/batches.hpp"
#include "state/image/snapshot.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

#include <algorithm>

namespace replay {
namespace {

struct Case {
    std::string name;
    Netlist (*design)();
    EngineOptions options;
    bool splits = false;
};

Netlist clocked_design() {
    return random_netlist(2, {.operations = 24, .derived_clocks = true, .several_clocks = true});
}
Netlist plain_design() { return random_netlist(5, {.reset = true}); }

/// No number of lanes fills its last warp, wavefront or block. Small rings and tables fill up many times.
std::vector<Case> cases_for(const std::string& backend) {
    std::vector<Case> cases{
        {"arithmetic", arithmetic_design, {.lanes = 70}},
        {"memories and snapshots", memory_design, {.lanes = 70}},
        {"rings and input rings", traffic_design, {.lanes = 70, .ring_words = 64}},
        {"trace tables", traffic_design, {.lanes = 200, .keep_tables = true, .table_records = 100}},
        {"clocks and latches", clocked_design, {.lanes = 1}},
        {"split programs", plain_design, {.lanes = 300, .keep_tables = true}, true},
        {"one lane of many operations", arithmetic_design, {.lanes = 1}},
        {"many lanes", traffic_design, {.lanes = 5000, .keep_tables = true}},
    };
    if (traits_of(backend).is_gpu && open_gpu(backend)->limits().processors != 0) {
        const EngineOptions spread{.schedule = Schedule::intra, .lanes = 3, .keep_tables = true};
        cases.insert(cases.end(),
                     {{"intra schedule", plain_design, spread}, {"intra schedule on a mesh", mesh_design, spread}});
    }
    return cases;
}

class Difference : public Error {
    using Error::Error;
};

std::string name_of_word(const Layout& layout, std::size_t word) {
    std::string name = word < Identity().size() ? "the cycle or status" : "the history";
    for (const Element& element : layout.elements()) {
        if (element.offset <= word) name = element.name;
    }
    return name;
}

void compare(const Images& ours, const Images& reference) {
    for (std::size_t lane = 0; lane < reference.size(); ++lane) {
        // Named state says more than the history that follows from it.
        const std::size_t words = reference.layout().words();
        for (std::size_t i = 0; i < words; ++i) {
            const std::size_t word = (reference.layout().state_offset() + i) % words;
            if (ours[lane][word] == reference[lane][word]) continue;
            throw Difference("in lane {} at cycle {}, a word of {} is {:#x}, and the interpreter has {:#x}", lane,
                             cycle_of(reference[lane]).value, name_of_word(reference.layout(), word), ours[lane][word],
                             reference[lane][word]);
        }
    }
}

void compare(const RingEntries& ours, const RingEntries& reference) {
    if (ours.size() != reference.size())
        throw Difference("the rings have {} entries, and the interpreter's have {}", ours.size(), reference.size());
    if (ours != reference) throw Difference("the rings' entries are not the interpreter's");
}

/// `keys` are those of the snapshot before, and become those of this one.
void compare_snapshot(Engine& engine, const Images& reference, std::vector<PageKey>& keys) {
    const std::size_t pages = page_count(reference.layout());
    const std::vector<PageKey> before = keys;
    hash_pages(reference, keys);
    std::size_t slot = 0;
    const auto check = [&](const PageRun& run) {
        std::span<const Word> rest = run.words;
        for (std::size_t i = 0; i < run.keys.size(); ++i, ++slot) {
            bool right = slot < keys.size() && run.keys[i] == keys[slot];
            if (right && !run.marks.empty() && run.marks[i] == PageRun::left_out) {
                right = slot % pages != 0 && (keys[slot] == before[slot] || equal_neighbour(keys, slot, pages));
            } else if (right) {
                const std::span<const Word> page = page_of(reference.layout(), reference[slot / pages], slot % pages);
                right = page.size() <= rest.size() && std::ranges::equal(page, rest.first(page.size()));
                if (right) rest = rest.subspan(page.size());
            }
            if (!right) throw Difference("a snapshot has page {} of lane {} wrong", slot % pages, slot / pages);
        }
    };
    engine.snapshot([&](std::unique_ptr<Snapshot> part) { part->read(check); });
    if (slot != keys.size()) throw Difference("a snapshot has {} pages of {}", slot, keys.size());
}

/// Twice, each lane goes on to a stop of its own.
void run_case(const Case& test, const std::string& backend) {
    const auto design = std::make_shared<const PlacedDesign>(test.design());
    EngineOptions options = test.options;
    if (options.schedule == Schedule::fastest) options.schedule = Schedule::batch;
    options.backend = backend;
    const std::unique_ptr<Engine> engine = DesignBackends(design, test.splits).make_engine(options);
    if (options.schedule == Schedule::intra && engine->info().schedule != "intra")
        throw Error("the engine took the schedule '{}'", engine->info().schedule);
    options.backend = "interp";
    options.schedule = Schedule::fastest;
    const std::unique_ptr<Engine> reference = DesignBackends(design).make_engine(options);

    const Images start = make_design_model(design->netlist)->images().initial(1, Init::random, 0, options.lanes);
    engine->load(start);
    reference->load(start);
    std::vector<Cycle> stops(options.lanes);
    std::vector<Log<LiveEntry>> live(design->netlist.input_rings.size());
    std::vector<PageKey> keys(options.lanes * page_count(start.layout()));
    for (const std::uint64_t turn : {0, 1}) {
        for (std::size_t lane = 0; lane < stops.size(); ++lane) stops[lane] = stops[lane] + (lane * 7 + 19 - turn) % 23;
        for (std::uint32_t ring = 0; ring < live.size(); ++ring) {
            const Bits payload(design->netlist.input_rings[ring].width, 0xab'0000'0001 + turn);
            live[ring].push_back({ring, {{6 + 17 * turn}, payload}});
        }
        const auto advance = [&](Engine& side) {
            side.feed(live);
            side.set_stops(stops);
            RingEntries entries;
            // A wrong engine may never reach its stops. A right one does at least a cycle a batch.
            Batches batches(side, 9);
            for (int batch = 0; batch < 100; ++batch) {
                const Batches::Step step = batches.step();
                for (std::size_t i = 0; i < step.entries.size(); ++i) entries.append(step.entries[i]);
                if (step.done()) break;
            }
            return entries;
        };
        const RingEntries entries = advance(*engine);
        const RingEntries expected_entries = advance(*reference);
        const Images expected = reference->capture();
        compare(engine->capture(), expected);
        compare(entries, expected_entries);
        if (engine->take_tables() != reference->take_tables())
            throw Difference("the trace tables are not the interpreter's");
        compare_snapshot(*engine, expected, keys);
    }
}

} // namespace

std::vector<SelfTestCheck> self_test(const std::string& backend) {
    require_backend(backend);
    const std::vector<Case> cases = cases_for(backend);
    std::vector<SelfTestCheck> checks(cases.size());
    parallel_for(cases.size(), usable_cores(), [&](std::size_t i, unsigned) {
        checks[i].name = cases[i].name;
        try {
            run_case(cases[i], backend);
        } catch (const Difference& difference) {
            checks[i] = {cases[i].name, SelfTestCheck::Result::differs, difference.what()};
        } catch (const Error& error) {
            checks[i] = {cases[i].name, SelfTestCheck::Result::failed, error.what()};
        }
    });
    return checks;
}

} // namespace replay
