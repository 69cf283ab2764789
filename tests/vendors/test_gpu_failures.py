"""What goes wrong with a GPU gives a clear message, and leaves a run that can be resumed."""

import pytest

vendors = pytest.mark.parametrize("vendor", ["cuda", "hip"])
FLAGS = ("--every", 10, "--instances", 3)


@pytest.fixture
def refusal(replay, design, tmp_path):
    """Resumes a run on a backend that fails, and returns the message. The run must then go on elsewhere."""
    replay("run", design, "--cycles", 25, "-o", "run.ckpt", "--backend", "interp", *FLAGS)
    before = (tmp_path / "run.ckpt").read_bytes()

    def resume(faulty, vendor):
        error = faulty("resume", "run.ckpt", "--cycles", 60, "--backend", vendor, status=2).stderr
        assert (tmp_path / "run.ckpt").read_bytes() == before
        replay("resume", "run.ckpt", "--cycles", 60, "--backend", "interp")
        assert replay.show("run.ckpt", 60, "sum", instance=2) == {"sum": sum(range(60))}
        return error

    return resume


@pytest.mark.parametrize(
    ("vendor", "libraries", "settings", "reason"),
    [
        ("cuda", (), {}, "no NVIDIA driver was found (libcuda.so.1: "),
        ("cuda", ("libcuda.so.1",), {}, "NVRTC was not found (libnvrtc.so.13: "),
        (
            "cuda",
            "cuda",
            {"MOCK_VERSION": 11080},
            "the NVIDIA driver is too old: it runs CUDA 11.8, and NVRTC 12 needs",
        ),
        (
            "cuda",
            "cuda",
            {"MOCK_VERSION": 12040},
            "the NVIDIA driver is too old: it runs CUDA 12.4, and NVRTC 13 needs CUDA 13; update the driver, or "
            "install NVRTC 12",
        ),
        ("cuda", "cuda", {"MOCK_NEW_DEVICE": 1}, "this NVRTC cannot compile for 'sm_990'; it knows sm_90"),
        ("hip", (), {}, "ROCm was not found ("),
        ("hip", ("libamdhip64.so.6",), {}, "ROCm was not found ("),
        ("hip", ("libamdhip64.so.5", "libhiprtc.so.5"), {}, "ROCm 5 is too old; install ROCm 6 or 7"),
        ("hip", "hip", {"MOCK_NEW_DEVICE": 1}, "this hipRTC cannot compile for 'gfx1999'; it knows gfx1100 gfx942"),
    ],
)
def test_an_unavailable_backend_says_why(machine, refusal, vendor, libraries, settings, reason):
    if vendor == "cuda" and libraries == () and machine(()).backends()["cuda"]["devices"]:
        pytest.skip("this machine's NVIDIA driver cannot be hidden")
    error = refusal(machine(libraries, **settings), vendor)
    assert error.startswith(f"error: the {vendor} backend is not available: {reason}")


@vendors
def test_too_little_memory(machine, refusal, vendor):
    error = refusal(machine(vendor, MOCK_MEMORY=2 << 20, MOCK_HIDDEN_MEMORY=2 << 20), vendor)
    assert error.startswith("error: the GPU has 2 MiB free, and this run needs 1 MiB more; use fewer instances")


@vendors
def test_a_device_that_is_lost_at_any_launch(machine, replay, design, tmp_path, vendor):
    replay("run", design, "--cycles", 50, "-o", "straight.ckpt", "--backend", "interp", *FLAGS)
    replay("run", design, "--cycles", 5, "-o", "start.ckpt", "--backend", "interp", *FLAGS)
    reached = set()
    for launches in range(15):
        (tmp_path / "run.ckpt").write_bytes((tmp_path / "start.ckpt").read_bytes())
        faulty = machine(vendor, MOCK_LAUNCHES=launches)
        error = faulty("resume", "run.ckpt", "--cycles", 50, "--backend", vendor, status=2).stderr
        assert error.startswith(f"error: {vendor.upper()} could not ")
        assert "unspecified launch failure (error 719); the device is lost" in error
        reached.add(replay.json("info", "run.ckpt")["cycle"])
        replay("resume", "run.ckpt", "--cycles", 50, "--backend", "interp")
        assert replay.digests("run.ckpt") == replay.digests("straight.ckpt")
        replay("verify", "run.ckpt", "--backend", "interp")
    assert reached >= {5, 10}, "the checkpoints from before the loss are kept"


def test_rocm_6_is_found_too(machine):
    assert machine(("libamdhip64.so.6", "libhiprtc.so.6", "libamd_comgr.so.2")).backends()["hip"]["available"]
