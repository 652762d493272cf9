"""Which of the things that went wrong in the page are the plugin's fault."""

import re
from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Outcome
from dsh_installcheck.bundle.record import Finding, Severity, Way
from dsh_installcheck.catalogue import finding, quoting
from dsh_installcheck.checks.browser.facts import CONTROL, FIRST_SCREEN, SENDING, STEP, VISIT, Fault, Visit
from dsh_installcheck.checks.browser.server_side import Probed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.facts.features import callable_features, inventory
from dsh_installcheck.facts.throws import WITHHELD, Meaning, meaning_of
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.judge.faults import caught, failure

# What differs between two healthy visits: ports, revisions, generated ids and counts.
VARIABLE = re.compile(r"\b[0-9a-f]{8,}\b|\d+")
# Words that any plugin's route may have.
COMMON_WORDS = re.compile(r"\b(?:api|dsh|plugins?)\b")
# The host's build of React gives only a number for these mistakes.
REACT_ERROR = re.compile(r"Minified React error #(\d+);.*", re.DOTALL)
REACT_MEANINGS = {
    "31": "an object is rendered as a child",
    "130": "a component that it renders is undefined",
    "185": "it sets state in every render",
    **dict.fromkeys(("300", "310"), "its hooks differ from one render to the next"),
    "321": "a hook is called outside a component, or with a second copy of React",
}


def in_words(error: str) -> str:
    def meaning(found: re.Match[str]) -> str:
        return f"{REACT_MEANINGS[found[1]]} (React error {found[1]})" if found[1] in REACT_MEANINGS else found[0]

    return REACT_ERROR.sub(meaning, error)


def evidence(journal: Journal, picture: str) -> str:
    return f"{journal.folder}/{picture}" if picture and journal.raw(picture) else journal.note_path(VISIT)


def new_faults(visit: Visit, usual: Visit) -> list[Fault]:
    """List the faults that the control lacks. React reports a crash twice, and the first kind here is kept."""
    known = {VARIABLE.sub("", fault.error) for fault in usual.faults}
    faults = []
    for fault in sorted(visit.faults, key=lambda fault: (fault.kind == "caught", fault.kind == "uncaught")):
        if (shape := VARIABLE.sub("", fault.error)) not in known:
            known.add(shape)
            faults.append(fault)
    return faults


def is_placed(fault: Fault) -> bool:
    return "/node_modules/" in fault.stack


def finding_for(attempt: Attempt, journal: Journal, visit: Visit, fault: Fault) -> Finding | None:
    if fault.kind == "caught":
        is_mistake = meaning_of(attempt, fault, offline=bool(fault.lacks)) == "hidden"
        when = f"After a press of {fault.control}" if fault.control else f"In {fault.place}"
        return caught(attempt, f"{when}, the browser half", fault, journal.note_path(VISIT)) if is_mistake else None
    if not (judged := _check_and_summary(attempt, visit, fault)):
        return None
    found = failure(attempt, *judged, Outcome(in_words(fault.error), fault.stack), evidence(journal, fault.picture))
    found.way = Way(fault.control) if fault.control.startswith('"') else None
    return quoting(found, fault.error)


def _check_and_summary(attempt: Attempt, visit: Visit, fault: Fault) -> tuple[str, str] | None:
    subject = f"In {fault.place}, the view {fault.view}" if fault.view else f"In {fault.place}, the page"
    if fault.kind == "loop":
        return "browser.loop", f"{subject} keeps the browser busy in a loop"
    if fault.kind in ("hang", "memory"):
        # A busy machine can hold a page up too, but then the plugin's code is not what is running.
        check = "browser.hang" if is_placed(fault) or fault.kind == "memory" else "machine.timeout"
        return check, f"In {fault.place}, the page was stopped"
    # A script that was blocked may have been meant to define anything.
    meaning = "withheld" if fault.lacks == "script" else meaning_of(attempt, fault, offline=bool(fault.lacks))
    if fault.kind == "uncaught":
        return _uncaught(fault, meaning)
    if fault.kind == "start":
        check, summary = (
            "browser.error",
            f"The browser half fails as the page loads{fault.place.removeprefix(FIRST_SCREEN)}",
        )
    else:
        check, summary = "browser.view", f"{subject} cannot be shown"
    if meaning == "withheld" and visit.blocked:
        return "browser.undecided", f"This tool blocked {listed(visit.blocked, 2)}. {summary}"
    return check, summary


