import collections
import contextlib
import functools
import importlib.util
import itertools
import operator
import random
import sys
import traceback
import types

import numpy as np
import pytest

from stoker._frontends.dali.capture import ConditionError, convert, do_not_convert

SAMPLES = list(itertools.product([False, True], [False, True], [0, 2], [1, 5]))
Pair = collections.namedtuple("Pair", "first second")


class Node:
    """A value for each sample in `valid`. Reading it for any other sample fails."""

    def __init__(self, graph, values):
        self.graph, self.values, self.valid = graph, np.broadcast_to(values, len(SAMPLES)), graph.active

    def __bool__(self):
        raise TypeError("a node has no truth")

    def apply(self, function, other):
        return Node(self.graph, function(self.graph.read(self), self.graph.read(other)))


for _name in ("add", "sub", "mul", "gt"):
    setattr(Node, f"__{_name}__", functools.partialmethod(Node.apply, getattr(operator, _name)))


class Graph:
    def __init__(self):
        self.active = np.ones(len(SAMPLES), bool)

    def read(self, value, picked=True):
        if isinstance(value, Node):
            assert value.valid[self.active & picked].all(), "read outside its branch"
            return value.values
        if not isinstance(value, int | float):
            raise TypeError(f"{value!r} is not a number")
        return value

    def is_node(self, value):
        return isinstance(value, Node)

    def condition(self, node):
        return Node(self, self.read(node) != 0)

    def negate(self, node):
        return Node(self, self.read(node) == 0)

    @contextlib.contextmanager
    def branch(self, predicate, taken):
        outer = self.active
        self.active = outer & (self.read(predicate) == taken)
        try:
            yield
        finally:
            self.active = outer

    def merge(self, predicate, if_true, if_false):
        picks = self.read(predicate)
        return Node(self, np.where(picks, self.read(if_true, picks), self.read(if_false, ~picks)))


def run(function):
    graph = Graph()
    try:
        return convert(function, graph)(*(Node(graph, np.array(column)) for column in zip(*SAMPLES, strict=True)))
    finally:
        assert graph.active.all(), "a branch was left open"


def sample(value, i):
    if isinstance(value, Node):
        assert value.valid[i]
        return value.values[i]
    if isinstance(value, dict):
        return {key: sample(item, i) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))([sample(item, i) for item in value])
    return value


def assert_same_as_python(function):
    result = run(function)
    assert [sample(result, i) for i in range(len(SAMPLES))] == [function(*values) for values in SAMPLES]


def load(path, source):
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Base:
    def __call__(self, c, x):
        if c:
            return x + 1
        return x * 3


class Derived(Base):
    __step = 7

    def __init__(self, c, x):
        self.x = x
        if c:
            self.x = x + self.__step

    def __call__(self, c, x):
        return super().__call__(not c, x) + self.x

    def bump(self, c):
        if c:
            self.x = self.x + 1
            return
        self.x = self.x * 2


