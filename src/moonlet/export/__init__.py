"""A fitted model as an ONNX file or a C header, from one description of what it computes.

graph.py is the small language of that description. formulas.py writes each activation, layer and
column encoding in it, and models.py and estimators.py put those together as a `Program`. The
onnx_* and c_* files translate the language, and know no layer.
"""
