// The part of solver.cpp in which the GPU uses the host's memory, arrays and textures.

/// PAGEABLE says where memory that is not pinned lies. Only the last place differs from run to run.
float* allocate_on_host() {
    enum Place { pinned, fixed, in_static_data, anywhere };
    const auto place = static_cast<Place>(setting("PAGEABLE"));
    const auto bytes = static_cast<std::size_t>(setting("HOST_BYTES", 256));
    static float data[64];
    void* memory = data;
    if (place == pinned) call("cuMemHostAlloc", "hipHostMalloc", &memory, bytes, 0);
    if (place == fixed || place == anywhere)
        memory = mmap(reinterpret_cast<void*>(place == fixed ? 0x7c00'0000'0000 : 0), bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return static_cast<float*>(memory);
}

/// Pairs of indices, which read as addresses in every 4 GiB. One of them is mapped, and INDEXED says which.
std::vector<const float*> indices() {
    const auto address = [](std::uintptr_t high) { return reinterpret_cast<float*>(high << 32); };
    if (const auto high = static_cast<unsigned>(setting("INDEXED")))
        if (mmap(address(high), 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != address(high)) std::abort();
    std::vector<const float*> words;
    for (unsigned high = 0x3000; high < 0x5000; ++high) words.push_back(address(high));
    return words;
}

/// A kernel adds numbers that the host makes for each step. HOST is the way in which they reach it.
void launch_from_the_host(int step, float* field) {
    enum Way { argument = 1, in_struct, uploaded, kept, chained, in_graph, copied, copied_late, to_array, in_table };
    const auto way = static_cast<Way>(setting("HOST"));
    static float* const values = allocate_on_host();
    static auto* const stored = allocate<float*>(8);
    static float value = 0;
    value = static_cast<float>(step == setting("HOST_AT", -1) ? 100 : step);
    void (*const fill)(void*) = [](void*) { values[3] = value; };
    way == copied_late ? call("cuLaunchHostFunc", "hipLaunchHostFunc", stream, fill, nullptr) : fill(nullptr);
    values[40] = static_cast<float>(setting("HOST_UNUSED"));

    const float* const from = values + (step == setting("HOST_SHIFT_AT", -1) ? 1 : 0);
    if (way == argument) launch_kernel("_Z6absorbPfPKf", 1, 8, field, from);
    if (way == in_struct)
        launch_kernel("_Z13absorb_sourcePf6Sourcei", 1, 8, field, from, step == setting("HOST_WRITE_AT", -1) ? 1 : 0);
    if (way == uploaded && step == 0) upload(stored, &from, sizeof from);
    if (way == kept && step == 0) launch_kernel("_Z4keepPPf6Source", 1, 1, stored, from);
    if (way == uploaded || way == kept) launch_kernel("_Z13absorb_storedPfPKPKf", 1, 8, field, stored);
    if (way == chained) {
        static void* table = nullptr;
        if (step == 0) call("cuMemHostAlloc", "hipHostMalloc", &table, sizeof from, 0);
        std::memcpy(table, &from, sizeof from);
        launch_kernel("_Z13absorb_storedPfPKPKf", 1, 8, field, table);
    }
    if (way == in_table) {
        static std::vector<const float*> words = indices();
        static auto* const table = allocate<const float*>(words.size());
        words.back() = from;
        if (step == 0) upload(table, words.data(), words.size() * sizeof from);
        launch_kernel("_Z13absorb_storedPfPKPKf", 1, 8, field, table + words.size() - 1);
    }
    static void* graph = nullptr;
    if (way == in_graph && step == 0) graph = graph_of([&] { launch_kernel("_Z6absorbPfPKf", 1, 8, field, from); });
    if (way == in_graph) call("cuGraphLaunch", "hipGraphLaunch", graph, stream);
    if (way == copied || way == copied_late) upload(stored, from, 64);
    if (way == to_array) call("cuMemcpyHtoA", "hipMemcpyHtoA", stored, 0UL, from, 64UL); // The mock's arrays are plain.
    if (way >= copied && way <= to_array) launch_kernel("_Z6absorbPfPKf", 1, 8, field, stored);
    call("cuStreamSynchronize", "hipStreamSynchronize", stream);
    if (const float written = std::exchange(values[16], 0); written != 0) std::printf("written %a\n", written);
}

/// Over the field from the element TEXTURE on. HIP's structs start as CUDA's.
void make_texture(float* field) {
    CUDA_RESOURCE_DESC over{};
    over.resType = CU_RESOURCE_TYPE_LINEAR;
    over.res.linear.devPtr = reinterpret_cast<CUdeviceptr>(field + static_cast<int>(setting("TEXTURE")));
    over.res.linear.format = static_cast<CUarray_format>(setting("FORMAT"));
    CUDA_TEXTURE_DESC how{};
    how.addressMode[1] = static_cast<CUaddress_mode>(setting("ADDRESS_MODE"));
    how.filterMode = static_cast<CUfilter_mode>(setting("FILTER"));
    how.flags = static_cast<unsigned>(setting("READ_MODE"));
    void* texture = nullptr;
    call("cuTexObjectCreate", "hipCreateTextureObject", &texture, &over, &how, nullptr);
}

/// GRAPH_WRITES says what its node does.
void launch_a_writing_graph(float* field) {
    enum Node { fills_the_device = 1, fills_the_host, copies_on_the_host, copies_to_an_array };
    const auto node = static_cast<Node>(setting("GRAPH_WRITES"));
    static float* const values = allocate_on_host();
    static void* const graph = graph_of([&] {
        if (node <= fills_the_host)
            call("cuMemsetD8Async", "hipMemsetD8Async", node == fills_the_host ? values : field, 0x40, 4UL, stream);
        if (node == copies_on_the_host)
            call("cuMemcpyHtoDAsync", "hipMemcpyHtoDAsync", values, values + 1, 4UL, stream);
        if (node == copies_to_an_array) call("cuMemcpyHtoA", "hipMemcpyHtoA", field, 0UL, values + 1, 4UL);
    });
    values[0] = 1, values[1] = 2;
    call("cuGraphLaunch", "hipGraphLaunch", graph, stream);
    call("cuStreamSynchronize", "hipStreamSynchronize", stream);
    std::printf("the host has %a\n", values[0]);
}
