// How a Pairing is made.
#include "replay/bisect/pairing.hpp"
#include "replay/bisect/pieces.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace replay {
namespace {

std::string size_text(const Element& element) {
    if (!element.shape.empty()) return array_text(element);
    const std::string bits = std::format("{} bits", element.width);
    return element.depth == 0 ? bits
                              : std::format("{} entries of {} from address {}", element.depth, bits, element.base);
}

bool same_shape(const Element& a, const Element& b) {
    return a.width == b.width && a.depth == b.depth && a.base == b.base && a.numeric == b.numeric && a.shape == b.shape;
}

std::uint32_t index_in(std::span<const Element> signals, const Element& signal) {
    return static_cast<std::uint32_t>(&signal - signals.data());
}

} // namespace

class Pairing::Matcher {
public:
    explicit Matcher(Pairing& pairing) : out_(pairing), matching_(pairing.matching_) {}

    void match() {
        if (out_.run(0).model().probe() != nullptr && out_.run(1).model().probe() != nullptr) {
            for (const int side : {0, 1}) {
                signals_.at(side) = out_.run(side).probe().signals();
                for (const std::uint32_t output : out_.run(side).probe().outputs())
                    outputs_.at(side).insert(signals_.at(side)[output].name);
            }
            match_signals();
        }
        match_stored();
        match_rings();
        finish_items(joined_state_, out_.state_, false);
        finish_items(joined_outputs_, out_.outputs_, true);
        out_.same_outputs_ = out_.same_outputs_ && outputs_[0] == outputs_[1];
        list_the_rest();
        count();
    }

private:
    using Joined = std::map<std::pair<std::string, std::uint64_t>, Item>;

    const Layout& layout(int side) const { return out_.run(side).layout(); }
    bool is_state(int side, const std::string& name) const { return layout(side).find(name) != nullptr; }
    bool is_generated(int side, const std::string& name) const {
        return is_state(side, name) && layout(side).find(name)->is_generated;
    }
    bool is_comparable(const Element& element) const {
        return element.role != ElementRole::machine && (out_.same_layout_ || element.role != ElementRole::numbered);
    }
    static bool is_listed(const Element& element) {
        return element.role != ElementRole::next_input && element.role != ElementRole::machine;
    }

    bool takes(const std::string& name, const std::string& whole = {}) {
        std::size_t index = 0;
        for (const auto* globs : {&out_.filter_.only, &out_.filter_.ignore}) {
            for (const std::string& glob : *globs) {
                if (glob_matches(glob, name) || (!whole.empty() && glob_matches(glob, whole)))
                    out_.glob_used_[index] = true;
                ++index;
            }
        }
        return out_.filter_.takes(name, whole);
    }

    /// For a name that cannot be compared. It is a use of --ignore to leave that out, and none of --only to name it.
    bool is_wanted(const std::string& name) {
        const NameFilter& globs = out_.filter_;
        for (std::size_t i = 0; i < globs.ignore.size(); ++i) {
            if (glob_matches(globs.ignore[i], name)) out_.glob_used_[globs.only.size() + i] = true;
        }
        return globs.takes(name);
    }

    void resize(const Element& a, const Element& b) {
        if (!resized_.insert(a.name).second) return;
        matching_.resized.push_back({.name = a.name, .a = size_text(a), .b = size_text(b)});
        for (const int side : {0, 1}) covered_.at(side).insert(a.name);
    }

