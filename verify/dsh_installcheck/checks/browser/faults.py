"""Which of the things that went wrong in the page are the plugin's fault."""

import re
from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.browser.facts import SENDING, STEP, VISIT, Fault, Visit
from dsh_installcheck.checks.browser.server_side import Probed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.facts.features import inventory
from dsh_installcheck.facts.throws import fault_in
from dsh_installcheck.formats.messages import MISTAKE

# What differs between two healthy visits: ports, revisions, generated ids and counts.
VARIABLE = re.compile(r"\b[0-9a-f]{8,}\b|\d+")
# These come from what this browser withholds: the network, permissions, devices and codecs.
WITHHELD = re.compile(r"TypeError: Failed to fetch|(Network|NotAllowed|NotSupported|NotFound|Abort|Security)Error")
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
    for fault in sorted(visit.faults, key=lambda fault: fault.kind == "uncaught"):
        if (shape := VARIABLE.sub("", fault.error)) not in known:
            known.add(shape)
            faults.append(fault)
    return faults


def is_placed(fault: Fault) -> bool:
    return "/node_modules/" in fault.stack


def finding_for(attempt: Attempt, journal: Journal, fault: Fault) -> Finding | None:
    subject = f"the view {fault.view}" if fault.view else "the page"
    if fault.kind == "start":
        check, message = "browser.error", "The browser half fails as the page loads"
    elif fault.kind == "render":
        check, message = "browser.view", f"In {fault.place}, {subject} cannot be shown"
    elif fault.kind == "loop":
        check, message = "browser.loop", f"In {fault.place}, {subject} keeps the browser busy in a loop"
    elif fault.kind in ("hang", "memory"):
        # A busy machine can hold a page up too, but then the plugin's code is not what is running.
        check = "browser.hang" if is_placed(fault) or fault.kind == "memory" else "machine.timeout"
        message = f"In {fault.place}, the page was stopped"
    elif WITHHELD.match(fault.error) or not is_placed(fault):
        return None
    elif MISTAKE.match(fault.error) and not fault.deliberate and not fault.error.startswith("SyntaxError"):
        check = "browser.press" if fault.control else "browser.view"
        message = f"Pressing {fault.control} throws" if fault.control else f"In {fault.place}, the browser half throws"
    else:
        check = "browser.uncaught"
        message = (
            f"{f'After pressing {fault.control}' if fault.control else f'In {fault.place}'}, nothing handles an error"
        )
    log, at = evidence(journal, fault.picture), attempt.places(fault.stack)
    return finding(
        check,
        f"{message}: {in_words(fault.error)}",
        log=log,
        cause=attempt.cause(in_words(fault.error)),
        at=at,
        quote=fault.error,
    )


def lost_abilities(attempt: Attempt, journal: Journal, visit: Visit, usual: Visit) -> Iterator[Finding]:
    """Report the first thing that a user can do only without the plugin. What follows often has the same cause."""
    working = {ability.name for ability in usual.abilities if ability.state == "worked"}
    first = conversations(attempt.journal, layout.BOOT).use
    if first and not (first.turn.completed and first.turn.requests):
        working.discard(SENDING)
    for ability in (one for one in visit.abilities if one.name in working and one.state != "worked"):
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
            )
    # The request is the plugin's own, so its input excuses nothing.
    broken = {
        throw.error: (failure, throw)
        for failure in reversed(served.failures)
        for throw in failure.throws
        if fault_in(attempt, throw, reads_input=False, offline=failure.offline)
    }
    for failure, throw in broken.values():
        message = f"The page's request {failure.method} {failure.path} fails in the server half: {throw.error}"
        yield finding(
            "browser.handler",
            message,
            log=log,
            cause=attempt.cause(throw.error),
            quote=throw.error,
            at=attempt.places(throw.stack),
        )
