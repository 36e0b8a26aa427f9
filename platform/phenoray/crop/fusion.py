"""Compiles `advance_day`, and the gradient that autograd derives from it, into season loops.

Run op by op, a day costs some 200 passes over memory. PyTorch traces those ops, and each becomes
a line of scalar arithmetic that Numba fuses into one vectorised pass, on the CPU or a GPU.
`torch.compile` can fuse a day too, but not the loop over days, and it needs a C++ compiler.
"""

import hashlib
import importlib.util
import operator
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType

import platformdirs
import torch
from torch import Tensor

from phenoray.crop import day
from phenoray.crop.day import Parameters, State, Weather

LANES = 32  # seasons that advance together: four AVX2 vectors, or one warp
STATES, PARAMETERS = len(State._fields), len(Parameters._fields)
TEMPLATE = Path(__file__).with_name("season_loops.py.jinja")

# ATen operators as scalar Python. A new operator in `day.py` needs a line here.
SCALAR_FORMS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "rsub": "{1} - {0}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "neg": "-{0}",
    "reciprocal": "ONE / {0}",
    "exp": "exp({0})",
    "sqrt": "sqrt({0})",
    "eq": "{0} == {1}",
    "ge": "{0} >= {1}",
    "gt": "{0} > {1}",
    "le": "{0} <= {1}",
    "lt": "{0} < {1}",
    "logical_and": "{0} & {1}",
    "where": "where({0}, {1}, {2})",
    "masked_fill": "where({1}, {2}, {0})",
    "minimum": "where({0} < {1}, {0}, {1})",
    "relu": "where({0} > ZERO, {0}, ZERO)",
    "threshold_backward": "where({1} > {2}, {0}, ZERO)",
    "clamp_min": "where({0} > {1}, {0}, {1})",
    "clamp_max": "where({0} < {1}, {0}, {1})",
    "clamp": "clamp({0}, {1}, {2})",
    "detach": "{0}",
    "scalar_tensor": "{0}",
}


@cache
def season_loops(device_type: str) -> ModuleType:
    """A module with `forward` and `backward`. Its source and machine code are cached on disk."""
    recipe = [Path(day.__file__), Path(__file__), TEMPLATE]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in recipe)).hexdigest()[:16]
    name = f"season_loops_{device_type}_{digest}"
    path = platformdirs.user_cache_path("phenoray", ensure_exists=True) / f"{name}.py"
    if not path.exists():
        # Workers start together, and none may read a half-written file.
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
            draft.write(_source(device_type))
        Path(draft.name).replace(path)
    specification = importlib.util.spec_from_file_location(name, path)
    assert specification is not None and specification.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def _source(device_type: str) -> str:
    import jinja2

    values = [f"values[{row * LANES} + lane]" for row in range(STATES + PARAMETERS)]
    slopes = [f"slopes[{row * LANES} + lane]" for row in range(STATES + PARAMETERS)]
    weather = [f"weather[{column}]" for column in range(len(Weather._fields))]
    template: jinja2.Template = jinja2.Template(TEMPLATE.read_text(encoding="utf-8"))
    return template.render(
        cuda=device_type == "cuda",
        lanes=LANES,
        states=STATES,
        rows=STATES + PARAMETERS,
        day_forward=_scalar_lines(_day_forward, [values, weather], values[:STATES]),
        day_backward=_scalar_lines(_day_backward, [values, weather, slopes], slopes),
    )


def _day_forward(values: list[Tensor], weather: list[Tensor]) -> list[Tensor]:
    state, plant = State(*values[:STATES]), Parameters(*values[STATES:])
    return list(day.advance_day(state, plant, Weather(*weather))[0])


def _day_backward(
    values: list[Tensor], weather: list[Tensor], slopes: list[Tensor]
) -> list[Tensor]:
    """From the slopes of the loss by tomorrow's state, those by today's and by the parameters."""
    with torch.enable_grad():
        values = [value.detach().requires_grad_() for value in values]
        tomorrow = _day_forward(values, weather)
        today = torch.autograd.grad(tomorrow, values, slopes[:STATES], allow_unused=True)
    return [
        *today[:STATES],
        *(
            total if slope is None else operator.add(total, slope)
            for total, slope in zip(slopes[STATES:], today[STATES:], strict=True)
        ),
    ]


def _scalar_lines(
    function: Callable[..., list[Tensor]], inputs: Sequence[list[str]], outputs: list[str]
) -> list[str]:
    from torch.fx.experimental.proxy_tensor import make_fx

    examples = [[torch.ones(()) for _ in group] for group in inputs]
    graph = make_fx(function)(*examples).graph
    sources = iter(source for group in inputs for source in group)
    lines = []
    for node in graph.nodes:
        if node.op == "placeholder":
            lines.append(f"_{node} = {next(sources)}")
        elif node.op == "output":
            lines += [f"{to} = _{result}" for to, result in zip(outputs, node.args[0], strict=True)]
        else:
            lines.append(f"_{node} = {_scalar_form(node)}")
    return lines


def _scalar_form(node: torch.fx.Node) -> str:
    name, arguments = str(node.target).split(".")[1].rstrip("_"), list(node.args)
    if name == "clamp" and len(arguments) == 2:
        name = "clamp_min"
    elif name == "clamp" and arguments[1] is None:
        name, arguments = "clamp_max", arguments[::2]
    assert name == "scalar_tensor" or not node.kwargs, f"{node.format_node()} has no scalar form"
    return SCALAR_FORMS[name].format(
        *(
            f"_{each}" if isinstance(each, torch.fx.Node) else f"float32({each})"
            for each in arguments
        )
    )
