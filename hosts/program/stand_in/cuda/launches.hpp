// The hooks of the calls that launch kernels and graphs.
#pragma once

#include "hosts/program/stand_in/cuda/transfers.hpp"

namespace replay::program::cuda {

HOOK(launch, cuLaunchKernel)(RealCall real, CUfunction kernel, unsigned x, unsigned y, unsigned z, unsigned width,
                             unsigned height, unsigned depth, unsigned shared, CUstream stream, void**& parameters,
                             void**& extra) {
    return agent().launch(real, kernel, {x, y, z, width, height, depth, shared}, stream_of(real, stream), parameters,
                          extra);
}

HOOK(launch_together, cuLaunchCooperativeKernel)(RealCall real, CUfunction kernel, unsigned x, unsigned y, unsigned z,
                                                 unsigned width, unsigned height, unsigned depth, unsigned shared,
                                                 CUstream stream, void**& parameters) {
    void** extra = nullptr;
    return launch(real, kernel, x, y, z, width, height, depth, shared, stream, parameters, extra);
}

HOOK(launch_configured, cuLaunchKernelEx)(RealCall real, const CUlaunchConfig* given, CUfunction kernel,
                                          void**& parameters, void**& extra) {
    if (given == nullptr) return real();
    return agent().launch(real, kernel, shape_of(*given), stream_of(real, given->hStream), parameters, extra);
}

HOOK(begin_capture, cuStreamBeginCapture_v2, cuStreamBeginCaptureToGraph)(RealCall real) {
    return agent().begin_capture(real);
}

HOOK(end_capture, cuStreamEndCapture)(RealCall real) { return agent().end_capture(real); }

/// Without its clusters, or its promise that all blocks run at once, a kernel could hang.
inline int launch_alone(void* kernel, const Shape& shape, std::array<CUlaunchAttribute, 2> attributes,
                        void** parameters) {
    const auto [x, y, z, width, height, depth, shared] = shape;
    const unsigned count = attributes[1].value.clusterDim.x != 0 ? 2 : attributes[0].value.cooperative != 0 ? 1 : 0;
    if (count == 0)
        return driver().api().launch(kernel, x, y, z, width, height, depth, shared, nullptr, parameters, nullptr);
    const CUlaunchConfig config{x, y, z, width, height, depth, shared, nullptr, attributes.data(), count};
    return REAL(cuLaunchKernelEx)(&config, static_cast<CUfunction>(kernel), parameters, nullptr);
}

template <typename Described>
Graph::Node node_of(CUgraphNode node, const Described& given) {
    void* kernel = given.func;
    if constexpr (requires { given.kern; }) kernel = kernel != nullptr ? kernel : given.kern;
    std::array<CUlaunchAttribute, 2> attributes{
        {{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE}, {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}}};
    for (CUlaunchAttribute& one : attributes) REAL(cuGraphKernelNodeGetAttribute)(node, one.id, &one.value);
    return {kernel, shape_of(given), given.kernelParams, given.extra,
            std::bind_front(launch_alone, kernel, shape_of(given), attributes)};
}

inline void walk(CUgraph graph, Graph& found) {
    std::size_t count = 0;
    REAL(cuGraphGetNodes)(graph, nullptr, &count);
    std::vector<CUgraphNode> nodes(count);
    if (count > 0) require(REAL(cuGraphGetNodes)(graph, nodes.data(), &count), "read a graph");
    for (CUgraphNode node : nodes) {
        CUgraphNodeType type{};
        require(REAL(cuGraphNodeGetType)(node, &type), "read a graph");
        if (CUDA_KERNEL_NODE_PARAMS given{}; type == CU_GRAPH_NODE_TYPE_KERNEL) {
            if (REAL(cuGraphKernelNodeGetParams_v2)(node, &given) == CUDA_SUCCESS)
                found.kernels.push_back(node_of(node, given));
        } else if (CUDA_MEMCPY3D copy{}; type == CU_GRAPH_NODE_TYPE_MEMCPY) {
            require(REAL(cuGraphMemcpyNodeGetParams)(node, &copy), "read a graph");
            found.copies.push_back(copy_of(copy));
        } else if (CUDA_MEMSET_NODE_PARAMS fill{}; type == CU_GRAPH_NODE_TYPE_MEMSET) {
            require(REAL(cuGraphMemsetNodeGetParams)(node, &fill), "read a graph");
            found.add_fill(fill.dst, fill);
        } else if (CUgraph child = nullptr; type == CU_GRAPH_NODE_TYPE_GRAPH) {
            require(REAL(cuGraphChildGraphNodeGetGraph)(node, &child), "read a graph");
            walk(child, found);
        } else if (type == CU_GRAPH_NODE_TYPE_HOST) {
            agent().limit("has a graph that calls the host");
        } else if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
            agent().limit("allocates memory inside a graph");
        }
    }
}

HOOK(update, cuGraphExecUpdate, cuGraphExecUpdate_v2)(RealCall real, CUgraphExec executable, CUgraph graph) {
    return if_done(real, [&] {
        Graph found;
        walk(graph, found);
        agent().instantiated(executable, found);
    });
}

HOOK(instantiate, cuGraphInstantiate, cuGraphInstantiate_v2, cuGraphInstantiateWithFlags,
     cuGraphInstantiateWithParams)(RealCall real, CUgraphExec* executable, CUgraph graph) {
    return if_done(real, [&] { update([] { return 0; }, *executable, graph); });
}

HOOK(edit_kernel, cuGraphExecKernelNodeSetParams,
     cuGraphExecKernelNodeSetParams_v2)(RealCall real, CUgraphExec graph, CUgraphNode node, const auto* given) {
    return if_done(real, [&] { agent().edited_graph(graph, {.kernels = {node_of(node, *given)}}); });
}

HOOK(edit_copy, cuGraphExecMemcpyNodeSetParams)(RealCall real, CUgraphExec graph, CUgraphNode /*node*/,
                                                const CUDA_MEMCPY3D* given) {
    return if_done(real, [&] { agent().edited_graph(graph, {.copies = {copy_of(*given)}}); });
}

HOOK(edit_node, cuGraphExecNodeSetParams)(RealCall real, CUgraphExec graph, CUgraphNode node,
                                          CUgraphNodeParams* given) {
    if (given != nullptr && given->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return edit_kernel(real, graph, node, &given->kernel);
    if (given != nullptr && given->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        return edit_copy(real, graph, node, &given->memcpy.copyParams);
    return real();
}

HOOK(edit_child, cuGraphExecChildGraphNodeSetParams)(RealCall real, CUgraphExec graph, CUgraphNode /*node*/,
                                                     CUgraph child) {
    return if_done(real, [&] {
        Graph found;
        walk(child, found);
        agent().edited_graph(graph, {.kernels = found.kernels});
    });
}

HOOK(launch_graph, cuGraphLaunch)(RealCall real, CUgraphExec executable, CUstream stream) {
    return agent().launch_graph(real, executable, stream_of(real, stream));
}

} // namespace replay::program::cuda
