#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/interp/stored_files.hpp"
#include "state/file/stream.hpp"
#include "state/image/image.hpp"

namespace replay {
class HostLink;
}

namespace replay::interp {

/// The process machine on an image of the host, where it can read files and never pauses.
class HostMachine {
public:
    explicit HostMachine(const PlacedDesign& design);

    StoredFiles files;
    HostLink* host = nullptr; ///< Without one, host code is heard only from the log, which `files` has.

    /// As machine::Platform::logged().
    const Word* logged_calls(std::uint64_t position, Word count);
    /// The log may be another from now on.
    void forget_calls() { calls_.forget(); }

    /// Something that a thread has done: a word that it has written to a variable, or text that it has sent to a ring.
    struct Deed {
        std::uint32_t pc = 0;
        std::uint32_t variable = machine::none;
        std::int64_t bit = -1; ///< Negative unless the word lies in the variable itself.
        std::optional<std::uint32_t> site;
        std::string_view text;
    };
    /// If set, it hears of each.
    std::function<void(const Deed&)> on_deed;

    using Emit = std::function<void(std::uint32_t site, std::span<const Word> payload)>;

    /// The words of machine::word, and all that follows them.
    std::span<Word> memory(Image image) const { return image.subspan(memory_.offset, memory_.depth); }

    /// Gives an image its threads, none of which has run.
    void start(Image image, std::span<const std::string> plusargs);
    /// Does what the image's request asks for.
    void serve(Image image, const Emit& emit);

    /// Between two cycles: wakes the threads that wait for these watches, as the next cycle starts.
    void fire(Image image, std::span<const std::uint32_t> watches);

    /// Keeps ring entries in the image, where add_kept_entries() finds them.
    void keep(Image image, const RingEntries& entries);

private:
    template <typename Work>
    void with_machine(Image image, const Emit& emit, const Work& work);

    const PlacedDesign& design_;
    const Element& memory_;
    std::vector<Word> tables_;
    StreamReader calls_;
    std::vector<Word> logged_;
};

/// Adds the entries of time zero to `entries`.
void add_kept_entries(const PlacedDesign& design, ConstImage image, RingEntries& entries);

} // namespace replay::interp
