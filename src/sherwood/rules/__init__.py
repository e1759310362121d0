"""Rules across columns, as SQL CHECK expressions."""

from sherwood.rules.declared import Rules, of
from sherwood.rules.shape import Shape
from sherwood.rules.suggesting import suggest

__all__ = ["Rules", "Shape", "of", "suggest"]
