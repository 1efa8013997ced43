"""Drawing on images."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.drawing import figures as _figures

line = function(_figures.line)
rectangle = function(_figures.rectangle)
circle = function(_figures.circle)
polygon = function(_figures.polygon)
text = function(_figures.text)

__all__ = export_functions(__name__)
