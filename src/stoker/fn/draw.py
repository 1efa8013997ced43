"""Drawing on images."""

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.drawing import figures as _figures

line = make_function(_figures.line)
rectangle = make_function(_figures.rectangle)
circle = make_function(_figures.circle)
polygon = make_function(_figures.polygon)
text = make_function(_figures.text)

__all__ = export_functions(__name__)
