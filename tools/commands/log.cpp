#include "replay/rerun/run_tables.hpp"
#include "support/error.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/ring_warnings.hpp"
#include "tools/reports/json_reports.hpp"

namespace replay {
namespace {

void print_cover(const Run& run, std::optional<std::uint64_t> instance, bool json) {
    const std::vector<Counter> counters = run.model().cover_points();
    const std::vector<std::uint64_t> counts = cover_counts(run, instance, console());
    if (!json) console().print("name,source,count\n");
    for (std::size_t point = 0; point < counters.size(); ++point) {
        const Counter& counter = counters[point];
        console().print(
            json ? cover_json(counter, counts[point])
                 : std::format("{},{},{}\n", csv_field(counter.name), csv_field(counter.source), counts[point]));
    }
}

std::vector<std::string> column_values(const TableHeading& heading, std::span<const Word> key) {
    std::vector<std::string> values;
    std::uint64_t offset = heading.key_bits();
    for (const TableColumn& column : heading.columns) {
        offset -= column.width;
        const Bits value(column.width, key, offset);
        values.push_back(value.low64() < column.labels.size() ? column.labels[value.low64()] : value.hex());
    }
    return values;
}

void print_table(const Run& run, std::uint32_t number, std::optional<std::uint64_t> instance, bool json) {
    const TableHeading& heading = run.model().tables()[number];
    const Table table = read_table(run, number, instance, console());
    if (!json) {
        for (const TableColumn& column : heading.columns) console().print(csv_field(column.name) + ",");
        console().print("count\n");
    }
    for (std::size_t row = 0; row < table.size(); ++row) {
        const std::vector<std::string> values = column_values(heading, table.key(row));
        std::string line;
        for (const std::string& value : values) line += csv_field(value) + ",";
        console().print(json ? table_row_json(heading, values, table.count(row))
                             : line + std::to_string(table.count(row)) + "\n");
    }
}

/// For each ring, whether to print it.
std::vector<bool> rings_named(const Run& run, const std::string& name) {
    const std::vector<std::string>& rings = run.layout().rings();
    std::vector<bool> wanted;
    std::string others;
    for (std::uint32_t ring = 0; ring < rings.size(); ++ring) {
        wanted.push_back(name.empty() ? run.model().ring_text().printed(ring) : rings[ring] == name);
        if (!wanted.back()) others += (others.empty() ? "" : ", ") + rings[ring];
    }
    for (const std::string& table : table_names(run.model())) others += (others.empty() ? "" : ", ") + table;
    if (!name.empty() && std::ranges::count(rings, name) == 0)
        throw Error("{} has no ring or table named '{}'; it has: {}", run.name(), name,
                    others.empty() ? "none" : others);
    if (name.empty() && !others.empty()) console().note("these logs are printed only if named: " + others);
    return wanted;
}

void print_entries(const Run& run, const std::string& name, std::optional<std::uint64_t> instance, bool json) {
    const RingText& text = run.model().ring_text();
    const std::vector<bool> wanted = rings_named(run, name);
    for (std::uint32_t ring = 0; ring < wanted.size(); ++ring) {
        if (wanted[ring] && !json && !name.empty()) console().print(text.heading(ring));
    }
    if (!instance && !json && run.instances() > 1)
        console().note(std::format("this log interleaves {} instances; --instance picks one", run.instances()));
    RingWarnings warnings(text, run.instances());
    for (const Checkpoint& checkpoint : run.file().checkpoints()) {
        run.file().for_each_entry(checkpoint, [&](const RingEntry& entry) {
            if (instance.value_or(entry.instance) != entry.instance || !wanted[text.ring_of(entry)]) return;
            console().print(json ? text.json(entry) + "\n" : text.text(entry));
            if (!json) warnings.check(entry);
        });
    }
    warnings.finish();
}

Exit log(const Arguments& arguments) {
    const Run run(arguments.text("RUN"));
    warn_of_torn_tail(run.file());
    const std::optional<std::uint64_t> instance = arguments.number("--instance");
    if (instance) run.require_instance(*instance);
    const std::string name = arguments.text("RING");
    const std::optional<std::uint32_t> table = find_table(run.model(), name);
    if (name == cover_table && std::ranges::count(run.layout().rings(), name) == 0)
        print_cover(run, instance, arguments.has("--json"));
    else if (table && name != cover_table)
        print_table(run, *table, instance, arguments.has("--json"));
    else
        print_entries(run, name, instance, arguments.has("--json"));
    return Exit::success;
}

} // namespace

Command log_command() {
    return {.name = "log",
            .summary = "Print what left a run: the design's text, a UART's bytes, a bus's CSV, or a table of counts",
            .examples = "  replay log run.ckpt\n"
                        "  replay log run.ckpt apb --json\n"
                        "  replay log run.ckpt cover",
            .options = {run_file_option(),
                        {.name = "RING",
                         .value = "NAME",
                         .help = "A ring, a trace or `cover`; by default what the run printed"},
                        {.name = "--instance", .value = "I", .help = "One instance; by default all"},
                        {.name = "--json", .help = "Print one JSON object a line"}},
            .run = log};
}

} // namespace replay
