#include "models/rtl/first_files.hpp"

#include "design/passes/limits.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <set>
#include <unistd.h>

namespace replay {
namespace {

using Read = Invocation::Read;

bool stands_for_digits(char letter) { return letter == Read::decimal || letter == Read::hexadecimal; }

bool fits_pattern(std::string_view pattern, std::string_view name) {
    std::vector<bool> ends(name.size() + 1); // Of the starts of the name that fit so far.
    ends[0] = true;
    for (const char wanted : pattern) {
        const std::string_view digits = wanted == Read::decimal ? "0123456789 -" : "0123456789abcdef";
        std::vector<bool> next(ends.size());
        for (std::size_t i = 0; i < name.size(); ++i)
            next[i + 1] = stands_for_digits(wanted) ? (ends[i] || next[i]) && digits.find(name[i]) != digits.npos
                                                    : ends[i] && name[i] == wanted;
        ends = std::move(next);
    }
    return ends.back();
}

/// Nothing if it needs a plusarg that is not there.
std::optional<std::string> with_plusargs(std::string pattern, const std::vector<std::string>& plusargs) {
    for (std::size_t at = 0; (at = pattern.find(Read::plusarg, at)) != pattern.npos;) {
        const std::size_t end = pattern.find(Read::plusarg, at + 1);
        const std::string start = pattern.substr(at + 1, end - at - 1);
        const auto found =
            std::ranges::find_if(plusargs, [&](const std::string& one) { return one.starts_with(start); });
        if (end == pattern.npos || found == plusargs.end()) return {};
        pattern.replace(at, end + 1 - at, found->substr(start.size()));
        at += found->size() - start.size();
    }
    return pattern;
}

class FirstFiles {
public:
    FirstFiles(const PlacedDesign& design, InitialImages& images, const FileAccess& access)
        : design_(design), images_(images), invocation_(design.netlist.invocation), access_(access) {
        // One instance for each distinct start.
        std::set<std::pair<std::vector<std::string>, std::vector<std::pair<std::string, std::uint32_t>>>> seen;
        for (std::size_t i = 0; i < invocation_.tests.size(); ++i) {
            std::vector<std::pair<std::string, std::uint32_t>> files;
            for (const Invocation::Use& use : invocation_.tests[i].files) files.emplace_back(use.target, use.given);
            if (seen.emplace(invocation_.tests[i].plusargs, std::move(files)).second) instances_.push_back(i);
        }
        if (instances_.empty()) instances_.push_back(0);
    }

    /// `earlier` has been taken out of the design's Invocation, so that time zero asks for all that it reads.
    FileContents collect(FileContents earlier, FileContents fixed) && {
        files_ = std::move(fixed);
        earlier_ = std::move(earlier);
        if (!invocation_.reads.empty()) run_time_zero();
        if (design_.netlist.runs_processes()) add_likely();
        for (auto& [name, contents] : earlier_) {
            for (const Read& read : invocation_.reads) add_if_there(name, read.source);
            if (contents) files_.try_emplace(name, std::move(contents));
        }
        return std::move(files_);
    }

private:
    void run_time_zero() {
        std::mutex mutex;
        const FetchFile fetch = [&](const std::string& name,
                                    const std::string& source) -> std::optional<std::string_view> {
            if (name.starts_with(write_check)) return {}; // Each run finds that out for itself.
            const std::scoped_lock lock(mutex);
            if (!files_.contains(name)) files_.emplace(name, from_disk_or_earlier(name, source));
            return files_[name];
        };
        // Where the sources spell out every name, the rows of a large table can open nothing but those.
        constexpr std::size_t few = 64;
        const std::vector<Read>& reads = invocation_.reads;
        const bool are_known = instances_.size() > few && reads.size() < max_streams / 2 &&
                               std::ranges::none_of(reads, [](const Read& read) { return read.pattern.empty(); });
        parallel_for(are_known ? few : instances_.size(), usable_cores(),
                     [&](std::size_t i, unsigned) { images_.make(0, Init::zero, instances_[i], 1, {fetch}); });
        if (!are_known) return;
        for (const auto& [name, source] : reads) add_if_there(plain_file_name(name), source);
    }

    std::optional<std::string> from_disk_or_earlier(const std::string& name, const std::string& source) const {
        const auto known = earlier_.find(name);
        if (known == earlier_.end() || !known->second) return access_.read(name, source);
        std::optional<std::string> contents = access_.reaches(name) ? access_.read(name, source) : std::nullopt;
        return contents ? contents : known->second;
    }

    void add_likely() {
        std::set<Read> patterns;
        for (const std::uint64_t instance : instances_) {
            const std::vector<std::string> plusargs = invocation_.plusargs_of(instance);
            for (const auto& [pattern, source] : invocation_.reads)
                if (const auto filled = with_plusargs(pattern, plusargs))
                    patterns.insert({plain_file_name(*filled), source});
        }
        for (const auto& [pattern, source] : patterns) {
            if (std::ranges::none_of(pattern, stands_for_digits)) {
                add_if_there(pattern, source, most_likely_bytes);
                continue;
            }
            for (const std::filesystem::path& folder : access_.folders_for(source))
                for (const std::string& name : names_that_fit(folder, pattern))
                    add_if_there(name, source, most_likely_bytes);
        }
    }

    /// Each is spelt as the design would spell it.
    std::set<std::string> names_that_fit(const std::filesystem::path& folder, std::string_view pattern) const {
        std::set<std::string> names{""};
        while (!pattern.empty()) {
            const std::string_view part = pattern.substr(0, pattern.find('/'));
            const std::string slash(pattern.substr(part.size(), 1));
            pattern.remove_prefix(part.size() + slash.size());
            std::set<std::string> longer;
            for (const std::string& start : names) {
                if (std::ranges::none_of(part, stands_for_digits)) {
                    longer.insert(start + std::string(part) + slash);
                } else if (std::error_code failure; access_.reaches(folder / start)) {
                    for (const auto& entry : std::filesystem::directory_iterator(folder / start, failure))
                        if (const std::string name = entry.path().filename();
                            longer.size() < most_likely_files && fits_pattern(part, name))
                            longer.insert(start + name + slash);
                }
            }
            names = std::move(longer);
        }
        return names;
    }

    /// What is passed over here is stored, or refused, when the design opens it.
    void add_if_there(const std::string& name, const std::string& source, std::uint64_t most_bytes = UINT64_MAX) {
        if (files_.contains(name) || !access_.reaches(name)) return;
        const std::optional<std::filesystem::path> path = access_.find(name, source);
        std::error_code failure;
        if (!path || !is_regular_file(*path, failure) || access(path->c_str(), R_OK) != 0) return;
        if (bytes_ + file_size(*path) > most_bytes) return;
        bytes_ += file_size(*path);
        files_.emplace(name, access_.read(name, source));
    }

    static constexpr std::uint64_t most_likely_bytes = 256 << 20;
    static constexpr std::size_t most_likely_files = 4096; ///< Of one pattern.

    const PlacedDesign& design_;
    InitialImages& images_;
    const Invocation& invocation_;
    const FileAccess& access_;
    std::vector<std::uint64_t> instances_;
    FileContents earlier_;
    FileContents files_;
    std::uint64_t bytes_ = 0;
};

} // namespace

void store_first_files(PlacedDesign& design, InitialImages& images, const FileAccess& access, FileContents fixed) {
    FileContents& files = design.netlist.invocation.files;
    FileContents earlier = std::exchange(files, {});
    if (design.netlist.processes)
        files = FirstFiles(design, images, access).collect(std::move(earlier), std::move(fixed));
}

} // namespace replay
