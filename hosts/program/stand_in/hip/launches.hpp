// The hooks of the calls that launch kernels and graphs.
#pragma once

#include "hosts/program/stand_in/hip/transfers.hpp"

namespace replay::program::hip {

HOOK(launch, hipModuleLaunchKernel)(RealCall real, hipFunction_t kernel, unsigned x, unsigned y, unsigned z,
                                    unsigned width, unsigned height, unsigned depth, unsigned shared,
                                    hipStream_t stream, void**& parameters, void**& extra) {
    return agent().launch(real, kernel, {x, y, z, width, height, depth, shared}, stream_of(real, stream), parameters,
                          extra);
}

HOOK(launch_together, hipModuleLaunchCooperativeKernel)(RealCall real, hipFunction_t kernel, unsigned x, unsigned y,
                                                        unsigned z, unsigned width, unsigned height, unsigned depth,
                                                        unsigned shared, hipStream_t stream, void**& parameters) {
    void** extra = nullptr;
    return launch(real, kernel, x, y, z, width, height, depth, shared, stream, parameters, extra);
}

/// AMD's libraries use it. Its grid counts threads.
HOOK(launch_threads, hipExtModuleLaunchKernel,
     hipHccModuleLaunchKernel)(RealCall real, hipFunction_t kernel, unsigned x, unsigned y, unsigned z, unsigned width,
                               unsigned height, unsigned depth, std::size_t shared, hipStream_t stream,
                               void**& parameters, void**& extra) {
    return launch(real, kernel, x, y, z, width, height, depth, static_cast<unsigned>(shared), stream, parameters,
                  extra);
}

inline Shape shape_of(dim3 grid, dim3 block, std::size_t shared) {
    return {grid.x, grid.y, grid.z, block.x, block.y, block.z, static_cast<std::uint32_t>(shared)};
}

HOOK(launch_symbol, hipLaunchKernel, hipLaunchCooperativeKernel,
     hipExtLaunchKernel)(RealCall real, const void* symbol, dim3 grid, dim3 block, void**& parameters,
                         std::size_t shared, hipStream_t stream) {
    void** extra = nullptr;
    return agent().launch(real, const_cast<void*>(symbol), shape_of(grid, block, shared), stream_of(real, stream),
                          parameters, extra);
}

HOOK(launch_symbol_configured, hipLaunchKernelExC)(RealCall real, const hipLaunchConfig_st* given, const void* symbol,
                                                   void**& parameters) {
    if (given == nullptr) return real();
    return launch_symbol(real, symbol, given->gridDim, given->blockDim, parameters, given->dynamicSmemBytes,
                         given->stream);
}

HOOK(launch_configured, hipDrvLaunchKernelEx)(RealCall real, const HIP_LAUNCH_CONFIG_st* given, hipFunction_t kernel,
                                              void**& parameters, void**& extra) {
    if (given == nullptr) return real();
    return agent().launch(real, kernel, program::shape_of(*given), stream_of(real, given->hStream), parameters, extra);
}

HOOK(begin_capture, hipStreamBeginCapture, hipStreamBeginCaptureToGraph)(RealCall real) {
    return agent().begin_capture(real);
}

HOOK(end_capture, hipStreamEndCapture)(RealCall real) { return agent().end_capture(real); }

/// A node names its kernel either by a function of a module, or by the symbol that the compiler has registered.
inline Graph::Node node_of(const hipKernelNodeParams& given) {
    const auto launch = [given](void** parameters) -> int {
        const dim3 grid = given.gridDim;
        const dim3 block = given.blockDim;
        if (runtime().kernel_symbols.contains(given.func))
            return REAL(hipLaunchKernel)(given.func, grid, block, parameters, given.sharedMemBytes, nullptr);
        return runtime().api().launch(given.func, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                      given.sharedMemBytes, nullptr, parameters, nullptr);
    };
    return {given.func, shape_of(given.gridDim, given.blockDim, given.sharedMemBytes), given.kernelParams, given.extra,
            launch};
}

inline void walk(hipGraph_t graph, Graph& found) {
    std::size_t count = 0;
    REAL(hipGraphGetNodes)(graph, nullptr, &count);
    std::vector<hipGraphNode_t> nodes(count);
    if (count > 0) require(REAL(hipGraphGetNodes)(graph, nodes.data(), &count), "read a graph");
    for (hipGraphNode_t node : nodes) {
        hipGraphNodeType type{};
        require(REAL(hipGraphNodeGetType)(node, &type), "read a graph");
        if (hipKernelNodeParams given{}; type == hipGraphNodeTypeKernel) {
            require(REAL(hipGraphKernelNodeGetParams)(node, &given), "read a graph");
            found.kernels.push_back(node_of(given));
        } else if (hipMemcpy3DParms copy{}; type == hipGraphNodeTypeMemcpy) {
            // ROCm describes only the copies that were given in three dimensions.
            quietly([&] { return REAL(hipGraphMemcpyNodeGetParams)(node, &copy); });
            if (copy.extent.width == 0) agent().limit("has a graph with a copy that HIP does not describe");
            found.copies.push_back(copy_of(std::as_const(copy)));
        } else if (hipMemsetParams fill{}; type == hipGraphNodeTypeMemset) {
            require(REAL(hipGraphMemsetNodeGetParams)(node, &fill), "read a graph");
            found.add_fill(address_of(fill.dst), fill);
        } else if (hipGraph_t child = nullptr; type == hipGraphNodeTypeGraph) {
            require(REAL(hipGraphChildGraphNodeGetGraph)(node, &child), "read a graph");
            walk(child, found);
        } else if (type == hipGraphNodeTypeHost || type == hipGraphNodeTypeMemcpyFromSymbol) {
            agent().limit("has a graph that calls the host, or copies a variable there");
        } else if (type == hipGraphNodeTypeMemAlloc) {
            agent().limit("allocates memory inside a graph");
        }
    }
}

HOOK(update, hipGraphExecUpdate)(RealCall real, hipGraphExec_t executable, hipGraph_t graph) {
    return if_done(real, [&] {
        Graph found;
        walk(graph, found);
        agent().instantiated(executable, found);
    });
}

HOOK(instantiate, hipGraphInstantiate, hipGraphInstantiateWithFlags,
     hipGraphInstantiateWithParams)(RealCall real, hipGraphExec_t* executable, hipGraph_t graph) {
    return if_done(real, [&] { update([] { return 0; }, *executable, graph); });
}

HOOK(edit_kernel, hipGraphExecKernelNodeSetParams)(RealCall real, hipGraphExec_t graph, hipGraphNode_t /*node*/,
                                                   const hipKernelNodeParams* given) {
    return if_done(real, [&] { agent().edited_graph(graph, {.kernels = {node_of(*given)}}); });
}

HOOK(edit_copy, hipGraphExecMemcpyNodeSetParams)(RealCall real, hipGraphExec_t graph, hipGraphNode_t /*node*/,
                                                 const hipMemcpy3DParms* given) {
    return if_done(real, [&] { agent().edited_graph(graph, {.copies = {copy_of(*given)}}); });
}

HOOK(edit_node, hipGraphExecNodeSetParams)(RealCall real, hipGraphExec_t graph, hipGraphNode_t node,
                                           hipGraphNodeParams* given) {
    if (given == nullptr) return real();
    // AMD's bindings leave out the union that lies here.
    const char* const one = reinterpret_cast<const char*>(given) + offsetof(hipGraphNodeParams, reserved2);
    if (given->type == hipGraphNodeTypeKernel)
        return edit_kernel(real, graph, node, reinterpret_cast<const hipKernelNodeParams*>(one));
    if (given->type == hipGraphNodeTypeMemcpy)
        return edit_copy(real, graph, node, &reinterpret_cast<const hipMemcpyNodeParams*>(one)->copyParams);
    return real();
}

HOOK(edit_child, hipGraphExecChildGraphNodeSetParams)(RealCall real, hipGraphExec_t graph, hipGraphNode_t /*node*/,
                                                      hipGraph_t child) {
    return if_done(real, [&] {
        Graph found;
        walk(child, found);
        agent().edited_graph(graph, {.kernels = found.kernels});
    });
}

HOOK(launch_graph, hipGraphLaunch)(RealCall real, hipGraphExec_t executable, hipStream_t stream) {
    return agent().launch_graph(real, executable, stream_of(real, stream));
}

} // namespace replay::program::hip
