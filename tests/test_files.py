import pytest

from frustumcull import InputError
from frustumcull.files import new_file


def test_a_numbered_name_is_claimed_at_once_and_given_up_on_failure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with new_file("a", ".png") as first, pytest.raises(InputError), new_file("a", ".png") as second:
        raise InputError("the disk is full")
    assert (first.name, second.name) == ("a-1.png", "a-2.png")
    assert [path.name for path in tmp_path.iterdir()] == ["a-1.png"]
