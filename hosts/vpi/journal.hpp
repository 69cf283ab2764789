#pragma once

#include "support/bits.hpp"
#include "support/scratch_file.hpp"

#include <optional>
#include <set>

namespace replay::vpi {

/// All that a testbench has had the design do, so that a design with a wider reach can be brought to the same point.
///
/// Such a design may run other blocks as logic, so its watches may fire in another order within a time step, or for
/// other glitches. The run's own log would not allow for that.
class Journal {
public:
    /// An event, and all commands up to the end of its thread's turn.
    struct Turn {
        Word event = 0;
        std::uint64_t time = 0;
        std::vector<Word> commands; ///< Without those that start or end watches, or end a reply.
        std::vector<Word> watches;  ///< The slots of those that it starts.
        bool unwatches = false;
    };

    void add(const Turn& turn);

    void rewind();
    bool is_playing() const { return next_.has_value(); }
    /// The reply to an event, in `turn`. Throws Error if the design does not go as it did.
    void play(Turn& turn);

private:
    void advance();

    std::optional<ScratchFile> file_;
    std::uint64_t size_ = 0;
    std::vector<Word> tail_; ///< What the file lacks.

    std::uint64_t position_ = 0;
    std::vector<Word> chunk_;
    std::size_t at_ = 0;
    bool has_played_tail_ = false;
    std::optional<Turn> next_;
    std::set<Word> early_; ///< The watches that have fired before their turn, in the time step of the next.
};

} // namespace replay::vpi
