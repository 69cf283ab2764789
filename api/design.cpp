#include "api/access.hpp"
#include "api/named.hpp"
#include "api/start.hpp"
#include "design/file/design_file.hpp"
#include "frontend/compile.hpp"
#include "models/kernel/kernel_model.hpp"
#include "models/rtl/design_model.hpp"
#include "support/background.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"
#include "support/setup_error.hpp"

namespace replay {
namespace {

using MakeModel = std::function<std::shared_ptr<const Model>(const Warn&, const OnRead&)>;

/// On another thread, so that the observer can end it, and with it replay-prepare.
Design make_stoppably(MakeModel make, Observer& observer, const OnRead& on_read) {
    struct Shared {
        std::mutex mutex;
        OnRead on_read; ///< Empty once the caller has gone.
        std::vector<std::string> warnings;
        std::shared_ptr<const Model> model;
    };
    const auto shared = std::make_shared<Shared>();
    shared->on_read = on_read;
    const auto pass_on = [&](bool is_last) {
        std::unique_lock lock(shared->mutex);
        if (is_last) shared->on_read = {};
        const std::vector<std::string> warnings = std::exchange(shared->warnings, {});
        lock.unlock();
        for (const std::string& line : warnings) observer.warn(line);
    };
    const Background work([shared, make = std::move(make)] {
        shared->model = make(
            [&](const std::string& line) {
                const std::scoped_lock lock(shared->mutex);
                shared->warnings.push_back(line);
            },
            [&](const std::filesystem::path& file) {
                const std::scoped_lock lock(shared->mutex);
                if (shared->on_read) shared->on_read(file);
            });
    });
    try {
        for (; !work.wait_for(std::chrono::milliseconds(20)); pass_on(false)) {
            if (observer.wants_stop()) throw SetupError("interrupted");
        }
    } catch (...) {
        pass_on(true);
        throw;
    }
    pass_on(true);
    return Access::design(shared->model);
}

Netlist read_design_file(const std::filesystem::path& path) {
    try {
        require_design_file(start_of_file(path), File::open_to_read(path).size());
        return decode_design(read_file(path));
    } catch (const Error& error) {
        throw Error("{}: {}", path.string(), error.what());
    }
}

/// Of the user's own sources, which may reach any path. Files are looked for first beside `first_file`, if there is
/// one.
std::shared_ptr<const Model> start_from_sources(const std::function<Netlist(const OnRead&)>& compile, Start start,
                                                const std::filesystem::path& first_file, const Warn& warn,
                                                const OnRead& on_read) {
    FileAccess access;
    access.trust();
    if (!first_file.empty()) access.search_first(absolute(first_file).parent_path());
    Netlist netlist = compile([&](const std::filesystem::path& file) {
        on_read(file);
        access.add_source(file);
    });
    for (const std::string& folder : netlist.invocation.folders) access.search_first(folder);
    // Those of a sim.toml come last.
    std::vector<std::string>& plusargs = start.given.plusargs;
    if (!plusargs.empty())
        plusargs.insert(plusargs.end(), netlist.invocation.plusargs.begin(), netlist.invocation.plusargs.end());
    return start_model(std::move(netlist), std::move(access), start, warn, on_read);
}

void require_no_arguments(const Start& start) {
    if (!start.is_empty()) throw SetupError("a model with its own kernels takes no plusargs, loads or table of tests");
}

} // namespace

Design Access::design(std::shared_ptr<const Model> model) {
    const auto data = std::make_shared<Design::Data>();
    data->model = std::move(model);
    Design design;
    design.data_ = data;
    return design;
}

const Digest& Access::logic(const Design& design) {
    const Design::Data& data = *design.data_;
    std::call_once(data.digested, [&] { data.logic = data.model->logic_digest(); });
    return data.logic;
}

bool Design::is_whole_design(const std::filesystem::path& file) {
    File::open_to_read(file).read(0, 1);
    const std::string start = start_of_file(file);
    if (is_run_file(start)) throw Error("{} is a run file; continue it with `replay resume`", file.string());
    if (is_stored_kernel_model(start))
        throw Error("{} only describes a model, as its kernels' source is never stored; give its model.toml",
                    file.string());
    if (has_extension(file, ".cu") || has_extension(file, ".hip"))
        throw SetupError("{} needs a model.toml, which names its regions and launches", file.string());
    return is_design_file(start) || has_extension(file, ".design") || has_extension(file, ".toml");
}

Design load_for(const Start& start, const std::filesystem::path& file, Observer& observer, const OnRead& on_read) {
    if (!Design::is_whole_design(file))
        throw SetupError("{} is no sim.toml, model.toml or design file; HDL has to be compiled", file.string());
    const auto make = [start, file](const Warn& warn, const OnRead& reads) -> std::shared_ptr<const Model> {
        if (!has_extension(file, ".toml") || is_design_file(start_of_file(file))) {
            Netlist netlist = read_design_file(file);
            std::ranges::for_each(netlist.warnings, warn);
            FileAccess access = untrusted_access(netlist);
            access.add_source(file);
            return start_model(std::move(netlist), std::move(access), start, warn, reads);
        }
        if (std::shared_ptr<const Model> model = read_kernel_model(file, {warn, reads})) {
            require_no_arguments(start);
            return model;
        }
        return start_from_sources([&](const OnRead& hear) { return compile_design(file, warn, hear); }, start, file,
                                  warn, reads);
    };
    return make_stoppably(make, observer, on_read);
}

Design compile_for(const Start& start, const Design::Hdl& hdl, Observer& observer, const OnRead& on_read) {
    if (hdl.files.empty() && hdl.file_lists.empty()) throw SetupError("there are no HDL files to compile");
    const auto make = [start, hdl](const Warn& warn, const OnRead& reads) {
        // Here a table may have columns for inputs too.
        Start rest = start;
        const std::filesystem::path table = std::exchange(rest.given.table, {});
        const auto compile = [&](const OnRead& hear) {
            const Sources sources{.top = hdl.top,
                                  .files = hdl.files,
                                  .file_lists = hdl.file_lists,
                                  .include_dirs = hdl.include_dirs,
                                  .library_dirs = hdl.library_dirs,
                                  .defines = hdl.defines,
                                  .parameters = hdl.parameters,
                                  .host = start.host,
                                  .on_read = hear,
                                  .hierarchy = start.hierarchy};
            return compile_design(sources, hdl.clocks, warn, table);
        };
        return start_from_sources(compile, rest, table, warn, reads);
    };
    return make_stoppably(make, observer, on_read);
}

Design restart_for(const Start& start, const Design& design, Observer& observer, const OnRead& on_read) {
    if (design.has_own_kernels()) {
        require_no_arguments(start);
        return design;
    }
    const auto make = [start, model = Access::model(design)](const Warn& warn, const OnRead& reads) {
        return start_model(*netlist_of(*model), *access_of(*model), start, warn, reads);
    };
    return make_stoppably(make, observer, on_read);
}

Design Design::load(const std::filesystem::path& file, Observer& observer, const OnRead& on_read) {
    return load_for({}, file, observer, on_read);
}

Design Design::load(const std::filesystem::path& file, const Arguments& arguments, Observer& observer,
                    const OnRead& on_read) {
    return load_for({arguments}, file, observer, on_read);
}

Design Design::compile(const Hdl& hdl, Observer& observer, const OnRead& on_read) {
    return compile_for({}, hdl, observer, on_read);
}

Design Design::compile(const Hdl& hdl, const Arguments& arguments, Observer& observer, const OnRead& on_read) {
    return compile_for({arguments}, hdl, observer, on_read);
}

Design Design::with(const Arguments& arguments, Observer& observer) const {
    return restart_for({arguments}, *this, observer);
}

void require_room_for_design(const std::filesystem::path& file) {
    constexpr OutputKind::Test is_design = [](std::string_view start) {
        return is_design_file(start) || is_stored_kernel_model(start);
    };
    require_replaceable(file, {"a design file", is_design, is_design, "give it another name"}, false);
}

void Design::save(const std::filesystem::path& file) const {
    require_room_for_design(file);
    write_file(file, data_->model->stored_form());
}

std::string Design::fingerprint() const { return data_->model->layout()->fingerprint().hex(); }

std::string Design::logic_digest() const { return Access::logic(*this).hex(); }

bool Design::has_own_kernels() const { return data_->model->user_kernels() != nullptr; }

std::vector<std::string> Design::warnings() const {
    const std::span<const std::string> warnings = data_->model->warnings();
    return {warnings.begin(), warnings.end()};
}

std::vector<std::string> Design::signals() const {
    std::vector<std::string> names;
    for (const Element& signal : data_->model->probe()->signals()) {
        if (!signal.is_generated) names.push_back(signal.name);
    }
    return names;
}

std::vector<std::string> Design::inputs() const {
    std::vector<std::string> names;
    for (const ModelInputs::Free& input : data_->model->inputs().free) names.push_back(input.name);
    return names;
}

SignalType Design::type_of(std::string_view name) const { return Named(*data_->model, name).type(); }

std::vector<std::string> Design::members_of(std::string_view name) const {
    return Named(*data_->model, name).members();
}

} // namespace replay
