"""The templates of the pages. A page holds each phrase in both languages, and its style shows one of them."""

import base64
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path

import jinja2
from markupsafe import Markup

from dsh_installcheck import __version__
from dsh_installcheck.catalogue import check_of
from dsh_installcheck.language import CHINESE, ENGLISH, LANGUAGES, _, ngettext, speaking, translated
from dsh_installcheck.report import footprint, for_users, steps, unproven, wording
from dsh_installcheck.report.faults import faults_of
from dsh_installcheck.report.retelling import retold

FOLDER = Path(__file__).with_name("page")
STYLE, SCRIPT = "page.css", "page.js"
CODE_SPAN = re.compile(r"`([^`\n]+)`")


def with_code(text: str) -> Markup:
    """Escape a text, and show what stands between backticks as code."""
    parts = CODE_SPAN.split(text)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else part for place, part in enumerate(parts)
    )


def in_language(language: str, say: Callable[..., str], /, *arguments: object, **values: object) -> str:
    with speaking(language):
        return say(*arguments, **values)


def in_both(say: Callable[..., str], /, *arguments: object, **values: object) -> Markup:
    return _paired(*(in_language(language, say, *arguments, **values) for language in LANGUAGES))


@functools.lru_cache(maxsize=4096)
def _paired(english: str, chinese: str) -> Markup:
    if english == chinese:
        return with_code(english)
    return Markup('<span lang="{}">{}</span><span lang="{}">{}</span>').format(
        ENGLISH, with_code(english), CHINESE, with_code(chinese)
    )


def asset(name: str) -> str:
    return (FOLDER / name).read_text("utf-8")


@functools.cache
def environment() -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
    )
    made.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    made.filters["code"] = with_code
    made.globals.update(
        _=functools.partial(in_both, _),
        ngettext=functools.partial(in_both, ngettext),
        said=functools.partial(in_both, translated),
        retold=functools.partial(in_both, retold),
        faults_of=faults_of,
        unproven=unproven,
        chinese=functools.partial(in_language, CHINESE, translated),
        N_=str,
        both=in_both,
        words=wording,
        users=for_users,
        steps=steps,
        footprint=footprint,
        check_of=check_of,
        version=__version__,
        style=asset(STYLE),
        script=asset(SCRIPT),
        script_hash=base64.b64encode(hashlib.sha256(asset(SCRIPT).encode()).digest()).decode(),
    )
    return made
