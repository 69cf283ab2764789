"""A file of the wrong kind is refused without being read whole, and without a crash."""

import pytest
from harness.player import by_name, write_config
from harness.program import run

TOP = "module top(input clk, input a, tck, tms, tdi, output b, tdo); {} endmodule"
FLASH = '[[flash]]\nname = "f"\ncs_n = "b"\nsck = "b"\nmosi = "b"\nmiso = "a"\nimage = "big.toml"'
USES = {
    "table": ("", '[sweep]\ntable = "big.toml"'),
    "flash": ("", FLASH),
    "uart": ("", '[[uart]]\nname = "u"\nrx = "a"\ncycles_per_bit = 1\ninput = "big.toml"'),
    "jtag": ("", '[[jtag]]\nname = "j"\ninput = "big.toml"\n' + by_name("tck", "tms", "tdi", "tdo")),
    "memory": ('reg m[2]; initial $readmemh("big.toml", m);', ""),
}


@pytest.mark.caps_memory
@pytest.mark.parametrize("use", [*USES, "toml", "hdl", "list", "design"])
def test_three_gigabytes(tmp_path, use):
    with (tmp_path / "big.toml").open("wb") as file:
        file.truncate(3 * 10**9)
    for name in ("big.sv", "big.design"):
        (tmp_path / name).symlink_to("big.toml")
    hdl = "--top top --clock clk"
    words = {"toml": "big.toml", "hdl": f"big.sv {hdl}", "list": f"-f big.sv {hdl}", "design": "big.design"}
    if use in USES:
        write_config(tmp_path, TOP.format(USES[use][0]), USES[use][1])
    command = f"ulimit -v 2000000; replay run {words.get(use, 'sim.toml')} --cycles 1"
    message = run("bash", "-c", command, cwd=tmp_path, status=2).stderr
    assert ("not a design file" if use == "design" else "is too large for") in message


@pytest.mark.parametrize("shape", ["[{}]", "[[{}]]", "{} = 1", "a = {{ {} = 1 }}", 'x = """a""""\n{} = 1'])
@pytest.mark.parametrize("part", ["a", '"a,="', "'#'"])
def test_a_key_of_very_many_parts(replay, tmp_path, shape, part):
    (tmp_path / "sim.toml").write_text(shape.format(".".join([part] * 100_000)))
    assert "a key may have at most 16 parts" in replay("run", "sim.toml", "--cycles", 1, status=2).stderr


def test_dots_in_strings_and_comments_are_no_key(replay, tmp_path):
    dots, triple = "." * 40, "'" * 3
    (tmp_path / "sim.toml").write_text(
        f"# {dots}\nwrong = ['{dots}', \"\\\"{dots}\", {triple}\n'{dots}{triple}, {'1.5, ' * 40}]\n"
    )
    assert "unknown key 'wrong'" in replay("run", "sim.toml", "--cycles", 1, status=2).stderr
