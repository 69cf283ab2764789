#include "models/kernel/workbench.hpp"

#include "models/kernel/device/interface.hpp"
#include "models/kernel/host_gpu.hpp"
#include "models/kernel/kernel_model.hpp"
#include "runtime/backends.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace replay::kernel_model {

std::shared_ptr<GpuDriver> open_device(const std::string& backend) {
    if (platform_of(backend) != Platform::cpu) return open_gpu(backend);
    require_backend("cpu");
    return open_host_gpu(backend);
}

std::uint64_t poison_of(const Element& array) {
    if (array.numeric != Numeric::real) return 0xa5a5'a5a5'a5a5'a5a5 >> (64 - array.width);
    return array.width == 64 ? 0x7ff5'a5a5'a5a5'a5a5 : array.width == 32 ? 0x7fa5'a5a5 : 0x7da5;
}

Workbench::Moment Workbench::Moment::of(std::span<const Word> image) {
    return {.cycle = cycle_of(image), .seed = read64(image, image_word::seed), .instance = instance_of(image)};
}

Workbench::Workbench(Description description, std::shared_ptr<GpuDriver> driver)
    : description_(std::move(description)), driver_(std::move(driver)), info_(driver_->info()),
      platform_(platform_of(info_.backend)), mark_(driver_->allocate_pinned(sizeof(replay_rt::Mark))) {
    *static_cast<replay_rt::Mark*>(mark_.get()) = {};
    const GpuSource program = program_for(description_, platform_);
    explain_compilation(description_, platform_, [&] { symbols_ = driver_->load_source(program); });
    info_.build += std::format(" {}{}", platform_ == Platform::cuda ? "--fmad=" : "-ffp-contract=",
                               platform_ == Platform::cuda ? (program.fuses_floats ? "true" : "false")
                                                           : (program.fuses_floats ? "fast" : "off"));
    for (const std::string& flag : program.flags) info_.build += flag.starts_with("-I") ? "" : " " + flag;

    auto symbol = symbols_.begin() + helpers;
    for (const Step& step : recipe().steps) kernels_.push_back(step.kind == Step::Kind::kernel ? *symbol++ : nullptr);
    places_ = places_of(outline());
    std::vector<MovableMemory::Piece> pieces;
    for (std::uint32_t region = 0; region < places_.size(); ++region) {
        const bool is_variable = !recipe().storage[region].variable.empty();
        variables_.push_back(is_variable ? static_cast<Word*>(symbol++->get()) : nullptr);
        if (!is_variable) pieces.push_back(places_[region]);
    }
    arena_ = std::make_unique<Arena>(*driver_, pieces);
    arrange(std::nullopt);

    std::vector<Word> described(described_words(recipe()));
    const GpuDriver::Handle room = driver_->allocate(std::span(described).size_bytes());
    launch(Helper::describe, 0, room.get());
    download(described, static_cast<Word*>(room.get()));
    wait();
    values_ = described_values(description_, described);
}

void Workbench::arrange(std::optional<Cycle> cycle) {
    if (!cycle) {
        owners_.resize(places_.size());
        return std::iota(owners_.begin(), owners_.end(), 0);
    }
    if (!known_ || known_->first != *cycle) known_.emplace(*cycle, owners_at(recipe(), *cycle));
    owners_ = known_->second;
}

Word* Workbench::address(std::uint32_t region) const {
    if (variables_[region] != nullptr) return variables_[region];
    return reinterpret_cast<Word*>(arena_->base() + places_[owners_[region]].offset);
}

void Workbench::upload_constants() {
    if (std::exchange(base_of_constants_, arena_->base()) == arena_->base()) return;
    auto symbol = symbols_.end() - std::ssize(values_.constants);
    for (Value& constant : values_.constants) {
        fill_slots(constant, {});
        watch([&] { driver_->upload(symbol++->get(), constant.bytes.data(), constant.bytes.size()); });
    }
}

/// A GPU reports a kernel's fault at any later call, and then at every call.
template <typename Call>
void Workbench::watch(const Call& call) {
    try {
        call();
    } catch (const Error&) {
        const auto& mark = *static_cast<const replay_rt::Mark*>(mark_.get());
        try {
            driver_->synchronize();
        } catch (const Error& fault) {
            if (mark.step != 0) fail(mark.step - 1, {.cycle = {mark.cycle}, .instance = mark.instance}, fault.what());
        }
        throw;
    }
}

