"""Where the repository's folders are, whatever the depth of the test that asks."""

from pathlib import Path

ROOT = next(folder for folder in Path(__file__).resolve().parents if (folder / "pyproject.toml").is_file())
EXAMPLES, SCRIPTS = ROOT / "examples", ROOT / "scripts"
# Optional real sample files. Tests ask for them with the `shared` fixture, which skips when they are missing.
SHARED = ROOT.parent / "shared"
