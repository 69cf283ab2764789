#pragma once

#include "runtime/model/image_maker.hpp"

#include <set>

namespace replay {

/// One cycle of one instance, which can be run launch by launch, again and again.
class Stepper {
public:
    virtual ~Stepper() = default;

    struct Launch {
        std::string name;
        SourceLine place;
    };
    struct Region {
        Element array;
        bool is_scratch = false;
        bool holds_state = true;  ///< Whether it is state, or is moved whole into some.
        std::uint64_t poison = 0; ///< The bits of each entry once it is poisoned.
    };
    /// Those that are due in this cycle, in order.
    virtual std::span<const Launch> launches() const = 0;
    virtual std::span<const Region> regions() const = 0;
    /// Where a launch's kernel is defined, if it has one.
    virtual SourceLine kernel_source(std::size_t launch) const = 0;
    /// How many runs it takes to see whether the device repeats its own result.
    virtual std::uint64_t tries() const = 0;

    /// Goes back to the start of the cycle, and poisons these regions.
    virtual void begin(const std::set<std::uint32_t>& poisoned) = 0;
    /// Adds the names of the regions that the launch may have written.
    virtual void run(std::size_t launch, std::set<std::string>& touched) = 0;
    virtual WordBuffer read(std::uint32_t region) = 0;
};

/// The capability to run a cycle launch by launch.
class Stepping {
public:
    virtual ~Stepping() = default;

    struct Start {
        std::string backend;
        ConstImage image;
        /// If set, what runs is not a cycle but all that makes the instance's first image.
        std::optional<Init> from_nothing;
    };
    /// The model and the image must outlive the result.
    virtual std::unique_ptr<Stepper> open(const Start& start) const = 0;
};

} // namespace replay