def passing_through(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


@passing_through
@contextlib.contextmanager(lambda: (yield))()
def decorated(c, x):
    return x + 1 if c else x


def chain(a, b, n, x):
    if a:
        y = x + 1
    elif b:
        temporary = "only here"
        y = x + len(temporary)
    else:
        y = 9
    return y


def logic(a, b, n, x):
    if (a and n) or not b:
        x = x + 1
    return x, a and b, n or x, not n, a and b and x > 2, True and a, a or 0


def returns_in_loops(a, b, n, x):
    for i in range(3):
        if x > 4:
            if a:
                return x + i
            elif i == 1:
                return x * 2
        x = x + n
    else:
        if b:
            return 0
    return x


def structures(a, b, n, x):
    box, items, outputs = types.SimpleNamespace(v=x), {"k": x, "nested": [x, 1]}, []
    alias = items["nested"]
    if a:
        value = Pair(x, {"p": [x + 1, "same"]})
        box.v = items["new"] = x + 2
        alias[1] = n
        outputs.append(x)
    else:
        value = Pair(n, {"p": [3, "same"]})
        items["k"] = items["new"] = x * 4
        outputs.append(n)
    return value, box.v, items, outputs, alias is items["nested"]


def callables(a, b, n, x):
    def add(c):
        nonlocal x
        if c:
            x = x + 10

    def generate():
        for c in a, b:
            yield x + 1 if c else x

    if b:
        add(a)
    thing = Derived(a, x)
    if n:
        thing.bump(b)
    first, second = (lambda c: x if c else 0), (lambda c: lambda: 1 if c else x)
    partial = functools.partial(Base(), x=x)
    lazy = [*generate(), *(partial(c) for c in (a, b)), *[decorated(c, x) for c in (a, n)]]
    return thing(b, x), first(a), second(b)(), lazy


def lists_around_a_return(a, b, n, x):
    outputs, depth = [x], [0]

    def inner():
        depth[0] += 1
        try:
            if b:
                return n
            return x
        finally:
            depth[0] -= 1

    if a:
        return [inner(), x, depth[0]]
    outputs.append(inner())
    outputs.append(depth[0])
    return outputs


def cached_by_a_callee(a, b, n, x):
    def operator_of(holder):
        if holder.op is None:
            holder.op = lambda v: v + 1
        return holder.op

    holder = types.SimpleNamespace(op=None)
    y = operator_of(holder)(x) if a else operator_of(holder)(n)
    return operator_of(holder)(y)


def plain_python(a, b, n, x, *rest, key=3):
    log = [sorted(locals()), dir(), eval("key")]
    for i in itertools.count():
        if i == 1:
            continue
        if (j := i * 2) > 4 and (k := j + 1):
            break
        log.append(0 < log.append(i).__sizeof__() < 99)
    try:
        log.append(1 / 0)
    except ZeroDivisionError as error:
        log.append(f"{error!s:>{key}}" or None)
    match {"p": (1, 2)}:
        case {"p": (1, z)} if not rest:
            log.append(z)

    class Local:
        pass

    return log, k, rest or None, rest and x, Local.__qualname__


@pytest.mark.parametrize(
    "function",
    [chain, logic, returns_in_loops, structures, callables, lists_around_a_return, cached_by_a_callee, plain_python],
)
def test_matches_python_on_each_sample(function):
    assert_same_as_python(function)


def random_block(rng, depth):
    lines = []
    for _ in range(rng.randint(1, 3)):
        kind = rng.choice(["assign", "assign", "return"] + ["if", "if", "if", "else", "else", "for"] * (depth > 0))
        test = rng.choice(["a", "b", "n", "x > 4", "not a", "a and n", "b or y > 3", "True", "False"])
        value = f"{rng.choice(['x', 'y', 'box.v', '(x if b else y)'])} + {rng.randint(1, 3)}"
        if kind == "assign":
            lines.append(f"{rng.choice(['x', 'y', 'box.v'])} = {value}")
        elif kind == "return":
            return [*lines, f"return {value}"]
        else:
            for head in {"if": [f"if {test}:"], "else": [f"if {test}:", "else:"], "for": ["for _ in range(2):"]}[kind]:
                lines += [head, *(" " + line for line in random_block(rng, depth - 1))]
    return lines


@pytest.mark.parametrize("seed", range(60))
def test_random_programs_match_python(tmp_path, seed):
    body = "\n ".join([*random_block(random.Random(seed), 3), "return x + y"])
    inner = load(tmp_path / "program.py", f"def f(a, b, n, x, y, box):\n {body}\n").f

    def program(a, b, n, x):
        box = types.SimpleNamespace(v=x)
        return inner(a, b, n, x, n, box), box.v

    assert_same_as_python(program)


def test_a_long_elif_chain(tmp_path):
    branches = "".join(f" elif x > {limit}: return {limit}\n" for limit in range(40, 0, -1))
    assert_same_as_python(load(tmp_path / "long.py", f"def f(a, b, n, x):\n if a: return x\n{branches} return n").f)


def test_both_branches_run_once_and_true_first(capsys):
    def program(a, b, n, x):
        if a:
            print("true")
        else:
            print("false")

    assert run(program) is None
    assert capsys.readouterr() == ("true\nfalse\n", "")


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("if a: y = x\nreturn y", 2, "`y` is set only where .* is True.*used at .*bad.py:3"),
        ("if a: y = x\ny += 1", 2, "`y` is set only"),
        ("d = {}\nif a: pass\nelse: d['k'] = x\nreturn d['k']", 3, r"`d\['k'\]` is set only where .* is False"),
        ("if a: y = x, x\nelse: y = (x,)\nreturn y", 2, "`y` is a tuple of 2 .* a tuple of 1"),
        ("y = 'p'\nif a: y = 'q'\nreturn y", 3, "`y` is 'q' .* 'p' .*not a number"),
        ("if a: return x", 2, "the result is a node .* None"),
        ("for i in range(2):\n if a: break", 3, "`break`"),
        ("for i in range(2):\n if a:\n  if i: continue", 4, "`continue`"),
        ("while a: pass", 2, "`while`"),
        ("return [i for i in range(2) if a]", 2, "the `if` of a comprehension"),
        ("def g():\n if a: yield x\nreturn list(g())", 3, "a generator's `yield`"),
        ("views = []\nif a: views.append(x)", 3, "`views` is changed in place"),
        ("import numpy\nshift = numpy.zeros(2)\nif a: shift[0] = 1", 4, "`shift` is changed in place"),
        ("try:\n if a: raise KeyError\nexcept KeyError: pass\nreturn x", 3, "an exception left"),
    ],
)
def test_errors_name_the_line_and_the_variable(tmp_path, body, line, message):
    function = load(tmp_path / "bad.py", "def f(a, b, n, x):\n " + body.replace("\n", "\n ")).f
    with pytest.raises(ConditionError, match=f"bad.py:{line}: {message}"):
        run(function)


def test_exceptions_and_frames_point_at_the_users_lines():
    def program(a, b, n, x):
        if a:
            raise KeyError(sys._getframe().f_code.co_filename, sys._getframe().f_lineno)

    with pytest.raises(KeyError) as caught:
        run(program)
    line = program.__code__.co_firstlineno + 2
    assert caught.value.args == (__file__, line)
    assert traceback.extract_tb(caught.tb)[-1][:3] == (__file__, line, "program")


def test_what_stays_unconverted():
    without_source = eval("lambda c: 1 if c else 0")
    for program in (
        lambda a, *_: do_not_convert(decorated)(a, 1),
        lambda a, *_: do_not_convert(Base())(a, 1),
        lambda a, *_: without_source(a),
        lambda a, *_: sorted([a], key=lambda c: 1 if c else 0),
    ):
        with pytest.raises(TypeError, match="no truth"):
            run(program)
    assert run(lambda *_: decorated) is decorated


def test_an_import_in_a_branch_is_not_undone(tmp_path, monkeypatch):
    (tmp_path / "late_package").mkdir()
    (tmp_path / "late_package" / "part.py").write_text("step = 4")
    monkeypatch.syspath_prepend(tmp_path)

    def program(a, b, n, x):
        import late_package

        if a:
            import late_package.part

            return x + late_package.part.step
        import late_package.part

        return x - late_package.part.step

    assert_same_as_python(program)


def test_a_file_edited_after_import_is_not_run(tmp_path):
    function = load(tmp_path / "edited.py", "def f(*_): return abs(1)").f
    (tmp_path / "edited.py").write_text("def f(*_): return abs(22)")
    assert run(function) == 1
