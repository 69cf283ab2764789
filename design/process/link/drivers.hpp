#pragma once

#include "design/process/link/hierarchy.hpp"

namespace replay::process {

/// A write of a process, or else a value from outside the design.
struct Driver {
    std::uint32_t thread = 0; ///< Index into Hierarchy::threads, or the number of the value from outside.
    const Write* write = nullptr;
    std::uint64_t start = 0; ///< The bit of the piece's variable at which bit 0 of the value would lie. It may wrap.
    Strength zero = Strength::strong;
    Strength one = Strength::strong;
};

/// Bits of one variable that all have the same drivers.
struct Piece {
    Span bits;
    NetKind net = NetKind::none;
    Strength charge = Strength::medium; ///< Of a trireg.
    /// In the order in which they take effect: blocking before nonblocking, and then as in the source.
    std::vector<Driver> drivers;

    /// Where its bits lie in a driver's value.
    std::uint32_t offset_in(const Driver& driver) const {
        return static_cast<std::uint32_t>(bits.offset - driver.start);
    }
    std::uint32_t width() const { return static_cast<std::uint32_t>(bits.width); }
};

/// Bits that something other than logic drives.
struct OutsideDriver {
    Span bits;
    Strength zero = Strength::strong;
    Strength one = Strength::strong;
};

/// Nothing unless only constants select the place, within its bounds.
std::optional<Span> fixed_span(const Module& module, const Place& place);

/// Who drives each bit. Nets that ports join are one net, under its outermost name, so drivers meet there with their
/// strengths whichever way a port points.
class Drivers {
public:
    /// `outside` is what the design does not drive itself, numbered in order. The rest is as in Roles.
    Drivers(const Hierarchy& hierarchy, std::span<const OutsideDriver> outside,
            std::function<bool(std::uint32_t)> is_shared, bool is_timed);

    /// In order. There are none for bits that nothing drives, nor for those that are another net's.
    std::span<const Piece> pieces(std::uint32_t variable) const { return pieces_[variable]; }
    /// Calls `visit(bits, piece)` for the parts of a span in order, under their outermost names. The piece may be null.
    void for_parts(const Span& bits, const std::function<void(const Span&, const Piece*)>& visit) const;
    /// Null if it is none.
    const Switch* switch_of(const Driver& driver) const;
    bool is_two_way(const Driver& driver) const {
        return switch_of(driver) != nullptr && switch_of(driver)->kind == Switch::Kind::two_way;
    }
    /// Whether anything could change it during a run.
    bool is_driven(std::uint32_t variable) const;
    /// Whether a process with a list of levels reads more than those, so that it must wait for them. If it only
    /// reads what it has left itself, that holds for the pieces that are carried, and not for the others.
    bool is_event_driven(const Thread& thread, const Piece* written = nullptr) const;
    /// Whether the piece follows its combinational writer a round later, as `<=` says. Without time it follows at once.
    bool lags(const Piece& piece) const { return is_timed_ && piece.drivers[0].write->is_deferred; }

private:
    struct Link {
        std::uint64_t offset = 0;
        Span outer;

        std::uint64_t end() const { return offset + outer.width; }
    };
    struct Claim {
        Span bits;
        std::optional<Driver> driver;
        NetKind net = NetKind::wire;
        Strength charge = Strength::medium;
    };

    void roots(const Span& bits, const std::function<void(const Span&)>& visit) const;
    void join(const Span& inner, const Span& outer);
    void cut(std::uint32_t variable, std::span<const Claim> claims);

    const Hierarchy& hierarchy_;
    std::vector<std::vector<Link>> links_;
    std::vector<std::vector<Piece>> pieces_;
    std::vector<bool> has_entry_writes_;
    std::function<bool(std::uint32_t)> is_shared_;
    bool is_timed_;
};

} // namespace replay::process
