#include "api/access.hpp"
#include "api/named.hpp"
#include "replay/rerun/timeline.hpp"
#include "replay/run/assignments.hpp"
#include "support/error.hpp"

namespace replay {

std::uint64_t Values::at(std::size_t index) const {
    if (type.width > 64) throw Error("a value of {} bits is too wide for one number", type.width);
    if (index >= size()) throw Error("there is no value {} among {}", index, size());
    return type.words() == 1 ? words[index] : read64(words, 2 * index);
}

State Access::state(State::Data data) {
    State state;
    state.data_ = std::make_shared<const State::Data>(std::move(data));
    return state;
}

void State::Data::for_each(std::uint64_t first, std::uint32_t count, Observer& observer, const Visit& visit) const {
    if (!images) {
        Stoppable stoppable(observer);
        return seek_in_chunks(*run, cycle, first, count, backend, stoppable, [&](Images some) { visit(some); });
    }
    const std::shared_ptr<const Layout>& layout = Access::model(design)->layout();
    for_each_chunk(*layout, count, [&](std::uint32_t skipped, std::uint32_t size) {
        Images some = images->part(first - first_instance + skipped, size);
        visit(some);
    });
}

const Design& State::design() const { return data_->design; }
std::uint64_t State::cycle() const { return data_->cycle.value; }
std::uint64_t State::first_instance() const { return data_->first_instance; }
std::uint32_t State::instances() const { return data_->instances; }

std::uint64_t State::get(std::string_view name, std::optional<std::uint64_t> instance) const {
    Named(*Access::model(design()), name).require_number();
    return read(name, instance.value_or(first_instance())).at(0);
}

Values State::read(std::string_view name, std::optional<std::uint64_t> instance, Observer& observer) const {
    const Model& model = *Access::model(design());
    const Named named(model, name);
    const Picked picked = pick_instances(first_instance(), instances(), instance);
    Values values{.type = named.type()};
    data_->for_each(first_instance() + picked.index, picked.count, observer, [&](Images& images) {
        preview(model, data_->waiting, images);
        named.read(images, data_->run ? data_->run->live_input() : LiveInput(), values.words);
    });
    return values;
}

std::string State::text(std::string_view name, std::optional<std::uint64_t> instance) const {
    const Named named(*Access::model(design()), name);
    const Picked picked = pick_instances(first_instance(), instances(), instance);
    std::string text;
    data_->for_each(first_instance() + picked.index, 1, no_observer(), [&](const Images& images) {
        text = named.text(images[0], data_->run ? data_->run->live_input() : LiveInput());
    });
    return text;
}

std::string State::digest(Observer& observer) const {
    ImageDigests digests;
    data_->for_each(first_instance(), instances(), observer, [&](const Images& images) {
        for (std::size_t i = 0; i < images.size(); ++i) digests.add(images.layout(), images[i]);
    });
    return digests.image.hex();
}

} // namespace replay
