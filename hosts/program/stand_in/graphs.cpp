// A graph is one launch. The arguments of its kernels are logged with its first launch after they were set.
#include "hosts/program/stand_in/agent.hpp"

namespace replay::program {

std::optional<Agent::Node> Agent::node_of(const Graph::Node& given) {
    Kernel* const kernel = modules_.kernel(given.kernel, link_, architecture_, finder());
    if (kernel == nullptr) return std::nullopt;
    Node node{.kernel = kernel, .launch = given.launch};
    describe_launch(*kernel, given.shape, given.parameters, given.extra, node.entry);
    log_kernel(*kernel);
    name_host_memory(*kernel, node.entry);
    return node;
}

void Agent::instantiated(void* executable, const Graph& graph) {
    const std::optional<Lock> held = enter();
    if (!held) return;
    Executable made{.identity = graph.fills};
    std::string names;
    std::uint64_t code = 0;
    NumberType likely;
    for (const Graph::Node& given : graph.kernels) {
        const std::optional<Node> node = node_of(given);
        if (!node) continue;
        const Kernel* const kernel = node->kernel;
        const std::string_view arguments = std::string_view(node->entry).substr(sizeof(Launch));
        made.identity += node->identity();
        for (const Pointer& pointer : pointers_in(*kernel, arguments))
            made.pointers.push_back({pointer.address, 0, pointer.real_width});
        code += kernel->code;
        if (!likely.is_known()) likely = kernel->signature.likely;
        const std::string name = kernel->signature.name.substr(0, kernel->signature.name.find('<'));
        if (names.size() < 200 && names.find(name) == std::string::npos) names += (names.empty() ? "" : ", ") + name;
        if (kernel->signature.has_structs()) made.unlogged.push_back(*node);
    }
    // No driver promises to list the nodes in one order.
    std::ranges::stable_sort(made.unlogged, {}, &Node::identity);
    constexpr const char* beside_the_device = "has a graph that writes to an array, or from the host to the host";
    if (std::ranges::any_of(graph.filled, [&](Address to) {
            return host_.find(to) != nullptr || (pageable_.may_hold(to) && is_readable(to));
        }))
        note_limit(beside_the_device);
    for (const Copy& copy : graph.copies) {
        if (regions_.find(copy.to.address) == nullptr && regions_.find(copy.from.address) == nullptr)
            note_limit(beside_the_device);
        if (regions_.find(copy.to.address) == nullptr || regions_.find(copy.from.address) == nullptr)
            made.copies.push_back(copy);
        else if (!is_host_address(copy.to.address) && !is_host_address(copy.from.address))
            made.identity += digest_of(raw(std::array{copy.to, copy.from}),
                                       digest_of(raw(std::array{copy.width, copy.height, copy.depth})));
    }
    // The name is all that the log keeps of most nodes, so it says their type as a declaration would.
    const char* type = !likely.is_known()   ? ""
                       : likely.width == 64 ? "<double>"
                       : likely.width == 32 ? "<float>"
                                            : "<__half>";
    made.kernel = std::make_unique<Kernel>(std::format("graph{} of {}", type, names.empty() ? "copies" : names),
                                           std::vector<Parameter>());
    made.kernel->code = code;
    executables_[executable] = std::move(made);
}

void Agent::edited_graph(void* executable, const Graph& change) {
    std::optional<Lock> held = enter();
    if (!held) return;
    for (const Copy& copy : change.copies)
        if (regions_.find(copy.to.address) == nullptr) note_limit("redirects a graph's copy to the host");
    for (const Graph::Node& given : change.kernels) {
        const std::optional<Node> node = node_of(given);
        if (!node) continue;
        const Transfer edit{.call = {.thread = thread_name(), .identity = node->identity()},
                            .content = node->identity()};
        if (!take_turn(*held, Kind::change, raw(edit)).is_skipped) link_.log(Kind::change, raw(edit));
        const auto found = executables_.find(executable);
        if (found != executables_.end() && node->kernel->signature.has_structs())
            found->second.unlogged.push_back(*node);
    }
}

/// Each node is tried alone, after the whole graph has run if it is rehearsed, so that its inputs are there.
std::string Agent::check_nodes(const Pending& graph, const Entry& launched) {
    std::string& first = graph.kernel.padding.doubt;
    std::string_view recorded = launched.tail<Launch>();
    for (const Node& node : graph.nodes) {
        void** parameters = nullptr;
        void** extra = nullptr;
        const auto launch = [&] { return node.launch(parameters); };
        const RealCall real(launch);
        const auto pointers = [&] {
            return pointers_in(*node.kernel, std::string_view(node.entry).substr(sizeof(Launch)));
        };
        const Pending pending{*node.kernel, real, pointers, &parameters, &extra};
        const std::size_t size = node.kernel->argument_bytes;
        const Entry theirs{Kind::launch, node.entry.substr(0, sizeof(Launch)).append(recorded.substr(0, size))};
        recorded.remove_prefix(std::min(size, recorded.size()));
        if (is_rehearsing() && can_wait() && !node.kernel->padding.samples) take_samples(pending, node.entry);
        if (std::string mismatch = check_arguments(pending, theirs, node.entry, false); first.empty())
            first = std::move(mismatch);
    }
    if (first.empty() && launched.head<Launch>().has_other_nodes != 0)
        first = mismatch_of(launched, Kind::launch, launched.bytes, launches_);
    return first;
}

int Agent::launch_graph(RealCall real, void* executable, void* stream) {
    handover_.before_launch();
    std::optional<Lock> held = enter(stream);
    const auto found = held ? executables_.find(executable) : executables_.end();
    if (!held || found == executables_.end()) return real();
    Executable& graph = found->second;
    await_host_functions(*held, graph.copies, stream);
    std::string entry(raw(Launch{.call = {.thread = thread_name(), .identity = graph.identity},
                                 .kernel = graph.kernel->id,
                                 .code = graph.kernel->code,
                                 .has_other_nodes = graph.kernel->padding.doubt.empty() ? 0U : 1U}));
    for (const Node& node : graph.unlogged) entry.append(node.entry, sizeof(Launch));
    const auto pointers = [&] {
        std::vector<Pointer> live = graph.pointers;
        std::erase_if(live, [&](const Pointer& one) { return regions_.find(one.address) == nullptr; });
        return live;
    };
    const int result =
        run(*held, {.kernel = *graph.kernel, .real = real, .pointers = pointers, .nodes = graph.unlogged}, entry);
    if (result != 0) return result;
    graph.unlogged.clear();
    if (!graph.copies.empty()) transfer(*held, [] { return 0; }, graph.copies, stream);
    after_launch(*held);
    return 0;
}

} // namespace replay::program
