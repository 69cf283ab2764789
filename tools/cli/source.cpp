#include "tools/cli/source.hpp"

#include "api/access.hpp"
#include "design/file/design_file.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"
#include "support/setup_error.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/interrupts.hpp"
#include "tools/reports/html/report.hpp"

namespace replay {

namespace fs = std::filesystem;

namespace {

std::vector<Option> hdl_options() {
    return {
        {.name = "--top", .value = "MODULE", .help = "The top module"},
        {.name = "--clock",
         .value = "PORT[:PERIOD[:PHASE]]",
         .help = "A clock; the first counts the cycles",
         .repeats = true},
        {.name = "-f", .value = "LIST", .help = "A file list", .repeats = true},
        {.name = "-I", .value = "DIR", .help = "A folder of include files", .repeats = true},
        {.name = "-y", .value = "DIR", .help = "A folder of modules, each in a file of its name", .repeats = true},
        {.name = "-D", .value = "NAME[=VALUE]", .help = "Define a macro", .repeats = true},
        {.name = "-G", .value = "NAME=VALUE", .help = "Set a parameter of the top module", .repeats = true},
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

Design compile_hdl(const Arguments& arguments, Observer& observer, const Design::OnRead& on_read) {
    if (!arguments.has("SOURCE") && !arguments.has("-f"))
        throw SetupError("there is nothing to simulate; give a sim.toml, a design file, or HDL files");
    if (!arguments.has("--top")) throw SetupError("HDL files need --top MODULE and --clock PORT");
    if (!arguments.has("--clock")) throw SetupError("HDL files need --clock PORT");
    return Design::compile({.top = arguments.text("--top"),
                            .clocks = arguments.all("--clock"),
                            .files = paths_of(arguments, "SOURCE"),
                            .file_lists = paths_of(arguments, "-f"),
                            .include_dirs = paths_of(arguments, "-I"),
                            .library_dirs = paths_of(arguments, "-y"),
                            .defines = assignments_of(arguments, "-D", "1"),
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
    std::vector<Option> options{{.name = "SOURCE",
                                 .value = "FILE",
                                 .help = "A sim.toml, a model.toml, a design file, or HDL files",
                                 .repeats = true}};
    options.insert(options.end(), others.begin(), others.end());
    std::ranges::copy(hdl_options(), std::back_inserter(options));
    return options;
}

bool names_a_source(const Arguments& arguments) { return !source_words(arguments).empty(); }

std::string source_words(const Arguments& arguments) {
    std::string words;
    for (const Option& option : with_source_options({})) {
        for (const std::string& value : arguments.all(option.name))
            words += (option.name.starts_with('-') ? " " + option.name + " " : " ") + shell_word(value);
    }
    return words;
}

Design load_design(const Arguments& arguments) {
    const Design::OnRead spare = sparing_sources(arguments);
    PostponedInterrupts observer;
    for (const std::string& source : arguments.all("SOURCE")) {
        if (!describes_whole_design(source)) continue;
        require_alone(arguments, source);
        return Design::load(source, observer, spare);
    }
    return compile_hdl(arguments, observer, spare);
}

std::shared_ptr<const Model> load_source(const Arguments& arguments) {
    const Design design = load_design(arguments);
    std::string names;
    for (const std::string& name : design.inputs()) names += (names.empty() ? "" : ", ") + name;
    if (!names.empty() && !is_design_file(start_of_file(arguments.text("SOURCE"))))
        warn("these inputs are not driven, and stay at 0: " + names +
             "; a sim.toml drives them with [[reset]] and [inputs]");
    return Access::model(design);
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
