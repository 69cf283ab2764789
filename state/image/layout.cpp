#include "state/image/layout.hpp"

#include "state/image/image.hpp"
#include "state/image/signals.hpp"
#include "support/error.hpp"

#include <algorithm>

namespace replay {
namespace {

std::string shape(const Element& element) {
    if (element.depth == 0) return std::format("{} bits", element.width);
    return std::format("{} {}entries of {} bits from address {}", element.depth, element.is_sparse ? "sparse " : "",
                       element.width, element.base);
}

} // namespace

Layout::Layout(std::vector<Element> elements, std::vector<std::string> rings)
    : elements_(std::move(elements)), rings_(std::move(rings)), words_(state_offset()) {
    std::ranges::sort(elements_, {}, &Element::name);
    if (const auto twice = std::ranges::adjacent_find(elements_, {}, &Element::name); twice != elements_.end())
        throw Error("two state elements are named {}", twice->name);

    std::string description;
    for (const std::string& ring : rings_) description += std::format("ring {}:{}\n", ring.size(), ring);
    for (Element& element : elements_) {
        element.offset = words_;
        words_ += element.words();
        description += std::format("element {}:{} {} {} {}\n", element.name.size(), element.name, element.width,
                                   element.depth, element.base);
        if (element.numeric != Numeric::bits) description += std::format("kind {}\n", std::size_t(element.numeric));
        for (const std::uint64_t extent : element.shape) description += std::format("extent {}\n", extent);
        if (!element.is_sparse) continue;
        description += "sparse\n";
        element.sparse_index = static_cast<std::uint32_t>(sparse_.size());
        sparse_.push_back(static_cast<std::uint32_t>(&element - elements_.data()));
    }
    fingerprint_ = Digest::of(description);
}

const Element* Layout::find(std::string_view name) const { return find_element(elements_, name); }

void Layout::require_valid(std::span<const Word> image) const {
    if (image[image_word::status] > static_cast<Word>(Status::unsettled))
        throw Error("the image has an unknown status");
    for (const Element& element : elements_) {
        const std::uint32_t top_bits = element.width % word_bits;
        if (element.depth == 0 && top_bits != 0 && image[element.offset + element.words() - 1] >> top_bits != 0)
            throw Error("the image has more than {} bits in {}", element.width, element.name);
    }
}

void Layout::require_fit(const Layout& other) const {
    if (fingerprint_ == other.fingerprint_) return;
    std::vector<std::string> differences;
    for (const Element& ours : elements_) {
        const Element* theirs = other.find(ours.name);
        if (theirs == nullptr)
            differences.push_back(std::format("{} is only in the design", ours.name));
        else if (shape(ours) != shape(*theirs))
            differences.push_back(
                std::format("{} has {} in the design and {} in the image", ours.name, shape(ours), shape(*theirs)));
    }
    for (const Element& theirs : other.elements_) {
        if (find(theirs.name) == nullptr) differences.push_back(std::format("{} is only in the image", theirs.name));
    }
    for (const std::string& ring : rings_) {
        if (std::ranges::count(other.rings_, ring) == 0)
            differences.push_back("ring " + ring + " is only in the design");
    }
    for (const std::string& ring : other.rings_) {
        if (std::ranges::count(rings_, ring) == 0) differences.push_back("ring " + ring + " is only in the image");
    }
    if (differences.empty()) differences.emplace_back("the rings are in another order");

    constexpr std::size_t most_listed = 20;
    std::string list;
    for (std::size_t i = 0; i < std::min(differences.size(), most_listed); ++i) list += "\n  " + differences[i];
    if (differences.size() > most_listed) list += std::format("\n  and {} more", differences.size() - most_listed);
    throw Error("the image is of another design:{}", list);
}

} // namespace replay
