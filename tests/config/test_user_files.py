"""A user's file imports its siblings as a script would, and is known by its content."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from walker.config.user_code import Spec, settings_key
from walker.errors import InputError

READERS = {
    "at the top": "from weights import K\ndef f(): return K",
    "in a function": "def f():\n    import weights\n    return weights.K",
    "through another sibling": "def f():\n    import middle\n    return middle.get()",
    "in a package": "def f():\n    import kit.deep\n    return kit.deep.K",
    "from a package": "from kit import deep\ndef f(): return deep.K",
    "in a plain folder": "def f():\n    from plain.inner import K\n    return K",
    "by import_module": "import importlib\ndef f(): return importlib.import_module('weights').K",
    "named like a library": "def f():\n    import statistics\n    return statistics.K",
}


def write(folder, value, reader=READERS["at the top"]):
    files = {
        "own.py": reader,
        "weights.py": f"K = {value}",
        "middle.py": "def get():\n    from weights import K\n    return K",
        "statistics.py": "from weights import K",
        "kit/__init__.py": "",
        "kit/deep.py": "from .value import K",
        "kit/value.py": "from weights import K",
        "plain/inner.py": "from weights import K",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return Spec().read(f"{folder}/own.py:f")


@pytest.mark.parametrize("reader", READERS.values(), ids=READERS)
def test_each_folder_has_its_own_siblings_and_a_pickle_takes_them_along(tmp_path, reader):
    first, second = write(tmp_path / "a", 1, reader), write(tmp_path / "b", 2, reader)
    assert first.digest != second.digest
    sent = pickle.dumps([first, second])
    shutil.rmtree(tmp_path)
    assert [code.load()() for code in pickle.loads(sent)] == [1, 2]
    assert "weights" not in sys.modules
    assert not hasattr(sys.modules.get("statistics"), "K")


def test_an_edited_sibling_is_read_again_and_the_earlier_code_keeps_its_own(tmp_path):
    before = write(tmp_path, 1, READERS["in a function"]).load()
    after = write(tmp_path, 2, READERS["in a function"]).load()
    assert (after(), before()) == (2, 1)


def test_two_files_of_one_folder_share_a_sibling(tmp_path):
    reader = write(tmp_path, 1, READERS["in a function"]).load()
    (tmp_path / "other.py").write_text("import weights\ndef f(): weights.K = 5")
    Spec().read(f"{tmp_path}/other.py:f").load()()
    assert reader() == 5


def test_libraries_are_not_hidden_by_the_file_itself_or_by_a_plain_folder(tmp_path):
    (tmp_path / "json").mkdir()
    (tmp_path / "fractions.py").write_text("import fractions, json\ndef f(): return fractions.Fraction, json.dumps")
    found = Spec().read(f"{tmp_path}/fractions.py:f").load()()
    assert [each.__module__ for each in found] == ["fractions", "json"]


def test_a_fault_in_a_sibling_names_that_file(tmp_path):
    with pytest.raises(InputError, match=r"weights\.py, line 1: ZeroDivisionError"):
        write(tmp_path, "1 / 0").load()


def test_a_key_follows_the_content_and_not_the_place(tmp_path):
    key = settings_key({"lr": 1, "reward": write(tmp_path / "a", 1)})
    write(tmp_path / "b", 1)
    (tmp_path / "b/own.py").rename(tmp_path / "b/renamed.v2.py")
    (tmp_path / "b/middle.py").write_text("not_imported = True")
    moved = Spec().read(f"{tmp_path}/b/renamed.v2.py:f")
    assert moved.load()() == 1
    assert settings_key({"reward": moved, "lr": 1}) == key
    assert settings_key({"reward": moved, "lr": 2}) != key
    assert settings_key({"lr": 1, "reward": write(tmp_path / "a", 2)}) != key


def test_an_importable_module_counts_by_its_content(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    digests = []
    for value in (1, 2, 1):
        write(tmp_path, value)
        digests.append(Spec().read("own:f").digest)
    assert digests[0] == digests[2] != digests[1]


def test_an_object_has_the_same_digest_in_another_process():
    script = (
        "from walker.config.user_code import Spec\n"
        "def make(k):\n    class Own:\n        def get(self): return k\n    return Own\n"
        "print(*(Spec().read(make(k)).digest for k in (1, 2)))"
    )
    command = [sys.executable, "-c", script]
    first, second = (subprocess.check_output(command, cwd=Path(__file__).parents[2]).split() for _ in range(2))
    assert first == second
    assert first[0] != first[1]
