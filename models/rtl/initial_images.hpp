#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/model/model.hpp"

#include "runtime/interp/stored_files.hpp"
#include <mutex>

namespace replay {

namespace interp {
class Interpreter;
}

/// ImageMaker::initial, for many threads at once. It keeps what costs a pass over the netlist, so that a call for a
/// few images is cheap.
class InitialImages {
public:
    explicit InitialImages(const PlacedDesign& design);
    ~InitialImages();
    InitialImages(const InitialImages&) = delete;
    InitialImages& operator=(const InitialImages&) = delete;

    Images make(std::uint64_t seed, Init init, std::uint64_t first, std::size_t count, const Outside& outside = {});
    /// What a first image was before any thread ran.
    OwnedImage before_time_zero(ConstImage first, Init init, LiveInput live);

private:
    struct Pattern;
    struct TimeZero {
        OwnedImage before; ///< As instance 0.
        std::vector<std::string> plusargs;
        OwnedImage after;
        /// The files, each with the source that asked, for which the fetch had nothing. That of another may have.
        std::vector<std::pair<std::string, std::string>> unanswered;
    };
    void fill(interp::Interpreter& interpreter, Image image, std::uint64_t seed, Init init, std::uint64_t instance,
              LiveInput live) const;
    void run_time_zero(interp::Interpreter& interpreter, Image image, const Outside& outside);
    std::unique_ptr<interp::Interpreter> take_interpreter();

    const PlacedDesign& design_;
    std::mutex mutex_;
    std::unique_ptr<const Pattern> pattern_; ///< Made on first use.
    std::vector<std::unique_ptr<interp::Interpreter>> idle_;
    std::shared_ptr<const TimeZero> last_time_zero_;
};

} // namespace replay
