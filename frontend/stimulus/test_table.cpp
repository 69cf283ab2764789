#include "frontend/stimulus/test_table.hpp"

#include "support/error.hpp"
#include "support/text/csv.hpp"
#include "support/text/input_file.hpp"
#include "support/text/stored_paths.hpp"

#include <algorithm>
#include <array>
#include <sstream>
#include <strings.h>

namespace replay {

Invocation::Given read_given_file(const std::filesystem::path& file, const OnRead& on_read) {
    if (on_read) on_read(file);
    return {stored_path(file.lexically_normal()), read_input_bytes(file, {"a file to load", std::uint64_t{1} << 30})};
}

void search_beside(const std::filesystem::path& file, Netlist& netlist) {
    std::vector<std::string>& folders = netlist.invocation.folders;
    const std::string folder = std::filesystem::path(stored_path(file)).parent_path();
    if (netlist.processes && !folder.empty() && std::ranges::count(folders, folder) == 0) folders.push_back(folder);
}

TestColumns::TestColumns(const std::filesystem::path& table, Invocation& invocation, OnRead on_read)
    : folder_(table.parent_path()), invocation_(invocation), on_read_(std::move(on_read)) {
    invocation_.tests.clear();
}

bool TestColumns::claim(const std::string& heading, std::size_t position, const SourceLine& place) {
    for (const char* remark : {"note", "notes", "comment", "comments", "remark", "remarks", "description"})
        if (strcasecmp(heading.c_str(), remark) == 0) return true;
    struct Start {
        std::string_view text;
        Kind kind;
    };
    constexpr std::array<Start, 5> starts{{{"name", Kind::name},
                                           {"plusargs", Kind::plusargs},
                                           {"+", Kind::value},
                                           {"load:", Kind::load},
                                           {"file:", Kind::file}}};
    for (const auto& [start, kind] : starts) {
        if (strncasecmp(heading.c_str(), start.data(), start.size()) != 0) continue;
        std::string target = heading.substr(start.size());
        target.erase(0, target.find_first_not_of(' '));
        if (target.empty() != (kind <= Kind::plusargs)) return false;
        if (kind == Kind::value && target.ends_with('=')) target.pop_back();
        if (kind == Kind::file) target = plain_file_name(target);
        const auto is_same = [&](const Column& other) { return other.kind == kind && other.target == target; };
        if (kind != Kind::load && kind != Kind::plusargs && std::ranges::any_of(columns_, is_same))
            throw Error("{}: the table has the column '{}' twice", place, heading);
        columns_.push_back({kind, std::move(target), position});
        return true;
    }
    return false;
}

std::uint32_t TestColumns::given(const std::string& cell, const SourceLine& place) {
    try {
        if (!given_.contains(cell)) given_.emplace(cell, invocation_.give(read_given_file(folder_ / cell, on_read_)));
    } catch (const Error& error) {
        throw Error("{}: {}", place, error.what());
    }
    return given_[cell];
}

void TestColumns::add_row(const std::vector<std::string>& cells, const SourceLine& place) {
    if (empty()) return;
    Invocation::Test test;
    for (const auto& [kind, target, position] : columns_) {
        if (position >= cells.size() || cells[position].empty()) continue;
        const std::string& cell = cells[position];
        if (kind == Kind::name) test.name = cell;
        if (kind == Kind::value) test.plusargs.push_back(target + '=' + cell);
        if (kind == Kind::load) test.loads.push_back({target, given(cell, place)});
        if (kind == Kind::file) test.files.push_back({target, given(cell, place)});
        if (kind != Kind::plusargs) continue;
        std::istringstream words(cell);
        for (std::string word; words >> word;) test.plusargs.push_back(word.substr(word.starts_with('+') ? 1 : 0));
    }
    invocation_.tests.push_back(std::move(test));
    const std::string name = test_name(&invocation_, invocation_.tests.size() - 1);
    if (const auto [other, is_new] = names_.emplace(as_file_name(name), place.line); !is_new)
        throw Error("{}: the test '{:.200}' would share its log with that of line {}; give it another name", place,
                    name, other->second);
}

void read_test_table(const std::filesystem::path& table, Invocation& invocation, const OnRead& on_read) {
    if (on_read) on_read(table);
    const std::string text = read_input_text(table, {"a CSV table"});
    CsvRows rows(text, table.string());
    std::vector<std::string> cells;
    if (!rows.next(cells)) throw Error("{} is empty", table.string());
    TestColumns columns(table, invocation, on_read);
    const std::size_t count = cells.size();
    for (std::size_t i = 0; i < count; ++i) {
        if (!columns.claim(cells[i], i, rows.place()))
            throw Error(
                "{}: the column '{:.200}' is not name, plusargs, +KEY, load:MEMORY or file:NAME; a column for an "
                "input needs HDL files, or [sweep] in a sim.toml",
                rows.place(), cells[i]);
    }
    while (rows.next(cells)) {
        if (cells.size() > count)
            throw Error("{}: this row has {} values, and the first row names {}", rows.place(), cells.size(), count);
        columns.add_row(cells, rows.place());
    }
    if (invocation.tests.empty()) throw Error("{} has no row below its header", table.string());
}

} // namespace replay
