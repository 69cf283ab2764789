// Loading a checkpoint into the program's allocations and variables.
#include "hosts/program/stand_in/agent.hpp"

namespace replay::program {

Modules::Found Agent::finder() {
    const auto add = [this](const std::string& name, Vendor::Extent range) {
        if (range.size == 0 || regions_.find(range.address) != nullptr) return;
        Region region{.key = digest_of(name) | Region::named, .address = range.address, .size = range.size};
        while (by_key_.contains(region.key)) region.key = digest_of(name, region.key) | Region::named;
        std::string bytes = workshop_->download(range);
        region.initial = digest_of(bytes);
        for (std::size_t at = 0; at + 8 <= bytes.size(); at += 8)
            if (is_host_address(word_at(bytes, at))) bytes.replace(at, 8, 8, '\0');
        region.call.identity = digest_of(bytes);
        by_key_[region.key] = region.address;
        regions_.add(region);
        link_.log(Kind::variable, raw(region), name);
        variable_names_[region.key] = name;
        check_variable(region.key);
    };
    return {.variable = add, .limit = [this](const std::string& reason) { note_limit(reason); }};
}

void Agent::found_variable(void* module, const std::string& name, Vendor::Extent range) {
    if (const auto held = enter(); held && is_ours()) modules_.add_variable(module, name, range, finder());
}

const Region* Agent::region_of(std::uint64_t key) const {
    const auto found = by_key_.find(key);
    const Region* region = found != by_key_.end() ? regions_.find(found->second) : nullptr;
    return region != nullptr && region->key == key ? region : nullptr;
}

/// Only addresses, which the driver chooses, may differ. The program or the log may come to the variable first.
void Agent::check_variable(std::uint64_t key) {
    const Region* own = region_of(key);
    const Region* recorded = player_->variable(key);
    if (own == nullptr || recorded == nullptr || !link_.plan().checks_code || !player_->is_skipping()) return;
    if (own->call.identity != recorded->call.identity && player_->was_on(device_text_))
        link_.end(Kind::failure, std::format("after launch {}, the program loads the variable {} with another value "
                                             "than it did when it was recorded",
                                             launches_, demangled(variable_names_[key])));
}

/// A checkpoint leaves out what is all zeros, as memory is until a rehearsal has used it.
void Agent::clear_memory() {
    if (rehearsed_until_ == 0) return;
    require(vendor_.synchronize(), "finish the launches that test the program's arguments");
    device_output::take();
    for (const auto& [address, region] : regions_.all())
        if ((region.key & Region::named) == 0) require(workshop_->try_zero({address, region.size}), "clear memory");
}

void Agent::restore(Place place, std::string_view bytes) {
    const Region* region = region_of(place.region);
    const bool is_variable = (place.region & Region::named) != 0;
    const Region* recorded = is_variable ? player_->variable(place.region) : nullptr;
    // Code for another GPU may have other tables.
    if (is_variable && (region == nullptr || recorded == nullptr || region->call.identity != recorded->call.identity))
        return;
    if (region == nullptr || place.offset > region->size || bytes.size() > region->size - place.offset)
        throw Error("the checkpoint holds memory that the program has not allocated");
    const Address to = region->address + place.offset;
    if (!is_variable || region->initial == recorded->initial) return workshop_->upload(to, bytes);
    // It was loaded with other addresses than it had, which must stay as they are now.
    std::string merged(bytes);
    const std::string own = workshop_->download({to, bytes.size()});
    for (std::size_t at = 0; at + 8 <= own.size(); at += 8)
        if (is_host_address(word_at(own, at)) && is_host_address(word_at(bytes, at))) merged.replace(at, 8, own, at, 8);
    workshop_->upload(to, merged);
}

} // namespace replay::program
