"""`insulator prepare REPORT... OUT`"""

import json

from inspection.test_training import fly
from typer.testing import CliRunner

from insulator_plugins.cli import app


def test_several_reports_make_one_dataset(tmp_path):
    reports = [str(fly(tmp_path / str(year), {"a.jpg": year}, year).folder) for year in (1, 2)]
    result = CliRunner().invoke(app, ["prepare", *reports, str(tmp_path / "data"), "--rename", "broken=missing"])
    assert result.exit_code == 0, result.output
    assert "1 missing" in result.output
    origins = json.loads((tmp_path / "data/report.json").read_bytes())["photos"]
    assert set(origins.values()) == {"1/card/a.jpg", "2/card/a.jpg"}
