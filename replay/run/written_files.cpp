#include "replay/run/written_files.hpp"

#include "support/descriptor.hpp"
#include "support/error.hpp"

#include "support/files.hpp"
#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>

namespace replay {
namespace {

using Kind = FileEvent::Kind;

std::uint64_t number_in(std::string_view bytes) {
    std::uint64_t number = 0;
    bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
}

std::string bytes_of(std::uint64_t number) { return {reinterpret_cast<const char*>(&number), sizeof number}; }

} // namespace

void WrittenFiles::take(std::uint64_t instance, const FileEvent& event) {
    constexpr std::size_t longest_name = 4096;
    constexpr std::size_t most_unwritten = 32 << 20;
    const std::pair key(instance, event.file);
    switch (event.kind) {
    case Kind::name:
        if (handles_[key].is_open) handles_[key] = {};
        if (handles_[key].name.size() <= longest_name) handles_[key].name += event.bytes;
        return;
    case Kind::create:
    case Kind::append: return open(instance, handles_[key], event.kind == Kind::append);
    case Kind::seek: handles_[key].position = number_in(event.bytes); return;
    case Kind::close: handles_.erase(key); return;
    case Kind::data:
        if (const auto handle = handles_.find(key); handle != handles_.end()) write(handle->second, event.bytes);
        if (unwritten_bytes_ > most_unwritten) flush();
        return;
    default: return;
    }
}

void WrittenFiles::open(std::uint64_t instance, Handle& handle, bool appends) {
    handle = {.name = std::move(handle.name), .is_open = true};
    // Some testbenches open their log anew for each line.
    const std::pair key(instance, handle.name);
    if (!places_.contains(key)) places_.emplace(key, place_(instance, handle.name));
    const std::optional<std::filesystem::path>& path = places_[key];
    if (!path) return;
    Target& target = targets_[*path];
    if (!appends || target.path.empty()) target = {*path, handle.name, instance};
    handle.target = &target;
    handle.position = target.size;
    unwritten_.insert(&target);
}

void WrittenFiles::write(Handle& handle, std::string_view bytes) {
    if (handle.target == nullptr) return;
    std::vector<Piece>& pieces = handle.target->pieces;
    if (pieces.empty() || pieces.back().offset + pieces.back().bytes.size() != handle.position) {
        pieces.push_back({handle.position});
        unwritten_bytes_ += sizeof(Piece);
    }
    pieces.back().bytes += bytes;
    handle.position += bytes.size();
    handle.target->size = std::max(handle.target->size, handle.position);
    unwritten_.insert(handle.target);
    unwritten_bytes_ += bytes.size();

    // A busy file goes out through one buffer, which stays in the processor's cache.
    constexpr std::size_t longest_piece = 128 << 10;
    if (is_held || pieces.back().bytes.size() < longest_piece) return;
    write_out(*handle.target);
    unwritten_bytes_ -= std::min(unwritten_bytes_, pieces.back().bytes.size());
    pieces.erase(pieces.begin(), pieces.end() - 1);
    pieces.back().offset = handle.position;
    pieces.back().bytes.clear();
}

void WrittenFiles::flush() {
    if (is_held) return;
    unwritten_bytes_ = 0;
    for (Target* target : std::exchange(unwritten_, {})) {
        write_out(*target);
        target->pieces.clear();
    }
}

void WrittenFiles::rebuild(const Run& run, std::uint64_t first, std::uint32_t count) {
    for_each_file_event(run, first, count, never, std::bind_front(&WrittenFiles::take, this));
    flush();
}

void WrittenFiles::write_out(Target& target) {
    const auto require = [&](bool holds) {
        if (!holds) throw Error("cannot write {} for the design: {}", target.path.string(), std::strerror(errno));
    };
    std::error_code failure;
    create_directories(target.path.parent_path(), failure);
    const Descriptor file(::open(target.path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666));
    struct stat status{};
    require(file && fstat(file.number(), &status) == 0);
    if (!S_ISREG(status.st_mode)) throw Error("the design writes {}, which is no regular file", target.path.string());
    if (std::exchange(target.starts_empty, false)) require(ftruncate(file.number(), 0) == 0);
    for (const Piece& piece : target.pieces)
        require(lseek(file.number(), static_cast<off_t>(piece.offset), SEEK_SET) >= 0 && file.write_all(piece.bytes));
}

void WrittenFiles::describe(const std::function<void(const LoggedEvent&)>& visit) const {
    for (const auto& [path, target] : targets_) {
        visit({target.instance, {Kind::name, 0, target.name}});
        visit({target.instance, {Kind::create}});
        if (std::error_code gone; exists(path, gone)) visit({target.instance, {Kind::data, 0, read_file(path)}});
        visit({target.instance, {Kind::close}});
    }
    for (const auto& [key, handle] : handles_) {
        const auto [instance, number] = key;
        visit({instance, {Kind::name, number, handle.name}});
        visit({instance, {Kind::append, number}});
        visit({instance, {Kind::seek, number, bytes_of(handle.position)}});
    }
}

void for_each_file_event(const Run& run, std::uint64_t first, std::uint32_t count, Cycle before,
                         const std::function<void(std::uint64_t instance, const FileEvent&)>& visit) {
    const ModelOutputs& outputs = run.model().outputs();
    const std::optional<ModelInputs::Files>& files = run.model().inputs().files;
    if (!files) return;
    for (const LiveEntry& entry : run.live_input()[files->written_ring]) {
        const auto [instance, event] = logged_event(entry);
        if (instance - first < count) visit(instance, event);
        for (std::uint32_t i = 0; instance == LoggedEvent::all_instances && i < count; ++i) visit(first + i, event);
    }
    Cycle start;
    run.file().for_each_checkpoint([&](const Checkpoint& checkpoint) {
        if (std::exchange(start, checkpoint.cycle) >= before) return;
        run.file().for_each_entry(checkpoint, [&](const RingEntry& entry) {
            if (entry.instance - first >= count || entry.cycle >= before) return;
            if (const std::optional<FileEvent> event = outputs.file_event(entry)) visit(entry.instance, *event);
        });
    });
}

std::set<std::string> written_names(const Run& run, std::uint64_t first, std::uint32_t count) {
    std::set<std::string> names;
    const auto note = [&](std::uint64_t, const std::string& name) {
        names.insert(name);
        return std::nullopt;
    };
    WrittenFiles{note}.rebuild(run, first, count);
    return names;
}

FileContents logged_files(const Run& run) {
    FileContents files;
    if (const auto& rings = run.model().inputs().files) add_read_files(run.live_input()[rings->read_ring], 0, files);
    return files;
}

FileContents stored_files(const Run& run) {
    const Invocation* invocation = run.model().inputs().invocation;
    FileContents files = invocation != nullptr ? invocation->files : FileContents();
    files.merge(logged_files(run));
    std::erase_if(files, [](const auto& file) { return file.first.starts_with(write_check); });
    return files;
}

std::vector<std::string> shown_rings(const Model& model) {
    std::vector<std::string> rings = model.layout()->rings();
    if (const auto ring = model.outputs().file_ring()) rings.erase(rings.begin() + *ring);
    return rings;
}

} // namespace replay
