"""What is sent to the process that compares formulas."""

import subprocess
import sys

from rewardsmith.verifiers.maths import algebra
from rewardsmith.verifiers.maths.answers import check_answer

IMPORT = "from rewardsmith.verifiers.maths.answers import check_answer\n"


def test_a_reply_is_not_run_as_python(tmp_path):
    code = f"__import__('os').mkdir('{tmp_path / 'ran'}')"
    for text in (code, rf"\text{{{code}}}", rf"\variable{{{code}}}", "len('ab')"):
        assert check_answer("x + 2", rf"\boxed{{{text}}}") is not True
        assert algebra.compare_formulas("2", text).same is not True
    assert not (tmp_path / "ran").exists()


def test_plain_numbers_need_neither_sympy_nor_the_child():
    script = IMPORT + (
        "import sys\n"
        "sys.executable = 'absent'\n"
        "assert check_answer('1/2', 'So it is 50%.')\n"
        "assert check_answer('18', 'She has 16 - 3 eggs. She makes 9 * 2 = $20.') is False\n"
        "assert 'sympy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
