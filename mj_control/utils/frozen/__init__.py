"""Copies of any Python values that cannot change, and from which the values can be made again and again.

`copy.deepcopy` would do but for three things: it shares closures, it parts an array from its views, and its result
cannot be written to a file that is safe to read.
"""

from mj_control.utils.frozen.freezing import freeze
from mj_control.utils.frozen.nodes import ATOMS, NO_LINKS, Frozen, Kind, Links, same
from mj_control.utils.frozen.thawing import thaw

__all__ = ["ATOMS", "NO_LINKS", "Frozen", "Kind", "Links", "freeze", "same", "thaw"]
