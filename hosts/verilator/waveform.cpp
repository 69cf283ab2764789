#include "hosts/verilator/waveform.hpp"

#include "hosts/verilator/process_exit.hpp"
#include "state/file/file.hpp"
#include "support/files.hpp"

#include <cstring>
#include <fstream>
#include <mutex>
#include <unistd.h>

namespace replay::verilator {
namespace {

std::mutex waveforms_mutex;
std::set<Waveform*> waveforms;

/// The scopes from the top module down to that of a signal, which is 0 for a port.
int level_of(std::string_view path) { return static_cast<int>(std::ranges::count(path, '.')) - 1; }

} // namespace

Waveform::Waveform(const char* path, bool is_fst, int precision) : path_(path), owner_(getpid()) {
    constexpr int femtoseconds = -15;
    if (is_run_file(start_of_file(path))) throw Error("{} is a run file, which no waveform replaces", path);
    if (!std::filesystem::exists(path) && !std::ofstream(path))
        throw Error("cannot write {}: {}", path, std::strerror(errno));
    file_ = (is_fst ? create_fst : create_vcd)(path, static_cast<unsigned>(precision - femtoseconds));
    at_exit(this, [this] {
        if (owner_ == getpid()) close();
    });
    const std::scoped_lock lock(waveforms_mutex);
    waveforms.insert(this);
}

Waveform::~Waveform() {
    not_at_exit(this);
    close();
    const std::scoped_lock lock(waveforms_mutex);
    waveforms.erase(this);
}

void Waveform::forget(const VerilatedDesign& design) {
    const std::scoped_lock lock(waveforms_mutex);
    for (Waveform* waveform : waveforms)
        std::erase_if(waveform->models_, [&](const auto& model) { return model.first == &design; });
}

void Waveform::add(VerilatedDesign& design, const char* name, const char* const* scopes, const int* levels) {
    const ReplayDesign& flags = design.design();
    const auto is_wanted = [&](std::string_view path) {
        if (flags.trace_depth > 0 && level_of(path) > flags.trace_depth) return false;
        if (flags.traces_underscores == 0 && level_of(path) > 0 && path.find("._") != std::string_view::npos)
            return false;
        for (std::size_t i = 0; scopes[i] != nullptr; ++i) {
            const std::string start = std::string(scopes[i]) + (*scopes[i] == '\0' ? "" : ".");
            if (path == scopes[i] || (path.starts_with(start) && level_of(path.substr(start.size())) + 2 <= levels[i]))
                return true;
        }
        return scopes[0] == nullptr;
    };
    const TracedModel::Options options{*name == '\0' ? "$rootio" : name, is_wanted,
                                       static_cast<std::uint64_t>(flags.trace_max_array)};
    auto model = std::make_unique<TracedModel>(design.model(), design.inputs(), options, *file_, variables_);
    variables_ += model->variables();
    models_.emplace_back(&design, std::move(model));
}

void Waveform::dump(std::uint64_t time) {
    if (!file_) return;
    if (last_time_ >= time) {
        const std::string line =
            std::format("%Warning: previous dump at t={}, requesting t={}, dump call ignored\n", *last_time_, time);
        return void(std::fputs(line.c_str(), stdout));
    }
    last_time_ = time;
    file_->set_time(time);
    for (const auto& [design, model] : models_) model->dump(design->run());
}

void Waveform::flush() {
    if (file_) file_->flush();
}

void Waveform::close() {
    if (!file_) return;
    if (!last_time_) dump(0);
    if (!std::exchange(file_, nullptr)->close())
        std::fprintf(stderr, "%%Error: cannot write all of %s\n", path_.c_str());
}

} // namespace replay::verilator
