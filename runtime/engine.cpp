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
void for_each_piece(const SizesImages auto& source, std::size_t total, bool in_parallel, const Visit& visit) {
    constexpr std::size_t mebibyte = std::size_t{1} << 20;
    constexpr std::uint32_t widest_group = 64;
    if (total == 0) return;
    const std::size_t image_bytes = source.image_bytes();
    if (!in_parallel || workers_for(total * image_bytes) == 1) return visit(0, static_cast<std::uint32_t>(total));
    const std::size_t size = std::bit_floor(
        std::max(images_within(source, 2 * mebibyte, total), images_within(source, 32 * mebibyte, widest_group)));
    const std::size_t workers = std::clamp<std::size_t>(512 * mebibyte / (size * image_bytes), 1, usable_cores());
    parallel_for((total + size - 1) / size, static_cast<unsigned>(workers), [&](std::size_t piece, unsigned) {
        const std::size_t first = piece * size;
        visit(static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(std::min(size, total - first)));
    });
}

void read_through_images(Engine& engine, Lane first, std::size_t words, std::span<Word> values, const auto& get) {
    const auto lanes = static_cast<std::uint32_t>(values.size() / words);
    for_each_chunk(engine, lanes, [&](std::uint32_t skipped, std::uint32_t count) {
        const Images images = engine.capture(Lane{static_cast<std::uint32_t>(first) + skipped}, count);
        for (std::size_t i = 0; i < count * words; ++i) values[skipped * words + i] = get(images[i / words], i % words);
    });
}

void write_through_images(Engine& engine, Lane first, std::size_t words, std::span<const Word> values,
                          const auto& set) {
    const auto lanes = static_cast<std::uint32_t>(values.size() / words);
    for_each_chunk(engine, lanes, [&](std::uint32_t skipped, std::uint32_t count) {
        const Lane lane{static_cast<std::uint32_t>(first) + skipped};
        Images images = engine.capture(lane, count);
        for (std::size_t i = 0; i < count * words; ++i) {
            if (status_of(images[i / words]) == Status::running)
                set(images[i / words], i % words, values[skipped * words + i]);
        }
        engine.load(images, lane);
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
    if (!images.memories().empty())
        write_memories(static_cast<std::uint32_t>(first), images.memories(), images.size() == lanes_);
}

void Engine::load_all(const MakeImages& make) {
    std::mutex writing;
    const auto load_piece = [&](std::uint32_t first, std::uint32_t count) {
        const Images images = make(first, count);
        layout_->require_fit(images.layout());
        assert(images.size() == count);
        for (std::uint32_t i = 0; i < count; ++i) layout_->require_valid(images[i]);
        std::unique_lock lock(writing, std::defer_lock);
        if (!transfers_in_parallel()) lock.lock();
        write_lanes(first, images.words());
        if (!images.memories().empty()) write_memories(first, images.memories(), first == 0);
    };
    if (layout_->sparse().empty()) return for_each_piece(*layout_, lanes_, true, load_piece);
    // The first lane's pages are those that all share, and tell how large the others are.
    load_piece(0, 1);
    const ImageSize size{image_bytes()};
    const std::uint32_t step = images_within(size, std::size_t{16} << 20, lanes_);
    parallel_for((lanes_ - 1 + step - 1) / step,
                 images_within(ImageSize{size.bytes * step}, std::size_t{512} << 20, usable_cores()),
                 [&](std::size_t piece, unsigned) {
                     const auto first = static_cast<std::uint32_t>(1 + piece * step);
                     load_piece(first, std::min(step, lanes_ - first));
                 });
}

Images Engine::capture(Lane first, std::uint32_t count) {
    assert(std::uint64_t{static_cast<std::uint32_t>(first)} + count <= lanes_);
    Images images(layout_, count);
    const std::size_t words = layout_->words();
    for_each_piece(*layout_, count, transfers_in_parallel(), [&](std::uint32_t skipped, std::uint32_t size) {
        read_lanes(static_cast<std::uint32_t>(first) + skipped, images.words().subspan(skipped * words, size * words));
    });
    if (!images.memories().empty()) read_memories(static_cast<std::uint32_t>(first), images.memories());
    return images;
}

void Engine::read_element(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                          std::span<Word> values) {
    if (element.is_sparse) return read_sparse(first, element, word, words, values);
    read_words(first, element.offset + word, words, values);
}

void Engine::write_element(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                           std::span<const Word> values) {
    if (element.is_sparse) return write_sparse(first, element, word, words, values);
    write_words(first, element.offset + word, words, values);
}

void Engine::read_sparse(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                         std::span<Word> values) {
    read_through_images(*this, first, words, values,
                        [&](ConstImage image, std::size_t i) { return word_of(image, element, word + i); });
}

void Engine::write_sparse(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                          std::span<const Word> values) {
    write_through_images(*this, first, words, values,
                         [&](Image image, std::size_t i, Word value) { set_word(image, element, word + i, value); });
}

void Engine::read_words(Lane first, std::size_t offset, std::size_t words, std::span<Word> values) {
    read_through_images(*this, first, words, values,
                        [&](ConstImage image, std::size_t i) { return image[offset + i]; });
}

void Engine::write_words(Lane first, std::size_t offset, std::size_t words, std::span<const Word> values) {
    write_through_images(*this, first, words, values,
                         [&](Image image, std::size_t i, Word value) { image[offset + i] = value; });
}

std::vector<Identity> Engine::identities() {
    std::vector<Identity> all(lanes_);
    for_each_chunk(*this, lanes_, [&](std::uint32_t first, std::uint32_t count) {
        const Images images = capture(Lane{first}, count);
        for (std::uint32_t i = 0; i < count; ++i)
            std::copy_n(images[i].words().begin(), Identity().size(), all[first + i].begin());
    });
    return all;
}

void Engine::snapshot(const TakeSnapshot& take) {
    for_each_chunk(*this, lanes_,
                   [&](std::uint32_t first, std::uint32_t count) { take(snapshot_of(capture(Lane{first}, count))); });
}

} // namespace replay
