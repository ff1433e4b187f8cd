import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from moonlet import playground


@pytest.mark.parametrize(
    ("files", "pattern"),
    [("*.py", r"from moonlet\.playground(?:\.| import )(\w+)"), ("static/*.js", r'"\./(\w+)\.js"')],
)
def test_no_files_import_each_other_in_a_circle(files, pattern):
    paths = Path(playground.__file__).parent.glob(files)
    imports = {path.stem: re.findall(pattern, path.read_text("utf-8")) for path in paths}
    assert any(imports.values())
    assert set(TopologicalSorter(imports).static_order()) == set(imports)