def _uncaught(fault: Fault, meaning: Meaning) -> tuple[str, str] | None:
    if not is_placed(fault) or WITHHELD.match(fault.error):
        return None
    if meaning not in ("mistake", "elsewhere"):
        when = f"After pressing {fault.control}" if fault.control else f"In {fault.place}"
        return "browser.uncaught", f"{when}, nothing handles an error"
    if fault.control:
        return "browser.press", f"Pressing {fault.control} throws"
    return "browser.view", f"In {fault.place}, the browser half throws"


def lost_abilities(attempt: Attempt, journal: Journal, visit: Visit, usual: Visit) -> Iterator[Finding]:
    """Report the first thing that a user cannot do. What follows often has the same cause."""
    working = {ability.name for ability in usual.abilities if ability.state == "worked"}
    first = conversations(attempt.journal, layout.BOOT).use
    # A plugin with a model of its own gets no reply, and its first conversation has said so.
    gets_no_reply = first and not (first.turn.completed and first.turn.requests)
    for ability in visit.abilities:
        if ability.state == "worked" or (ability.name == SENDING and gets_no_reply):
            continue
        if ability.name not in working:
            message = f"Even without the plugin, the tour could not {ability.name}. With it, {ability.detail}."
            yield finding("browser.control", message, log=attempt.control(CONTROL).note_path(VISIT))
            return
        message, log = (
            f"With the plugin, a user cannot {ability.name}: {ability.detail}.",
            evidence(journal, ability.picture),
        )
        if ability.state == "replaced":
            yield finding(
                "tool.unobserved", f"The plugin replaces a part of the page, so this was not tried: {ability.name}."
            )
            continue
        thrown = [
            fault.error for fault in new_faults(visit, usual) if fault.kind == "uncaught" and not is_placed(fault)
        ]
        message += f" The page throws {thrown[-1]}" if thrown and ability.state == "failed" else ""
        message += f" The page logs: {ability.logged}" if ability.logged and ability.state == "failed" else ""
        yield finding(
            "browser.undecided" if ability.state == "asks" else "browser.host", message, log=log, cause=ability.name
        )
        return


def _is_another_plugins(attempt: Attempt, path: str) -> bool:
    """Whether a plugin that has routes asks for one that is like none of them, nor like anything of the host's."""

    def stems(*names: str) -> set[str]:
        words = re.findall(r"[a-z]{3,}", COMMON_WORDS.sub("", re.sub(r"(?=[A-Z])", " ", " ".join(names)).lower()))
        return {word.removesuffix("s") for word in words}

    routes = [name for kind, name in callable_features(attempt) if kind == "route"]
    known = stems(attempt.name, *routes, *attempt.control_report.services)
    return bool(routes and stems(path)) and stems(path).isdisjoint(known)


def failed_requests(attempt: Attempt, journal: Journal, visit: Visit) -> Iterator[Finding]:
    served, log = (journal.probed(STEP, Probed) or Probed()).served, journal.report_path(STEP)
    hosts_routes = (inventory(attempt.base).registered or {}).get("route", ())
    for request in visit.requests:
        if served.routes.get(request.path, "") in ("", *hosts_routes) and request.path != "/":
            answer = "the host's own page" if request.status == 200 else request.status
            asked = f"{request.method} {request.path}"
            message = f"In {request.place}, the browser half asks for {asked}, which has no route. It gets {answer}."
            yield finding(
                "browser.route",
                message,
                log=journal.note_path(VISIT),
                cause=request.path,
                at=attempt.places(request.stack),
                severity="note" if _is_another_plugins(attempt, request.path) else "warning",
            )
    # The request is the plugin's own, so its input excuses nothing.
    broken = {
        throw.error: (request, throw, meaning)
        for request in reversed(served.failures)
        for throw in request.throws
        if (meaning := meaning_of(attempt, throw, offline=request.offline)) in ("mistake", "hidden")
    }
    for failed, throw, meaning in broken.values():
        summary = f"The page's request {failed.method} {failed.path} fails in the server half"
        severity: Severity = "warning" if meaning == "hidden" else "error"
        yield failure(attempt, "browser.handler", summary, Outcome(throw.error, thrown=throw), log, severity)
