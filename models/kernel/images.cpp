#include "models/kernel/images.hpp"

#include "models/kernel/executor.hpp"
#include "state/image/arrays.hpp"
#include "support/error.hpp"

#include <cstring>

namespace replay::kernel_model {

Beginning::Beginning(Workbench& bench) : bench_(bench) {
    for (std::uint32_t region = 0; region < bench.recipe().storage.size(); ++region)
        variables_.push_back(bench.recipe().storage[region].variable.empty() ? WordBuffer() : bench.read(region));
}

void Beginning::apply(const Workbench::Moment& moment, Init init) const {
    bench_.arrange(std::nullopt);
    for (std::uint32_t region = 0; region < variables_.size(); ++region) {
        const Region& declared = bench_.outline().regions[region];
        const std::span<const Word> of_file = bench_.recipe().storage[region].initial;
        const std::span<const Word> given = of_file.empty() ? std::span<const Word>(variables_[region]) : of_file;
        if (declared.scratch || given.empty())
            bench_.fill(region, !declared.scratch && init == Init::ones ? UINT64_MAX : 0);
        if (declared.scratch) continue;
        if (!given.empty()) bench_.upload(bench_.address(region), given);
        if (!given.empty() || init != Init::random) continue;

        std::vector<Word> drawn(declared.array.words());
        std::array<std::uint64_t, 4> key{moment.seed, moment.instance, Digest::of(declared.array.name).low, 0};
        for (const std::span bytes(reinterpret_cast<char*>(drawn.data()),
                                   declared.array.depth * declared.array.width / 8);
             key[3] < bytes.size(); key[3] += sizeof(Digest)) {
            const Digest bits = Digest::of(as_bytes(std::span(key)));
            std::memcpy(&bytes[key[3]], &bits, std::min(sizeof bits, bytes.size() - key[3]));
        }
        bench_.upload(bench_.address(region), drawn);
    }
}

Images KernelImages::initial_on(std::string_view backend, std::uint64_t seed, Init init, std::uint64_t first,
                                std::size_t count) const {
    const std::string chosen =
        backend == automatic_backend ? model_.executor().choose_backend({}) : std::string(backend);
    Images images(model_.layout(), count);
    std::unique_lock one_at_a_time(gpu_memory_, std::defer_lock);
    if (traits_of(chosen).is_gpu) one_at_a_time.lock();
    Workbench bench(runnable(description_), open_device(chosen));
    const Arena::Hold hold = bench.arena().occupy();
    const Beginning beginning(bench);
    for (std::size_t i = 0; i < count; ++i) {
        write64(images[i], image_word::seed, seed);
        write64(images[i], image_word::instance, first + i);
        const auto moment = Workbench::Moment::of(images[i]);
        beginning.apply(moment, init);
        if (description_.outline.poisons) bench.poison_scratch();
        for (std::size_t step = 0; step < bench.recipe().init_steps; ++step) bench.run(step, moment);
        bench.refuse_unfixed_addresses();
        for (std::uint32_t region = 0; region < description_.outline.regions.size(); ++region) {
            if (const Element* stored = model_.layout()->find(description_.outline.regions[region].array.name))
                bench.download(images[i].subspan(stored->offset, stored->words()), bench.address(region));
        }
    }
    bench.wait();
    return images;
}

void KernelImages::adopt(Images& images, const Model& earlier) const {
    if (earlier.kind() != model_.kind())
        throw Error("a design's state cannot be carried into a model with its own kernels");
    for (const Element& now : model_.layout()->elements()) {
        const Element* before = earlier.layout()->find(now.name);
        if (before != nullptr && array_text(*before) != array_text(now))
            throw Error("{} is {} in the run and {} in the model, so it cannot be carried over; export it with "
                        "`replay show -o`, convert it, and start from that file",
                        now.name, array_text(*before), array_text(now));
    }
    const Outline before = decode_outline(earlier.stored_form());
    const std::vector<MovableMemory::Piece> old_places = places_of(before);
    const std::vector<MovableMemory::Piece> places = places_of(description_.outline);
    for (std::size_t region = 0; region < old_places.size(); ++region) {
        const auto [offset, bytes] = old_places[region];
        const std::string& name = before.regions[region].array.name;
        if (region < places.size() && description_.outline.regions[region].array.name == name &&
            places[region].offset == offset)
            continue;
        for (std::size_t i = 0; i < images.size(); ++i) {
            if (holds_address(images[i], fixed_base + offset, fixed_base + offset + bytes))
                throw Error(
                    "the run's state has pointers into {}, which the model moves; keep its regions as they were, "
                    "and add new ones after them",
                    name);
        }
    }
}

} // namespace replay::kernel_model
