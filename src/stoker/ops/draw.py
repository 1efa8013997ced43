"""Drawing on images."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.operators.drawing import figures as _drawing

Line = operator_class(_drawing.line, "Line")
Rectangle = operator_class(_drawing.rectangle, "Rectangle")
Circle = operator_class(_drawing.circle, "Circle")
Polygon = operator_class(_drawing.polygon, "Polygon")
Text = operator_class(_drawing.text, "Text")

__all__ = ["Circle", "Line", "Polygon", "Rectangle", "Text"]
