"""What the iterators of all frameworks share: counting steps and epochs over one or more pipelines."""

from stoker._core.public import publish as _publish
from stoker._core.public import publish_as as _publish_as
from stoker._frontends.dali.plugin.base_iterator import LastBatchPolicy
from stoker._frontends.dali.plugin.base_iterator import _DaliBaseIterator as _DaliBaseIterator

__all__ = ["LastBatchPolicy"]

_publish(__name__)
# Code written for DALI subclasses it, although it is not in `__all__`.
_publish_as(__name__, "_DaliBaseIterator", _DaliBaseIterator)
