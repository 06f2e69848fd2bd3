"""Write a made-up table of loans, and models fitted on it, to try the service with.

python examples/make_examples.py [FOLDER]
"""

import sys
from pathlib import Path

from treeaudit_service.example.loans import make_files


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    files = make_files()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    print(f"Wrote {', '.join(files)} to {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "out")
