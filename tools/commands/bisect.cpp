#include "design/design_file.hpp"
#include "support/files.hpp"
#include "support/setup_error.hpp"
#include "tools/bisect_json.hpp"
#include "tools/bisect_text.hpp"
#include "tools/common.hpp"
#include "tools/console.hpp"
#include "tools/source.hpp"

#include <algorithm>
#include <strings.h>

namespace replay {
namespace {

namespace fs = std::filesystem;

/// A revision that `git bisect run` is to skip.
class Untestable : public Error {
public:
    using Error::Error;
};

BisectOptions options_of(const Arguments& arguments) {
    if (arguments.has("--ring-content") && arguments.has("--exhaustive"))
        throw Error("--ring-content compares no state, so it cannot be --exhaustive");
    return {.backend = backend_of(arguments),
            .exhaustive = arguments.has("--exhaustive"),
            .filter = {.only = arguments.all("--only"), .ignore = arguments.all("--ignore")},
            .ring_content = arguments.has("--ring-content")};
}

bool has_hdl_flags(const Arguments& arguments) {
    return std::ranges::any_of(with_source_options({}), [&](const Option& option) {
        return option.name.starts_with('-') && arguments.has(option.name);
    });
}

/// By name too, since a revision may lack the file.
bool is_source(const Arguments& arguments) {
    const fs::path other = arguments.text("OTHER");
    const auto is_extension = [&](const char* one) { return strcasecmp(other.extension().c_str(), one) == 0; };
    return has_hdl_flags(arguments) || arguments.all("OTHER").size() > 1 || is_design_file(start_of_file(other)) ||
           std::ranges::any_of(std::array{".toml", ".design", ".v", ".sv"}, is_extension);
}

std::shared_ptr<const Model> compile_other(Arguments arguments) {
    for (const std::string& other : arguments.all("OTHER")) {
        if (is_run_file(start_of_file(other)))
            throw Error("{} is a run file, which is compared by itself and takes no flags for sources", other);
    }
    arguments.set("SOURCE", arguments.all("OTHER"));
    try {
        return load_source(arguments);
    } catch (const SetupError&) {
        throw;
    } catch (const Error& error) {
        throw Untestable("{}", error.what());
    }
}

/// A report, with what it was made from.
struct Outcome {
    BisectReport report;
    std::unique_ptr<TemporaryFolder> folder;
    std::unique_ptr<Run> other; ///< Side b, if that is a run of its own.
};

Outcome compare(const Run& run, const Arguments& arguments, const BisectOptions& options) {
    Outcome outcome;
    const std::string other = arguments.text("OTHER", arguments.text("-f"));
    if (is_source(arguments)) {
        const std::shared_ptr<const Model> model = compile_other(arguments);
        outcome.folder = std::make_unique<TemporaryFolder>();
        outcome.report =
            bisect(run, {model, outcome.folder->path() / "b.ckpt", other}, options, console(), outcome.other);
    } else if (other.empty()) {
        outcome.report = bisect(run, options, console());
    } else if (is_trail(start_of_file(other))) {
        outcome.report = bisect(run, read_trail(other), options, console());
    } else {
        outcome.other = std::make_unique<Run>(other);
        warn_of_torn_tail(outcome.other->file());
        outcome.report = bisect(run, *outcome.other, options, console());
    }
    return outcome;
}

Exit bisect_runs(const Arguments& arguments) {
    const BisectOptions options = options_of(arguments);
    const Run run(arguments.text("RUN"));
    warn_of_torn_tail(run.file());
    if (const std::optional<std::uint64_t> from = arguments.number("--trail")) {
        if (arguments.has("OTHER") || has_hdl_flags(arguments)) throw Error("--trail takes one run and no other file");
        console().print(trail_json(make_trail(run, {*from}, options, console())));
        return Exit::success;
    }
    try {
        const Outcome outcome = compare(run, arguments, options);
        const BisectReport& report = outcome.report;
        console().print(arguments.has("--json") ? bisect_json(report) : report_text(report));
        // What a backend gets wrong says nothing about a revision.
        if (arguments.has("--git") && report.obstacle) return Exit::stopped;
        return report.divergence ? Exit::found : Exit::success;
    } catch (const Untestable& error) {
        if (!arguments.has("--git")) throw;
        console().error(error.what());
        return Exit::skip_revision;
    }
}

} // namespace

Command bisect_command() {
    std::vector<Option> options = with_source_options({
        backend_option(),
        {.name = "--exhaustive", .help = "Compare state in every cycle, to see differences that heal"},
        {.name = "--only", .value = "GLOB", .help = "Compare only such state, outputs and rings", .repeats = true},
        {.name = "--ignore", .value = "GLOB", .help = "Leave such state, outputs and rings out", .repeats = true},
        {.name = "--ring-content", .help = "Compare only what the rings hold, whatever its cycles"},
        {.name = "--git", .help = "Exit as `git bisect run` expects: 125 if OTHER does not compile, 128 for trouble"},
        {.name = "--trail",
         .value = "CYCLE",
         .help = "Search the interval from CYCLE here, and print the result for another machine"},
        json_option(),
    });
    options.front() = {.name = "OTHER",
                       .value = "FILE",
                       .help = "A second run, sources to run as RUN was, or a trail; with none, RUN is re-executed on "
                               "another backend",
                       .repeats = true};
    options.insert(options.begin(), run_file_option());
    return {.name = "bisect",
            .summary = "Find what differed first between two runs, and why",
            .examples = "  replay bisect good.ckpt bad.ckpt --ignore 'debug.*'\n"
                        "  replay bisect run.ckpt --backend interp\n"
                        "  git bisect run replay bisect ../good.ckpt sim.toml --git",
            .options = options,
            .run = bisect_runs};
}

} // namespace replay
