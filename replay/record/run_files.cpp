#include "replay/record/run_files.hpp"

#include "support/error.hpp"
#include "support/file_access.hpp"
#include "support/files.hpp"

#include <cerrno>
#include <cstring>
#include <mutex>

namespace replay {

namespace fs = std::filesystem;

struct RunFiles::Reader {
    FileAccess access;
    std::mutex mutex;
    FileContents files;
    std::vector<const FileContents::value_type*> unlogged;
    bool warns_of_missing = false;
    bool is_sweep = false;

    std::optional<std::string> answer(const std::string& name, const std::string& source) const {
        if (!name.starts_with(write_check)) return access.read(name, source);
        const int error = access.write_error(name.substr(1));
        // The instances of a sweep write in folders of their own, which are made for them.
        return error == 0 || (is_sweep && error != EISDIR) ? std::nullopt
                                                           : std::optional(std::string(1, static_cast<char>(error)));
    }

    std::optional<std::string_view> fetch(const std::string& name, const std::string& source) {
        const std::scoped_lock lock(mutex);
        if (!files.contains(name)) unlogged.push_back(&*files.emplace(name, answer(name, source)).first);
        return files[name];
    }
};

RunFiles::RunFiles(const Model& model, const RunOptions& options, RunHost& host)
    : model_(model), options_(options), host_(host) {
    if (!model.inputs().files) return;
    reader_ = std::make_shared<Reader>();
    reader_->access = *model.inputs().files->access;
    for (const fs::path& path : options.allowed) reader_->access.allow(path);
    if (!options.sweep_folder.empty()) reader_->access.allow(options.sweep_folder, false);
}

FetchFile RunFiles::fetcher() const { return reader_ ? std::bind_front(&Reader::fetch, reader_) : FetchFile(); }

void RunFiles::start(const RunSetup& setup, const fs::path& run_file, LiveInput known) {
    if (!reader_) return;
    add_read_files(known[model_.inputs().files->read_ring], 0, reader_->files);
    if (!run_file.empty()) run_file_ = weakly_canonical(absolute(run_file));
    is_sweep_ = std::max(setup.instances, setup.all_instances) > 1;
    reader_->is_sweep = is_sweep_;
    if (options_.writes_files) written_.emplace(std::bind_front(&RunFiles::place, this));
}

void RunFiles::resume(const Run& run, bool has_written) {
    start(run.file().setup(), run.file().path(), run.live_input());
    if (reader_) reader_->warns_of_missing = !reader_->access.is_trusted();
    if (written_ && has_written) written_->rebuild(run, run.first_instance(), run.instances());
}

Log<LiveEntry> RunFiles::log_so_far(const fs::path& run_file, Cycle now) {
    Log<LiveEntry> log;
    if (!reader_) return log;
    run_file_ = weakly_canonical(absolute(run_file));
    const ModelInputs::Files& rings = *model_.inputs().files;
    for (const auto& file : reader_->files) log_read_file(log, rings.read_ring, now, file);
    if (written_) written_->describe([&](const LoggedEvent& one) { log_event(log, rings.written_ring, now, one); });
    return log;
}

std::optional<fs::path> RunFiles::place(std::uint64_t instance, const std::string& name) {
    if (name == "/dev/null") return {};
    if (name.empty() || name.find('\0') != name.npos) throw Error("the design writes a file that has no valid name");
    if (is_sweep_ && options_.sweep_folder.empty()) {
        if (!std::exchange(has_noted_, true))
            host_.note(
                std::format("the instances of a sweep do not write {} or any other file; --logs DIR gives each a "
                            "folder, and `replay log RUN NAME --instance I` prints a file of a recorded run",
                            name));
        return {};
    }
    fs::path path = name;
    if (is_sweep_) {
        path = options_.sweep_folder / as_file_name(test_name(model_.inputs().invocation, instance));
        for (const fs::path& part : fs::path(name).relative_path())
            if (part != "..") path /= part;
    }
    path = reader_->access.place_to_write(path);
    if (path == run_file_ || is_run_file(start_of_file(path)))
        throw Error("the design writes {}, which is a run file and is never replaced", name);
    if (std::error_code missing; !is_sweep_ && !is_in_current_folder(path)) {
        if (!is_directory(path.parent_path(), missing))
            throw Error("the design writes {}, whose folder does not exist", name);
        outside_.insert(path);
    }
    if (!is_sweep_ && uncommitted_.contains(fs::path(name).lexically_normal())) written_->is_held = true;
    return path;
}

void RunFiles::attempt(const std::function<void()>& write) {
    try {
        if (written_ && failure_.empty()) write();
    } catch (const Error& error) {
        failure_ = error.what(); // The run must still reach a checkpoint.
    }
}

void RunFiles::take(const RingEntries& entries) {
    std::string errors;
    attempt([&] {
        for (std::size_t i = 0; i < entries.size(); ++i) {
            const std::optional<FileEvent> event = model_.outputs().file_event(entries[i]);
            if (event && event->kind == FileEvent::Kind::standard_error) errors += event->bytes;
            if (event) written_->take(entries[i].instance, *event);
        }
    });
    if (!errors.empty()) host_.error_output(errors);
}

Log<LiveEntry> RunFiles::take_input(Cycle now) {
    Log<LiveEntry> log;
    if (!reader_) return log;
    const ModelInputs::Files& rings = *model_.inputs().files;
    for (const FileContents::value_type* file : std::exchange(reader_->unlogged, {})) {
        log_read_file(log, rings.read_ring, now, *file);
        if (file->first.starts_with(write_check)) {
            if (file->second)
                host_.warn(std::format("the design cannot open '{:.500}' for writing: {}", file->first.substr(1),
                                       std::strerror((*file->second)[0])));
            continue;
        }
        if (!run_file_.empty()) uncommitted_.insert(fs::path(file->first).lexically_normal());
        if (!file->second && std::exchange(reader_->warns_of_missing, false))
            host_.warn(
                std::format("the design has looked for '{:.500}', which is neither in the run nor in the current "
                            "folder; --allow DIR adds a folder to look in",
                            file->first));
    }
    return log;
}

void RunFiles::committed() {
    uncommitted_.clear();
    if (written_) written_->is_held = false;
}

void RunFiles::flush_if_due() {
    if (written_ && written_->has_unwritten() && Clock::now() >= due_) flush();
}

void RunFiles::flush() {
    if (!written_ || !written_->has_unwritten()) return;
    const Clock::time_point start = Clock::now();
    attempt([&] { written_->flush(); });
    due_ = start + 20 * (Clock::now() - start);
}

} // namespace replay