void Workbench::fail(std::size_t step, const Moment& moment, const std::string& what) const {
    const Step& failed = recipe().steps[step];
    throw KernelFault("the launch {} ({}) failed on {} {}{}: {}", failed.name, failed.place, info_.backend,
                      step < recipe().init_steps ? "before cycle 0" : std::format("in cycle {}", moment.cycle.value),
                      moment.instance == 0 ? "" : std::format(" of instance {}", moment.instance), what);
}

std::string Workbench::address_text(const char* address) const {
    const auto at = reinterpret_cast<std::uintptr_t>(address);
    // The processor does not tell the address of an access that is misaligned or beyond all memory.
    std::string text =
        at == 0 ? "a null, wild or misaligned pointer" : std::format("the address {:#x}, in no region", at);
    std::uintptr_t nearest = std::uintptr_t{16} << 20;
    for (std::uint32_t region = 0; region < places_.size(); ++region) {
        const Element& array = outline().regions[region].array;
        const auto start = reinterpret_cast<std::uintptr_t>(this->address(region));
        const std::uintptr_t distance = at < start ? start - at : at - start - words(region) * sizeof(Word);
        if (distance >= nearest) continue;
        nearest = distance;
        const std::uintptr_t size = array.width / 8;
        text = std::format("entry {} of {}, which has {}",
                           at < start ? -std::int64_t((distance + size - 1) / size) : std::int64_t((at - start) / size),
                           array.name, array.depth);
    }
    return text;
}

template <typename... Arguments>
void Workbench::launch(Helper helper, std::size_t words, Arguments... arguments) {
    constexpr std::uint32_t threads = 256;
    LaunchShape shape;
    if (words > 0 && !is_host()) {
        shape.blocks[0] = static_cast<std::uint32_t>(std::clamp<std::size_t>(words / threads / 8, 1, 4096));
        shape.threads[0] = threads;
    }
    std::array<void*, sizeof...(Arguments)> addresses{&arguments...};
    watch([&] { driver_->launch_shaped(symbols_[static_cast<std::size_t>(helper)], shape, addresses); });
}

void Workbench::fill_slots(Value& value, const Moment& moment) const {
    for (const Value::Slot& slot : value.slots) {
        const auto put = [&](auto number) { std::memcpy(&value.bytes[slot.offset], &number, slot.type & 0xff); };
        const std::uint64_t number = slot.kind == Argument::Kind::cycle  ? moment.cycle.value
                                     : slot.kind == Argument::Kind::seed ? moment.seed
                                                                         : moment.instance;
        if (slot.kind == Argument::Kind::region)
            put(reinterpret_cast<std::uintptr_t>(address(slot.region)));
        else if (slot.type == (replay_rt::real_type | sizeof(float)))
            put(std::array{static_cast<float>(number), 0.0F});
        else if (slot.type == (replay_rt::real_type | sizeof(double)))
            put(static_cast<double>(number));
        else
            put(number);
    }
}

void Workbench::run(std::size_t number, const Moment& moment) {
    const Step& step = recipe().steps[number];
    if (step.kind == Step::Kind::swap) return std::swap(owners_[step.regions[0]], owners_[step.regions[1]]);
    if (step.kind == Step::Kind::copy)
        return copy(address(step.regions[1]), address(step.regions[0]), words(step.regions[0]));
    if (step.kind == Step::Kind::clear) {
        for (const std::uint32_t region : step.regions) fill(region, 0);
        return;
    }
    upload_constants();
    arguments_.clear();
    for (Value& value : values_.arguments[number]) {
        fill_slots(value, moment);
        arguments_.push_back(value.bytes.data());
    }
    if (!is_host())
        launch(Helper::mark, 0, mark_.get(), replay_rt::Mark{number + 1, moment.cycle.value, moment.instance});
    try {
        watch([&] { driver_->launch_shaped(kernels_[number], step.shape, arguments_); });
    } catch (const KernelFault&) {
        throw;
    } catch (const StrayAccess& stray) {
        fail(number, moment, std::format("{} {}", stray.what(), address_text(stray.address)));
    } catch (const Error& error) {
        fail(number, moment, error.what());
    }
}

void Workbench::run_cycle(const Moment& moment) {
    if (outline().poisons) poison_scratch();
    for (std::size_t step = recipe().init_steps; step < recipe().steps.size(); ++step) {
        if (moment.cycle.value % recipe().steps[step].every == 0) run(step, moment);
    }
}

