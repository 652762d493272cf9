"""The messages that the catalogue must translate."""

import ast
import re
from itertools import count
from typing import get_args

from babel.messages.extract import extract_from_dir

from dsh_installcheck.bundle.record import Blame, FeatureState, Severity
from dsh_installcheck.catalogue import PACKAGE, checks
from dsh_installcheck.language import CHINESE, messages_of
from dsh_installcheck.report.for_users import EXTENTS
from dsh_installcheck.report.retelling import CONTEXT

KEYWORDS = {"_": None, "N_": None, "ngettext": (1, 2)}
# A page translates these values of a result as it finds them.
OF_RESULTS = (
    *get_args(Severity),
    *get_args(FeatureState),
    *get_args(Blame),
    *EXTENTS,
    *("present", "absent", "absent (guarded)", "not checked"),
    *("tool", "command", "route", "remote", "provider", "skill", "hook", "view", "control", "preset"),
    *("listener", "setting", "active", "pending", "disabled"),
)
# These modules word the findings. The catalogue must have each of their sentences that has this many words.
JUDGES = ("checks/*/*.py", "judge/*.py", "rehearsal/[fjl]*.py", "rehearsal/histories.py")
LEAST_WORDS = 5
# This comment marks a template that spans several texts of the source, or that the probe words.
COMPOSED = "composed"


def messages():
    """Each message once, in the order of the source. One with a plural is a pair."""
    found = extract_from_dir(PACKAGE, [("**.py", "python"), ("**.html", "jinja2")], keywords=KEYWORDS)
    of_checks = (
        text for check in checks().values() for text in (check.meaning, check.remedy, check.words, check.caveat) if text
    )
    return list(dict.fromkeys([*(message for _, _, message, _, _ in found), *OF_RESULTS, *of_checks]))


def templates(*patterns):
    """The texts in these modules, with a number for each field. What is translated at its source is left out."""
    files = {file for pattern in patterns for file in PACKAGE.glob(pattern)} - {PACKAGE / "judge" / "claims.py"}
    return list(dict.fromkeys(text for file in sorted(files) for text in _texts(ast.parse(file.read_bytes()))))


def required_templates():
    sentences = (text for text in templates(*JUDGES) if re.match(r" ?[A-Z][a-z]*\b[ ,'](?!\()", text))
    return [text for text in sentences if len(re.findall(r"[a-z]{2,}\b", text)) >= LEAST_WORDS]


def possible_templates():
    return {*templates("**/*.py"), *(one.id for one in messages_of(CHINESE) if COMPOSED in one.auto_comments)}


def _texts(node):
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or (isinstance(node, ast.Call) and re.match(r"re\.|N?_$", ast.unparse(node.func))):
        return
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.JoinedStr):
        numbers = count()
        yield "".join(one.value if isinstance(one, ast.Constant) else f"{{{next(numbers)}}}" for one in children)
        children = [one for one in children if not isinstance(one, ast.Constant)]
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    for child in children:
        yield from _texts(child)


def translations(context=None):
    return {one.id: one.string for one in messages_of(CHINESE) if one.id and one.context == context}


def retellings():
    return translations(CONTEXT)
