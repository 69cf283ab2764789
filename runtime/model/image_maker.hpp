#pragma once

#include "runtime/backend_traits.hpp"
#include "runtime/engine.hpp"
#include "state/file/file_log.hpp"

namespace replay {

class HostLink;
class Model;

/// What time zero may ask for beyond its model.
struct Outside {
    FetchFile fetch;
    LiveInput live; ///< Only for the streams of host code.
    HostLink* host = nullptr;
};

/// Makes a model's images, and makes them valid again after a change from outside.
class ImageMaker {
public:
    virtual ~ImageMaker() = default;

    /// The images at cycle 0 of `count` instances, numbered from `first`, as this backend computes them.
    virtual Images initial_on(std::string_view backend, std::uint64_t seed, Init init, std::uint64_t first,
                              std::size_t count) const = 0;
    Images initial(std::uint64_t seed, Init init, std::uint64_t first, std::size_t count) const {
        return initial_on(automatic_backend, seed, init, first, count);
    }

    /// The same for a model whose time zero may read files beyond those that it holds, or talk to host code.
    virtual Images initial_reading(const Outside& /*outside*/, std::string_view backend, std::uint64_t seed, Init init,
                                   std::uint64_t first, std::size_t count) const {
        return initial_on(backend, seed, init, first, count);
    }

    /// Must follow any change to an image from outside: engines take images to be settled.
    virtual void settle(Image image) const = 0;
    /// Whether settling may read or change the element. After a change to any other, it has nothing to do.
    virtual bool settles_with(const Element& /*element*/) const { return false; }
    /// The same as settle(), where the images are. It moves only the elements that it needs.
    virtual void settle_lanes(Engine& /*engine*/, Lane /*first*/, std::uint32_t /*count*/) const {}
    /// Must follow that where the model has threads: wakes those that wait for what has changed since `before`, which
    /// is an image of `earlier`.
    virtual void wake(Image /*image*/, const Model& /*earlier*/, ConstImage /*before*/) const {}
    /// Takes over images of `earlier`, which may be this model, whose state was carried by name or whose seed or
    /// instance number was changed. Their inputs are drawn again, and they are settled.
    virtual void adopt(Images& images, const Model& earlier) const = 0;
};

} // namespace replay
