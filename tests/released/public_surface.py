"""Describes the public interface as lines of text, and tells how a build breaks a release's lines.

A line is `path: kind | field=value | ...`. A module's public names are its `__all__`. Without one they are the names
that it defines itself, and never those that it imports.
"""

import argparse
import ast
import collections
import contextlib
import enum
import functools
import importlib
import inspect
import pkgutil
import re
import types
from pathlib import Path
from unittest import mock

import stoker
from stoker import cli

# Outside every `__all__`, but reached by attribute, or imported by code written for DALI.
UNLISTED = {
    "stoker": ["DataLoader", "__version__"],
    "stoker.plugin.base_iterator": ["_DaliBaseIterator"],
}
# Subclasses written for torchvision call or override these.
PROTECTED = {"_call_kernel", "_needs_transform_list", "_transformed_types", "_load_image", "_load_target"}
PROTECTED |= {"_to_tensor", "_wrap_output", "_make_repr"}
# Special methods that are plumbing, or are described elsewhere.
PLUMBING = {"__init__", "__new__", "__init_subclass__", "__getattr__", "__setattr__", "__delattr__", "__post_init__"}
PLUMBING |= {"__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__del__", "__replace__", "__annotate__"}
VARIABLES = re.compile(r"STOKER_\w*[A-Z]|XDG_\w+|(NODE_|LOCAL_)?RANK|AWS_CA_BUNDLE|TRITON_INTERPRET")
COMMON = "device=None, name=None, seed=-1, preserve=False, bytes_per_sample_hint=(0,)"
PACKAGE = Path(stoker.__file__).parent
Parameter = inspect.Parameter


def is_private(path):
    return any(part.startswith("_") for part in re.split("[.:]", path))


def is_ours(value):
    return str(getattr(value, "__module__", "")).partition(".")[0] == "stoker"


def public_modules():
    paths = (path.relative_to(PACKAGE.parent).with_suffix("") for path in PACKAGE.rglob("*.py"))
    names = (".".join(path.parts).removesuffix(".__init__") for path in paths)
    return sorted(name for name in names if not is_private(name))


def public_names(module):
    if hasattr(module, "__all__"):
        return list(module.__all__)
    names = []
    for statement in ast.parse(Path(module.__file__).read_text()).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.append(statement.name)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = getattr(statement, "targets", None) or [statement.target]
            names += [target.id for target in targets if isinstance(target, ast.Name)]
    return [name for name in names if not is_private(name)]


