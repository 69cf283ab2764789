#include "tools/cli/source.hpp"

#include "api/access.hpp"
#include "api/start.hpp"
#include "design/file/design_file.hpp"
#include "hosts/dpi/dpi_library.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"
#include "support/setup_error.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/interrupts.hpp"
#include "tools/reports/html/report.hpp"
#include <sstream>

namespace replay {

namespace fs = std::filesystem;

namespace {

std::vector<Option> hdl_options() {
    return {
        {.name = "--top", .value = "MODULE", .help = "The top module; by default every root module"},
        {.name = "--clock",
         .value = "PORT[:PERIOD[:PHASE]]",
         .help = "A clock; the first counts the cycles",
         .repeats = true},
        {.name = "-f", .value = "LIST", .help = "A file list", .repeats = true},
        {.name = "-I", .value = "DIR", .help = "A folder of include files", .repeats = true},
        {.name = "-y", .value = "DIR", .help = "A folder of modules, each in a file of its name", .repeats = true},
        {.name = "-D", .value = "NAME[=VALUE]", .help = "Define a macro", .repeats = true},
        {.name = "-G", .value = "NAME=VALUE", .help = "Set a parameter of the top module", .repeats = true},
        {.name = "--no-assert", .help = "Leave out assertions, and the checks of unique and priority"},
    };
}

std::vector<Option> start_options() {
    return {
        {.name = "--load",
         .value = "MEMORY=FILE",
         .help = "Fill a memory after time zero, as $readmemh would or from a .bin",
         .repeats = true},
        {.name = "--table",
         .value = "FILE",
         .help = "A CSV file with a test for each instance: its name, plusargs and files"},
        allow_option(),
    };
}

std::vector<fs::path> paths_of(const Arguments& arguments, const std::string& name) {
    return {arguments.all(name).begin(), arguments.all(name).end()};
}

std::map<std::string, std::string> assignments_of(const Arguments& arguments, const std::string& name,
                                                  const std::optional<std::string>& otherwise) {
    std::map<std::string, std::string> assignments;
    for (const std::string& text : arguments.all(name)) {
        const std::size_t equals = text.find('=');
        if (equals == 0 || (equals == std::string::npos && !otherwise))
            throw SetupError("{} takes NAME=VALUE, not '{}'", name, text);
        assignments[text.substr(0, equals)] = equals == std::string::npos ? *otherwise : text.substr(equals + 1);
    }
    return assignments;
}

void warn(const std::string& line) { console().warn(line); }

Start start_of(const Arguments& arguments, const Run* earlier) {
    Start start = earlier != nullptr ? start_like(*earlier) : Start();
    start.given = {.plusargs = arguments.all("PLUSARG"),
                   .table = arguments.text("--table"),
                   .allowed = paths_of(arguments, "--allow")};
    for (const std::string& text : arguments.all("--load")) {
        const std::size_t equals = text.find('=');
        if (equals == 0 || equals >= text.size() - 1) throw SetupError("--load takes MEMORY=FILE, not '{}'", text);
        start.given.loads.emplace_back(text.substr(0, equals), text.substr(equals + 1));
    }
    return start;
}

/// Other simulators take +define+A=1+B and +incdir+DIR for -D and -I.
Arguments with_plus_flags(Arguments arguments) {
    std::vector<std::string> plusargs;
    for (const std::string& word : arguments.all("PLUSARG")) {
        const std::string flag = word.starts_with("+define+") ? "-D" : word.starts_with("+incdir+") ? "-I" : "";
        if (flag.empty()) {
            plusargs.push_back(word);
            continue;
        }
        std::vector<std::string> values = arguments.all(flag);
        std::istringstream parts(word.substr(word.find('+', 1)));
        for (std::string part; std::getline(parts, part, '+');)
            if (!part.empty()) values.push_back(part);
        arguments.set(flag, std::move(values));
    }
    arguments.set("PLUSARG", std::move(plusargs));
    return arguments;
}

Arguments without_dpi_files(Arguments arguments) {
    if (!arguments.takes("SOURCE")) return arguments;
    std::vector<std::string> sources = arguments.all("SOURCE");
    if (std::erase_if(sources, dpi::is_dpi_file) != 0 && !arguments.takes("--dpi"))
        console().note("only `run` and `resume` call DPI code, so those files have no part here");
    arguments.set("SOURCE", std::move(sources));
    return arguments;
}

Design compile_hdl(const Arguments& arguments, const Start& start, Observer& observer, const Design::OnRead& on_read) {
    if (!arguments.has("SOURCE") && !arguments.has("-f"))
        throw SetupError("there is nothing to simulate; give a sim.toml, a design file, or HDL files");
    std::map<std::string, std::string> defines = assignments_of(arguments, "-D", "1");
    if (arguments.has("--no-assert")) defines.emplace(no_assert_macro, "1");
    return compile_for(start,
                       {.top = arguments.text("--top"),
                        .clocks = arguments.all("--clock"),
                        .files = paths_of(arguments, "SOURCE"),
                        .file_lists = paths_of(arguments, "-f"),
                        .include_dirs = paths_of(arguments, "-I"),
                        .library_dirs = paths_of(arguments, "-y"),
                        .defines = defines,
                        .parameters = assignments_of(arguments, "-G", std::nullopt)},
                       observer, on_read);
}

void require_alone(const Arguments& arguments, const std::string& source) {
    if (arguments.all("SOURCE").size() > 1)
        throw SetupError("{} describes a whole design, so give no other file", source);
    for (const Option& option : hdl_options()) {
        if (arguments.has(option.name))
            throw SetupError("{} goes with HDL files, but {} describes the whole design", option.name, source);
    }
}

/// Refuses each source that the command would replace.
Design::OnRead sparing_sources(const Arguments& arguments) {
    std::vector<fs::path> outputs = arguments.takes("-o") ? paths_of(arguments, "-o") : std::vector<fs::path>();
    if (arguments.takes("--report") && arguments.has("--report")) outputs = files_of_report(arguments.text("--report"));
    return [outputs](const fs::path& source) {
        for (const fs::path& output : outputs) require_spared(source, output, a_source);
    };
}

} // namespace

std::vector<Option> with_source_options(const std::vector<Option>& others) {
    std::vector<Option> options{
        {.name = "SOURCE",
         .value = "FILE",
         .help = "A sim.toml, a model.toml, a design file, or HDL and DPI files; and any +PLUSARG",
         .repeats = true}};
    options.insert(options.end(), others.begin(), others.end());
    std::ranges::copy(hdl_options(), std::back_inserter(options));
    std::ranges::copy(start_options(), std::back_inserter(options));
    return options;
}

bool names_a_source(const Arguments& arguments) {
    const auto is_given = [&](const Option& option) { return arguments.has(option.name); };
    return (arguments.takes("SOURCE") && arguments.has("SOURCE")) || std::ranges::any_of(hdl_options(), is_given);
}

bool changes_start(const Arguments& arguments) { return !start_of(arguments, nullptr).is_empty(); }

std::string source_words(const Arguments& arguments) {
    std::string words;
    for (const Option& option : with_source_options({})) {
        if (option.value.empty()) {
            words += arguments.has(option.name) ? " " + option.name : "";
            continue;
        }
        for (const std::string& value : arguments.all(option.name))
            words += (option.name.starts_with('-') ? " " + option.name + " " : " ") + shell_word(value);
    }
    for (const std::string& plusarg : arguments.all("PLUSARG")) words += " " + shell_word(plusarg);
    return words;
}

Design load_design(const Arguments& given, const Run* earlier, const Design::OnRead& on_read) {
    const Arguments arguments = without_dpi_files(with_plus_flags(given));
    const Start start = start_of(arguments, earlier);
    const Design::OnRead spare = [on_read, check = sparing_sources(arguments)](const fs::path& file) {
        check(file);
        if (on_read) on_read(file);
    };
    PostponedInterrupts observer;
    if (earlier != nullptr && !names_a_source(arguments))
        return restart_for(start, Access::design(earlier->shared_model()), observer, spare);
    for (const std::string& source : arguments.all("SOURCE")) {
        if (!Design::is_whole_design(source)) continue;
        require_alone(arguments, source);
        return load_for(start, source, observer, spare);
    }
    return compile_hdl(arguments, start, observer, spare);
}

std::shared_ptr<const Model> load_source(const Arguments& arguments, const Run* earlier,
                                         const Design::OnRead& on_read) {
    const Design design = load_design(arguments, earlier, on_read);
    std::string names;
    for (const std::string& name : design.inputs()) names += (names.empty() ? "" : ", ") + name;
    if (!names.empty() && !is_design_file(start_of_file(arguments.text("SOURCE"))))
        warn("these inputs are not driven, and stay at 0: " + names +
             "; a sim.toml drives them with [[reset]] and [inputs]");
    return Access::model(design);
}

std::shared_ptr<const Model> load_for_host(const Arguments& given, const HostSetup& host,
                                           std::shared_ptr<VpiHierarchy> hierarchy, Observer& observer) {
    const Arguments arguments = with_plus_flags(given);
    for (const std::string& source : arguments.all("SOURCE"))
        if (dpi::is_dpi_file(source) || Design::is_whole_design(source))
            throw SetupError("a VPI testbench needs HDL files, unlike {}", source);
    Start start = start_of(arguments, nullptr);
    start.host = host;
    start.hierarchy = std::move(hierarchy);
    return Access::model(compile_hdl(arguments, start, observer, sparing_sources(arguments)));
}

Option allow_option() {
    return {.name = "--allow",
            .value = "PATH",
            .help = "Let a design file or a run file reach this path outside the current folder",
            .repeats = true};
}

Option model_option() {
    return {
        .name = "--model", .value = "FILE", .help = "The model.toml of a run with its own kernels", .repeats = true};
}

Option poison_option() {
    return {.name = "--poison", .help = "Fill a model's scratch regions with NaNs before each cycle"};
}

GivenModels::GivenModels(const Arguments& arguments) {
    const Design::OnRead spare = sparing_sources(arguments);
    for (const std::string& file : arguments.all("--model")) {
        spare(file);
        if (has_extension(file, ".toml")) given_.push_back(read_kernel_model(file, {warn, spare}));
        if (!has_extension(file, ".toml") || !given_.back())
            throw SetupError("--model takes a model.toml that names kernels, unlike {}", file);
    }
}

void GivenModels::offer(std::shared_ptr<const Model> model) {
    if (model->user_kernels() != nullptr) offered_ = std::move(model);
}

void GivenModels::attach_to(Run& run, Need need) const {
    const UserKernels* recorded = run.model().user_kernels();
    if (recorded == nullptr && !given_.empty())
        throw Error("{} holds its whole design, so it takes no --model", run.name());
    if (recorded == nullptr) return;
    std::vector<std::shared_ptr<const Model>> fitting = given_;
    if (offered_) fitting.push_back(offered_);
    std::erase_if(fitting, [&](const auto& model) { return !model->user_kernels()->changes_since(*recorded).empty(); });
    if (fitting.empty() && given_.empty()) {
        if (need == Need::perhaps) return;
        throw Error(
            "this runs the kernels of {}, and a run file never holds their source; add --model with its model.toml",
            run.name());
    }

    // Best is one that also has the recorded arithmetic. If none fits, attach_source() says how the last one differs.
    const std::string arithmetic = recorded->flags().arithmetic;
    const auto arithmetic_of = [](const auto& model) { return model->user_kernels()->flags().arithmetic; };
    const auto alike = std::ranges::find(fitting, arithmetic, arithmetic_of);
    const std::shared_ptr<const Model> model = alike != fitting.end() ? *alike
                                               : fitting.empty()      ? given_.back()
                                                                      : fitting[0];
    const fs::path file = model->user_kernels()->file();
    try {
        attach_source(run, *model);
    } catch (const Error& error) {
        throw Error("{}; to carry the state into it, run replay fork {} --design {} -o new.ckpt", error.what(),
                    shell_word(run.name()), shell_word(file));
    }
    if (arithmetic_of(model) == arithmetic) return;
    const std::string text = std::format(R"({} was recorded with float = "{}", and {} has "{}")", run.name(),
                                         arithmetic, file.string(), arithmetic_of(model));
    if (need == Need::to_append) throw Error("{}; `replay fork --design` carries a run into other flags", text);
    if (model != offered_) console().note(text + "; the run keeps its own");
}

const UserKernels& kernels_for(const Model& model, std::string_view flag) {
    if (const UserKernels* kernels = model.user_kernels()) return *kernels;
    throw Error("{} is for models with their own kernels, not for designs", flag);
}

std::string model_words(const Model& model) {
    const UserKernels* kernels = model.user_kernels();
    return kernels == nullptr ? "" : " --model " + shell_word(kernels->file());
}

} // namespace replay
