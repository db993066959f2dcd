"""Table 2's baseline and CCM cells, from the raw treebank through whole runs."""

import pytest

from tests.helpers import needs_data
from treebench import experiment
from treebench.config import compose
from treebench.eval.results.published import LI2020, paper_cells

pytestmark = [needs_data, pytest.mark.slow]


def scores(tmp_path, *overrides):
    return experiment.run(compose([*overrides, "threads=1", f"runs={tmp_path}"])).test.model_dump()


@pytest.mark.parametrize("setting", ["len10_nopunct", "len40_nopunct", "len40_punct"])
@pytest.mark.parametrize("model", ["lbranch", "rbranch", "ubound", "ccm"])
def test_table_2(model, setting, tmp_path):
    ours = scores(tmp_path, f"model={model}", f"data=ktb_{setting}")
    cells = {
        key[3:]: cell for key, cell in paper_cells().items() if key[:3] == ("ktb", setting, model)
    }
    assert len(cells) == 6
    for (length, metric), cell in cells.items():
        assert round(ours["raw"][length][metric], 2) == cell.f1
        if cell.f1_postprocessed is None:
            assert ours["postprocessed"] is None
        elif model == "ccm":
            assert abs(ours["postprocessed"][length][metric] - cell.f1_postprocessed) <= 0.05
        else:
            assert round(ours["postprocessed"][length][metric], 2) == cell.f1_postprocessed


@pytest.mark.parametrize(
    ("model", "setting", "part", "expected"),
    [
        ("lbranch", "len40_nopunct", "raw", "38.29 47.13 51.74 22.31 34.60 29.70"),
        ("rbranch", "len40_nopunct", "raw", "1.49 15.13 22.96 0.40 7.76 9.87"),
        ("lbranch", "len40_punct", "raw", "31.80 37.76 46.80 18.83 27.33 25.96"),
        ("lbranch", "len40_punct", "postprocessed", "39.73 47.52 54.91 21.49 33.06 29.09"),
    ],
)
def test_baselines_under_the_corrected_protocol(model, setting, part, expected, tmp_path):
    ours = scores(tmp_path, f"model={model}", f"data=ktb_{setting}", "protocol=corrected")[part]
    found = [length[metric] for length in ours.values() for metric in LI2020.metrics]
    assert " ".join(f"{f1:.2f}" for f1 in found) == expected