    void match_signals() {
        for (const int side : {0, 1}) {
            const std::span<const Element> others = signals_.at(1 - side);
            const std::map<const Element*, IndexStyle> styles = piece_styles(signals_.at(side), others);
            for (std::uint32_t index = 0; index < signals_.at(side).size(); ++index) {
                const Element& signal = signals_.at(side)[index];
                const Tap own{.signal = index, .width = signal.width};
                const Element* other = find_indexed(others, signal.name);
                if (other == nullptr || has_handles(signal.type) || has_handles(other->type)) continue;
                if (other->name == signal.name) {
                    if (side == 0) match_whole(own, {.signal = index_in(others, *other), .width = other->width});
                    continue;
                }
                const std::optional<Selection> piece = try_signal(others, signal.name, styles.at(other));
                if (!piece || signal.depth > 0) continue;
                if (piece->width != signal.width) {
                    match_resized_piece(side, index, *piece);
                    continue;
                }
                const Tap theirs{piece->ref.signal, piece->ref.entry, piece->offset, piece->width};
                add(side == 0 ? TapPair{own, theirs} : TapPair{theirs, own}, 1 - side);
            }
        }
    }

    void match_whole(const Tap& in_a, const Tap& in_b) {
        const Element& a = signals_[0][in_a.signal];
        const Element& b = signals_[1][in_b.signal];
        if (!is_comparable(a)) return;
        if (same_shape(a, b)) {
            match_of_[a.name] = static_cast<std::uint32_t>(out_.matches_.size());
            add({in_a, in_b}, 0);
            return;
        }
        const bool is_output = outputs_[0].contains(a.name) || outputs_[1].contains(a.name);
        if (is_output) out_.same_outputs_ = false;
        if (!is_output && !is_state(0, a.name) && !is_state(1, a.name)) return;
        resize(a, b);
        if ((a.depth == 0) != (b.depth == 0) || a.is_generated) return;
        // A memory that one side never writes is no state there.
        if (a.depth > 0 && !(is_state(0, a.name) && is_state(1, a.name))) return;
        if (const auto pair = ResizedPair::of(a, {in_a.signal}, b, {in_b.signal}))
            add_resized(*pair, a.depth < b.depth ? 1 : 0);
    }

    /// A register of `side` is a piece of the other side's signal, and has another width.
    void match_resized_piece(int side, std::uint32_t index, const Selection& piece) {
        const Element& signal = signals_.at(side)[index];
        const Element& whole = signals_.at(1 - side)[piece.ref.signal];
        // A port that is an array has both a name of its own and those of its entries.
        if (!is_state(1 - side, whole.name) || find_element(signals_.at(side), whole.name) != nullptr) return;
        const Element other{.name = signal.name, .width = piece.width};
        resize(side == 0 ? signal : other, side == 0 ? other : signal);
        if (piece.width != whole.width) return;
        covered_.at(1 - side).insert(whole.name);
        const auto pair = side == 0 ? ResizedPair::of(signal, {index}, whole, piece.ref)
                                    : ResizedPair::of(whole, piece.ref, signal, {index});
        if (pair) add_resized(*pair, 1 - side);
    }

    /// `whole` is the side whose name it goes by.
    void add_resized(const ResizedPair& pair, int whole) {
        constexpr std::uint64_t most_tapped_entries = 256;
        const std::array named{&signals_[0][pair.taps[0].signal], &signals_[1][pair.taps[1].signal]};
        const std::string& name = named.at(whole)->name;
        by_number_.insert(named.at(1 - whole)->name);
        Item item{.whole = named.at(whole),
                  .entry = pair.taps.at(whole).entry,
                  .sources = {named[0]->source, named[1]->source},
                  .resized = pair};
        // A match of two memories stands for the same entry of each.
        if (named[0]->depth == 0 || named[1]->depth == 0 ||
            (named[0]->depth == named[1]->depth && named[0]->base == named[1]->base)) {
            item.match = static_cast<std::uint32_t>(out_.matches_.size());
            out_.matches_.push_back(pair.common());
        }
        if (outputs_[0].contains(name) && outputs_[1].contains(name)) {
            joined_outputs_[{name, 0}] = item;
            for (const int side : {0, 1}) covered_outputs_.at(side).insert(name);
        }
        if (!is_state(0, name) && !is_state(1, name)) return;
        for (std::uint64_t i = 0; pair.entries <= most_tapped_entries && i < pair.entries; ++i, ++item.entry) {
            item.resized = pair.entry(i);
            joined_state_[{name, item.entry}] = item;
        }
        if (pair.entries <= most_tapped_entries) return;
        item.stored = {layout(0).find(name), layout(1).find(name)};
        if (!filter(item)) return;
        if (pair.entries < item.whole->depth) tied_.insert(name);
        out_.state_.push_back(std::move(item));
        ++out_.undigested_;
    }

    /// `whole` is the side that has the signal in one piece.
    void add(const TapPair& match, int whole) {
        const std::array named{&signals_[0][match[0].signal], &signals_[1][match[1].signal]};
        const Part all{.match = static_cast<std::uint32_t>(out_.matches_.size()),
                       .position = match.at(whole).offset,
                       .width = match[0].width};
        out_.matches_.push_back(match);
        const auto item_in = [&](Joined& joined) -> Item& {
            const std::uint64_t entry = match.at(whole).entry;
            const Item item{.whole = named.at(whole), .entry = entry, .sources = {named[0]->source, named[1]->source}};
            return joined.try_emplace({item.whole->name, entry}, item).first->second;
        };
        if (outputs_[0].contains(named[0]->name) && outputs_[1].contains(named[1]->name)) {
            item_in(joined_outputs_).parts.push_back(all);
            for (const int side : {0, 1}) covered_outputs_.at(side).insert(named.at(side)->name);
        }

        const std::array stored{is_state(0, named[0]->name), is_state(1, named[1]->name)};
        const bool is_alike = stored[0] && stored[1] && named[0]->name == named[1]->name;
        if (is_alike || (!stored[0] && !stored[1]) || named.at(1 - whole)->depth > 0) return;
        Bits tied(all.width);
        for (const int side : {0, 1}) {
            covered_.at(side).insert(named.at(side)->name);
            if (!stored.at(side) && named.at(side)->depth == 0) tied = cover_wiring(side, match.at(side));
        }
        Item& item = item_in(joined_state_);
        for (std::uint32_t bit = 0; bit < all.width; ++bit) {
            std::vector<Part>& parts = tied.bit(bit) ? item.tied : item.parts;
            if (bit == 0 || tied.bit(bit - 1) != tied.bit(bit))
                parts.push_back({all.match, bit, all.position + bit, 0});
            ++parts.back().width;
        }
    }

    /// Takes the registers behind a net as matched, and returns its bits that synthesis has left without any.
    Bits cover_wiring(int side, const Tap& tap) {
        const Explainer* explainer = out_.run(side).model().explainer();
        if (explainer == nullptr) return Bits(tap.width);
        const Explainer::Wiring wiring = explainer->wiring(tap.signal);
        for (const std::uint32_t element : wiring.elements)
            covered_.at(side).insert(layout(side).elements()[element].name);
        return wiring.tied.slice(tap.offset, tap.width);
    }

    void match_stored() {
        for (const Element& a : layout(0).elements()) {
            const Element* b = layout(1).find(a.name);
            if (b == nullptr) continue;
            for (const int side : {0, 1}) covered_.at(side).insert(a.name);
            // Between two runs its words mean nothing. A re-execution must repeat them.
            if (a.role == ElementRole::machine && &out_.run(0) != &out_.run(1)) out_.takes_all_state_ = false;
            if (a.role == ElementRole::next_input || !is_comparable(a)) continue;
            if (!same_shape(a, *b) || has_handles(a.type) != has_handles(b->type)) {
                resize(a, *b);
                continue;
            }
            Item item{.whole = &a, .sources = {a.source, b->source}, .stored = {&a, b}};
            if (const auto match = match_of_.find(a.name); match != match_of_.end()) item.match = match->second;
            if (!filter(item)) continue;
            if (has_handles(a.type) || (a.depth > 0 && out_.run(0).model().traits().has_threads)) ++out_.undigested_;
            out_.state_.push_back(std::move(item));
        }
    }

