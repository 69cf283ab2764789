#include "runtime/engine.hpp"

#include <cassert>

namespace replay {

void Engine::load(const Images& images, Lane first) {
    layout_->require_fit(images.layout());
    for (std::size_t i = 0; i < images.size(); ++i) layout_->require_valid(images[i]);
    assert(static_cast<std::uint32_t>(first) + images.size() <= lanes_);
    write_lanes(static_cast<std::uint32_t>(first), images.words());
}

Images Engine::capture(Lane first, std::uint32_t count) {
    assert(std::uint64_t{static_cast<std::uint32_t>(first)} + count <= lanes_);
    Images images(layout_, count);
    read_lanes(static_cast<std::uint32_t>(first), images.words());
    return images;
}

} // namespace replay
