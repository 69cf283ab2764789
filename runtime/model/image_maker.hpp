#pragma once

#include "runtime/backend_traits.hpp"
#include "state/image/image.hpp"

namespace replay {

class Model;

/// What state with no initial value starts as.
enum class Init : std::uint8_t { zero, ones, random };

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

    /// Must follow any change to an image from outside: engines take images to be settled.
    virtual void settle(Image image) const = 0;
    /// Takes over images of `earlier`, which may be this model, whose state was carried by name or whose seed or
    /// instance number was changed. Their inputs are drawn again, and they are settled.
    virtual void adopt(Images& images, const Model& earlier) const = 0;
};

} // namespace replay
