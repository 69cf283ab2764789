#include "tools/reports/instance_output.hpp"

#include "design/file/design_file.hpp"
#include "state/file/file.hpp"
#include "support/output_file.hpp"

#include <cerrno>
#include <cstring>
#include <utility>

namespace replay {

namespace fs = std::filesystem;

LogFolder::LogFolder(fs::path folder, const Invocation* tests, std::uint64_t first, std::uint32_t count, bool force)
    : folder_(std::move(folder)), tests_(tests) {
    // A log is exactly what was printed, so only its folder can show that it is ours.
    const fs::path mark = folder_ / ".replay-logs";
    const OutputKind kind{.name = "a log", .matches = [](std::string_view start) {
                              return !is_run_file(start) && !is_design_file(start);
                          }};
    std::error_code failure;
    fs::create_directories(folder_, failure);
    if (failure) throw Error("cannot make the folder {}: {}", folder_.string(), failure.message());
    const bool is_ours = fs::exists(mark);
    for (std::uint32_t i = 0; i < count; ++i) require_replaceable(path_of(first + i), kind, force || is_ours);
    if (!is_ours) write_file(mark, "replay replaces the logs in this folder.\n");
    for (std::uint32_t i = 0; i < count; ++i) write(first + i, "", std::ios::trunc);
}

void LogFolder::append(std::uint64_t instance, std::string_view text) const { write(instance, text, std::ios::app); }

fs::path LogFolder::path_of(std::uint64_t instance) const {
    return folder_ / (as_file_name(test_name(tests_, instance)) + ".log");
}

void LogFolder::write(std::uint64_t instance, std::string_view text, std::ios::openmode mode) const {
    std::ofstream file(path_of(instance), std::ios::binary | mode);
    file << text;
    file.close();
    if (!file) throw Error("cannot write {}: {}", path_of(instance).string(), std::strerror(errno));
}

OutputSpool::OutputSpool(std::uint64_t first, std::uint32_t count)
    : file_(folder_.path() / "output", std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary),
      first_(first), last_(count) {
    require_good();
}

void OutputSpool::append(std::uint64_t instance, std::string_view text) {
    Piece& last = last_.at(instance - first_);
    file_ << text;
    file_.write(reinterpret_cast<const char*>(&last), sizeof last);
    require_good();
    last = {.end = size_ + text.size(), .size = text.size(), .total = last.total + text.size()};
    size_ = last.end + sizeof last;
}

std::string OutputSpool::tail(std::uint64_t instance, std::size_t most) {
    Piece piece = last_.at(instance - first_);
    std::string text(std::min<std::uint64_t>(piece.total, most), '\0');
    const std::uint64_t left_out = piece.total - text.size();
    for (std::size_t missing = text.size(); missing > 0;) {
        const std::size_t count = std::min<std::uint64_t>(missing, piece.size);
        missing -= count;
        file_.seekg(static_cast<std::streamoff>(piece.end - count));
        file_.read(&text[missing], static_cast<std::streamsize>(count));
        file_.read(reinterpret_cast<char*>(&piece), sizeof piece);
        require_good();
    }
    return left_out == 0 ? text : std::format("[the first {} bytes are left out]\n{}", left_out, text);
}

void OutputSpool::require_good() const {
    if (!file_)
        throw Error("cannot keep the instances' output in {}: {}", folder_.path().string(), std::strerror(errno));
}

void InstanceOutput::add(std::uint64_t instance, std::string_view text) {
    constexpr std::size_t most_held = 32 << 20;
    constexpr std::size_t bytes_in_node = 80;
    const auto [held, is_new] = held_.try_emplace(instance);
    held->second += text;
    held_bytes_ += text.size() + (is_new ? bytes_in_node : 0);
    if (held_bytes_ > most_held) flush();
}

void InstanceOutput::flush_if_due() {
    if (logs && !held_.empty() && Clock::now() >= due_) flush();
}

void InstanceOutput::flush() {
    const Clock::time_point start = Clock::now();
    held_bytes_ = 0;
    for (const auto& [instance, text] : std::exchange(held_, {})) {
        if (logs) logs->append(instance, text);
        if (spool) spool->append(instance, text);
    }
    due_ = start + 20 * (Clock::now() - start);
}

} // namespace replay
