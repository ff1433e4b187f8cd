import numpy as np
import pytest
from exported import gcc, open_onnx

from moonlet import Dense, Network


def test_the_onnx_file_answers_as_predict_does(moonlet, folder, houses):
    result = moonlet("export price --out price.onnx")
    assert result.out == "Wrote price.onnx.\nInputs: area, city\nOutputs: prediction\n"
    feed = {name: houses[name].to_numpy()[:, None] for name in ("area", "city")}
    (found,) = open_onnx(folder / "price.onnx").run(None, feed)
    expected = [float(row["prediction"]) for row in moonlet("predict price houses.csv").rows]
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_header_takes_its_names_from_its_file_or_the_option(moonlet, folder):
    assert "int which_city_predict(" in moonlet("export city --out which-city.h").out
    assert "int town_predict(" in moonlet("export city --out city.h --name town").out
    gcc("-fsyntax-only", folder / "city.h")


def test_a_network_in_either_precision(moonlet, folder):
    Network(2, [Dense(1)], "float64").save("net")
    assert "(const double X[2]," in moonlet("export net --out net.h").out
    assert "(const float X[2]," in moonlet("export net --out net.h --float32").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("price --out m.txt", "end its name in .onnx or .h"),
        ("price --out m.onnx --name m", "--name is for a C header"),
        ("price --out m.h --name 1", "The name must be"),
        ("price --out nowhere/m.h", "there is no folder"),
        ("absent --out m.h", "absent"),
        ("houses.csv --out m.h", "not a Moonlet model"),
        ("model.h --out model.h", "it is an input"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(arguments, message, moonlet, folder):
    (folder / "model.h").write_bytes((folder / "price").read_bytes())
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = moonlet(f"export {arguments}")
    assert result.code == 1 and message in result.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
