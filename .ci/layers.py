"""Checks that no source directory includes from a later entry of LAYERS."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = [
    {"core"},
    {"linalg"},
    {"neighbors"},
    {"graph"},
    {"diffusion"},
    {"retrieval", "learning", "metrics"},
    {"vision"},
    {"io", "report"},
    {"cli", "python"},
]
DEPTH_BY_DIRECTORY = {
    directory: depth for depth, directories in enumerate(LAYERS) for directory in directories
}


def find_violations(path: Path, directory: str) -> list[str]:
    text = path.read_text()
    included_directories = re.findall(r'#include "(?:twinwalk/)?(\w+)/', text)
    violations = [
        f"{path} includes from {other}"
        for other in included_directories
        if DEPTH_BY_DIRECTORY[other] > DEPTH_BY_DIRECTORY[directory]
    ]
    if "<opencv2/" in text and path.parent != ROOT / "src/vision":
        violations.append(f"{path} includes OpenCV")
    return violations


def main() -> int:
    files = [*ROOT.glob("src/*/*.[ch]pp"), *ROOT.glob("include/twinwalk/*/*.hpp")]
    violations = [
        violation for path in files for violation in find_violations(path, path.parent.name)
    ]
    print("\n".join(violations) or f"No layer violations in {len(files)} files.")
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
