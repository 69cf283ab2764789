import random
import struct

import pytest
from harness import icarus
from harness.player import player, write_config
from harness.program import run
from harness.rtl import PICORV32, Sources

WIDTHS = {"selected": 2, "sck": 1, "driven": 4, "out": 4, "listen": 3}
DRIVERS = "for (genvar i = 0; i < 4; i++) assign io[i] = driven[i] ? out[i] : 1'bz;"
LISTENER = """
    wire [1:0] cs_n = ~selected;
    always @(posedge clk)
        if (listen == 1) $write("%b", io[1]);
        else if (listen == 2) $write("%b", io[1:0]);
        else if (listen == 4) $write("%b", io);
"""
IMAGE = random.Random(4).randbytes(0x1200)


def flash(device=0, **keys):
    pins = f'cs_n = "cs_n[{device}]"\nsck = "sck"\nio = ["io[0]", "io[1]", "io[2]", "io[3]"]\n'
    return f'[[flash]]\nname = "flash{device}"\n{pins}' + "".join(f"{key} = {keys[key]}\n" for key in keys)


class Master:
    """Writes down SPI transactions as rows for the player, with the bytes that should come back."""

    def __init__(self, idle_clock=0):
        self.idle = {"sck": idle_clock}
        self.rows = [self.idle, self.idle]
        self.expected = b""
        self.selected = 0

    def start(self, command=None, device=0):
        self.wait(1)
        self.selected = 1 << device
        self.rows.append(self.idle | {"selected": self.selected})
        return self if command is None else self.send([command])

    def wait(self, cycles):
        self.rows += [self.rows[-1] | self.idle | {"listen": 0}] + [self.idle] * cycles

    def pulse(self, listen=0, **pins):
        row = {"selected": self.selected, **pins}
        self.rows += [row | {"listen": listen}, row | {"sck": 1}]

    def send(self, data, lanes=1):
        for byte in data:
            for shift in reversed(range(0, 8, lanes)):
                self.pulse(driven=2**lanes - 1, out=byte >> shift & 2**lanes - 1)
        return self

    def address(self, address, lanes=1):
        return self.send(address.to_bytes(3), lanes)

    def dummy(self, cycles):
        for _ in range(cycles):
            self.pulse()
        return self

    def expect(self, data, lanes=1):
        self.expected += bytes(data)
        for _ in range(8 * len(data) // lanes):
            self.pulse(listen=lanes)
        return self

    def check(self, replay, folder, tables, backend="interp"):
        self.wait(2)
        config = write_config(
            folder, player(folder, WIDTHS, self.rows, ", inout [3:0] io, input fast", DRIVERS + LISTENER), tables
        )
        result = replay("run", config, "--cycles", len(self.rows), "--backend", backend, "-o", "run.ckpt")
        assert int(result.stdout, 2).to_bytes(len(result.stdout) // 8) == self.expected
        return result


def events(replay):
    heading, *lines = replay("log", "run.ckpt", "flash0").stdout.splitlines()
    assert heading == "cycle,event,command,addr"
    return [line.split(",", 1)[1] for line in lines]


@pytest.fixture
def image(tmp_path):
    (tmp_path / "image.bin").write_bytes(IMAGE)
    return '"image.bin"'


def test_reads_agree_with_the_model_in_the_picorv32_package(replay, tmp_path, image):
    draw = random.Random(5)
    master, repeated = Master().start(0xAB), None
    for _ in range(60):
        command = repeated or draw.choice([0x03, 0xBB, 0xEB])
        lanes, address = {0x03: 1, 0xBB: 2, 0xEB: 4}[command], draw.randrange(len(IMAGE) - 8)
        master.start(None if repeated else command).address(address, lanes)
        if command != 0x03:
            repeated = draw.choice([command, None])
            master.send([0xA5 if repeated else 0xFF], lanes).dummy(8)
        master.expect(IMAGE[address : address + draw.randrange(1, 8)], lanes)
    printed = master.check(replay, tmp_path, flash(image=image, dummy_cycles=8)).stdout

    (tmp_path / "firmware.hex").write_text("@0\n" + IMAGE.hex("\n") + "\n")
    (tmp_path / "bench.sv").write_text("""module bench(input clk);
        wire [3:0] io;
        top top(clk, io, 1'b0);
        spiflash flash(top.cs_n[0], top.sck, io[0], io[1], io[2], io[3]);
    endmodule""")
    sources = Sources("bench", [tmp_path / "bench.sv", tmp_path / "top.sv", PICORV32 / "picosoc/spiflash.v"])
    assert icarus.simulate(sources, [icarus.Clock("clk")], len(master.rows), tmp_path) == printed


@pytest.mark.parametrize("idle_clock", [0, 1], ids=["mode 0", "mode 3"])
def test_each_read_command_and_the_ids(replay, tmp_path, image, idle_clock):
    master = Master(idle_clock)
    master.start(0x03).address(0x11FE).expect(IMAGE[0x11FE:] + b"\xff\xff")
    master.start(0x03).address(0xFFFFFF).expect(b"\xff" + IMAGE[:2])
    master.start(0x0B).address(1).dummy(8).expect(IMAGE[1:4])
    master.start(0x3B).address(2).dummy(8).expect(IMAGE[2:5], 2)
    master.start(0x6B).address(3).dummy(8).expect(IMAGE[3:6], 4)
    master.start(0xBB).address(4, 2).send([0], 2).expect(IMAGE[4:7], 2)
    master.start(0xEB).address(5, 4).send([0x20], 4).dummy(4).expect(IMAGE[5:8], 4)
    master.start().address(6, 4).send([0x20], 4).dummy(4).expect(IMAGE[6:9], 4)
    master.start(0xFF)
    master.start(0x03).send([0])  # Abandoned within its address.
    master.start(0x9F).expect([0xEF, 0x40, 0x18])
    master.start(0x90).address(0).expect([0xEF, 0x17])
    master.start(0xAB).address(0).expect([0x17])
    master.start(0x05).expect([0, 0])
    master.start(0x35).expect([2])
    master.check(replay, tmp_path, flash(image=image))
    assert events(replay) == []


def test_programming_only_clears_bits_and_erasing_sets_a_block(replay, tmp_path, image, backend):
    master = Master()
    master.start(0x02).address(0x10).send([0])
    master.start(0x06).start(0x05).expect([2])
    master.start(0x02).address(0x1FF).send([0x0F, 0xF0]).start(0x05).expect([0])
    master.start(0x03).address(0x10).expect(IMAGE[0x10:0x11])
    master.start(0x03).address(0x1FF).expect([IMAGE[0x1FF] & 0x0F, IMAGE[0x200]])
    master.start(0x03).address(0x100).expect([IMAGE[0x100] & 0xF0, IMAGE[0x101]])
    master.start(0x06).start(0x20).address(0x123).start(0x05).expect([3]).start(0x03).wait(4096)
    master.start(0x05).expect([0]).start(0x03).address(0xFFE).expect(b"\xff\xff" + IMAGE[0x1000:0x1002])
    master.start(0x06).start(0x32).address(0).send(b"new", 4).start(0x03).address(0).expect(b"new\xff")
    master.start(0x06).start(0x04).start(0xC7)
    result = master.check(replay, tmp_path, flash(image=image, writable="true", size=2**16), backend)
    assert events(replay) == [
        "not-enabled,0x02,0x000010",
        "program,0x02,0x0001ff",
        "erase,0x20,0x000123",
        "busy,0x03,0x000000",
        "program,0x32,0x000000",
        "not-enabled,0xc7,0x000000",
    ]
    assert result.stderr.count("flash0: command") == 3


def test_a_page_is_programmed_from_the_last_256_bytes_that_were_sent(replay, tmp_path, backend):
    data = random.Random(7).randbytes(259)
    page = {(0x80 + i) % 256: byte for i, byte in enumerate(data)}
    master = Master().start(0x06).start(0x32).address(0x280).send(data, 4)
    master.start(0x6B).address(0x1FF).dummy(8).expect([0xFF, *(page[i] for i in range(256)), 0xFF], 4)
    master.check(replay, tmp_path, flash(writable="true", size=2**16), backend)


@pytest.mark.parametrize("idle_clock", [0, 1], ids=["mode 0", "mode 3"])
def test_a_command_acts_only_if_deselected_right_after_its_last_byte(replay, tmp_path, image, idle_clock):
    master = Master(idle_clock)
    master.start(0x06).dummy(1).start(0x05).expect([0]).start(0x06)
    master.start(0x02).address(1).send([0]).dummy(3)
    master.start(0x02).address(2)
    master.start(0x20).address(3).send([0])
    master.start(0x20).send([0, 0])
    master.start(0xC7).dummy(1)
    master.start(0xB9).send([0])
    master.start(0x99).start(0x66).start(0x05).expect([2]).start(0x99)  # A reset must come right after its enable.
    master.start(0x05).expect([2]).start(0x03).address(0).expect(IMAGE[:4])
    master.start(0x66).start(0x99).start(0x05).expect([0])
    result = master.check(replay, tmp_path, flash(image=image, writable="true", size=2**16))
    ignored = [(0x06, 0), (0x02, 1), (0x02, 2), (0x20, 3), (0x20, 0), (0xC7, 0), (0xB9, 0)]
    assert events(replay) == [f"incomplete,{command:#04x},{address:#08x}" for command, address in ignored]
    assert result.stderr.count("cs_n did not rise right after its last byte") == len(ignored)


def test_the_larger_erases_on_a_clock_of_their_own(replay, tmp_path):
    (tmp_path / "zeros.bin").write_bytes(bytes(2**18))
    master, ratio = Master(), 100
    for command, start, length in [(0x52, 0x8000, 0x8000), (0xD8, 0x20000, 0x10000)]:
        master.start(0x06).start(command).address(start + 0x1234).wait(length // ratio + 1)
        master.start(0x03).address(start - 1).expect([0, 0xFF])
        master.start(0x03).address(start + length - 1).expect([0xFF, 0])
    master.start(0x06).start(0x60).wait(2**18 // ratio + 1)
    master.start(0x03).address(2**18 - 1).expect([0xFF, 0xFF])
    clocks = f'period = 10\n[[clock]]\nport = "fast"\nperiod = {10 / ratio}\n'
    master.check(
        replay, tmp_path, clocks + flash(image='"zeros.bin"', writable="true", size=2**18, clock='"fast"'), "cpu"
    )


def test_two_devices_share_a_bus_and_trouble_is_reported(replay, tmp_path, image):
    master = Master()
    master.start(0x9F, device=1).expect([0x20, 0xBA, 0x16]).start(0x9F).expect([0xEF, 0x40, 0x18])
    master.start(0x5A).start(0x06).start(0x02).address(1).send([0])
    master.start(0xB9).start(0x9F).expect([0]).start(0x03, device=1).address(1).expect([0xFF])
    master.start(0xAB).start(0x03).address(1).expect(IMAGE[1:2])
    warnings = master.check(replay, tmp_path, flash(image=image) + flash(1, jedec_id=0x20BA16)).stderr
    kinds = [event.split(",")[0] for event in events(replay)]
    assert kinds == ["unknown-command", "read-only", "power-down", "powered-down", "power-up"]
    assert "flash0: command 0x5a" in warnings
    assert "set writable = true" in warnings


@pytest.mark.parametrize(
    ("pins", "command", "lanes"),
    [
        ('mosi = "out[0]"\nmiso = "pad.from_outside"', 0x0B, 1),
        ('io_out = ["out[0]", "out[1]"]\nio_in = ["io[0]", "io[1]"]', 0x3B, 2),
    ],
    ids=["one lane", "two lanes"],
)
def test_pins_of_one_direction(replay, tmp_path, image, pins, command, lanes):
    master = Master().start(command).address(9).dummy(8).expect(IMAGE[9:12], lanes)
    design = player(tmp_path, WIDTHS, master.rows, ", input [3:0] io", LISTENER + "pad pad(io[1]);")
    table = f'[[flash]]\nname = "f"\ncs_n = "cs_n[0]"\nsck = "sck"\nimage = {image}\n{pins}'
    config = write_config(tmp_path, design + "module pad(input from_outside); endmodule", table)
    assert (
        int(replay("run", config, "--cycles", len(master.rows), "--backend", "interp").stdout, 2).to_bytes(3)
        == master.expected
    )


@pytest.mark.parametrize(("kind", "base"), [("ihex", 0x2000_0000), ("srec", 0), ("srec", 0x2000_0000), ("verilog", 0)])
def test_what_objcopy_writes_is_known_by_its_content(replay, tmp_path, image, kind, base):
    run("objcopy", "-I", "binary", "-O", kind, "--change-addresses", base + 8, "image.bin", "out.dat", cwd=tmp_path)
    master = Master().start(0x03).address(7).expect(b"\xff" + IMAGE[:2])
    master.start(0x03).address(len(IMAGE) + 6).expect(IMAGE[-2:] + b"\xff")
    master.check(replay, tmp_path, flash(image='"out.dat"', base=base))


@pytest.mark.parametrize(("kind", "expected"), [("binary", b"12"), ("readmemh", b"\x12\x34")])
def test_other_text_is_loaded_in_the_format_that_is_named(replay, tmp_path, kind, expected):
    (tmp_path / "a.txt").write_text("12 34\n")
    Master().start(0x03).address(0).expect(expected).check(replay, tmp_path, flash(image='"a.txt"', format=f'"{kind}"'))


def intel_record(kind, address, data):
    record = struct.pack(">BHB", len(data), address, kind) + data
    return f":{record.hex().upper()}{-sum(record) % 256:02X}\r\n"


TEXT_IMAGES = {
    "bytes.hex": "\ufeff// from objcopy\r\n@20010000\r\n01 02 03 04// end\r\n/* gap */ @20010008 f1 F2 f3 f4",
    "words.MEM": "@8004000\n0403_0201\n\n@8004002\nf4f3f2f1\n",
    "intel.hex": intel_record(4, 0, b"\x20\x01")
    + intel_record(0, 0, b"\1\2\3\4")
    + intel_record(0, 8, b"\xf1\xf2\xf3\xf4")
    + intel_record(1, 0, b""),
}


@pytest.mark.parametrize("name", [*TEXT_IMAGES, "linked.elf"])
def test_image_formats(replay, tmp_path, name):
    if name in TEXT_IMAGES:
        (tmp_path / name).write_text(TEXT_IMAGES[name], newline="")
    else:
        (tmp_path / "x.s").write_text(".text\n.word 0x04030201\n.data\n.word 0xf4f3f2f1\n.bss\n.word 0\n")
        (tmp_path / "x.ld").write_text(
            "SECTIONS { .text 0x20010000 : { *(.text) } .data 0x100 : AT(0x20010008) { *(.data) } .bss : { *(.bss) } }"
        )
        linker = ("--no-default-config", "--target=riscv32-unknown-elf", "-nostdlib", "-fuse-ld=lld")
        run("clang", *linker, "-T", "x.ld", "x.s", "-o", name, cwd=tmp_path)
    master = Master().start(0x03).address(0xFFFF).expect(bytes.fromhex("ff 01020304 ffffffff f1f2f3f4 ff"))
    master.check(replay, tmp_path, flash(image=f'"{name}"', base=0x2000_0000))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.hex", "00\n0g\n", "a.hex:2: this is not a hexadecimal number"),
        ("a.hex", "00\n0x\n", "a.hex:2: expected a hex word"),
        ("a.hex", ":0100000001FF\n", "a.hex:1: the checksum is wrong"),
        ("a.hex", intel_record(0, 0, b"1"), "ends before its end record"),
        ("a.hex", "@1000000 00", "outside the flash's 0x1000000 bytes"),
        ("a.elf", "\x7fELF\1\1", "is cut short"),
        ("a.elf", "version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "a.elf is text, but not Intel HEX"),
        ("a.bin", "00000000: 1337 c0de  .7..\n", "a.bin is text, but not Intel HEX"),
        ("a.mem", "00010011\n00110111\n", "like a file for $readmemb"),
        ("a.s19", "S10500101337A1\n", "a.s19:1: the checksum is wrong"),
        ("a.s19", "S10500101337A0\n", "ends before its end record"),
        ("a.s19", "S10500101337A0\nS5030002FA\n", "a.s19:2: this counts 2 data records, and there are 1"),
        ("a.bin", "", "holds no data"),
    ],
)
def test_a_bad_image_is_refused(replay, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    config = write_config(tmp_path, "module top(input clk, inout [3:0] io); endmodule", flash(image=f'"{name}"'))
    assert message in replay("compile", config, "-o", "x.design", status=2).stderr


def test_a_read_only_flash_is_stored_with_the_design_alone(replay, tmp_path):
    content = random.Random(6).randbytes(2**24)
    (tmp_path / "full.bin").write_bytes(content)
    master = Master().start(0x03).address(2**24 - 2).expect(content[-2:])
    master.check(replay, tmp_path, flash(image='"full.bin"'))
    replay(
        "run", "sim.toml", "--cycles", 100, "--every", 10, "--instances", 8, "--backend", "interp", "-o", "many.ckpt"
    )
    # The design and its spare copy, and nothing for each of 88 images.
    assert (tmp_path / "many.ckpt").stat().st_size < 2.02 * len(content)


def test_another_image_of_another_size_compiles_nothing(replay, tmp_path, monkeypatch):
    monkeypatch.setenv("REPLAY_CACHE", str(tmp_path / "cache"))
    entries = []
    for image in (IMAGE[:5], IMAGE[100:]):
        (tmp_path / "image.bin").write_bytes(image)
        master = Master().start(0x03).address(0).expect(image[:8].ljust(8, b"\xff"))
        master.check(replay, tmp_path, flash(image='"image.bin"'), "cpu")
        (tmp_path / "run.ckpt").unlink()
        entries.append(sorted((tmp_path / "cache").iterdir()))
    assert entries[0] == entries[1] != []
