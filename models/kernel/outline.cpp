#include "models/kernel/description.hpp"
#include "schemas/kernel_model.capnp.h"
#include "support/error.hpp"
#include "support/text/stored_paths.hpp"

#include <algorithm>
#include <bit>
#include <capnp/serialize.h>

namespace replay::kernel_model {
namespace {

namespace stored = schema::kernel_model;

constexpr std::string_view magic = "RPLYKRNL";

void require(bool holds) {
    if (!holds) throw Error("the description of the kernel model is damaged");
}

Region region_of(stored::Region::Reader in) {
    Element array{.name = in.getName().cStr(),
                  .width = in.getWidth(),
                  .depth = 1,
                  .source = SourceLine::parse(in.getSource().cStr()),
                  .numeric = static_cast<Numeric>(in.getNumeric())};
    require(array.numeric > Numeric::bits && array.numeric <= Numeric::real && std::has_single_bit(array.width) &&
            array.width >= (array.numeric == Numeric::real ? 16 : 8) && array.width <= 64);
    require(in.getShape().size() > 0 && in.getShape().size() <= most_axes);
    for (const std::uint64_t extent : in.getShape()) {
        require(extent > 0 && extent <= most_image_words * word_bits / array.width / array.depth);
        array.shape.push_back(extent);
        array.depth *= extent;
    }
    return {.array = std::move(array), .scratch = in.getScratch()};
}

Outline outline_of(stored::Model::Reader in) {
    Outline outline{.cycle_words = in.getCycleWords(),
                    .arithmetic = static_cast<Arithmetic>(in.getArithmetic()),
                    .poisons = in.getPoisons()};
    require(outline.cycle_words > 0 && outline.arithmetic <= Arithmetic::fast);
    std::uint64_t words = 0;
    for (const stored::Region::Reader one : in.getRegions()) {
        const Region& region = outline.regions.emplace_back(region_of(one));
        words += region.scratch ? 0 : region.array.words();
    }
    require(words > 0 && words <= most_image_words);
    for (const stored::Ring::Reader one : in.getRings()) {
        Ring& ring = outline.rings.emplace_back(
            Ring{.name = one.getName().cStr(), .region = one.getRegion(), .printed = one.getPrinted()});
        for (const capnp::Text::Reader field : one.getFields()) ring.fields.emplace_back(field.cStr());
        require(ring.region < outline.regions.size() && !ring.fields.empty());
    }
    for (const stored::Part::Reader one : in.getParts())
        outline.parts.push_back({.name = one.getName().cStr(), .digest = {one.getDigestHigh(), one.getDigestLow()}});
    require(!outline.parts.empty());
    return outline;
}

} // namespace

Digest Outline::digest() const {
    std::string all;
    for (const SourcePart& part : parts) all += part.digest.hex();
    return Digest::of(all);
}

bool is_outline(std::string_view start) { return start.starts_with(magic); }

std::string encode_outline(const Outline& outline) {
    capnp::MallocMessageBuilder message;
    auto out = message.initRoot<stored::Model>();
    const auto each = [](auto list, const auto& items, const auto& put) {
        for (unsigned i = 0; i < items.size(); ++i) put(list[i], items[i]);
    };
    each(out.initRegions(outline.regions.size()), outline.regions, [](auto to, const Region& region) {
        to.setName(region.array.name);
        to.setNumeric(static_cast<std::uint8_t>(region.array.numeric));
        to.setWidth(region.array.width);
        to.setShape(kj::arrayPtr(region.array.shape.data(), region.array.shape.size()));
        to.setScratch(region.scratch);
        to.setSource(SourceLine{stored_path(region.array.source.file), region.array.source.line}.text());
    });
    each(out.initRings(outline.rings.size()), outline.rings, [](auto to, const Ring& ring) {
        to.setName(ring.name);
        to.setRegion(ring.region);
        auto fields = to.initFields(ring.fields.size());
        for (unsigned i = 0; i < ring.fields.size(); ++i) fields.set(i, ring.fields[i]);
        to.setPrinted(ring.printed);
    });
    each(out.initParts(outline.parts.size()), outline.parts, [](auto to, const SourcePart& part) {
        to.setName(part.name);
        to.setDigestHigh(part.digest.high);
        to.setDigestLow(part.digest.low);
    });
    out.setArithmetic(static_cast<std::uint8_t>(outline.arithmetic));
    out.setPoisons(outline.poisons);
    out.setCycleWords(outline.cycle_words);
    const kj::Array<capnp::word> flat = capnp::messageToFlatArray(message);
    return std::string(magic).append(flat.asChars().begin(), flat.asChars().end());
}

Outline decode_outline(std::string_view bytes) {
    require(is_outline(bytes));
    std::vector<std::uint64_t> aligned((bytes.size() - magic.size()) / sizeof(capnp::word));
    std::copy_n(bytes.data() + magic.size(), std::span(aligned).size_bytes(), reinterpret_cast<char*>(aligned.data()));
    try {
        capnp::FlatArrayMessageReader message(
            kj::arrayPtr(reinterpret_cast<const capnp::word*>(aligned.data()), aligned.size()),
            {.traversalLimitInWords = 8 * aligned.size()});
        return outline_of(message.getRoot<stored::Model>());
    } catch (const kj::Exception&) {
        throw Error("the description of the kernel model is damaged");
    }
}

} // namespace replay::kernel_model
