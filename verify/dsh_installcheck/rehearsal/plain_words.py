"""Keep only plain words of what a user's plugins printed, since an encoded secret cannot be recognised."""

import functools
import re
from collections.abc import Container, Sequence

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.private import SHORTEST, VOCABULARY

# These files are not recorded: the dump is full of the user's values, and the .jsonl files hold a conversation.
NEVER_KEPT = (f"{layout.DUMP_ADDED}.stdout", ".jsonl", *layout.PICTURES)
LEFT_OUT = "<left out {}>"
TOKEN = re.compile(r"[A-Za-z0-9]+")
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
LONGEST_WORD, LONGEST_NUMBER, LONGEST_OTHER = 15, 5, 4
# The number of words in a phrase.
PHRASE = 3
# This matches text that is spelled out as single bytes or letters.
SPELLED_OUT = re.compile(
    r"(?<![A-Za-z0-9])(?:[A-Za-z0-9]{1,2}|\d{3})([\s,;:|-]+)(?:(?:[A-Za-z0-9]{1,2}|\d{3})\1){5,}\w{1,3}"
)
FOREIGN = re.compile(r"[^\x00-\x7f\W]+")
# The path of a module in a package, or the name of one beside the script that imports it.
MODULE = re.compile(
    r"(?:(?:node_modules|<host>)/(?:[\w@.+-]{1,100}/){0,12}|\./)([\w.-]{1,100}\.(?:[cm]?[jt]s|node))\b", re.ASCII
)
# These words of Node's, dsh's and this tool's own errors stay, even if the user's data has them too.
OF_ERRORS = """
left out copy folder host node file internal async new anonymous object process read properties reading undefined
iterable constructor such directory open unexpected token JSON valid invalid unknown unsupported malformed mismatch
version format event type seq session log history harness marked ignorable migration refuses historical corrupt stored
snapshot Minified React waits the and was has page view tab settings first screen conversation exits defined
"""


class PlainWords:
    """A sieve that keeps only plain words. It numbers what it leaves out, so that distinct ids stay distinct.

    A word of `private` is left out too, unless it is public, or is part of a phrase that stands in `code`.
    The name of a module is the plugin's or dsh's, and a bug report needs it.
    """

    def __init__(self, public: Sequence[str], private: Container[bytes] = (), code: bytes = b"") -> None:
        self._public = "\n".join(public)
        self._known = {token for text in public for token in TOKEN.findall(text)}
        self._everyones = {token.lower() for token in (*self._known, *TOKEN.findall(VOCABULARY + OF_ERRORS))}
        self._private, self._is_in_code = private, functools.cache(lambda text: text.lower().encode() in code)
        self._numbers: dict[str, int] = {}

    def keeps(self, file: str) -> bool:
        return not file.endswith(NEVER_KEPT)

    def fields(self, table: dict[str, object]) -> dict[str, object]:
        # An input that was taken from an answer is the user's data too. Its plan has only placeholders.
        if table.get("takes"):
            table = table | {"input": table.get("plan", "")}
        # The answer of a call that worked is the user's data, and no check reads it.
        if table.get("ok") is True:
            return {key: item for key, item in table.items() if key != "answer"}
        return table

    def text(self, text: str) -> str:
        text = SPELLED_OUT.sub(lambda found: self._left_out(found[0]), text)
        tokens = list(TOKEN.finditer(text))
        numbers = {found.start(): number for number, found in enumerate(tokens)}

        modules = [(range(*found.span()), found) for found in MODULE.finditer(text)]

        def word(found: re.Match[str]) -> str:
            module = next((module for span, module in modules if found.start() in span), None)
            if module and found.start() >= module.start(1) and self._is_in_code(module[1]):
                return found[0]
            stays = self._is_plain(found[0]) and (
                (module and not module[0].startswith(".")) or not self._is_private(tokens, numbers[found.start()])
            )
            return found[0] if stays else self._left_out(found[0])

        return FOREIGN.sub(self._foreign, TOKEN.sub(word, text))

    def _is_private(self, tokens: Sequence[re.Match[str]], number: int) -> bool:
        found = tokens[number]
        word, text = found[0].lower(), found.string
        is_line_number = word.isdigit() and re.fullmatch(r"\w:", text[max(0, found.start() - 2) : found.start()])
        if len(word) < SHORTEST or word in self._everyones or is_line_number or word.encode() not in self._private:
            return False
        starts = range(max(0, number - PHRASE + 1), min(number, len(tokens) - PHRASE) + 1)
        phrases = (text[tokens[start].start() : tokens[start + PHRASE - 1].end()] for start in starts)
        return not any(" " in phrase and self._is_in_code(phrase) for phrase in phrases)

    def _foreign(self, found: re.Match[str]) -> str:
        """Keep text in another script only if a plugin's code has it, as it is or as a bundler escapes it."""
        forms = (found[0], found[0].encode("unicode_escape").decode())
        return found[0] if found[0] in self._public or any(map(self._is_in_code, forms)) else self._left_out(found[0])

    def _is_plain(self, token: str) -> bool:
        if token in self._known or len(token) <= (LONGEST_NUMBER if token.isdigit() else LONGEST_OTHER):
            return True
        name = re.sub(r"\d{1,2}$", "", token)
        words = WORD.findall(name)
        # Encoded text changes its case far more often than a name does.
        return name.isalpha() and max(map(len, words)) <= LONGEST_WORD and len(name) >= 3 * len(words)

    def _left_out(self, text: str) -> str:
        return LEFT_OUT.format(self._numbers.setdefault(text, len(self._numbers) + 1))
