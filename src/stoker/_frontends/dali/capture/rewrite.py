"""Rewrites a function to report its conditions, calls and returns to a `Call`.

Statements stay in their own frame and order, so scopes, loops, generators and exceptions remain Python's own:

    if c:               if call.begin(site, c):
        return f(x)         if call.leave(call.callee(f)(x)): return call.value
    else:               if call.otherwise(site):
        x = y               x = y
    ...                 call.end(site)
                        if call.live: ...
"""

import __future__

import ast
import copy
import inspect
import warnings
from types import CodeType
from typing import Any, NamedTuple

from stoker._frontends.dali.capture.source import Definition, find_definition, is_same_program

# No identifier has an "@", so these cannot clash with the user's names.
CALL, NEW_CALL = "@call", "@new_call"
ANY_ITEM = "[]"
_FUNCTION, _SCOPE = "@function", "@scope"


class Rewritten(NamedTuple):
    code: CodeType  # has the free variable NEW_CALL besides the original ones
    assigned: frozenset[str]  # attributes that the function assigns, and ANY_ITEM if it assigns to a subscript


def rewrite(code: CodeType, module_globals: dict[str, Any]) -> Rewritten | None:
    """Recompiles a function's code. Returns None if it needs no conversion or has no source."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python gave its syntax warnings at import
        definition = find_definition(code, module_globals)
        kinds = (ast.If, ast.IfExp, ast.BoolOp, ast.Not, ast.While, ast.Call)
        if definition is None or not any(isinstance(node, kinds) for node in ast.walk(definition.node)):
            return None
        body = definition.node.body
        statements: list[ast.stmt] = body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]
        if not is_same_program(_compile(statements, definition, code), code):
            return None

        rewriter = _Rewriter(code)
        statements = rewriter.rewrite_block(copy.deepcopy(statements))
        statements.append(_place_at(statements[-1], ast.Return(_make_call("finish"))))
        # Naming the variables in a lambda makes them cells, which the Call can read and write.
        names = [name for name in rewriter.variables if name.isidentifier()]
        cells = ast.Lambda(_make_parameters([]), ast.Tuple([ast.Name(name, ast.Load()) for name in names], ast.Load()))
        start = ast.withitem(ast.Call(ast.Name(NEW_CALL, ast.Load()), [cells], []), ast.Name(CALL, ast.Store()))
        converted = _compile([_place_at(definition.node, ast.With([start], statements))], definition, code)
    return Rewritten(converted, frozenset(rewriter.assigned))


def _compile(body: list[ast.stmt], definition: Definition, original: CodeType) -> CodeType:
    """Compiles a body inside a dummy of the class and functions that surround the original."""
    scope: Any = ast.parse("def scope():\n def function(): pass").body[0]
    function = scope.body[0]
    scope.name, scope.args = _SCOPE, _make_parameters([*original.co_freevars, NEW_CALL])
    function.name, function.body = _FUNCTION, body
    function.args = copy.copy(definition.node.args)
    function.args.defaults, function.args.kw_defaults = [], [None] * len(function.args.kwonlyargs)
    _place_at(definition.node, function)
    if definition.class_name is not None:
        owner: Any = ast.parse("class Owner: pass").body[0]
        owner.name, owner.body = definition.class_name, [scope]
        scope = owner
    flags = original.co_flags & __future__.annotations.compiler_flag
    module = ast.fix_missing_locations(ast.Module([scope], []))
    code: CodeType = compile(module, original.co_filename, "exec", flags, dont_inherit=True)
    while code.co_name != _FUNCTION:
        code = [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]
    renamed: CodeType = _requalify(code, code.co_qualname, original.co_qualname)
    return renamed.replace(co_name=original.co_name)


def _requalify(value: Any, old: str, new: str) -> Any:
    if isinstance(value, CodeType):
        constants = tuple(_requalify(constant, old, new) for constant in value.co_consts)
        return value.replace(co_consts=constants, co_qualname=value.co_qualname.replace(old, new))
    return value.replace(old, new) if isinstance(value, str) else value


def _make_parameters(names: list[str]) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def _place_at(origin: Any, node: Any) -> Any:
    """Places `node` on the first line of `origin`. Python reports a method call at the line where it ends."""
    node.lineno = node.end_lineno = origin.lineno
    node.col_offset = origin.col_offset
    node.end_col_offset = origin.end_col_offset if origin.end_lineno == origin.lineno else origin.col_offset
    return node


def _make_attribute(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(CALL, ast.Load()), name, ast.Load())


def _make_call(method: str, *arguments: Any) -> ast.expr:
    return ast.Call(_make_attribute(method), [a if isinstance(a, ast.expr) else ast.Constant(a) for a in arguments], [])


class _Rewriter(ast.NodeTransformer):
    def __init__(self, code: CodeType) -> None:
        self.variables = dict.fromkeys(code.co_varnames + code.co_cellvars + code.co_freevars)
        self.assigned: set[str] = set()
        self._is_generator = bool(code.co_flags & inspect.CO_GENERATOR)
        self._sites = 0
        self._returns = 0
        self._sites_in_loop: tuple[int, ...] = ()

    def rewrite_block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """Guards what follows a `return`. Under a node a `return` cannot leave, since the other side has yet to run."""
        result: list[ast.stmt] = []
        group, returns = result, self._returns
        for statement in statements:
            if self._returns > returns:
                group, returns = [], self._returns
                result.append(_place_at(statement, ast.If(_make_attribute("live"), group, [])))
            visited = self.visit(statement)
            group += visited if isinstance(visited, list) else [visited]
        return result

    def generic_visit(self, node: Any) -> Any:
        for field, value in ast.iter_fields(node):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                setattr(node, field, self.rewrite_block(value))
            elif isinstance(value, list):
                setattr(node, field, [self.visit(item) if isinstance(item, ast.AST) else item for item in value])
            elif isinstance(value, ast.AST) and field not in ("annotation", "pattern"):
                setattr(node, field, self.visit(value))
        return node

    def _leave_unchanged(self, node: Any) -> Any:
        return node

    # Inner functions are converted when they are called, so that those passed as arguments stay as they are.
    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = visit_ClassDef = _leave_unchanged

    def _new_site(self) -> int:
        self._sites += 1
        return self._sites

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        site, outer = self._new_site(), self._sites_in_loop
        self._sites_in_loop += (site,)
        statements = [
            ast.If(_make_call("begin", site, self._visit_test(node.test)), self.rewrite_block(node.body), []),
            ast.If(_make_call("otherwise", site), self.rewrite_block(node.orelse) or [ast.Pass()], []),
            ast.Expr(_make_call("end", site)),
        ]
        self._sites_in_loop = outer
        return [_place_at(node, statement) for statement in statements]

    def _make_choice(self, origin: ast.expr, site: int, test: ast.expr, if_true: ast.expr, if_false: ast.expr) -> Any:
        true_side = ast.IfExp(_make_call("begin", site, test), if_true, ast.Constant(None))
        false_side = ast.IfExp(_make_call("otherwise", site), if_false, ast.Constant(None))
        return _place_at(origin, _make_call("choose", site, true_side, false_side))

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        return self._make_choice(
            node, self._new_site(), self._visit_test(node.test), *map(self.visit, (node.body, node.orelse))
        )

    def visit_BoolOp(self, node: ast.BoolOp, only_truth: bool = False) -> Any:
        site, is_and = self._new_site(), isinstance(node.op, ast.And)
        first, *others = node.values
        rest = others[0] if len(others) == 1 else ast.copy_location(ast.BoolOp(node.op, others), node)
        if only_truth:
            first, rest, decided = (
                self._visit_test(first),
                _make_call("to_bool", self._visit_test(rest)),
                ast.Constant(not is_and),
            )
            return self._make_choice(node, site, first, *((rest, decided) if is_and else (decided, rest)))
        first, rest, tested = self.visit(first), self.visit(rest), _make_call("test", site)
        return self._make_choice(node, site, first, *((rest, tested) if is_and else (tested, rest)))

    def _visit_test(self, node: ast.expr) -> Any:
        """Visits an expression of which only the truth matters. The operands of `and` and `or` may differ in type."""
        return self.visit_BoolOp(node, only_truth=True) if isinstance(node, ast.BoolOp) else self.visit(node)

    def _visit_plain_test(self, node: ast.expr, construct: str) -> Any:
        return _place_at(node, _make_call("plain", self._visit_test(node), construct))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return _place_at(node, _make_call("negate", self._visit_test(node.operand)))
        return self.generic_visit(node)

    def visit_comprehension(self, node: ast.comprehension) -> Any:
        node.target, node.iter = self.visit(node.target), self.visit(node.iter)
        node.ifs = [self._visit_plain_test(test, "the `if` of a comprehension") for test in node.ifs]
        return node

    def visit_While(self, node: ast.While) -> Any:
        node.test = self._visit_plain_test(node.test, "`while`")
        return self._visit_loop(node)

    def visit_For(self, node: ast.For) -> Any:
        node.target, node.iter = self.visit(node.target), self.visit(node.iter)
        return self._visit_loop(node)

    def _visit_loop(self, node: ast.For | ast.While) -> Any:
        returns, outer, self._sites_in_loop = self._returns, self._sites_in_loop, ()
        node.body = self.rewrite_block(node.body)
        if self._returns > returns:
            node.body.append(_place_at(node, ast.If(_make_attribute("live"), [ast.Pass()], [ast.Break()])))
        self._sites_in_loop = outer
        node.orelse = self.rewrite_block(node.orelse)
        return node

    def visit_Break(self, node: ast.Break | ast.Continue) -> Any:
        return [_place_at(node, ast.Expr(_make_call("jump", type(node).__name__.lower(), self._sites_in_loop))), node]

    visit_Continue = visit_Break

    def visit_Try(self, node: ast.Try) -> Any:
        self.generic_visit(node)
        if node.orelse:
            node.orelse = [_place_at(node.orelse[0], ast.If(_make_attribute("live"), node.orelse, []))]
        return node

    def visit_Return(self, node: ast.Return) -> Any:
        self._returns += 1
        value = node.value and self.visit(node.value)
        if self._is_generator:
            return _place_at(node, ast.Return(_make_call("suspend", value, "return")))
        return _place_at(node, ast.If(_make_call("leave", value), [ast.Return(_make_attribute("value"))], []))

    def visit_Yield(self, node: ast.Yield | ast.YieldFrom) -> Any:
        node.value = _place_at(node, _make_call("suspend", node.value and self.visit(node.value), "yield"))
        return node

    visit_YieldFrom = visit_Yield

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        node.func = _place_at(node.func, _make_call("callee", node.func))
        return node

    def visit_Name(self, node: ast.Name) -> Any:
        return _place_at(node, _make_call("use", node)) if isinstance(node.ctx, ast.Load) else node

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> Any:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            return _place_at(node, _make_call("use", node))
        self.assigned.add(node.attr if isinstance(node, ast.Attribute) else ANY_ITEM)
        return node

    visit_Subscript = visit_Attribute
