from harness.program import run
from harness.rtl import EXAMPLES


def test_the_demo_boots_zephyr_and_finds_the_flipped_bit(tmp_path):
    printed = run(EXAMPLES / "servant/demo.sh", tmp_path).stdout
    assert "Hello World! service\r\n" in printed
    assert "cpu.cpu.ctrl.o_ibus_adr" in printed
