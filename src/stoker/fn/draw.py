"""Drawing on images."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.operators.drawing import figures as _drawing

line = function(_drawing.line)
rectangle = function(_drawing.rectangle)
circle = function(_drawing.circle)
polygon = function(_drawing.polygon)
text = function(_drawing.text)

__all__ = ["circle", "line", "polygon", "rectangle", "text"]
