"""`import claripy`, as scripts have always written it. angr now holds it as `angr.claripy`."""

import importlib
import sys

_REAL_NAME = "angr.claripy"

sys.modules[__name__] = importlib.import_module(_REAL_NAME)
# A submodule imported anew under the old name would define a second set of classes.
for _name, _module in list(sys.modules.items()):
    if _name.startswith(f"{_REAL_NAME}."):
        sys.modules[_name.removeprefix("angr.")] = _module
