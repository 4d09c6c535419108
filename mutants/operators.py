"""The one-step changes of a module's source."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, NamedTuple

#: The function that a mutated module calls to learn whether its change is in force.
AWAKE = "mutant_is_awake"

_OTHER_OPERATORS: dict[type[ast.AST], tuple[Any, ...]] = {
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq, ast.Lt, ast.Gt),
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitAnd,),
    ast.BitXor: (ast.BitAnd,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
}


class Change(NamedTuple):
    #: The function, and the code before and after. It has no line number, so that other edits keep it.
    name: str
    function: str
    old: ast.AST
    new: ast.AST


def changes_in(tree: ast.Module, is_exempt: Callable[[str, str], bool]) -> Iterator[Change]:
    """`is_exempt` takes a function's name and a statement's text."""
    seen: Counter[str] = Counter()
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        for old in _nodes(function.body, function.name, is_exempt):
            for new in _variants(old):
                name = f"{function.name}: {ast.unparse(old)} => {ast.unparse(new)}"
                seen[name] += 1
                yield Change(f"{name} #{seen[name]}" if seen[name] > 1 else name, function.name, old, new)


def apply(tree: ast.Module, change: Change) -> ast.Module:
    """Keeps the old code beside the new, so that the mutant can lie dormant. It alters `tree`."""
    awake = ast.Call(ast.Name(AWAKE, ast.Load()), [], [])
    old, new = change.old, change.new

    class Switch(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if node is not old:
                return self.generic_visit(node)
            if isinstance(old, ast.expr) and isinstance(new, ast.expr):
                return ast.IfExp(awake, new, old)
            assert isinstance(old, ast.stmt) and isinstance(new, ast.stmt)
            return ast.If(awake, [new], [old])

    Switch().visit(tree)
    return ast.fix_missing_locations(tree)


def _nodes(nodes: list[Any], function: str, is_exempt: Callable[[str, str], bool]) -> Iterator[ast.AST]:
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.pattern | ast.Raise):
            continue
        if isinstance(node, ast.stmt) and is_exempt(function, ast.unparse(node)):
            continue
        yield node
        annotation = getattr(node, "annotation", None)
        yield from _nodes(
            [each for each in ast.iter_child_nodes(node) if each is not annotation], function, is_exempt
        )


def _variants(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Compare(ops=ops):
            for at, op in enumerate(ops):
                for other in _OTHER_OPERATORS[type(op)]:
                    yield _with(node, ops=[*ops[:at], other(), *ops[at + 1 :]])
        case ast.BinOp(op=op):
            yield from (_with(node, op=other()) for other in _OTHER_OPERATORS.get(type(op), ()))
        case ast.BoolOp(values=values):
            for at in range(len(values)):
                rest = values[:at] + values[at + 1 :]
                yield _with(node, values=rest) if len(rest) > 1 else rest[0]
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield operand
        case ast.IfExp(body=body, orelse=orelse):
            yield from (body, orelse)
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1)
        case ast.Call(func=ast.Name(id="min" | "max" as name)):
            yield _with(node, func=ast.Name("max" if name == "min" else "min", ast.Load()))
        case (
            ast.Expr(value=ast.Call())
            | ast.AugAssign()
            | ast.Assign(targets=[ast.Attribute() | ast.Subscript()])
        ):
            yield ast.Pass()


def _with(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy(node)
    vars(changed).update(fields)
    return changed
