#include "api/access.hpp"
#include "design/file/design_file.hpp"
#include "replay/bisect/declarations.hpp"
#include "support/files.hpp"
#include "support/setup_error.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/source.hpp"
#include "tools/reports/bisect_json.hpp"
#include "tools/reports/bisect_text.hpp"
#include "tools/reports/html/report.hpp"

#include "support/text/literals.hpp"
#include <algorithm>

namespace replay {
namespace {

namespace fs = std::filesystem;

/// A revision that `git bisect run` is to skip.
class Untestable : public Error {
public:
    using Error::Error;
};

BisectOptions options_of(const Arguments& arguments, const Model& model) {
    if (arguments.has("--ring-content") && arguments.has("--exhaustive"))
        throw Error("--ring-content compares no state, so it cannot be --exhaustive");
    if (arguments.has("--ring-content") && arguments.has("--from"))
        throw Error("--ring-content compares no cycles, so it takes no --from");
    if (arguments.has("--ring-content") && arguments.has("--tolerance"))
        throw Error("--ring-content compares no state, so it takes no --tolerance");
    return {.backend = backend_of(arguments),
            .exhaustive = arguments.has("--exhaustive"),
            .follows_error = arguments.has("--report"),
            .tolerance = tolerance_of(arguments),
            .filter = {.only = arguments.all("--only"), .ignore = arguments.all("--ignore")},
            .from = given_cycle(arguments, "--from", model, Round::down).value_or(Cycle{}),
            .ring_content = arguments.has("--ring-content")};
}

bool has_hdl_flags(const Arguments& arguments) { return names_a_source(arguments) || changes_start(arguments); }

/// By name too, since a revision may lack the file.
bool is_source(const Arguments& arguments) {
    const fs::path other = arguments.text("OTHER");
    const auto is_extension = [&](const char* one) { return has_extension(other, one); };
    return has_hdl_flags(arguments) || arguments.all("OTHER").size() > 1 || is_design_file(start_of_file(other)) ||
           std::ranges::any_of(std::array{".toml", ".design", ".v", ".sv"}, is_extension);
}

std::shared_ptr<const Model> compile_other(Arguments arguments, const Run& run) {
    for (const std::string& other : arguments.all("OTHER")) {
        if (is_run_file(start_of_file(other)))
            throw Error("{} is a run file, which is compared by itself and takes no flags for sources", other);
    }
    arguments.set("SOURCE", arguments.all("OTHER"));
    try {
        return Access::model(load_design(arguments, &run));
    } catch (const SetupError&) {
        throw;
    } catch (const Error& error) {
        throw Untestable("{}", error.what());
    }
}

constexpr std::array dump_flags{"--scope", "--align", "--to", "--instance"};

/// By name too, so that what is wrong with a dump is said in those terms.
bool is_dump(const fs::path& file) {
    const std::string start = start_of_file(file);
    if (is_run_file(start)) return false;
    if (has_extension(file, ".fst")) throw Error("{} is not read; convert it to VCD with fst2vcd", file.string());
    const std::size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
    return has_extension(file, ".vcd") || start.starts_with("\x1F\x8B") ||
           (first != std::string::npos && start[first] == '$');
}

/// --align, with a number in the place of a time after its `=`.
std::string alignment_of(const Arguments& arguments, const Model& model) {
    std::string text = arguments.text("--align");
    const std::size_t equals = text.find('=');
    if (equals == text.npos || !parse_time(text.substr(equals + 1))) return text;
    const Cycle cycle = parse_cycle(model, "--align", text.substr(equals + 1), Round::down, console());
    return std::format("{}={}", text.substr(0, equals), cycle.value);
}

DumpRequest dump_request(const Arguments& arguments, const Model& model, const BisectOptions& options) {
    if (options.ring_content) throw Error("a dump has no rings for --ring-content to compare");
    DumpRequest request{.file = arguments.text("OTHER"),
                        .scopes = arguments.all("--scope"),
                        .align = alignment_of(arguments, model),
                        .instance = arguments.number("--instance"),
                        .filter = options.filter,
                        .backend = options.backend};
    if (const auto to = given_cycle(arguments, "--to", model, Round::up)) request.to = *to;
    return request;
}

/// A report, with what it was made from.
struct Outcome {
    BisectReport report;
    std::unique_ptr<TemporaryFolder> folder;
    std::unique_ptr<Run> other; ///< Side b, if that is a run of its own.
    std::optional<DumpReport> dump;
};

void compare_with_model(const Run& run, std::shared_ptr<const Model> model, const std::string& name,
                        const Arguments& arguments, const BisectOptions& options, Outcome& outcome) {
    if (model->kind() != run.model().kind())
        throw Error("{} and {} cannot be compared: one is a design, and the other has its own kernels", run.name(),
                    name);
    if (arguments.has("--poison")) model = kernels_for(*model, "--poison").poisoning();
    outcome.folder = std::make_unique<TemporaryFolder>();
    outcome.report = bisect(run, {model, outcome.folder->path() / "b.ckpt", name}, options, console(), outcome.other);
}

/// An error grows over the whole run, and poison makes another, so side b is a run of its own.
void compare_with_rerun(const Run& run, const Arguments& arguments, BisectOptions options, Outcome& outcome) {
    const Model& model = run.model();
    if (options.backend == automatic_backend && !arguments.has("--poison"))
        options.backend = model.executor().choose_backend({.other_than = run.file().stretches().front().backend});
    compare_with_model(run, run.shared_model(), model.user_kernels()->file(), arguments, options, outcome);
}

Outcome compare(Run& run, const Arguments& arguments, const BisectOptions& options) {
    Outcome outcome;
    GivenModels models(arguments);
    const bool runs_again = arguments.has("--tolerance") || arguments.has("--poison");
    if (runs_again) kernels_for(run.model(), arguments.has("--poison") ? "--poison" : "--tolerance");
    const auto need =
        options.ring_content && !is_source(arguments) ? GivenModels::Need::perhaps : GivenModels::Need::to_repeat;
    const std::string other = arguments.text("OTHER", arguments.text("-f"));
    const bool has_dump = !is_source(arguments) && is_dump(other);
    for (const char* flag : dump_flags)
        if (arguments.has(flag) && !has_dump) throw Error("{} applies only to a comparison with a VCD dump", flag);
    if (arguments.has("OTHER") && !is_source(arguments)) File::open_to_read(other); // It may be missing.
    if (arguments.has("--from") && !is_source(arguments) && (has_dump || !is_run_file(start_of_file(other))))
        throw Error("--from needs a second run or sources{}", has_dump ? "; with a dump, use --align" : "");
    if (has_dump && run.model().sampling() == nullptr)
        throw Error("{} is of a model with its own kernels, which has no signals to compare with a dump", run.name());
    const std::shared_ptr<const Model> model = is_source(arguments) ? compile_other(arguments, run) : nullptr;
    if (model) models.offer(model);
    models.attach_to(run, need);
    if (has_dump) {
        outcome.dump = bisect_dump(run, dump_request(arguments, run.model(), options), console());
        outcome.report = outcome.dump->report;
    } else if (model) {
        compare_with_model(run, model, other.empty() ? "the same design" : other, arguments, options, outcome);
    } else if (other.empty() && runs_again) {
        compare_with_rerun(run, arguments, options, outcome);
    } else if (other.empty()) {
        outcome.report = bisect(run, options, console());
    } else if (is_trail(start_of_file(other))) {
        outcome.report = bisect(run, read_trail(other), options, console());
    } else {
        outcome.other = std::make_unique<Run>(other);
        warn_of_torn_tail(outcome.other->file());
        if (arguments.has("--poison")) throw Error("--poison makes its own side b, so it takes no second run");
        if (outcome.other->model().kind() == run.model().kind()) models.attach_to(*outcome.other, need);
        outcome.report = bisect(run, *outcome.other, options, console());
    }
    add_declarations(outcome.report, run.model());
    return outcome;
}

void require_room(const Arguments& arguments) {
    require_room_for_report(arguments.text("--report"), std::array{arguments.text("RUN"), arguments.text("OTHER")},
                            arguments.has("--force"));
}

void write_page(const Run& run, const Outcome& outcome, const Arguments& arguments, const BisectOptions& options) {
    console().flush();
    require_room(arguments); // The search may have taken hours.
    const Spilling spilling(run.state_bytes());
    const Findings findings{.report = outcome.report,
                            .a = run,
                            .b = outcome.other.get(),
                            .dump = outcome.dump ? &*outcome.dump : nullptr,
                            .backend = options.backend};
    std::string files;
    for (const std::string& file : write_report(findings, arguments.text("--report"), console()))
        files += (files.empty() ? "wrote " : ", ") + file;
    console().note(files);
}

Exit bisect_runs(const Arguments& arguments) {
    Run run(arguments.text("RUN"));
    const BisectOptions options = options_of(arguments, run.model());
    warn_of_torn_tail(run.file());
    if (const std::optional<Cycle> from = given_cycle(arguments, "--trail", run.model(), Round::down)) {
        if (arguments.has("OTHER") || has_hdl_flags(arguments)) throw Error("--trail takes one run and no other file");
        if (arguments.has("--report")) throw Error("--trail makes no report; ask for that where the trail is read");
        console().print(trail_json(make_trail(run, *from, options, console())));
        return Exit::success;
    }
    if (arguments.has("--report")) require_room(arguments);
    try {
        const Outcome outcome = compare(run, arguments, options);
        const BisectReport& report = outcome.report;
        console().print(arguments.has("--json") ? bisect_json(report) : report_text(report));
        if (arguments.has("--report")) write_page(run, outcome, arguments, options);
        // What a backend gets wrong says nothing about a revision.
        if (arguments.has("--git") && report.obstacle) return Exit::stopped;
        if (arguments.has("--git") && !report.doubt.empty()) return Exit::skip_revision;
        if (report.is_inconclusive()) return Exit::stopped;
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
        {.name = "--from",
         .value = "N",
         .help = "Compare from this cycle or time on, such as the first after the reset"},
        {.name = "--ring-content", .help = "Compare only what the rings hold, whatever its cycles"},
        model_option(),
        tolerance_option(),
        poison_option(),
        {.name = "--git", .help = "Exit as `git bisect run` expects: 125 if OTHER cannot be tested, 128 for trouble"},
        {.name = "--trail",
         .value = "CYCLE",
         .help = "Search the interval from CYCLE here, and print the result for another machine"},
        {.name = "--report", .value = "FILE", .help = "Write an HTML page, and beside it waveforms and checkpoints"},
        {.name = "--force", .help = "Let the report replace pages, waveforms and runs that no report wrote"},
        {.name = "--scope",
         .value = "SCOPE[=INSTANCE]",
         .help = "Where a dump has the top module, or that instance",
         .repeats = true},
        {.name = "--align", .value = "TIME=CYCLE", .help = "The cycle of a dump's first rising edge from TIME on"},
        {.name = "--to", .value = "N", .help = "The last cycle or time to compare with a dump; by default the run's"},
        {.name = "--instance", .value = "I", .help = "The instance to compare with a dump; by default the first"},
        json_option(),
    });
    options.front() = {
        .name = "OTHER",
        .value = "FILE",
        .help = "A second run, a VCD dump, sources to run as RUN was, or a trail; with none, RUN is re-executed on "
                "another backend",
        .repeats = true};
    options.insert(options.begin(), run_file_option());
    return {.name = "bisect",
            .summary = "Find what differed first between two runs, and why",
            .examples = "  replay bisect good.ckpt bad.ckpt --ignore 'debug.*'\n"
                        "  replay bisect run.ckpt --backend interp\n"
                        "  replay bisect run.ckpt reference.vcd --report out.html\n"
                        "  replay bisect cpu.ckpt cuda.ckpt --model model.toml --tolerance 1e-4\n"
                        "  git bisect run replay bisect ../good.ckpt sim.toml --git",
            .options = options,
            .run = bisect_runs};
}

} // namespace replay
