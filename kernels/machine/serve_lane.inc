// A kernels::ServeLane.
namespace replay::machine {

LANE_ENTRY u32 serve_lane(u32* state, const kernels::Launch* launch, u32 first, const u32* tables, kernels::EmitEntry emit) {
    LanePlatform platform(state, launch, first, tables, emit);
#ifdef MACHINE_ON_HOST
    platform.native_bundles = reinterpret_cast<const kernels::HostLaunch*>(launch)->bundles;
    platform.host = static_cast<LiveHost*>(reinterpret_cast<const kernels::HostLaunch*>(launch)->host);
#endif
    Machine m(platform, state, tables);
    const bool is_done = serve(m);
    return (is_done ? 0u : kernels::has_paused) | (m.is_full ? kernels::has_filled_ring : 0u);
}

} // namespace replay::machine