def as_source(value):
    """An expression that is the same in every process, and holds no private name."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(as_source, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_source(key)}: {as_source(item)}" for key, item in value.items()) + "}"
    if isinstance(value, type | types.FunctionType):
        return value.__name__ if value.__name__.isidentifier() and not is_private(value.__name__) else "..."
    return "..." if is_ours(type(value)) or type(value) is object else repr(value)


class _Source(str):
    __repr__ = str.__str__


def signature_of(function, *, by_position=False):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return None
    defaults = [p.empty if p.default is p.empty else _Source(as_source(p.default)) for p in parameters]
    plain = [p.replace(annotation=p.empty, default=default) for p, default in zip(parameters, defaults, strict=True)]
    if by_position:
        plain = [p.replace(kind=p.POSITIONAL_ONLY) if p.kind == p.POSITIONAL_OR_KEYWORD else p for p in plain]
    return str(inspect.Signature(plain))


def parameters_in(text):
    """Each parameter's name, kind and default, which is None if it is required."""
    given = ast.parse(f"def f{text}: ...").body[0].args
    positional = [(p.arg, Parameter.POSITIONAL_ONLY) for p in given.posonlyargs]
    positional += [(p.arg, Parameter.POSITIONAL_OR_KEYWORD) for p in given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults + given.kw_defaults
    named = positional + [(p.arg, Parameter.KEYWORD_ONLY) for p in given.kwonlyargs]
    found = [(*pair, default and ast.unparse(default)) for pair, default in zip(named, defaults, strict=True)]
    return found, len(positional), bool(given.vararg), bool(given.kwarg)


def accepts_every_call(new, old):
    """Whether each call that fits the old signature means the same with the new."""
    (olds, old_count, old_args, old_kwargs), (news, new_count, new_args, new_kwargs) = map(parameters_in, (old, new))
    if old_args > new_args or old_kwargs > new_kwargs or new_count < old_count or (old_args and new_count > old_count):
        return False
    unmatched = {name: (kind, default) for name, kind, default in news}
    for place, (name, kind, default) in enumerate(olds):
        new_name = news[place][0] if place < old_count else name
        if new_name not in unmatched:
            return False
        new_kind, new_default = unmatched.pop(new_name)
        if kind != Parameter.POSITIONAL_ONLY and (new_name != name or new_kind == Parameter.POSITIONAL_ONLY):
            return False
        if default not in (None, new_default):
            return False
    return all(default is not None for _, default in unmatched.values())


def members_of(cls):
    if issubclass(cls, enum.Enum):
        return list(cls.__members__)
    names = set()
    for base in filter(is_ours, cls.__mro__):
        for name, value in vars(base).items():
            special = name.startswith("__") and name not in PLUMBING and isinstance(value, types.FunctionType)
            if special or name in PROTECTED or not is_private(name):
                names.add(name)
    # Overrides of a tensor's or a module's own methods have whatever signature the installed torch gives them.
    torchs = [base for base in cls.__mro__ if base.__module__.partition(".")[0] == "torch"]
    foreign = [base for base in torchs if base.__name__ != "DataLoader"]
    return sorted(name for name in names if name == "forward" or not any(hasattr(base, name) for base in foreign))


def public_bases(cls):
    """Its own, by name alone, since they may move."""
    bases = [base for base in cls.__mro__[1:-1] if not is_ours(base) or base in _exported()]
    return [base.__name__ for base in bases if base.__name__ not in ("Generic", "ReprEnum", "TensorBase")]


@functools.cache
def _exported():
    modules = ("stoker", "stoker.datasets", "stoker.plugin.pytorch", "stoker.transforms", "stoker.transforms.v2")
    modules = map(importlib.import_module, (*modules, "stoker.tv_tensors"))
    return {value for m in modules for name in m.__all__ if isinstance(value := getattr(m, name), type)}


def describe(owner, name):
    """The kind and the fields of a module's or a class's attribute."""
    value = getattr(owner, name)
    if isinstance(owner, type):
        if isinstance(value, enum.Enum) and type(value) is owner:
            return "member", {"value": as_source(value.value)}
        raw = inspect.getattr_static(owner, name)
        if isinstance(raw, property | functools.cached_property):
            return "property", {"settable": "yes"} if getattr(raw, "fset", True) else {}
        if name == "_transformed_types":
            return "attribute", {}
        if isinstance(raw, staticmethod | classmethod):
            return "static method", {"signature": signature_of(value)}
        if inspect.isfunction(raw):
            by_position = name.startswith("__") and name != "__call__"
            return "method", {"signature": signature_of(types.MethodType(raw, owner), by_position=by_position)}
    if isinstance(value, types.ModuleType):
        return "module", {}
    if isinstance(value, type | types.FunctionType):
        fields = {"signature": None if isinstance(value, enum.EnumType) else signature_of(value)}
        fields["bases"] = " ".join(public_bases(value)) if isinstance(value, type) else None
        fields["name"] = value.__name__ if value.__name__ != name else None
        fields["pickled"] = f"{value.__module__}:{value.__qualname__}"
        return "class" if isinstance(value, type) else "function", {key: text for key, text in fields.items() if text}
    if callable(value):
        fields = {"signature": signature_of(value)}
        if hasattr(value, "mag_range"):
            fields["value"] = as_source((value.name, value.mag_range, value.randomly_negate))
        return "callable", fields
    return "constant", {} if name == "__version__" else {"value": as_source(value)}


def describe_python():
    facts, first_paths = {}, {}
    for module_name in public_modules():
        try:
            module = importlib.import_module(module_name)
        except ImportError:
            if module_name != "stoker.plugin.numba":
                raise
            continue  # it only says what replaces it
        facts[module_name] = "module", {}
        for name in sorted([*public_names(module), *UNLISTED.get(module_name, ())]):
            path, value = f"{module_name}:{name}", getattr(module, name)
            kind, fields = describe(module, name)
            if kind in ("class", "function") and first_paths.setdefault(value, path) != path:
                kind, fields = "alias", {"of": first_paths[value]}
            if name not in getattr(module, "__all__", ()):
                fields["listed"] = "no"
            facts[path] = kind, fields
            for member in members_of(value) if kind == "class" else ():
                own = describe(value, member)
                bases = (base for base in value.__mro__[1:] if base in _exported() and member in members_of(base))
                if not any(describe(base, member) == own for base in bases):
                    facts[f"{path}.{member}"] = own
    return facts


def describe_command():
    stop = mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True, side_effect=LookupError)
    with stop as parse_args, contextlib.suppress(LookupError):
        cli.main([])
    return dict(_arguments("$ stoker", parse_args.call_args.args[0]))


def _arguments(command, parser):
    yield command, ("command", {})
    positions = (f"argument {number}" for number in range(1, 100))
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for name, inner in action.choices.items():
                yield from _arguments(f"{command} {name}", inner)
            continue
        fields = {"takes": str(action.nargs or int(action.nargs is None)), "default": str(action.default)}
        fields |= {"optional": "yes"} if not action.required else {}
        if choices := action.choices or _listed_choices(action):
            fields["choices"] = " ".join(choices)
        for flag in action.option_strings or [next(positions)]:
            yield f"{command} {flag}", ("argument", fields)


def _listed_choices(action):
    """Of a flag that takes several names: the words of its help and its default that it accepts."""

    def is_accepted(word):
        try:
            return action.type(word) == [word]
        except (argparse.ArgumentTypeError, TypeError, ValueError):
            return False

    return sorted(set(filter(is_accepted, re.findall(r"[\w-]+", f"{action.help} {action.default}"))))


