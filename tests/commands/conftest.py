import pytest

from support.folders import OTHER, put


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put("a.spv")
    put("b.spv", OTHER)
