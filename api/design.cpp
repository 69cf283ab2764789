#include "api/access.hpp"
#include "api/named.hpp"
#include "design/file/design_file.hpp"
#include "frontend/compile.hpp"
#include "models/kernel/kernel_model.hpp"
#include "models/load.hpp"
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

std::shared_ptr<const Model> load_design_file(const std::filesystem::path& path) {
    try {
        require_design_file(start_of_file(path), File::open_to_read(path).size());
        return load_model("design", read_file(path));
    } catch (const Error& error) {
        throw Error("{}: {}", path.string(), error.what());
    }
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

bool describes_whole_design(const std::filesystem::path& file) {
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

Design Design::load(const std::filesystem::path& file, Observer& observer, const OnRead& on_read) {
    if (!describes_whole_design(file))
        throw SetupError("{} is no sim.toml, model.toml or design file; HDL needs its top module and a clock",
                         file.string());
    if (!has_extension(file, ".toml") || is_design_file(start_of_file(file))) {
        Design design = Access::design(load_design_file(file));
        for (const std::string& warning : design.warnings()) observer.warn(warning);
        return design;
    }
    const auto make = [file](const Warn& warn, const OnRead& reads) -> std::shared_ptr<const Model> {
        if (std::shared_ptr<const Model> model = read_kernel_model(file, {warn, reads})) return model;
        return make_design_model(compile_design(file, warn, reads));
    };
    return make_stoppably(make, observer, on_read);
}

Design Design::compile(const Hdl& hdl, Observer& observer, const OnRead& on_read) {
    if (hdl.top.empty() || hdl.clocks.empty()) throw SetupError("HDL needs the name of its top module, and a clock");
    if (hdl.files.empty() && hdl.file_lists.empty()) throw SetupError("there are no HDL files to compile");
    const auto make = [hdl](const Warn& warn, const OnRead& reads) {
        const Sources sources{.top = hdl.top,
                              .files = hdl.files,
                              .file_lists = hdl.file_lists,
                              .include_dirs = hdl.include_dirs,
                              .library_dirs = hdl.library_dirs,
                              .defines = hdl.defines,
                              .parameters = hdl.parameters,
                              .on_read = reads};
        return make_design_model(compile_design(sources, hdl.clocks, warn));
    };
    return make_stoppably(make, observer, on_read);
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
