"""Tests that the notebooks run with a small step budget and are committed with clean outputs."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient

NOTEBOOK_PATHS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
parametrize_notebooks = pytest.mark.parametrize("path", NOTEBOOK_PATHS, ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """Yield one kernel for all notebooks, because importing torch dominates their run time."""
    working_directory = tmp_path_factory.mktemp("notebooks")
    manager = KernelManager(transport="ipc", ip=str(working_directory / "kernel"))
    environment_overrides = {
        "PLATFORMER_NOTEBOOK_BUDGET": "0.005",
        "TMPDIR": str(working_directory),
    }
    manager.start_kernel(cwd=working_directory, env=os.environ | environment_overrides)
    yield manager
    manager.shutdown_kernel(now=True)


def get_outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def get_image_mime_types(notebook):
    mime_types = (key for output in get_outputs(notebook) for key in output.get("data", ()))
    return [mime_type for mime_type in mime_types if mime_type in ("image/png", "image/gif")]


def test_notebook_count():
    assert len(NOTEBOOK_PATHS) == 5


@pytest.mark.slow
@parametrize_notebooks
def test_notebook_runs_and_outputs_committed_image_types(path, kernel):
    notebook = nbformat.read(path, 4)
    source = "".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    if re.search(r"torch|sb3|train\(", source):
        pytest.importorskip("torch")
    if re.search("minari|demos", source):
        pytest.importorskip("minari")
    expected_mime_types = get_image_mime_types(notebook)
    notebook.cells.insert(0, nbformat.v4.new_code_cell("%reset -f"))
    client = NotebookClient(notebook, km=kernel)
    try:
        client.execute()
    finally:
        client.kc.stop_channels()
    assert get_image_mime_types(notebook) == expected_mime_types != []


@parametrize_notebooks
def test_committed_outputs_come_from_one_clean_run(path):
    notebook = nbformat.read(path, 4)
    execution_counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert execution_counts == list(range(1, len(execution_counts) + 1))
    for output in get_outputs(notebook):
        assert output.output_type != "error" and output.get("name") != "stderr"
        assert not re.search(r"/\w+/\w+", output.get("text", ""))
    assert path.stat().st_size < 300_000
