#include "kernels/jit/code_layers.hpp"

#include <cstring>

namespace replay::kernels {
namespace {

// Xbyak's labels would take longer than all the rest, so jumps are written here.
constexpr int short_jump_if = 0x70;
constexpr int long_jump_if = 0x80; ///< After 0x0f.
constexpr int jump_always = 0xe9;
constexpr std::size_t short_bytes = 2;
constexpr std::size_t long_bytes = 6;
constexpr std::size_t distance_bytes = 4;

} // namespace

void CodeLayers::enter(std::size_t layer) {
    if (layer == layers_.size()) layers_.push_back(std::make_unique<Xbyak::CodeGenerator>(4096, Xbyak::AutoGrow));
    layer_ = layer;
}

void CodeLayers::long_jump(When when, std::int64_t distance) {
    (*this)->db(0x0f);
    (*this)->db(long_jump_if | static_cast<int>(when));
    (*this)->dd(static_cast<std::uint32_t>(distance));
}

void CodeLayers::open(When when, bool is_seldom) {
    long_jump(is_seldom ? when : opposite(when), 0);
    const Branch& branch = open_.emplace_back(Branch{{layer_, position()}, when, jumps_.size()});
    if (!is_seldom) return;
    enter(layer_ + 1);
    jumps_.push_back({.from = branch.start, .to = {layer_, position()}});
}

void CodeLayers::close() {
    const Branch branch = open_.back();
    open_.pop_back();
    if (branch.start.layer != layer_) {
        jump_anywhere();
        jumps_.push_back({.from = {layer_, position()}, .to = branch.start});
        enter(branch.start.layer);
    } else if (position() - branch.start.position <= INT8_MAX) {
        shorten(branch);
    } else {
        (*this)->rewrite(branch.start.position - distance_bytes, position() - branch.start.position, distance_bytes);
    }
}

void CodeLayers::shorten(const Branch& branch) {
    const std::uint8_t* const start = (*this)->getCode() + branch.start.position;
    const std::vector<std::uint8_t> body(start, (*this)->getCurr());
    (*this)->setSize(branch.start.position - long_bytes);
    (*this)->db(short_jump_if | static_cast<int>(opposite(branch.when)));
    (*this)->db(static_cast<int>(body.size()));
    (*this)->db(body.data(), body.size());
    for (std::size_t i = branch.jumps; i < jumps_.size(); ++i)
        for (Spot* spot : {&jumps_[i].from, &jumps_[i].to})
            if (spot->layer == layer_) spot->position -= long_bytes - short_bytes;
}

void CodeLayers::jump_back(When when, std::size_t target) {
    long_jump(when, static_cast<std::int64_t>(target) - static_cast<std::int64_t>(position() + long_bytes));
}

void CodeLayers::jump_anywhere() {
    (*this)->db(jump_always);
    (*this)->dd(0);
}

void CodeLayers::move_if(When when, const Xbyak::Reg32& to, const Xbyak::Operand& from) {
    switch (when) {
    case When::below: return (*this)->cmovb(to, from);
    case When::not_below: return (*this)->cmovae(to, from);
    case When::zero: return (*this)->cmovz(to, from);
    case When::not_zero: return (*this)->cmovnz(to, from);
    case When::less: return (*this)->cmovl(to, from);
    case When::not_less: return (*this)->cmovge(to, from);
    }
}

void CodeLayers::set_if(When when, const Xbyak::Reg32& to) {
    switch (when) {
    case When::below: return (*this)->setb(to.cvt8());
    case When::not_below: return (*this)->setae(to.cvt8());
    case When::zero: return (*this)->setz(to.cvt8());
    case When::not_zero: return (*this)->setnz(to.cvt8());
    case When::less: return (*this)->setl(to.cvt8());
    case When::not_less: return (*this)->setge(to.cvt8());
    }
}

void CodeLayers::append_to(std::string& bytes) const {
    std::vector<std::size_t> starts;
    for (const auto& layer : layers_) {
        starts.push_back(bytes.size());
        bytes.append(layer->getCode<const char*>(), layer->getSize());
    }
    for (const auto& [from, to] : jumps_) {
        const std::size_t end = starts[from.layer] + from.position;
        const auto distance = static_cast<std::uint32_t>(starts[to.layer] + to.position - end);
        std::memcpy(&bytes[end - distance_bytes], &distance, distance_bytes);
    }
}

} // namespace replay::kernels
