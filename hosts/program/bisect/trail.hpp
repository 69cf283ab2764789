#pragma once

#include "hosts/program/inspect.hpp"

namespace replay::program {

/// Probes of every launch in a range, made later by the program of a recording, on its own machine. They stand in for
/// those that the recording lacks.
class Trail {
public:
    /// The launches from `from` up to `to`, counted from 0. Throws Error if the program does not do as it did.
    static std::string make(const Recording& recording, const std::vector<std::string>& command, std::uint64_t from,
                            std::uint64_t to, Observer& observer);
    /// Throws Error unless this is what make() gave.
    explicit Trail(const std::filesystem::path& path);

    bool is_of(const Recording& recording) const { return recording.file().setup().seed == recording_; }
    std::uint64_t from() const { return from_; }
    std::uint64_t to() const { return from_ + probes_.size(); }
    void apply(Step& step) const;

private:
    std::uint64_t recording_ = 0;
    std::uint64_t from_ = 0;
    std::vector<Step> probes_;
};

} // namespace replay::program
