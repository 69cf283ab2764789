#include "replay/rerun/run_tables.hpp"

#include "replay/rerun/lanes.hpp"
#include "support/error.hpp"

#include <algorithm>

namespace replay {
namespace {

Tables count_again(const Run& run, std::uint64_t instance, Observer& observer) {
    const RunReader& file = run.file();
    const std::uint64_t cycles = cycle_of(run.images(file.last_checkpoint(), instance, 1)[0]).value;
    const Cycle end = std::max(Cycle{cycles}, file.first_cycle());
    const std::uint64_t distance = end - file.first_cycle();
    Lanes lanes(
        run, {.backend = resolve_backend(run.model(), std::string(automatic_backend), {.cycles = distance}, observer),
              .keep_entries = false,
              .keep_tables = true});
    double done = 0;
    lanes.advance(run.images(file.first_checkpoint(), instance, 1), {.from = file.first_cycle(), .to = end},
                  [&](std::uint64_t more, const RingEntries&) {
                      if (observer.wants_stop()) throw Error("interrupted");
                      done += static_cast<double>(more);
                      observer.progress("counting", done, static_cast<double>(distance));
                  });
    return lanes.engine().take_tables();
}

} // namespace

std::vector<std::string> table_names(const Model& model) {
    std::vector<std::string> names;
    for (const TableHeading& table : model.outputs().tables()) names.push_back(table.name);
    std::ranges::sort(names);
    return names;
}

std::optional<std::uint32_t> find_table(const Model& model, std::string_view name) {
    const std::span<const TableHeading> tables = model.outputs().tables();
    const auto found = std::ranges::find(tables, name, &TableHeading::name);
    return found == tables.end() ? std::nullopt : std::optional(static_cast<std::uint32_t>(found - tables.begin()));
}

Table read_table(const Run& run, std::uint32_t number, std::optional<std::uint64_t> instance, Observer& observer) {
    const std::uint32_t key_words = run.model().outputs().tables()[number].key_words();
    TableSum sum;
    const auto add = [&](Tables tables) {
        const auto found = tables.find(number);
        if (found == tables.end()) return;
        if (found->second.key_words() != key_words) run.file().report_damage("its tables do not fit its design");
        sum.add(number, std::move(found->second));
    };
    if (instance && run.instances() > 1)
        add(count_again(run, *instance, observer));
    else
        run.file().for_each_checkpoint([&](const Checkpoint& checkpoint) { add(run.file().tables(checkpoint)); });
    Tables total = sum.take();
    return total.empty() ? Table(key_words) : std::move(total.at(number));
}

std::vector<std::uint64_t> cover_counts(const Run& run, std::optional<std::uint64_t> instance, Observer& observer) {
    const std::vector<Counter> points = run.model().outputs().cover_points();
    std::vector<std::uint64_t> counts(points.size());
    if (const std::optional<std::uint32_t> number = find_table(run.model(), cover_table)) {
        const Table table = read_table(run, *number, instance, observer);
        for (std::size_t row = 0; row < table.size(); ++row) {
            if (table.key(row)[0] >= counts.size())
                run.file().report_damage("it counts a cover point that its design lacks");
            counts[table.key(row)[0]] = table.count(row);
        }
    }
    return counts;
}

} // namespace replay
