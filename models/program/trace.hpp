// A log as its calls, each with the facts about it, and with the names and types that they refer to.
#pragma once

#include "models/program/signature.hpp"

#include "support/text/printable.hpp"
#include <functional>
#include <map>
#include <unordered_map>

namespace replay::program {

/// Users count launches from 1, so that launch N leads to cycle N.
struct Step {
    struct Written {
        Effect effect;
        std::string values;
    };

    Entry call;
    std::uint64_t launches = 0; ///< Before it.
    /// The digests of memory just before it, if they were taken.
    std::optional<std::vector<RegionDigest>> state;
    bool follows_checkpoint = false;
    bool is_probed = false;
    std::vector<Written> writes; ///< With those of repetitions.
    std::optional<ChangedMember> member;
    std::string data; ///< Of a download.
    InPlace in_place;
    /// A launch's arguments that point into regions, by their offsets.
    std::vector<std::pair<std::size_t, Place>> pointers;

    bool is_launch() const { return call.kind == Kind::launch && call.head<Call>().result == 0; }
};

class Names {
public:
    struct Buffer {
        std::string name;
        Region region;
        bool is_live = true;
        NumberType type; ///< As the last launch that declares one has seen it.
    };

    /// Learns from any entry.
    void take(const Entry& entry);
    void note_type(std::uint64_t key, NumberType type);

    const Signature& signature_of(const Entry& launch) const;
    const std::map<std::uint64_t, Buffer>& buffers() const { return buffers_; }
    std::optional<Place> place_of(std::uint64_t address) const;
    /// "buffer3", "buffer3+512", or a variable's name.
    std::string name_of(const Place& place) const;
    /// The inverse. Throws Error if there is no such buffer.
    Place find(const std::string& name) const;
    /// "NVIDIA H100 (sm_90)".
    const std::string& device() const { return device_; }

    /// "0.25", "buffer3", or the size of a struct.
    std::string argument_text(const Argument& argument, std::string_view arguments) const;
    /// "<<<(64,64), 256>>>".
    static std::string shape_text(const Launch& launch);
    /// Any call, on one line.
    std::string describe(const Entry& call) const;

private:
    std::unordered_map<std::uint64_t, Signature> kernels_;
    std::map<std::uint64_t, Buffer> buffers_;
    std::map<std::uint64_t, std::uint64_t> keys_by_address_;
    std::string device_;
};

class Trace {
public:
    /// Gives false at the end.
    using Source = std::function<bool(Entry&)>;

    explicit Trace(Source source) : source_(std::move(source)) {}

    /// Nothing at the end. Timers and polls are left out, since they differ from run to run.
    std::optional<Step> next();
    const Names& names() const { return names_; }
    /// The digests of memory after the last call, if they were taken.
    const Step& last_state() const { return coming_; }
    /// Call stacks, by launch counted from 0.
    const std::map<std::uint64_t, std::string>& sites() const { return sites_; }
    const std::string& limit() const { return limit_; }
    /// For a log that starts in the middle.
    void start_at(std::uint64_t launches) { launches_ = launches; }
    void learn(const Entry& entry) { names_.take(entry); }

private:
    void begin(Step& step);

    Source source_;
    Names names_;
    Step coming_;
    bool has_call_ = false; ///< Whether `coming_` has.
    std::uint64_t launches_ = 0;
    InPlace in_place_;
    std::map<std::uint64_t, std::string> sites_;
    std::string limit_;
};

} // namespace replay::program
