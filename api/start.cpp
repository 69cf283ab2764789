#include "api/start.hpp"

#include "design/netlist/reserved_names.hpp"
#include "frontend/stimulus/test_table.hpp"
#include "models/rtl/design_model.hpp"
#include "replay/run/written_files.hpp"
#include "support/error.hpp"

#include <algorithm>

namespace replay {
namespace {

void replace_loads(std::vector<Invocation::Use>& loads, const std::vector<Invocation::Use>& others) {
    std::erase_if(loads, [&](const Invocation::Use& load) {
        return std::ranges::count(others, load.target, &Invocation::Use::target) != 0;
    });
    loads.insert(loads.end(), others.begin(), others.end());
}

void inherit(Invocation& invocation, Invocation earlier) {
    for (const std::string& plusarg : invocation.plusargs)
        if (std::ranges::count(earlier.plusargs, plusarg) == 0) earlier.plusargs.push_back(plusarg);
    invocation.plusargs = std::move(earlier.plusargs);
    invocation.files.merge(earlier.files);
    if (!invocation.tests.empty()) earlier.tests.clear();
    earlier.drop_unused();

    // A run file may be a stranger's, so even trusted sources take its names only from the current folder.
    const auto first = static_cast<std::uint32_t>(invocation.given.size());
    for (Invocation::Given& file : earlier.given) {
        std::error_code missing;
        const bool is_there = is_in_current_folder(file.name) && std::filesystem::is_regular_file(file.name, missing);
        invocation.give(is_there ? read_given_file(file.name, {}) : std::move(file));
    }
    const auto renumber = [&](std::vector<Invocation::Use>& uses) {
        for (Invocation::Use& use : uses) use.given += first;
    };
    renumber(earlier.loads);
    replace_loads(invocation.loads, earlier.loads);
    for (Invocation::Test& test : earlier.tests) {
        renumber(test.loads);
        renumber(test.files);
        invocation.tests.push_back(std::move(test));
    }
}

/// A run's plusargs and files may name any path, and it may be a stranger's. So sources that take them over reach only
/// what they name themselves.
void confine(FileAccess& access, const Invocation& own) {
    using Read = Invocation::Read;
    const std::string wildcards{Read::decimal, Read::hexadecimal, Read::plusarg};
    access.trust(false);
    for (const std::string& plusarg : own.plusargs) access.allow_plusarg(plusarg);
    for (const Invocation::Test& test : own.tests)
        for (const std::string& plusarg : test.plusargs) access.allow_plusarg(plusarg);
    for (const auto& [pattern, source] : own.reads) {
        const std::size_t wildcard = pattern.find_first_of(wildcards);
        const std::filesystem::path start = pattern.substr(0, wildcard);
        for (const std::filesystem::path& folder : access.folders_for(source))
            access.allow(folder / (wildcard == pattern.npos ? start : start.parent_path()), false);
    }
}

void require_row_for_each(const Netlist& netlist) {
    for (const Memory& column : netlist.memories) {
        const std::size_t tests = netlist.invocation.tests.size();
        if (column.name.starts_with(column_prefix) && tests != 0 && tests != column.depth)
            throw Error("there are {} tests, but the design's own table of inputs has {} rows", tests, column.depth);
    }
}

} // namespace

Start start_like(const Run& run) {
    if (run.model().inputs().invocation == nullptr) return {};
    const auto invocation = std::make_shared<Invocation>(*run.model().inputs().invocation);
    invocation->files.merge(logged_files(run));
    Start start{.earlier = invocation};
    if (!invocation->files.empty()) start.written = written_names(run, run.first_instance(), run.instances());
    if (const auto& boundary = netlist_of(run.model())->boundary) start.host = boundary->setup;
    return start;
}

std::shared_ptr<const Model> start_model(Netlist netlist, FileAccess access, const Start& start, const Warn& warn,
                                         const OnRead& on_read) {
    Invocation& invocation = netlist.invocation;
    const Design::Arguments& given = start.given;
    const OnRead spare = [&](const std::filesystem::path& file) {
        if (on_read) on_read(file);
        access.add_source(file);
    };
    if (const Invocation* earlier = start.earlier.get()) {
        // The macros and parameters of a host's build may spell the names that sources seem to give themselves.
        if (start.host.is_from_build())
            access.trust(false);
        else if (access.is_trusted() &&
                 !(earlier->plusargs.empty() && earlier->tests.empty() && earlier->files.empty()))
            confine(access, invocation);
        inherit(invocation, *earlier);
    }
    for (const std::filesystem::path& path : given.allowed) access.allow(path);
    if (!given.plusargs.empty()) invocation.plusargs.clear();
    for (const std::string& word : given.plusargs)
        access.allow_plusarg(invocation.plusargs.emplace_back(word.substr(word.starts_with('+') ? 1 : 0)));
    if (!given.plusargs.empty() && !netlist.processes) warn("the design reads no plusargs, so they have no effect");

    std::vector<Invocation::Use> loads;
    for (const auto& [memory, file] : given.loads) {
        loads.push_back({memory, invocation.give(read_given_file(file, spare))});
        access.allow(file);
    }
    replace_loads(invocation.loads, loads);
    if (!given.table.empty()) {
        read_test_table(given.table, invocation, spare);
        access.search_first(absolute(given.table).parent_path());
        search_beside(given.table, netlist);
        for (const Invocation::Test& test : invocation.tests)
            for (const std::string& plusarg : test.plusargs) access.allow_plusarg(plusarg);
    }
    require_row_for_each(netlist);
    invocation.drop_unused();
    FileContents fixed;
    for (const std::string& name : start.written)
        if (const auto file = start.earlier->files.find(name); file != start.earlier->files.end()) fixed.insert(*file);
    return start_design_model(std::move(netlist), std::move(access), std::move(fixed), warn);
}

} // namespace replay
