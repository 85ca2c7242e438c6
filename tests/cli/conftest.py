from pathlib import Path

import pytest

SMALL_FILES = {
    "apart.csv": "x,y,label\n0,0,a\n0,1,a\n3,0,b\n5,7,b\n",
    "crossed.csv": "x,y,label\n0,0,a\n0,1,b\n\n1,0,b\n1,1,a\n",
    "three.csv": "x,label\n0,low\n1,low\n3,mid\n4,mid\n7,top\n8,top\n",
}


@pytest.fixture
def small_files(tmp_path, monkeypatch):
    """Work in a fresh folder that holds three small tables."""
    monkeypatch.chdir(tmp_path)
    for name, text in SMALL_FILES.items():
        Path(name).write_text(text)
