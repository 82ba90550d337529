"""Finds every regular expression of the package, and makes texts that are likely to slow each one down."""

import ast
import importlib
import inspect
import random
import re
from collections import defaultdict
from pathlib import Path
from re import _parser as syntax

import engrain

PACKAGE = Path(engrain.__file__).parent
_SCANNING = {"search", "sub", "subn", "split", "findall", "finditer"}
_ANCHORED = {"match", "fullmatch"}
_ALPHABET = " a1A_.\n\t-/:=\"'<>[](){},;*`#|\\@+&%$!?~é语’"
_TEXT_NAMES = (
    "text",
    "line",
    "body",
    "prompt",
    "query",
    "wording",
    "block",
    "phrase",
    "words",
    "word",
    "label",
    "stamp",
)
_REPEATS = (syntax.MAX_REPEAT, syntax.MIN_REPEAT, syntax.POSSESSIVE_REPEAT)


def _modules():
    names = {path: path.relative_to(PACKAGE).with_suffix("").parts for path in sorted(PACKAGE.rglob("*.py"))}
    # Google's ADK cannot share an environment with the other extras, and its adapter holds no pattern.
    adk = PACKAGE / "integrations" / "adk.py"
    assert not re.search(r"^(import|from) re\b", adk.read_text(encoding="utf-8"), re.MULTILINE)
    return {
        path: importlib.import_module(".".join(("engrain", *parts)).removesuffix(".__init__"))
        for path, parts in names.items()
        if parts[0] != "__main__" and path != adk
    }


def package_patterns():
    """Each pattern with where it is, and the method that is the most costly of those that the code calls on it."""
    found = {}
    for path, module in _modules().items():
        tree = ast.parse(path.read_text(encoding="utf-8"))
        name, uses = module.__name__, _uses(tree)
        for where, pattern, methods in (*_kept(module, uses), *_inline(module, tree)):
            method = "finditer" if not methods or methods - _ANCHORED else max(methods)
            found.setdefault((pattern, method), f"{name}.{where}")
    return [(where, pattern, method) for (pattern, method), where in found.items()]


def _uses(tree):
    """For each name, the attributes that are taken from it. A name that is handed on may be used in any way."""
    uses, bases = defaultdict(set), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            bases.add(node.value)
            uses[node.value.id] |= {node.attr} - {"pattern"}
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node not in bases:
            uses[node.id].add("search")
    return uses


def _kept(module, uses):
    for name, value in vars(module).items():
        if isinstance(value, re.Pattern):
            yield name, value, uses[name]
        elif not name.startswith("__"):
            yield from ((name, pattern, set()) for pattern in _within(value, 4))


def _within(value, depth):
    if isinstance(value, re.Pattern):
        yield value
    elif depth:
        if isinstance(value, dict):
            inner = [*value, *value.values()]
        elif isinstance(value, list | tuple | set | frozenset):
            inner = value
        else:
            is_ours = (value if isinstance(value, type) else type(value)).__module__.startswith("engrain")
            names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())] if is_ours else ()
            inner = [getattr(value, name, None) for name in names if not name.startswith("__")]
        for one in inner:
            yield from _within(one, depth - 1)


def _inline(module, tree):
    """Calls such as `re.sub(r"…", …)` inside functions, where the pattern does not depend on an argument."""
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    for call in (node for function in functions for node in ast.walk(function) if isinstance(node, ast.Call)):
        owner, _, method = ast.unparse(call.func).partition(".")
        if owner == "re" and method in _SCANNING | _ANCHORED | {"compile"}:
            flags = [word.value for word in call.keywords if word.arg == "flags"]
            flags += [one for one in call.args[1:] if re.fullmatch(r"re\.[A-Z][\w.| ]*", ast.unparse(one))]
            try:
                pattern = re.compile(*(eval(ast.unparse(one), vars(module)) for one in (call.args[0], *flags)))
            except NameError:
                continue  # The tests of whole parsers reach it.
            yield f"line {call.lineno}", pattern, {method}


def awkward_texts(pattern, seed):
    """Triples of an opening, a unit to repeat and an ending, aimed at each loop of the pattern."""
    chance = random.Random(seed)
    texts = {("", sign, "\0") for sign in " a1\n"}
    for _ in range(3):
        loops = []
        whole = _example(syntax.parse(pattern.pattern, pattern.flags), "", loops, chance)
        for opening, unit in loops:
            texts |= {(opening, unit, "\0"), ("", opening + unit, ""), ("", opening, ""), ("", f"{opening}{unit} ", "")}
        texts.add(("", whole[:-1], ""))
    return sorted(text for text in texts if text[1])


def _example(nodes, text, loops, chance):
    """The text followed by something that the nodes match. Each open-ended loop notes what leads to it, and a turn."""
    for kind, value in nodes:
        if kind in _REPEATS:
            least, most, body = value
            unit = _example(body, text, loops, chance)[len(text) :]
            if most == syntax.MAXREPEAT:
                loops.append((text, unit))
            text += unit * max(least, chance.randrange(2))
        elif kind is syntax.BRANCH:
            text = chance.choice([_example(branch, text, loops, chance) for branch in value[1]])
        elif kind in (syntax.SUBPATTERN, syntax.ATOMIC_GROUP):
            text = _example(value if kind is syntax.ATOMIC_GROUP else value[-1], text, loops, chance)
        elif kind in (syntax.ASSERT, syntax.ASSERT_NOT):
            inner = _example(value[1], text, loops, chance)
            text = inner if kind is syntax.ASSERT and value[0] < 0 else text
        elif kind is syntax.LITERAL:
            text += chr(value)
        elif kind in (syntax.IN, syntax.NOT_LITERAL, syntax.ANY):
            text += _member(kind, value, chance)
    return text


def _member(kind, value, chance):
    one = re._compiler.compile(syntax.SubPattern(syntax.State(), [(kind, value)]), re.UNICODE)
    named = (
        [item if sort is syntax.LITERAL else item[0] for sort, item in value if sort in (syntax.LITERAL, syntax.RANGE)]
        if kind is syntax.IN
        else []
    )
    fitting = [sign for sign in (*_ALPHABET, *map(chr, named)) if one.match(sign)] or [""]
    return chance.choice(fitting[: chance.choice((1, 3, 100))])


def text_functions():
    """Every function of the package that needs nothing but a text, and returns something."""
    for module in _modules().values():
        for name, function in vars(module).items():
            if inspect.isfunction(function) and function.__module__ == module.__name__:
                signature = inspect.signature(function)
                needed = [one for one in signature.parameters.values() if one.default is one.empty]
                is_text = len(needed) == 1 and needed[0].annotation is str and needed[0].name in _TEXT_NAMES
                if is_text and needed[0].kind is not needed[0].KEYWORD_ONLY and signature.return_annotation is not None:
                    yield f"{module.__name__}.{name}", function
