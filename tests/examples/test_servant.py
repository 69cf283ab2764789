from harness.program import run
from harness.rtl import EXAMPLES


def test_the_demo_boots_zephyr_and_finds_the_planted_bug(tmp_path):
    printed = run(EXAMPLES / "servant/demo.sh", tmp_path).stdout
    assert " ns: Hello World! service\n" in printed
    assert "Bisect named the edited line, serv_alu.v:54." in printed
