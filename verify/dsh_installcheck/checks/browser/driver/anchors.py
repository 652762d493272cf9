"""The elements for which a browser half waits, though the host's page can never have them."""

import re

from dsh_installcheck.checks.browser.driver.watched_page import WatchedPage

# Code that asks this often is waiting. Code that asks once may only test whether its own element is there yet.
LEAST_MISSES = 3
# The names of attributes, classes and ids, and the values of attributes.
WORD = re.compile(r"""[.#\["'=]([A-Za-z_][\w-]{2,})""")
# A reply's block of code gets its class from the language that the model names.
FROM_A_REPLY = re.compile("lang(uage)?-")


async def note_what_is_awaited(watched: WatchedPage) -> None:
    if not watched.task.scripts:
        return
    sources, seen = watched.sources, await watched.ask("anchors")
    sought = [
        one for one in seen["sought"] if sources.has(one["selector"].lstrip("#")) and _is_own(watched, one["stack"])
    ]
    has_made = any(_is_own(watched, stack) for stack in seen["made"])
    watched.visit.has_effect = has_made or any(one["found"] for one in sought)
    missed = [one["selector"] for one in sought if not one["found"] and one["misses"] >= LEAST_MISSES]
    # A word that the plugin's code has elsewhere too may belong to an element of its own.
    words = [
        word
        for word in dict.fromkeys(WORD.findall(" ".join(missed)))
        if not FROM_A_REPLY.match(word)
        and sources.count(word) == sum(sources.count(one.lstrip("#")) * one.count(word) for one in missed)
    ]
    counts = await watched.ask("occurrences", words) if words else []
    absent = {word for word, count in zip(words, counts, strict=True) if count <= sources.count(word)}
    watched.visit.awaited = [
        selector[:200] for selector in missed if all(absent & set(WORD.findall(part)) for part in selector.split(","))
    ]


def _is_own(watched: WatchedPage, stack: str) -> bool:
    return "/node_modules/" in watched.sources.placed(stack)
