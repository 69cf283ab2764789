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

template <typename Described>
Graph::Node node_of(const Described& given) {
    void* kernel = given.func;
    if constexpr (requires { given.kern; }) kernel = kernel != nullptr ? kernel : given.kern;
    return {kernel, shape_of(given), given.kernelParams, given.extra};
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
                found.kernels.push_back(node_of(given));
        } else if (CUDA_MEMCPY3D copy{}; type == CU_GRAPH_NODE_TYPE_MEMCPY) {
            require(REAL(cuGraphMemcpyNodeGetParams)(node, &copy), "read a graph");
            found.copies.push_back(copy_of(copy));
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
     cuGraphExecKernelNodeSetParams_v2)(RealCall real, CUgraphExec /*graph*/, CUgraphNode /*node*/, const auto* given) {
    return if_done(real, [&] { agent().edited_graph({.kernels = {node_of(*given)}}); });
}

HOOK(edit_copy, cuGraphExecMemcpyNodeSetParams)(RealCall real, CUgraphExec /*graph*/, CUgraphNode /*node*/,
                                                const CUDA_MEMCPY3D* given) {
    return if_done(real, [&] { agent().edited_graph({.copies = {copy_of(*given)}}); });
}

HOOK(launch_graph, cuGraphLaunch)(RealCall real, CUgraphExec executable, CUstream stream) {
    return agent().launch_graph(real, executable, stream_of(real, stream));
}

} // namespace replay::program::cuda
