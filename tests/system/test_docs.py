"""Tests that the documentation's Python examples run and its relative links resolve."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted(path.relative_to(ROOT) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def extract_examples(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


RUNNABLE_PAGES = [page for page in PAGES if extract_examples(page) and page.name != "libraries.md"]


@pytest.mark.parametrize("page", RUNNABLE_PAGES, ids=str)
def test_page_examples_run_in_order(page, tmp_path, monkeypatch):
    examples = extract_examples(page)
    source = "".join(examples)
    if re.search(r"torch|sb3|train\(", source):
        pytest.importorskip("torch")
        from cuda_emulator import EmulatedCudaDevice

        monkeypatch.setattr("platformer_env.batch.gpu.CudaDevice", EmulatedCudaDevice)
    if re.search("minari|demos", source):
        pytest.importorskip("minari")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    namespace = {"__name__": "example"}
    for example in examples:
        exec(compile(example, str(page), "exec"), namespace)
    assert len(namespace) > 2


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_relative_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", (ROOT / page).read_text("utf-8"))
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []
