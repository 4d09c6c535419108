import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
CONSOLE, EXAMPLE = ROOT / "firmware/stp_console.c", ROOT / "examples/c-device"
STRICT = [
    "gcc",
    "-std=c99",
    "-pedantic",
    "-Wall",
    "-Wextra",
    "-Werror",
    f"-I{CONSOLE.parent}",
    f"-I{EXAMPLE}",
]


def build(folder, *sources):
    program = folder / "program"
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run([*STRICT, *sanitizers, "-O1", CONSOLE, *sources, "-o", program], check=True)
    return program