    /// Tries the filter on the first entry of a memory that a glob matches, without naming all the others.
    void note_use(const std::string& glob, const Element& memory) {
        const std::string index = glob.substr(glob.rfind('['));
        if (index.find_first_of("*?") == std::string::npos) {
            if (try_signal({&memory, 1}, memory.name + index)) takes(memory.name + index, memory.name);
            return;
        }
        std::uint64_t entry = 0;
        while (entry + 1 < memory.depth && !glob_matches(glob, entry_name(memory, entry))) ++entry;
        takes(entry_name(memory, entry), memory.name);
    }

    /// Returns whether anything is left of a stored item.
    bool filter(Item& item) {
        const Element& element = *item.whole;
        const auto names_entries = [&](const std::string& glob) {
            return element.depth > 0 && glob.ends_with(']') &&
                   glob_matches(glob.substr(0, glob.rfind('[')), element.name);
        };
        const NameFilter& globs = out_.filter_;
        if (std::ranges::any_of(globs.only, names_entries) || std::ranges::any_of(globs.ignore, names_entries)) {
            item.filters_entries = element.is_sparse;
            for (const auto* list : {&globs.only, &globs.ignore}) {
                for (const std::string& glob : *list) {
                    if (element.is_sparse && names_entries(glob)) note_use(glob, element);
                }
            }
            for (std::uint64_t entry = 0; entry < element.depth && !element.is_sparse; ++entry)
                item.skipped.push_back(!takes(entry_name(element, entry), element.name));
        } else if (takes(element.name)) {
            return true;
        }
        out_.takes_all_state_ = false;
        const bool is_left = item.filters_entries || std::ranges::count(item.skipped, false) > 0;
        ignored_.insert(is_left ? "part of " + element.name : element.name);
        return is_left;
    }

    void match_rings() {
        std::map<std::string, std::array<std::uint32_t, 2>> all;
        for (const int side : {0, 1}) {
            for (std::uint32_t ring = 0; ring < layout(side).rings().size(); ++ring) {
                all.try_emplace(layout(side).rings()[ring], std::array{RingPair::absent, RingPair::absent})
                    .first->second.at(side) = ring;
            }
        }
        const std::array explainers{out_.run(0).model().explainer(), out_.run(1).model().explainer()};
        for (const auto& [name, numbers] : all) {
            RingPair ring{.name = name, .numbers = numbers};
            const int owner = numbers[0] == RingPair::absent ? 1 : 0;
            if (std::ranges::count(numbers, RingPair::absent) > 0 &&
                !out_.run(owner).model().outputs().is_implicit(numbers.at(owner))) {
                (numbers[1] == RingPair::absent ? matching_.only_a : matching_.only_b).push_back("ring " + name);
                if (is_wanted(name)) out_.unmatched_.rings.push_back(ring);
            } else if (takes(name) && !out_.tolerance_) {
                ring.digest_tells_text = out_.same_logic_ || (explainers[0] != nullptr && explainers[1] != nullptr &&
                                                              explainers[0]->digest_tells_text(name, *explainers[1]));
                out_.rings_.push_back(ring);
            } else {
                ignored_.insert("ring " + name);
            }
        }
    }

    void finish_items(Joined& joined, std::vector<Item>& items, bool are_outputs) {
        std::map<const Element*, std::uint64_t> bits;
        for (auto& [key, item] : joined) {
            const std::string name = entry_name(*item.whole, item.entry);
            if (!takes(name, item.whole->name)) {
                ignored_.insert(name);
                (are_outputs ? out_.takes_all_outputs_ : out_.takes_all_state_) = false;
                continue;
            }
            // Synthesis leaves constants for the bits and entries that nothing reads, but no name for such a register.
            if (item.parts.empty() && item.whole->depth == 0) item.parts = item.tied;
            std::uint64_t& count = bits[item.whole];
            for (const Part& part : item.parts) count += part.width;
            if (item.resized) count += item.whole->width;
            if (!item.parts.empty() || item.resized) items.push_back(std::move(item));
        }
        for (const auto& [whole, count] : bits) {
            if (count < whole->width * std::max<std::uint64_t>(whole->depth, 1)) {
                tied_.insert(whole->name);
                if (are_outputs) out_.unmatched_.outputs.push_back(whole->name);
            }
        }
        std::ranges::sort(items, {}, [](const Item& item) { return std::tie(item.whole->name, item.entry); });
    }

