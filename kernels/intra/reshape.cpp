#include "kernels/intra/reshape.hpp"

#include "kernels/ir/in_context.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace replay::kernels {
namespace {

/// Writes a program's code again, into the program itself.
class Rewriter {
public:
    explicit Rewriter(Program& program)
        : old{.code = std::exchange(program.code, {})}, as(program), moved_to(old.code.size()) {}

    Ref moved(Ref ref) const { return moved_to[index_of(ref)]; }
    void keep(std::uint32_t index) {
        Args args = old.code[index].args;
        for (Ref& argument : args) argument = moved(argument);
        moved_to[index] = rewrite(as, old.code[index], std::move(args));
    }

    Program old;
    Assembler as;
    std::vector<Ref> moved_to;
};

Ref index_of_access(const Instruction& access) { return access.args[access.code == Code::load ? 0 : 1]; }

std::set<Word> promotable_regions(const Program& program) {
    std::set<Word> regions(program.regions.begin(), program.regions.end());
    int loops = 0;
    for (const Instruction& instruction : program.code) {
        loops += int{instruction.code == Code::loop} - int{instruction.code == Code::repeat};
        if (instruction.code != Code::load && instruction.code != Code::store) continue;
        if (program[index_of_access(instruction)].code != Code::constant ||
            (instruction.code == Code::store && loops != 0))
            regions.erase(instruction.imm);
    }
    return regions;
}

bool is_associative(Code code) { return code >= Code::bit_and && code <= Code::add; }

class Balancer {
public:
    explicit Balancer(Program& program) : from_(program), is_inner_(from_.old.code.size()) { find_inner(); }

    void run() {
        for (std::uint32_t i = 0; i < is_inner_.size(); ++i) {
            const Code code = from_.old.code[i].code;
            if (is_inner_[i]) continue;
            if (is_associative(code))
                from_.moved_to[i] = join_terms(Ref{i});
            else if (code == Code::select)
                from_.moved_to[i] = join_choices(Ref{i});
            else
                from_.keep(i);
        }
    }

private:
    /// A term, or a choice: its value if its condition holds. The last of a chain has no condition.
    struct Item {
        Ref value;
        std::optional<Ref> condition;
    };

    /// What only the next link of a chain uses. A chain of choices goes on through the deeper side.
    void find_inner() {
        const Program& old = from_.old;
        std::vector<std::uint32_t> uses(old.code.size());
        for (const Instruction& user : old.code) {
            for (const Ref argument : user.args) ++uses[index_of(argument)];
        }
        std::vector<std::uint32_t> depths(old.code.size());
        for (std::uint32_t i = 0; i < old.code.size(); ++i) {
            const Instruction& user = old.code[i];
            const auto absorb = [&](Ref ref) {
                if (old[ref].code == user.code && uses[index_of(ref)] == 1) is_inner_[index_of(ref)] = true;
            };
            for (const Ref argument : user.args) depths[i] = std::max(depths[i], depths[index_of(argument)] + 1);
            if (is_associative(user.code)) std::ranges::for_each(user.args, absorb);
            if (user.code == Code::select)
                absorb(user.args[depths[index_of(user.args[1])] > depths[index_of(user.args[2])] ? 1 : 2]);
        }
    }

    std::uint32_t depth_of(Ref ref) {
        const Program& program = from_.as.program();
        while (depths_.size() < program.code.size()) {
            std::uint32_t depth = 0;
            for (const Ref argument : program.code[depths_.size()].args)
                depth = std::max(depth, depths_[index_of(argument)] + 1);
            depths_.push_back(depth);
        }
        return depths_[index_of(ref)];
    }

    std::uint32_t depth_of(const Item& item) {
        return std::max(depth_of(item.value), item.condition ? depth_of(*item.condition) : 0);
    }

    /// Joins neighbours, as a binary counter carries: what is ready early is joined first.
    template <typename Join>
    Ref join(std::span<const Item> items, bool as_tree, const Join& join_two) {
        std::vector<Item> stack;
        for (const Item& item : items) {
            stack.push_back(item);
            const bool is_last = &item == &items.back();
            while (stack.size() > 1 && (is_last || (as_tree && depth_of(stack.end()[-2]) <= depth_of(stack.back())))) {
                stack.end()[-2] = join_two(stack.end()[-2], stack.back());
                stack.pop_back();
            }
        }
        return stack[0].value;
    }

    Ref join_terms(Ref root) {
        std::vector<Item> items;
        for (const Ref term : terms_of(from_.old, root, [&](Ref ref) { return is_inner_[index_of(ref)]; }))
            items.push_back({.value = from_.moved(term)});
        std::ranges::stable_sort(items, std::greater(), [&](const Item& item) { return depth_of(item); });
        return join(items, true, [&](const Item& a, const Item& b) {
            return Item{.value = from_.as.op(from_.old[root].code, a.value, b.value)};
        });
    }

    Ref join_choices(Ref link) {
        constexpr std::size_t shortest_tree = 5;
        Assembler& as = from_.as;
        std::vector<Item> items;
        do {
            const Args& args = from_.old[link].args;
            const bool goes_on_if_set = is_inner_[index_of(args[1])];
            items.push_back({.value = from_.moved(args[goes_on_if_set ? 2 : 1]),
                             .condition = goes_on_if_set ? as.invert(from_.moved(args[0])) : from_.moved(args[0])});
            link = args[goes_on_if_set ? 1 : 2];
        } while (is_inner_[index_of(link)]);
        items.push_back({.value = from_.moved(link)});
        return join(items, items.size() >= shortest_tree, [&](const Item& a, const Item& b) {
            return Item{.value = as.select(*a.condition, a.value, b.value),
                        .condition = b.condition ? as.either(*a.condition, *b.condition) : b.condition};
        });
    }

    Rewriter from_;
    std::vector<bool> is_inner_;
    std::vector<std::uint32_t> depths_; ///< Of the new code.
};

} // namespace

Program promote_memories(Program program) {
    const std::set<Word> regions = promotable_regions(program);
    if (regions.empty()) return program;
    Rewriter from(program);
    Assembler& as = from.as;
    std::map<Word, std::uint32_t> variables; // These two go by the offset in the image.
    std::map<Word, Ref> written;
    for (std::uint32_t i = 0; i < from.old.code.size(); ++i) {
        const Instruction& instruction = from.old.code[i];
        if (instruction.code == Code::next_cycle) {
            for (const auto& [offset, value] : std::exchange(written, {})) as.set(variables.at(offset), value);
        }
        if ((instruction.code != Code::load && instruction.code != Code::store) || !regions.contains(instruction.imm)) {
            from.keep(i);
            continue;
        }
        const Word offset = instruction.imm + from.old[index_of_access(instruction)].imm;
        if (!variables.contains(offset))
            variables[offset] = as.add_variable({.kind = Variable::Kind::image, .offset = offset});
        const Ref before = written.contains(offset) ? written[offset] : as.get(variables[offset]);
        from.moved_to[i] = before;
        if (instruction.code == Code::load) continue;
        const Ref mask = from.moved(instruction.args[3]);
        const Ref after = as.either(as.both(before, as.op(Code::bit_xor, mask, ~Word{0})),
                                    as.both(from.moved(instruction.args[2]), mask));
        written[offset] = as.select(from.moved(instruction.args[0]), after, before);
    }
    prune(program);
    return program;
}

Program balance(Program program) {
    Balancer(program).run();
    prune(program);
    return program;
}

} // namespace replay::kernels
