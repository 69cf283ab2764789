#include "replay/bisect/lockstep.hpp"

#include "replay/bisect/differences.hpp"
#include "replay/injections.hpp"
#include "replay/lanes.hpp"
#include "replay/timeline.hpp"

#include <numeric>

namespace replay {
namespace {

EngineOptions engine_options(const Side& side, const Window& window, std::uint32_t lanes, Sought sought,
                             Observer& observer) {
    const Workload work{.lanes = lanes, .cycles = window.to - window.from};
    EngineOptions options{.backend = resolve_backend(side.run->model(), side.backend, work, observer),
                          .lanes = lanes,
                          .keep_entries = false};
    if (sought == Sought::every_cycle) {
        options.tracked.resize(side.run->layout().elements().size());
        std::iota(options.tracked.begin(), options.tracked.end(), 0);
    }
    return options;
}

/// The same instances on both sides.
struct Point {
    Cycle cycle;
    Images a;
    Images b;
};

class Lockstep {
public:
    Lockstep(const Side& a, const Side& b, const Window& window, std::uint32_t lanes, Sought sought, Observer& observer)
        : a_(a), b_(b), lanes_a_(*a.run, engine_options(a, window, lanes, sought, observer)),
          lanes_b_(*b.run, engine_options(b, window, lanes, sought, observer)), layout_(a.run->layout()),
          sought_(sought), observer_(observer) {}

    std::optional<Parting> search(const Window& window) {
        Point equal{.cycle = window.from, .a = start_of(a_, window), .b = start_of(b_, window)};
        while (true) {
            if (sought_ == Sought::every_cycle) align_digests(equal);
            std::optional<Point> differing = gallop(equal, window);
            if (!differing) return std::nullopt;
            narrow(equal, *differing);
            for (std::size_t i = 0; i < window.instances; ++i) {
                if (differs(*differing, i)) return parting_of(equal, *differing, i);
            }
            // Only the digests differ, as when an injection undoes a difference in the cycle that made it.
            equal = std::move(*differing);
        }
    }

private:
    Images start_of(const Side& side, const Window& window) {
        return seek(*side.run, window.from, window.first_instance, window.instances, side.backend, observer_);
    }

    static void align_digests(Point& point) {
        for (std::size_t i = 0; i < point.a.size(); ++i)
            write64(point.b[i], image_word::outputs_digest, read64(point.a[i], image_word::outputs_digest));
    }

    Point advance(const Point& from, Cycle to) {
        const Lanes::Leg leg{.from = from.cycle, .to = to};
        return {.cycle = to, .a = lanes_a_.advance(from.a, leg), .b = lanes_b_.advance(from.b, leg)};
    }

    /// Moves `equal` on until a step ends in a difference. No step passes an injection, since a flip may heal before
    /// the next digest sees it.
    std::optional<Point> gallop(Point& equal, const Window& window) {
        constexpr std::uint64_t longest_step = 1 << 22; // Keeps progress moving.
        for (std::uint64_t step = 1; equal.cycle < window.to; step = std::min(2 * step, longest_step)) {
            Point next = advance(equal, std::min({equal.cycle + std::min(step, window.to - equal.cycle),
                                                  next_injection(a_.run->file().inputs().injections, equal.cycle),
                                                  next_injection(b_.run->file().inputs().injections, equal.cycle)}));
            if (has_differed(next)) return next;
            equal = std::move(next);
            observer_.progress(sought_ == Sought::history ? "comparing outputs" : "comparing state",
                               static_cast<double>(equal.cycle - window.from) * window.instances,
                               static_cast<double>(window.to - window.from) * window.instances);
        }
        return std::nullopt;
    }

    void narrow(Point& equal, Point& differing) {
        while (differing.cycle - equal.cycle > 1) {
            Point middle = advance(equal, equal.cycle + (differing.cycle - equal.cycle) / 2);
            Point& replaced = has_differed(middle) ? differing : equal;
            replaced = std::move(middle);
        }
    }

    bool differs(const Point& point, std::size_t i) const {
        return (sought_ == Sought::history ? history_differs : state_differs)(layout_, point.a[i], point.b[i]);
    }

    bool has_differed(const Point& point) const {
        for (std::size_t i = 0; i < point.a.size(); ++i) {
            if (differs(point, i)) return true;
            if (sought_ == Sought::every_cycle &&
                read64(point.a[i], image_word::outputs_digest) != read64(point.b[i], image_word::outputs_digest))
                return true;
        }
        return false;
    }

    static Parting parting_of(const Point& before, const Point& point, std::size_t i) {
        const auto copy = [i](const Images& images) { return std::vector(images[i].begin(), images[i].end()); };
        return {.cycle = point.cycle,
                .instance = instance_of(point.a[i]),
                .a = copy(point.a),
                .b = copy(point.b),
                .a_before = copy(before.a),
                .b_before = copy(before.b)};
    }

    const Side& a_;
    const Side& b_;
    Lanes lanes_a_;
    Lanes lanes_b_;
    const Layout& layout_;
    Sought sought_;
    Observer& observer_;
};

} // namespace

std::uint32_t comparison_width(const Layout& layout, std::uint32_t wanted) {
    return images_within(layout, std::size_t{64} << 20, wanted);
}

std::optional<Parting> find_parting(const Side& a, const Side& b, Window window, Sought sought, Observer& observer) {
    const std::uint64_t end = window.first_instance + window.instances;
    const std::uint32_t width = comparison_width(a.run->layout(), window.instances);
    Lockstep lockstep(a, b, window, width, sought, observer);
    std::optional<Parting> earliest;
    for (; window.first_instance < end && window.from < window.to; window.first_instance += width) {
        window.instances = static_cast<std::uint32_t>(std::min<std::uint64_t>(width, end - window.first_instance));
        if (std::optional<Parting> parting = lockstep.search(window)) {
            window.to = parting->cycle - 1;
            earliest = std::move(parting);
        }
    }
    return earliest;
}

} // namespace replay