    void list_the_rest() {
        for (const int side : {0, 1}) {
            std::set<std::string> names;
            for (const Element& element : layout(side).elements()) {
                if (!covered_.at(side).contains(element.name) && is_listed(element)) names.insert(element.name);
            }
            for (const std::string& name : outputs_.at(side)) {
                if (covered_outputs_.at(side).contains(name)) continue;
                if (!resized_.contains(name)) names.insert(name);
                if (is_wanted(name) && std::ranges::count(out_.unmatched_.outputs, name) == 0)
                    out_.unmatched_.outputs.push_back(name);
            }
            std::vector<std::string>& only = side == 0 ? matching_.only_a : matching_.only_b;
            only.insert(only.begin(), names.begin(), names.end());
            for (const std::string& name : names) {
                if (!outputs_.at(side).contains(name) && !is_generated(side, name) && is_wanted(name))
                    out_.unmatched_.state.push_back(name);
            }
        }
        for (const std::string& name : tied_) {
            if (std::ranges::count(out_.unmatched_.outputs, name) == 0) out_.unmatched_.bits.push_back(name);
        }
        for (const std::string& name : resized_) {
            if (by_number_.contains(name) || std::ranges::count(out_.unmatched_.outputs, name) > 0 || !is_wanted(name))
                continue;
            (is_generated(0, name) ? out_.unmatched_.state : out_.unmatched_.misfits).push_back(name);
        }
        matching_.ignored.assign(ignored_.begin(), ignored_.end());
        matching_.tied.assign(tied_.begin(), tied_.end());
    }

    void count() {
        std::set<std::string_view> names;
        for (const Item& item : out_.state_) {
            const std::string& name = item.whole->name;
            names.insert(name);
            const auto is_driven = [&](int side) {
                const Element* stored = layout(side).find(name);
                return stored != nullptr && stored->role == ElementRole::driven;
            };
            out_.has_design_state_ |=
                !is_driven(0) && !is_driven(1) && (!item.whole->is_generated || !out_.filter_.only.empty());
        }
        matching_.state = names.size();
        matching_.outputs = out_.outputs_.size();
        matching_.rings = out_.rings_.size();
    }

    Pairing& out_;
    Matching& matching_;
    std::array<std::span<const Element>, 2> signals_;
    std::array<std::set<std::string>, 2> outputs_;
    std::array<std::set<std::string>, 2> covered_;
    std::array<std::set<std::string>, 2> covered_outputs_;
    std::map<std::string_view, std::uint32_t> match_of_;
    Joined joined_state_;
    Joined joined_outputs_;
    std::set<std::string> resized_;
    std::set<std::string> by_number_; ///< Those of them that are compared.
    std::set<std::string> ignored_;
    std::set<std::string> tied_;
};

Pairing::Pairing(const Run& a, const Run& b, const NameFilter& filter, std::optional<Tolerance> tolerance)
    : runs_{&a, &b}, filter_(filter), tolerance_(tolerance), glob_used_(filter.only.size() + filter.ignore.size()),
      same_logic_(a.model().logic_digest() == b.model().logic_digest()),
      same_layout_(a.layout().fingerprint() == b.layout().fingerprint()) {
    if (a.model().kind() != b.model().kind())
        throw Error("{} and {} cannot be compared: one is a design, and the other has its own kernels", a.name(),
                    b.name());
    Matcher(*this).match();
    for (std::size_t i = 0; i < filter.only.size(); ++i) {
        if (!glob_used_[i])
            throw Error("--only '{}' matches no register, memory, output or ring that both sides have{}",
                        filter.only[i], suggestions(a.layout().elements(), filter.only[i]));
    }
}

} // namespace replay