def describe_environment():
    nodes = (node for path in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(path.read_text())))
    words = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    return {f"${word}": ("variable", {}) for word in sorted(filter(VARIABLES.fullmatch, words))}


def describe_header(text=None):
    text = text or Path(stoker.get_include(), "stoker.h").read_text()
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.DOTALL)
    values = dict(re.findall(r"#define (\w+) +(\S+)", text))
    for body in re.findall(r"enum \w+ {(.*?)}", text, re.DOTALL):
        number = -1
        for name, given in re.findall(r"(\w+)(?: *= *(\w+))?", body):
            values[name] = str(number := int(given, 0) if given else number + 1)
    for name, body in re.findall(r"struct (\w+) {(.*?)}", text, re.DOTALL):
        fields = [" ".join(field.split()) for field in body.split(";")[:-1]]
        values |= {f"{name} field {place}": field for place, field in enumerate(fields)}
        if name != "stoker_call":  # only that may grow, since the others lie in arrays
            values[f"{name} fields"] = str(len(fields))
    values |= {name: whole for whole, name in re.findall(r"typedef (\w+ \(\*(\w+)\).*);", text)}
    return {f"stoker.h {name}": ("C", {"value": value}) for name, value in values.items()}


def describe_the_rest():
    return describe_command() | describe_environment() | describe_header()


def as_text(facts):
    """It shortens what `parse` can restore: the operators' common arguments, homes, and repeated lists of members."""
    members = collections.defaultdict(dict)
    for path, fact in facts.items():
        if member := re.fullmatch(r"(\S+:\w+)\.(\w+)", path):
            members[member[1]][member[2]] = fact
    firsts, left_out, lines = {}, set(), []
    for path, (kind, fields) in facts.items():
        if path in members and (first := firsts.setdefault(repr(members[path]), path)) != path:
            fields = fields | {"members": first}
            left_out |= {f"{path}.{name}" for name in members[path]}
        if path not in left_out:
            shown = (f"{key}={'here' if text == path else text}" for key, text in fields.items())
            lines.append(" | ".join([f"{path}: {kind}", *shown]).replace(COMMON, "COMMON") + "\n")
    return "".join(lines)


def parse(text):
    facts = {}
    for line in text.splitlines():
        head, *fields = line.replace("COMMON", COMMON).split(" | ")
        path, kind = head.rsplit(": ", 1)
        fields = dict(field.split("=", 1) for field in fields)
        fields |= {"pickled": path} if fields.get("pickled") == "here" else {}
        first = fields.pop("members", None)
        facts[path] = kind, fields
        if first:
            facts |= {path + key[len(first) :]: fact for key, fact in facts.items() if key.startswith(f"{first}.")}
    return facts


def _field_holds(key, old, new):
    if key == "listed":
        return True
    if new is None:
        return False
    if key == "signature":
        return accepts_every_call(new, old)
    if key in ("bases", "choices"):
        return set(old.split()) <= set(new.split())
    if key == "pickled":
        # torch.load's list of allowed classes goes by this path, so a public one must stay.
        return old == new or is_private(old)
    if key == "value" and old.startswith("{") and new.startswith("{"):
        olds, news = (ast.parse(text).body[0].value for text in (old, new))
        olds, news = ({*zip(map(ast.dump, d.keys), map(ast.dump, d.values), strict=True)} for d in (olds, news))
        return olds <= news
    return old == new


def differences(path, released, current):
    if current is None:
        return [f"{path} is gone"]
    (old_kind, old), (new_kind, new) = released, current
    if old_kind != new_kind:
        return [f"{path} was a {old_kind}, and is a {new_kind}"]
    if "name" in new and "name" not in old:
        return [f"{path} now calls itself {new['name']}"]
    broken = (key for key in old if not _field_holds(key, old[key], new.get(key)))
    return [f"{path} had the {key} {old[key]}, and has {new.get(key)}" for key in broken]


def python_breaks(facts):
    found = []
    for path, (kind, fields) in facts.items():
        module_name, _, dotted = path.partition(":")
        outer, _, name = dotted.rpartition(".")
        try:
            owner = pkgutil.resolve_name(f"{module_name}:{outer}")
            if not name:
                continue
            if kind != "alias":
                found += differences(path, (kind, fields), describe(owner, name))
            elif getattr(owner, name) is not pkgutil.resolve_name(fields["of"]):
                found.append(f"{path} is no longer {fields['of']}")
            if not outer and "listed" not in fields and name not in getattr(owner, "__all__", ()):
                found.append(f"{path} has left __all__")
        except (AttributeError, ImportError):
            found.append(f"{path} is gone")
    return found


def other_breaks(facts, current):
    found = [text for path, fact in facts.items() for text in differences(path, fact, current.get(path))]
    commands = [path for path, (kind, _) in facts.items() if kind == "command"]
    for path in current.keys() - facts.keys():
        kind, fields = current[path]
        if kind == "argument" and "optional" not in fields and re.sub(r" (-|argument ).*", "", path) in commands:
            found.append(f"{path} is new and required")
    return found
