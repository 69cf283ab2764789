#include "runtime/engine.hpp"

#include "state/image/snapshot.hpp"
#include "support/parallel.hpp"

#include <bit>
#include <cassert>
#include <mutex>

namespace replay {
namespace {

/// Calls `visit(first, count)` for pieces of `total` images, on up to all cores. A piece fits a core's cache if it can,
/// and otherwise has at least a group of lanes if it can, since those share cache lines.
template <typename Visit>
void for_each_piece(const Layout& layout, std::size_t total, bool in_parallel, const Visit& visit) {
    constexpr std::size_t mebibyte = std::size_t{1} << 20;
    constexpr std::uint32_t widest_group = 64;
    if (total == 0) return;
    const std::size_t image_bytes = layout.words() * sizeof(Word);
    if (!in_parallel || workers_for(total * image_bytes) == 1) return visit(0, static_cast<std::uint32_t>(total));
    const std::size_t size = std::bit_floor(
        std::max(images_within(layout, 2 * mebibyte, total), images_within(layout, 32 * mebibyte, widest_group)));
    const std::size_t workers = std::clamp<std::size_t>(512 * mebibyte / (size * image_bytes), 1, usable_cores());
    parallel_for((total + size - 1) / size, static_cast<unsigned>(workers), [&](std::size_t piece, unsigned) {
        const std::size_t first = piece * size;
        visit(static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(std::min(size, total - first)));
    });
}

} // namespace

void Engine::load(const Images& images, Lane first) {
    layout_->require_fit(images.layout());
    for_each_piece(*layout_, images.size(), true, [&](std::uint32_t skipped, std::uint32_t count) {
        for (std::uint32_t i = skipped; i < skipped + count; ++i) layout_->require_valid(images[i]);
    });
    assert(static_cast<std::uint32_t>(first) + images.size() <= lanes_);
    const std::size_t words = layout_->words();
    for_each_piece(*layout_, images.size(), transfers_in_parallel(), [&](std::uint32_t skipped, std::uint32_t count) {
        write_lanes(static_cast<std::uint32_t>(first) + skipped,
                    images.words().subspan(skipped * words, count * words));
    });
}

void Engine::load_all(const MakeImages& make) {
    std::mutex writing;
    for_each_piece(*layout_, lanes_, true, [&](std::uint32_t first, std::uint32_t count) {
        const Images images = make(first, count);
        layout_->require_fit(images.layout());
        assert(images.size() == count);
        for (std::uint32_t i = 0; i < count; ++i) layout_->require_valid(images[i]);
        std::unique_lock lock(writing, std::defer_lock);
        if (!transfers_in_parallel()) lock.lock();
        write_lanes(first, images.words());
    });
}

Images Engine::capture(Lane first, std::uint32_t count) {
    assert(std::uint64_t{static_cast<std::uint32_t>(first)} + count <= lanes_);
    Images images(layout_, count);
    const std::size_t words = layout_->words();
    for_each_piece(*layout_, count, transfers_in_parallel(), [&](std::uint32_t skipped, std::uint32_t size) {
        read_lanes(static_cast<std::uint32_t>(first) + skipped, images.words().subspan(skipped * words, size * words));
    });
    return images;
}

void Engine::read_words(Lane first, std::size_t offset, std::size_t words, std::span<Word> values) {
    const auto lanes = static_cast<std::uint32_t>(values.size() / words);
    for_each_chunk(*layout_, lanes, [&](std::uint32_t skipped, std::uint32_t count) {
        const Images images = capture(Lane{static_cast<std::uint32_t>(first) + skipped}, count);
        for (std::uint32_t i = 0; i < count; ++i)
            std::copy_n(&images[i][offset], words, &values[(skipped + i) * words]);
    });
}

void Engine::write_words(Lane first, std::size_t offset, std::size_t words, std::span<const Word> values) {
    const auto lanes = static_cast<std::uint32_t>(values.size() / words);
    for_each_chunk(*layout_, lanes, [&](std::uint32_t skipped, std::uint32_t count) {
        const Lane lane{static_cast<std::uint32_t>(first) + skipped};
        Images images = capture(lane, count);
        for (std::uint32_t i = 0; i < count; ++i) {
            if (status_of(images[i]) == Status::running)
                std::copy_n(&values[(skipped + i) * words], words, &images[i][offset]);
        }
        load(images, lane);
    });
}

std::vector<Identity> Engine::identities() {
    std::vector<Identity> all(lanes_);
    for_each_chunk(*layout_, lanes_, [&](std::uint32_t first, std::uint32_t count) {
        const Images images = capture(Lane{first}, count);
        for (std::uint32_t i = 0; i < count; ++i)
            std::copy_n(images[i].begin(), Identity().size(), all[first + i].begin());
    });
    return all;
}

void Engine::snapshot(const TakeSnapshot& take) {
    for_each_chunk(*layout_, lanes_,
                   [&](std::uint32_t first, std::uint32_t count) { take(snapshot_of(capture(Lane{first}, count))); });
}

} // namespace replay