void Workbench::fill(std::uint32_t region, std::uint64_t pattern) {
    const Element& array = outline().regions[region].array;
    launch(Helper::fill, words(region), address(region), words(region), pattern,
           low_mask(array.depth * array.width - (words(region) - 1) * word_bits));
}

void Workbench::clear_scratch() {
    for (std::uint32_t region = 0; region < places_.size(); ++region) {
        if (outline().regions[region].scratch) fill(region, 0);
    }
}

void Workbench::poison(std::uint32_t region) {
    const Element& array = outline().regions[region].array;
    std::uint64_t pattern = poison_of(array);
    for (std::uint32_t width = array.width; width < 64; width *= 2) pattern |= pattern << width;
    fill(region, pattern);
}

void Workbench::poison_scratch() {
    for (std::uint32_t region = 0; region < places_.size(); ++region) {
        if (outline().regions[region].scratch) poison(region);
    }
}

void Workbench::copy(Word* to, const Word* from, std::size_t words) { launch(Helper::copy, words, to, from, words); }

void Workbench::add_digest(Word* sums, std::uint32_t region, std::uint64_t salt) {
    launch(Helper::digest, words(region), sums, address(region), words(region), salt);
}

void Workbench::upload(Word* to, std::span<const Word> from) {
    Spilling::in_pieces(from.size(), [&](std::size_t first, std::size_t count) {
        watch([&] { driver_->upload(to + first, from.data() + first, count * sizeof(Word)); });
    });
}

void Workbench::download(std::span<Word> to, const Word* from) {
    Spilling::in_pieces(to.size(), [&](std::size_t first, std::size_t count) {
        watch([&] { driver_->download(to.data() + first, from + first, count * sizeof(Word)); });
    });
}

void Workbench::wait() {
    watch([&] { driver_->synchronize(); });
    static_cast<replay_rt::Mark*>(mark_.get())->step = 0;
}

/// With the gap after the last region, since a pointer may be offset for its index.
std::size_t Workbench::arena_bytes() const {
    return places_.back().offset + places_.back().bytes + places_.front().offset;
}

bool Workbench::holds_addresses(std::span<const Word> words, std::uintptr_t base) const {
    bool holds = false;
    Spilling::in_pieces(words.size(), [&](std::size_t first, std::size_t count) {
        const std::size_t with_overlap = std::min(count + 1, words.size() - first);
        holds = holds || holds_address(words.subspan(first, with_overlap), base, base + arena_bytes());
    });
    return holds;
}

bool Workbench::points_into(std::uintptr_t first, std::uintptr_t last) {
    if (!found_) found_ = driver_->allocate_pinned(sizeof(Word));
    Word* const found = static_cast<Word*>(found_.get());
    *found = 0;
    for (std::uint32_t region = 0; region < places_.size(); ++region) {
        if (!outline().regions[region].scratch)
            launch(Helper::find, words(region), found, address(region), words(region), first, last);
    }
    wait();
    return *found != 0;
}

void Workbench::refuse_unfixed_addresses() {
    for (std::uint32_t region = 0; region < variables_.size(); ++region) {
        const auto start = reinterpret_cast<std::uintptr_t>(variables_[region]);
        if (start != 0 && points_into(start, start + places_[region].bytes - 1))
            throw KernelFault("a kernel has stored a pointer into the variable {}, whose address changes from run to "
                              "run; pass the kernels a region in its place",
                              outline().regions[region].array.name);
    }
    if (!arena_->is_misplaced()) return;
    for (const std::uintptr_t base : {reinterpret_cast<std::uintptr_t>(arena_->base()), fixed_base}) {
        if (points_into(base, base + arena_bytes()))
            throw KernelFault("the model keeps pointers in its regions, and {} cannot put those at their address {:#x} "
                              "here; use another backend, or store indices",
                              info_.backend, fixed_base);
    }
}

void Workbench::load(const Layout& layout, ConstImage image) {
    arrange(cycle_of(image));
    clear_scratch();
    for (std::uint32_t region = 0; region < places_.size(); ++region) {
        if (const Element* stored = layout.find(outline().regions[region].array.name))
            upload(address(region), image.subspan(stored->offset, stored->words()));
    }
}

WordBuffer Workbench::read(std::uint32_t region) {
    WordBuffer all(words(region));
    download(all, address(region));
    wait();
    return all;
}

} // namespace replay::kernel_model
