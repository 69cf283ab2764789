// A sweep's table is a CSV file with a column for each input and a row for each instance. Each column becomes a
// read-only memory, which all lanes share, read at the instance's number.
#include "design/netlist/reserved_names.hpp"
#include "frontend/stimulus/inputs.hpp"
#include "support/text/csv.hpp"
#include "support/text/literals.hpp"
#include "support/text/numbers.hpp"

#include "frontend/stimulus/test_table.hpp"
#include <algorithm>
#include <strings.h>

namespace replay {
namespace {

bool same_letters(const std::string& a, const std::string& b) { return strcasecmp(a.c_str(), b.c_str()) == 0; }

/// Programs print a number as 1.23457E+11 when they drop digits, and a double has only 15. People type 2.3e6.
bool may_be_rounded(std::string_view text) {
    constexpr std::size_t exact_digits = 15;
    const std::size_t plus = text.find('+', 1);
    const std::size_t point = text.find('.');
    if (plus == text.npos) return point != text.npos && point > exact_digits;
    const std::size_t decimals = point < plus ? plus - point - 2 : 0;
    const std::uint64_t exponent = parse_count(text.substr(plus + 1)).value_or(0);
    return exponent > decimals || std::min(point, plus - 1) + exponent > exact_digits;
}

std::optional<Number> parse_cell(const std::string& cell) {
    if (same_letters(cell, "true")) return parse_number("1");
    if (same_letters(cell, "false")) return parse_number("0");
    return may_be_rounded(cell) ? std::nullopt : parse_number(cell);
}

struct Column {
    std::size_t position = 0;
    Setting heading;
    Pins pins;
    Memory values;

    void append(const std::string& cell, const CsvRows& rows) {
        const auto problem = [&](std::string_view what) {
            return Error("{}: the value '{:.200}' in the column '{}' {}", rows.place(), cell, heading.key, what);
        };
        if (cell.empty()) throw Error("{}: the column '{}' has no value", rows.place(), heading.key);
        const std::optional<Number> number = parse_cell(cell);
        if (!number) throw problem("is not a whole number with all its digits, such as 1200, -3, 0xff or 8'hff");
        const std::optional<Bits> bits = number->in_width(pins.width);
        if (!bits) throw problem(std::format("does not fit in {} bit{}", pins.width, pins.width == 1 ? "" : "s"));
        const std::uint64_t stride = entry_stride(pins.width);
        const std::uint64_t start = values.depth++ * stride;
        values.initial.resize(words_for(start + stride));
        values.defined.resize(values.initial.size());
        copy_bits(values.initial, start, bits->words(), 0, pins.width);
        for (std::size_t word = 0; word < bits->words().size(); ++word)
            values.defined[start / word_bits + word] |= low_mask(pins.width - word * word_bits) << start % word_bits;
    }
};

/// The heading itself, unless it names no signal, and just one input port but for the case of its letters.
std::string in_case_of_port(const std::string& heading, const Harness& harness) {
    const std::string stem = heading.substr(0, heading.find('['));
    if (harness.has_signal(heading) || harness.has_signal(stem)) return heading;
    std::vector<std::string> matches;
    for (const Port& port : harness.ports()) {
        if (port.direction != Direction::output && same_letters(port.name, stem)) matches.push_back(port.name);
    }
    return matches.size() == 1 ? matches[0] + heading.substr(stem.size()) : heading;
}

std::vector<Column> columns_of(const std::vector<std::string>& headings, const SourceLine& place,
                               std::span<const Setting> ignored, const Harness& harness, TestColumns& tests) {
    std::vector<Column> columns;
    for (std::size_t position = 0; position < headings.size(); ++position) {
        const std::string& text = headings[position];
        if (std::ranges::any_of(ignored, [&](const Setting& name) { return same_letters(name.text(), text); }))
            continue;
        const Setting heading{Setting::Kind::text, text, place, {}, in_case_of_port(text, harness)};
        if (text.empty()) heading.fail(R"(column {} has no name; name it, or put "" in 'ignore')", position + 1);
        const auto is_it = [&](const Port& port) {
            return port.direction != Direction::output && port.name == heading.literal;
        };
        if (!parse_cell(text) && std::ranges::none_of(harness.ports(), is_it) && tests.claim(text, position, place))
            continue;
        if (parse_cell(text)) heading.fail("the first row must name the inputs, and '{}' is a number", text);
        try {
            const Pins pins = harness.pins(heading);
            columns.push_back({position, heading, pins, {std::string(column_prefix) + heading.literal, pins.width}});
        } catch (const Error& error) {
            throw Error("{}\n  the first row must name inputs, or columns that 'ignore' in [sweep] lists; a test's "
                        "columns are name, plusargs, +KEY, load:MEMORY and file:NAME",
                        error.what());
        }
    }
    if (columns.empty() && tests.empty()) throw Error("{}: the table has no column for an input", place);
    return columns;
}

} // namespace

void add_sweep_table(const Setting& table, Harness& harness) {
    table.allow({"table", "ignore"});
    const Setting& file = table.at("table");
    const std::string text = file.file_text({"a CSV table"});
    CsvRows rows(text, file.path().string());
    std::vector<std::string> cells;
    if (!rows.next(cells)) file.fail("{} is empty", file.path().string());
    const std::size_t count = cells.size();
    TestColumns tests(file.path(), harness.netlist().invocation, file.on_read);
    std::vector<Column> columns = columns_of(cells, rows.place(), table.items("ignore"), harness, tests);

    bool has_rows = false;
    for (; rows.next(cells); has_rows = true) {
        if (cells.size() > count)
            throw Error("{}: this row has {} values, and the first row names {}", rows.place(), cells.size(), count);
        cells.resize(count);
        for (Column& column : columns) column.append(cells[column.position], rows);
        tests.add_row(cells, rows.place());
    }
    if (!has_rows) file.fail("{} has no row below its header", file.path().string());

    search_beside(file.path(), harness.netlist());
    if (columns.empty()) return;

    Builder& builder = harness.builder();
    std::vector<Memory>& memories = harness.netlist().memories;
    const NetId instance = builder.instance(64);
    for (Column& column : columns) {
        const auto memory = static_cast<std::uint32_t>(memories.size());
        memories.push_back(std::move(column.values));
        column.heading.place = {std::format("{} (column {})", column.heading.place, column.position + 1)};
        harness.hold(column.pins, builder.read(memory, instance), column.heading);
    }
}

} // namespace replay
